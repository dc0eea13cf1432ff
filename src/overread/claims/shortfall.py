"""How many more cases would settle an inconclusive claim."""

import math
from dataclasses import dataclass
from typing import Any

from overread.claims.metrics import is_share
from overread.claims.spec import Claim
from overread.claims.verdicts import Verdict
from overread.claims.wording import figure, level_text
from overread.stats.intervals import normal_quantile
from overread.stats.levels import OVER_READERS, OVER_SITES
from overread.stats.power import LARGEST, Design, ScaledDesign, ShareDesign, sizes_for
from overread.words import plural

_COUNTED = {
    "sensitivity": "positive case",
    "specificity": "negative case",
    "ppv": "flagged case",
    "npv": "unflagged case",
}


@dataclass(frozen=True)
class Shortfall:
    """The size at which an inconclusive claim would probably be settled.

    `have`, `total` and `more` count `unit`s. The last two are None when no feasible size will do.
    """

    id: str
    unit: str
    have: int
    total: int | None
    more: int | None
    sentence: str


def shortfall(
    claim: Claim,
    verdict: Verdict,
    level: float | None,
    *,
    power: float = 0.8,
    expected: float | None = None,
) -> Shortfall | None:
    """Size the study that would settle a claim, if the truth is `expected` or else as observed.

    Gives None unless the claim's own interval is what leaves it inconclusive.
    """
    test, outcome = claim.test, verdict.outcome
    if not (test and level and outcome and outcome.evidence):
        return None
    if not verdict.status == outcome.status == "inconclusive":
        return None
    assert outcome.estimate is not None and outcome.low is not None and outcome.high is not None
    row, truth = outcome.evidence.row, outcome.estimate if expected is None else expected
    floor, ceiling = test.limits
    # On the wrong side of a limit, more cases settle the claim by withdrawing it.
    goal = (-math.inf, floor) if truth < floor else (ceiling, math.inf) if truth > ceiling else None
    reach = outcome.estimate - outcome.low, outcome.high - outcome.estimate
    have, unit = _counted(row)
    design, cases_each = _design(row, have, truth, goal or test.limits, reach, level)
    sizes = sizes_for(design, power)
    supposing = f"If the true value is {figure(test, truth)}"
    if sizes is None or sizes[0] * cases_each > LARGEST:
        told = f"{supposing}, it is too close to the limit for any feasible study to settle this."
        return Shortfall(claim.id, unit, have, None, None, told)
    # An effective size is too rough to be placed on a tooth of the exact power.
    total = math.ceil(sizes[0 if _is_exact(row) else 1] * cases_each - 1e-9)
    if total <= have:
        told = (
            f"{supposing}, this study was large enough, and a new one needs {plural(total, unit)}."
        )
        return Shortfall(claim.id, unit, have, total, 0, told)
    aim = "withdraw it" if goal else "let it stand"
    told = (
        f"{supposing}, {plural(total - have, f'more {unit}')} ({total:,} in all{_how(row)}) "
        f"would {aim}, with {level_text(power)} power."
    )
    return Shortfall(claim.id, unit, have, total, total - have, told)


def _counted(row: dict[str, Any]) -> tuple[int, str]:
    if _is_exact(row):
        return round(row["effective_n"]), _COUNTED.get(row["metric"], "case")
    if row["method"] == OVER_SITES:
        # More cases from the same sites would not shrink the differences between them.
        return round(row["effective_n"]), "site"
    return (row["n"], "case") if row["n"] else (1, "such sample")


def _is_exact(row: dict[str, Any]) -> bool:
    return row["method"] == "exact" and is_share(row["metric"]) and bool(row.get("effective_n"))


def _how(row: dict[str, Any]) -> str:
    if row["method"] == OVER_READERS:
        return ", with more readers in proportion"
    return "" if _is_exact(row) else ", sampled in the same way"


def _design(
    row: dict[str, Any],
    have: int,
    truth: float,
    limits: tuple[float, float],
    reach: tuple[float, float],
    level: float,
) -> tuple[Design, float]:
    """Give the design of a larger study, and how many of the cases in hand one unit of it is."""
    floor, ceiling = limits
    one_sided = math.isinf(floor) or math.isinf(ceiling)
    if one_sided and row["method"] in ("exact", "exact-adjusted") and row.get("effective_n"):
        values = truth, floor if math.isinf(ceiling) else ceiling, row["estimate"]
        share, limit, seen = values if math.isinf(ceiling) else (1 - value for value in values)
        if share > limit and is_share(row["metric"]):
            # Where misses carry the heavy weights, a sample is worth less the fewer they are.
            kept = 1.0 if _is_exact(row) else min(max(seen / share, 0.5), 1) ** 2
            return ShareDesign(share, limit, level), have / (kept * row["effective_n"])
    quantile = normal_quantile(level)
    se = row["se"] or max(reach) / quantile
    # A skewed interval's short side grows towards the normal one as cases accrue.
    below, above = (max(side, quantile * se) for side in reach)
    return ScaledDesign(have, se, (truth - floor, ceiling - truth), (below, above)), 1.0
