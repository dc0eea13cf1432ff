"""Which columns of a table are which model's output for which finding."""

import re
from collections.abc import Collection, Sequence

import numpy as np

from overread.errors import InputError
from overread.tables import cells
from overread.tables.affixes import declared_scale, parts
from overread.tables.candidates import Candidates, Named, Plan
from overread.tables.generic_columns import generic_plans
from overread.tables.names import USUAL, key
from overread.words import quoted

_DETAILS = (
    "age sex gender weight threshold cutoff column1 unnamed0 epoch frame error view manufacturer"
)
_NEVER_SCORES = frozenset(_DETAILS.split()).union(
    *(USUAL[role] for role in ("id", "patient", "split", "time", "version", "weight"))
)


class OtherFindingsError(InputError):
    """A model scores findings, but none that the dataset has."""


def find_plans(offer: Candidates) -> list[Plan]:
    """Find each model in the table, or raise an error that says what would match."""
    columns = [c for c in offer.columns if offer.stated or _may_be_output(c)]
    plans = (
        _by_class(offer, columns) or _by_finding(offer, columns) or generic_plans(offer, columns)
    )
    if plans:
        return plans
    close = [(c, offer.nearest(c)) for c in columns]
    hint = next((f" Is {c!r} the same as {n!r}?" for c, n in close if n), "")
    if offer.reference.classes and offer.reference.positive is None:
        hint += " If the classes are grades, list them with --order."
    findings = sum(bool(offer.vocabulary.finding(parts(c).stem)) for c in columns)
    raise (OtherFindingsError if findings else InputError)(
        f"No column of {offer.table.name} scores a finding of the reference standard, which has "
        f"{quoted(offer.reference.names)}. The columns are {quoted(offer.table.frame.columns)}."
        f"{hint} Choose with --score and --label or --positive, or give synonyms with "
        "--vocabulary."
    )


def _may_be_output(column: str) -> bool:
    stem, role, _ = parts(column)
    setting = key(stem) in ("threshold", "cutoff", "time", "date", "version", "id")
    return key(column) not in _NEVER_SCORES and not setting and not (role == "truth" and stem)


def _by_class(offer: Candidates, columns: Sequence[str]) -> list[Plan]:
    """Find a column for every class, and any for classes that no case has."""
    classes, positive = offer.reference.classes, offer.reference.positive
    found = offer.matched(columns, classes)
    if positive is not None and len(classes) == 2 and len(found) < 2:
        sides = {cells.label_meaning(parts(c).stem): c for c in columns if parts(c).role}
        if 0 in sides and 1 in sides and cells.label_meaning(positive) == 1:
            found = {classes[0]: sides[0], classes[1]: sides[1]}
    numbered = {cells.value_key(parts(c).stem): c for c in columns}
    pair = [numbered[side] for side in "01" if side in numbered]
    if positive is not None and not found and pair[1:] and _opposed(offer, *pair):
        raise InputError(
            f"{offer.table.name} numbers its classes, but the labels are {quoted(classes)}. "
            f"Name the column that scores {positive!r} with --score."
        )
    if list(classes) == [str(i + 1) for i in range(len(classes))] and (
        "0" in numbered and classes and classes[-1] not in numbered
    ):
        raise InputError(
            f"{offer.table.name} numbers its classes from 0, but the labels run from 1 to "
            f"{len(classes)}. Number both alike."
        )
    if len(found) < max(2, len(classes)):
        return []
    roles = {parts(column).role for column in found.values()}
    spare = [c for c in columns if c not in found.values() and len(offer.numbers(c))]
    spare = [c for c in spare if parts(c).role in roles and parts(c).stem]
    declared = all(map(declared_scale, found.values()))
    named = roles != {None} and positive is None
    exclusive = _adds_to_one(offer, [*found.values(), *spare])
    if not exclusive and any(offer.vocabulary.finding(parts(c).stem) for c in spare):
        return []  # A model of many findings, of which this dataset happens to have one a case.
    if exclusive or declared or named:
        found.update({parts(column).stem: column for column in spare})
    elif positive is not None and not _opposed(offer, found[classes[0]], found[positive]):
        return []
    used: dict[str, tuple[str, ...]] = {name: (column,) for name, column in found.items()}
    mapping = [
        r._replace(how="name") if r.how == "merge" else r for r in offer.mapping(used, columns)
    ]
    return [Plan("classes", used, mapping=mapping)]


def _adds_to_one(offer: Candidates, columns: Sequence[str]) -> bool:
    return bool(np.allclose(offer.sample(columns).sum(axis=1), 1, atol=0.02))


def _opposed(offer: Candidates, a: str, b: str) -> bool:
    """Tell two classes' scores from two models called `score_0` and `score_1`."""
    if not parts(b).stem.isdecimal():
        return True
    sample = offer.sample([a, b])
    return bool((sample - sample.mean(axis=0)).prod(axis=1).sum() < 0)


def _by_finding(offer: Candidates, columns: Sequence[str]) -> list[Plan]:
    reference = offer.reference
    if reference.positive is None:
        found = offer.matched(columns, reference.names)
    else:
        aliases = [reference.names[0], reference.label or "", reference.positive]
        telling = [a for a in aliases if parts(a).stem and cells.label_meaning(a) is None]
        matched = [] if offer.stated else offer.matched(columns, telling).values()
        found = dict(zip(reference.names, matched, strict=False))
    used: dict[str, tuple[str, ...]] = {name: (column,) for name, column in found.items()}
    for merge in offer.vocabulary.merges:
        lacking = _matched_names(offer, merge.finding, set(reference.names) - used.keys())
        sources = offer.matched(columns, merge.any_of)
        if lacking and len(sources) == len(merge.any_of):
            used[lacking[0]] = tuple(sources.values())
    if used:
        return [Plan("findings", used, mapping=offer.mapping(used, columns))]
    return _by_model_and_finding(offer, columns)


def _matched_names(offer: Candidates, name: str, among: Collection[str]) -> list[str]:
    return sorted(
        n for n in among if offer.vocabulary.identity(n) == offer.vocabulary.identity(name)
    )


def _by_model_and_finding(offer: Candidates, columns: Sequence[str]) -> list[Plan]:
    """Read names such as `resnet_Effusion`, where one word goes with several findings."""
    spellings: dict[str, dict[str, str]] = {}
    known = {offer.vocabulary.identity(name) for name in offer.reference.names}
    for column in columns:
        pieces = re.split(r"[\s_.:/-]+", column)
        splits = [(pieces[:i], pieces[i:]) for i in range(1, len(pieces))]
        for model, rest in [*splits, *((b, a) for a, b in reversed(splits))]:
            if offer.vocabulary.identity(" ".join(rest)) in known:
                spellings.setdefault("_".join(model), {})[column] = " ".join(rest)
                break
    plans = []
    for model_name, spell in spellings.items():
        found = offer.matched(list(spell), offer.reference.names, spell)
        if len(found) > 1 and not any(map(offer.vocabulary.finding, spell)):
            mapping = [Named(column, name, "name") for name, column in found.items()]
            plans.append(Plan("findings", {n: (c,) for n, c in found.items()}, model_name, mapping))
    return plans
