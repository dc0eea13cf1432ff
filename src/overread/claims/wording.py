"""Claims, their tests and their evidence in plain words."""

from __future__ import annotations

import math
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from overread.claims.metrics import is_rate, is_share, spoken
from overread.reporting.formats import operating_point_name, subgroup_name
from overread.words import listed

if TYPE_CHECKING:
    from overread.claims.spec import Claim, Criterion

DEFAULT_CONSEQUENCE = "Do not make this claim."


def moment(time: str) -> str:
    """Show a stored time to the minute."""
    return f"{datetime.fromisoformat(time).astimezone(UTC):%Y-%m-%d %H:%M} UTC"


def level_text(level: float) -> str:
    """Show a confidence level or an error rate as a percentage."""
    return f"{100 * level:.{6 if level > 0.9999 else 4}g}%"


def _scale(test: Criterion) -> tuple[int, str]:
    if not is_share(test.metric or ""):
        return 1, ""
    return 100, " points" if test.rival or test.between else "%"


def amount(test: Criterion, limit: float) -> str:
    """Show a limit or a margin as it was typed."""
    factor, unit = _scale(test)
    return f"{factor * limit:g}{unit}"


def figure(test: Criterion, value: float) -> str:
    """Show a measured value, with digits enough to tell it from the test's limits."""
    factor, unit = _scale(test)
    digits = 1 if unit or is_rate(test.metric or "") else 3
    apart = [factor * limit for limit in test.limits if not math.isclose(limit, value)]
    while digits < 8 and any(round(factor * value, digits) == round(x, 9) for x in apart):
        digits += 1
    return f"{factor * value:z,.{digits}f}{unit}"


def subject(test: Criterion) -> str:
    """Name what a test measures."""
    where = (
        ("of", test.model),
        ("for", test.finding),
        ("on", test.dataset),
        ("in", None if test.subgroup == "all" else subgroup_name(test.subgroup)),
        ("at", operating_point_name(test.operating_point)),
        ("at a prevalence of", test.prevalence and f"{100 * test.prevalence:g}%"),
    )
    head = f"the check {test.check}" if test.check else spoken(test.metric or "")
    return " ".join([head, *(f"{word} {name}" for word, name in where if name)])


def _demand(test: Criterion) -> str:
    if test.check:
        return "passes in every row" if test.every else "passes"
    if test.beats:
        margin = f" by more than {amount(test, test.by)}" if test.by else ""
        return f"beats {test.beats}{margin}"
    if test.not_worse_than:
        return f"falls short of {test.not_worse_than} by less than {amount(test, test.by)}"
    if test.between:
        first, second = map(subgroup_name, test.between)
        return f"differs between {first} and {second} by at most {amount(test, test.limits[1])}"
    limits = zip(("at least", "at most"), test.limits, strict=True)
    return "is " + " and ".join(f"{w} {amount(test, x)}" for w, x in limits if math.isfinite(x))


def promise(claim: Claim, level: float | None) -> str:
    """Say what must be found for a claim to stand."""
    sentences = []
    if claim.test:
        judged = f", over the whole of its {level_text(level)} interval" if level else ""
        sentences.append(sentence(f"{subject(claim.test)} {_demand(claim.test)}{judged}"))
    if claim.rests_on:
        sentences.append(f"It rests on {listed(claim.rests_on)}.")
    if claim.has_interval and not claim.primary:
        sentences.append("It is a secondary claim, with no correction for the others.")
    return " ".join(sentences)


def sentence(text: str) -> str:
    """Start text with a capital and end it with a stop."""
    return text[:1].upper() + text[1:] + ("" if text.endswith((".", "!", "?")) else ".")
