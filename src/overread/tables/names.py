"""Comparing names as people type them, and the names that columns usually have."""

import difflib
import re
import unicodedata
from collections.abc import Iterable, Mapping
from functools import lru_cache

# In order of preference. Case and separators do not count.
_USUAL = {
    "id": "id, case id, image id, image index, file, file name, path, file path, image path, "
    "image, image name, image file, img, img id, img path, dicom id, sop instance uid, accession, "
    "accession number, accession no, accession id, exam id, study id, study instance uid, "
    "study uid, scan id, sample id, slide id, uid, case, study, exam, index, idx",
    "file": "file, file name, path, file path, image path, image file, image, image name, img, "
    "img path, image index",
    "patient": "patient id, patient, mrn, subject id, subject, pat id, pt id, pid, patient number, "
    "patient no, patient mrn, medical record number, participant id, person id",
    "label": "label, labels, truth, ground truth, reference, reference standard, y true, "
    "true label, true class, finding labels, report label, gold standard, gt, target, y, class, "
    "findings, diagnosis, outcome, disease",
    "score": "score, probability, prob, y score, y prob, proba, ai score, model score, "
    "predicted probability, pred prob, logit, logits, logp, risk, risk score, p, prediction, "
    "predictions, pred, y pred, output, confidence",
    "decision": "decision, result, ai result, ai decision, ai output, model result, predicted, "
    "predicted label, predicted class, pred label, pred class, prediction, pred, y pred, "
    "flag, ai flag, alert",
    "finding": "finding, finding name, pathology, condition, abnormality, class name, task",
    "model": "model, model name, algorithm",
    "split": "split, set, partition, subset, fold",
    "time": "time, timestamp, date time, date, study date, exam date, study time, exam time, "
    "acquired, processed at",
    "version": "version, model version, software version, algorithm version, ai version",
    "weight": "sampling weight, sample weight",
    "reader": "reader, reader id, rater, rater id, rad id, radiologist, annotator",
    "rating": "rating, grade, read, answer",
}
_SIGNS = str.maketrans({"\u2264": "<=", "\u2265": ">="})
_BETWEEN_DIGITS = re.compile(r"(?<=\d)(?:_|[^\w+<>])+(?=\d)")
_TELLING = re.compile(r"[^\W_]+|[<>]=?|\+|(?<!\D)[-.](?=\d)|-$")


def words(name: str) -> list[str]:
    """Split a name into lower-case words, at separators and at the humps of camel case."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", name))
    return re.findall(r"[^\W_]+", spaced.casefold())


@lru_cache(maxsize=65536)
def key(name: str) -> str:
    """Reduce a name to what is left when case and separators are ignored.

    A sign is no separator: `HER2+` and `HER2-` stay apart, as do `-1` and `1`, `<5` and `<=5`.
    Nor can what stands between digits be dropped: `1.5` is `1,5`, but neither `15` nor `1-5`.
    """
    plain = unicodedata.normalize("NFKC", name).casefold().strip().translate(_SIGNS)
    plain = _BETWEEN_DIGITS.sub(lambda gap: "." if gap[0] in (".", ",") else "-", plain)
    return "".join(_TELLING.findall(plain)) or plain


USUAL: Mapping[str, tuple[str, ...]] = {
    role: tuple(key(name) for name in listed.split(",")) for role, listed in _USUAL.items()
}
ANY_USUAL = frozenset(name for listed in USUAL.values() for name in listed)


def nearest(name: str, candidates: Iterable[str], likeness: float = 0.6) -> str | None:
    """Find the candidate most like `name`, if any is close."""
    by_key = {key(candidate): candidate for candidate in candidates}
    close = difflib.get_close_matches(key(name), by_key, n=1, cutoff=likeness)
    return by_key[close[0]] if close else None


def suggestion(name: str, candidates: Iterable[str]) -> str:
    """Give the sentence that proposes the nearest candidate, with a space before it, or nothing."""
    close = nearest(name, candidates)
    return f" Did you mean {close!r}?" if close else ""


def natural(name: str) -> list[tuple[int, float, str]]:
    """Give a sort key under which `2` comes before `10`."""
    parts = re.split(r"((?:^-)?[0-9]+(?:\.[0-9]+)?)", name.casefold())
    return [(0, float(p), p) if i % 2 else (1, 0.0, p) for i, p in enumerate(parts) if p]
