"""Judging each claim by its evidence, and by the claims that it rests on."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import polars as pl

from overread.claims.metrics import is_bounded, needs_labels
from overread.claims.selectors import Evidence
from overread.claims.spec import Claim, Criterion
from overread.claims.wording import DEFAULT_CONSEQUENCE, figure, level_text, sentence, subject
from overread.reporting.formats import subgroup_name
from overread.results.results import Results
from overread.stats.levels import OVER_READERS, at_level
from overread.words import listed

Status = Literal["stands", "inconclusive", "withdrawn"]
_BEST_FIRST: tuple[Status, ...] = ("stands", "inconclusive", "withdrawn")
_OF_CHECK: dict[str, Status] = {"passed": "stands", "flagged": "withdrawn"}


@dataclass(frozen=True)
class Outcome:
    """What a claim's own test showed. Numbers are None where there is no interval."""

    status: Status
    found: str
    estimate: float | None = None
    low: float | None = None
    high: float | None = None
    evidence: Evidence | None = None


@dataclass(frozen=True)
class Verdict:
    """The verdict on one claim.

    Attributes
    ----------
    outcome
        The claim's own test, or None if it only rests on others.
    found
        The evidence in a sentence or two.
    consequence
        What was promised if the claim is withdrawn.
    why_exploratory
        Why the claim does not count as fixed beforehand; empty if it does.
    sources
        The results that the verdict draws on.
    """

    id: str
    says: str
    status: Status
    outcome: Outcome | None
    found: str
    consequence: str
    why_exploratory: str
    sources: tuple[Results, ...]

    @property
    def exploratory(self) -> bool:
        """Whether the claim could have been chosen with the results in view."""
        return bool(self.why_exploratory)

    @property
    def label(self) -> str:
        """The status as it is shown everywhere."""
        return self.status.capitalize() + " (exploratory)" * self.exploratory

    @property
    def sentence(self) -> str:
        """The claim, its verdict, the evidence and any consequence."""
        then = f" {sentence(self.consequence)}" if self.status == "withdrawn" else ""
        return f'{self.label}: {self.id}, "{self.says}" {self.found}{then}'


def worst(statuses: Iterable[Status]) -> Status:
    """Give the status that decides when several must all stand."""
    return max(statuses, key=_BEST_FIRST.index)


def exit_status(verdicts: Iterable[Verdict]) -> int:
    """Give 1 if a claim is withdrawn, else 3 if one is inconclusive, else 0."""
    codes = {"stands": 0, "inconclusive": 3, "withdrawn": 1}
    return codes[worst(verdict.status for verdict in verdicts)]


def against_limits(test: Criterion, low: float, high: float) -> Status:
    """A claim stands if its interval is wholly within the limits, and falls if wholly outside."""
    floor, ceiling = test.limits
    if test.rival:
        # Touching the margin is not beating it.
        floor, ceiling = math.nextafter(floor, math.inf), math.nextafter(ceiling, -math.inf)
    if floor <= low and high <= ceiling:
        return "stands"
    return "withdrawn" if high < floor or low > ceiling else "inconclusive"


def by_checks(evidence: Sequence[Evidence]) -> Outcome:
    """Judge a test that one check, or each of several, must pass."""
    statuses = [_OF_CHECK.get(one.row["status"], "inconclusive") for one in evidence]
    status = worst(statuses)
    row = evidence[statuses.index(status)].row
    happened = "passed" if status == "stands" else f"was {row['status']}"
    rows = f" in {statuses.count(status):,} of {len(statuses):,} rows" * (len(statuses) > 1)
    said = f": {row['message']}" if row["message"] else ""
    return Outcome(status, sentence(f"The check {row['code']} {happened}{rows}{said}"))


def by_interval(test: Criterion, evidence: Evidence, level: float) -> Outcome:
    """Judge a test by its row's interval at the claim's level."""
    row = evidence.row
    measured = _measured(test, evidence)
    note = f" {sentence(row['note'])}" if row["note"] else ""
    if row["comparator"] and needs_labels(row["metric"]):
        note += " The labels are not a reference standard, so this shows agreement with them."
    value = row["difference" if "difference" in row else "estimate"]
    if value is None:
        return Outcome("inconclusive", f"{measured} has no value in these results.{note}")
    value *= evidence.sign
    opening = f"{measured} is {figure(test, value)}"
    ends = interval(evidence, level)
    if ends is None:
        found = f"{opening}, with no {level_text(level)} interval to judge it by.{note}"
        return Outcome("inconclusive", found, value)
    low, high = ends
    spread = f"{level_text(level)} interval {figure(test, low)} to {figure(test, high)}"
    found = f"{opening} ({spread}).{note}"
    return Outcome(against_limits(test, low, high), found, value, low, high, evidence)


def interval(evidence: Evidence, level: float) -> tuple[float, float] | None:
    """Give a row's interval at a level, in the claim's direction, if it has one.

    DeLong's and the percentile interval have no width at a perfect score, however few the cases.
    """
    row = evidence.row
    saved_level = evidence.source.provenance.options.get("confidence_level", 0.95)
    if row["method"] == OVER_READERS:
        ends = _over_readers(evidence, level)
    else:
        ends = at_level(row, level, saved_level, share=is_bounded(row["metric"]))
    if not ends[0] < ends[1]:
        return None
    low, high = sorted(evidence.sign * float(end) for end in ends)
    return low, high


def _over_readers(evidence: Evidence, level: float) -> tuple[float, float]:
    """Compute a mean over readers' interval again, as no stretching of the saved one gives it."""
    from overread.stats.multireader import Average

    row, paired = evidence.row, "difference" in evidence.row
    saved = evidence.source.tables["averages"].filter(
        pl.col("finding").eq_missing(row["finding"]),
        metric=row["metric"],
        model=row["a" if paired else "model"],
    )
    average = Average.from_parts(saved.row(named=True))
    found = average.difference(level) if paired else average.estimate(level)
    return found.low, found.high


def _measured(test: Criterion, evidence: Evidence) -> str:
    row = evidence.row
    named: dict[str, str | None] = {"metric": evidence.metric}
    if test.rival:
        named["model"] = None
    name = subject(test.model_copy(update=named))
    if test.rival or test.between:
        sides = (row[side] for side in ("between", "against"))
        first, second = sides if test.rival else map(subgroup_name, sides)
        return f"The difference in {name}, {first} minus {second},"
    return name[:1].upper() + name[1:]


def verdict(
    claim: Claim,
    outcome: Outcome | None,
    why_exploratory: str,
    earlier: Mapping[str, Verdict],
    sources: tuple[Results, ...],
) -> Verdict:
    """Combine a claim's own test with the verdicts on all that it rests on."""
    premises = [earlier[name] for name in claim.rests_on]
    status = worst(part.status for part in (outcome, *premises) if part)
    found = [outcome.found] if outcome else []
    if premises:
        found.append(_resting(premises))
    for premise in premises:
        if premise.exploratory and not why_exploratory:
            why_exploratory = f"it rests on {premise.id}, which is exploratory"
    consequence = claim.otherwise or DEFAULT_CONSEQUENCE
    return Verdict(
        claim.id,
        claim.says,
        status,
        outcome,
        " ".join(found),
        consequence,
        why_exploratory,
        sources,
    )


def _resting(premises: Sequence[Verdict]) -> str:
    status = worst(premise.status for premise in premises)
    deciding = [premise.id for premise in premises if premise.status == status]
    return f"It rests on {listed(deciding)}, which {state(status, len(deciding))}."


def state(status: Status, count: int) -> str:
    """Give a status as the verb of a sentence about `count` claims."""
    if status == "stands":
        return "stands" if count == 1 else "stand"
    return f"{'is' if count == 1 else 'are'} {status}"
