"""Columns of output that name no finding or class, such as `score` or `resnet`."""

from collections.abc import Sequence

from overread.tables import cells
from overread.tables.affixes import parts
from overread.tables.candidates import Candidates, Named, Plan
from overread.tables.names import USUAL, key


def generic_plans(offer: Candidates, columns: Sequence[str]) -> list[Plan]:
    """Take columns that name no finding: each is one model's output for the one label."""
    reference = offer.reference
    single = reference.positive is not None or (len(reference.names) == 1 and not reference.classes)
    plans = []
    for column in columns if offer.stated else _likely(offer, columns, single):
        name = column if parts(column).stem else None
        if single and not _names_classes(offer, column):
            mapping = [Named(column, reference.names[0], "only finding")]
            plans.append(Plan("findings", {reference.names[0]: (column,)}, name, mapping))
        elif _names_classes(offer, column):
            plans.append(Plan("predicted", {"": (column,)}, name))
        elif offer.ordered and len(offer.numbers(column)):
            plans.append(Plan("graded", {"": (column,)}, name))
        else:
            return []
    if plans and not offer.stated and (plans[0].name or not offer.own):
        used = {column for plan in plans for (column,) in plan.columns.values()}
        plans[0].mapping.extend(
            offer.mapping({}, [c for c in columns if c not in used and offer.is_graded(c)])
        )
    return plans


def _names_classes(offer: Candidates, column: str) -> bool:
    """Tell whether most of a column's cells are classes, or lists of findings, by name."""
    text = offer.text(column)
    positive = offer.reference.positive
    meanings = {cells.label_meaning(value) for value in text.unique()}
    if positive is not None and _reads_as_decisions(positive, meanings):
        return False
    known = set(map(offer.vocabulary.identity, offer.reference.classes or offer.reference.names))
    counts = text.str.split("|").list.first().alias("value").value_counts().rows()
    named = sum(n for value, n in counts if offer.vocabulary.identity(value) in known)
    numbers = offer.numbers(column)
    if positive is not None and len(numbers):
        return named == len(text)
    return named * 2 > len(text) and bool((numbers == numbers.round()).all())


def _reads_as_decisions(positive: str, meanings: set[int | None]) -> bool:
    """Tell whether a model's 1 and `yes` would mean what the reference standard calls positive."""
    meaning = cells.label_meaning(positive)
    return meaning == 1 or (meaning is None and None not in meanings and not positive.isdecimal())


def _likely(offer: Candidates, columns: Sequence[str], single: bool) -> list[str]:
    """Choose by name, else take the columns of probabilities, else the only candidate."""
    by_key = {key(column): column for column in columns}
    bare = [key(c) for c in columns if parts(c).role and not parts(c).stem]
    names = dict.fromkeys([*USUAL["score"], *bare])
    scores = [by_key[name] for name in names if name in by_key and offer.is_graded(by_key[name])]
    usual = (*USUAL["decision"], *USUAL["score"], *USUAL["label"][:2], "class")
    decisions = [by_key[name] for name in usual if name in by_key and by_key[name] not in scores]
    if any(parts(c).stem and offer.is_graded(c) for c in columns):
        # Beside scores, `label` is a copy of the reference standard and no prediction.
        decisions = [column for column in decisions if key(column) not in USUAL["label"]]
    if not single:
        named = [c for c in (*decisions, *scores) if _names_classes(offer, c)]
        return (
            named[:1]
            or scores[:1]
            or [c for c in columns if parts(c).role == "prediction" and _names_classes(offer, c)]
        )
    if decisions:
        # Beside a decision, `confidence` is often confidence in that decision, whichever it is.
        scores = [column for column in scores if key(column) != "confidence"]
    others = [c for c in columns if parts(c).stem and not _names_other_finding(offer, c, columns)]
    graded = [c for c in others if offer.is_graded(c)]
    if scores:
        return [scores[0], *(c for c in graded if parts(c).prefixed)]
    unit = [c for c in graded if offer.numbers(c).is_between(0, 1).all()]
    marked = [c for c in graded if parts(c).role or (c in unit and not decisions)]
    decided = [c for c in decisions if key(c) not in USUAL["label"] or len(columns) == 1]
    decided = decided[:1] or [c for c in others if parts(c).role]
    return marked or decided or (others if len(columns) == 1 and not offer.own else [])


def _names_other_finding(offer: Candidates, column: str, columns: Sequence[str]) -> bool:
    """Tell a score for another finding, or for the negative class, from a model's name."""
    stem, reference = parts(column).stem, offer.reference
    negatives = map(offer.vocabulary.identity, reference.classes[:-1])
    if not stem.isdecimal() and (cells.label_meaning(stem) == 0 or key(stem) in negatives):
        return True
    if stem == "0" and len(columns) == 1:
        return True
    findings = sum(bool(offer.vocabulary.finding(parts(c).stem)) for c in columns)
    specific = offer.vocabulary.finding(reference.names[0])
    return bool(offer.vocabulary.finding(stem) and (specific or findings > 1))
