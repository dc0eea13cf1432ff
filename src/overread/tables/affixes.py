"""What a column's name says of it: `prob_Effusion` is a score, `Effusion_true` a label."""

import re
from functools import lru_cache
from typing import NamedTuple

from overread.tables.names import USUAL, key, words

_GAP = r"[\s_.:/(\[-]"
_AFFIXES = {
    "truth": rf"y{_GAP}?true|ground{_GAP}?truth|true|truth|gt|labels?|targets?|ref|reference|has",
    "log-probability": rf"log{_GAP}?(?:p|probs?|probability|probabilities|softmax)",
    "logit": rf"logits?|log{_GAP}?odds",
    "score": rf"(?:(?:y|pred|predicted|ai|model){_GAP}?)?"
    r"(?:probability|probabilities|probs?|proba|scores?)|p|output|conf|confidence|softmax|sigmoid",
    "prediction": rf"y{_GAP}?pred|preds?|predicted|predictions?|decision|ai",
}
_PREFIXES = {
    role: re.compile(
        rf"(?i:{affix})(?:{_GAP}+|(?<=[a-z]{{2}})(?=[A-Z0-9])|(?=\d$))(?i:class{_GAP}*(?=.))?(.+)"
    )
    for role, affix in _AFFIXES.items()
}
_SUFFIXES = {
    role: re.compile(rf"(.+?)(?:{_GAP}+|(?<=[a-z])(?=[A-Z][a-z]))(?i:{affix})[)\]]?")
    for role, affix in _AFFIXES.items()
}
_GENERIC = frozenset({*USUAL["score"], *USUAL["decision"], *USUAL["label"]})


class Parts(NamedTuple):
    """A name without its prefix or suffix, and the role that this declares."""

    stem: str
    role: str | None = None
    prefixed: bool = False


@lru_cache(maxsize=65536)
def parts(name: str) -> Parts:
    """Split a column's name. A name that is all affix, such as `logit`, has an empty stem."""
    for role, affix in _AFFIXES.items():
        if re.fullmatch(affix, name, re.IGNORECASE):
            return Parts("", role)
    if key(name) in _GENERIC:
        return Parts("")
    for patterns in (_PREFIXES, _SUFFIXES):
        for role, pattern in patterns.items():
            if found := pattern.fullmatch(name):
                return Parts(found[1].strip(")]"), role, patterns is _PREFIXES)
    numbered = re.fullmatch(rf"(?i:class){_GAP}*(\d+)", name)
    return Parts(numbered[1] if numbered else name)


def declared_scale(name: str) -> str | None:
    """Give `logit` or `log-probability` where a column's name says so."""
    role = parts(name).role
    if role in ("logit", "log-probability"):
        return role
    return "logit" if {"logit", "logits"} & set(words(name)) else None
