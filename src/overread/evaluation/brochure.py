"""`overread.ppv`: what a brochure's figures come to in a hospital."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from overread.errors import InputError
from overread.stats.auroc_range import specificity_range
from overread.stats.prevalence import ASSUMPTION, expected_cells, predictive_values
from overread.stats.validation import share

_PREVALENCES = (0.001, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5)
_SENSITIVITIES = (0.5, 0.7, 0.8, 0.9, 0.95, 0.99)


@dataclass(frozen=True)
class Outcome:
    """What one operating point does at one prevalence. An undefined value is None."""

    sensitivity: float
    specificity: float
    prevalence: float
    ppv: float | None
    npv: float | None
    alerts_per_1000: float
    false_alerts_per_1000: float
    misses_per_1000: float

    @classmethod
    def of(cls, sensitivity: float, specificity: float, prevalence: float) -> "Outcome":
        """Apply Bayes' rule."""
        rates = float(sensitivity), float(specificity), float(prevalence)
        tp, fp, fn, _ = (1000 * float(cell) for cell in expected_cells(*rates))
        ppv, npv = (
            None if np.isnan(value) else float(value) for value in predictive_values(*rates)
        )
        return cls(*rates, ppv, npv, tp + fp, fp, fn)


@dataclass(frozen=True)
class Brochure(Outcome):
    """A stated operating point at the stated prevalence, and at a range of others."""

    by_prevalence: tuple[Outcome, ...] = ()
    assumption: str = ASSUMPTION

    def to_dict(self) -> dict[str, Any]:
        """Give JSON values."""
        return asdict(self)


@dataclass(frozen=True)
class Possible:
    """The worst, a typical and the best outcome that an AUROC allows at one sensitivity."""

    worst: Outcome
    typical: Outcome
    best: Outcome


@dataclass(frozen=True)
class AurocRange:
    """The operating points that fit an AUROC."""

    auroc: float
    prevalence: float
    points: tuple[Possible, ...]
    assumption: str = (
        "The range holds for any ROC curve on which a higher score never means a lower risk. "
        "The typical figure takes scores to be normal with equal spreads. " + ASSUMPTION
    )

    def to_dict(self) -> dict[str, Any]:
        """Give JSON values."""
        return asdict(self)


def _rate(value: float, name: str) -> float:
    return value if value in (0, 1) else share(value, name)


def ppv(
    *,
    prevalence: float,
    sensitivity: float | None = None,
    specificity: float | None = None,
    auroc: float | None = None,
) -> Brochure | AurocRange:
    """Give PPV, NPV and counts per 1,000 cases from published figures.

    Give `sensitivity` and `specificity`; or only `auroc`, perhaps with one `sensitivity`, for
    the range of operating points that fits it.

    Examples
    --------
    >>> round(ppv(sensitivity=0.95, specificity=0.90, prevalence=0.10).ppv, 3)
    0.514
    """
    share(prevalence, "prevalence")
    if auroc is None and sensitivity is not None and specificity is not None:
        rates = _rate(sensitivity, "sensitivity"), _rate(specificity, "specificity")
        table = tuple(Outcome.of(*rates, other) for other in sorted({*_PREVALENCES, prevalence}))
        return Brochure(**asdict(Outcome.of(*rates, prevalence)), by_prevalence=table)
    if auroc is None or specificity is not None:
        raise InputError("Give --sensitivity and --specificity, or --auroc without --specificity.")
    if share(auroc, "AUROC") < 0.5:
        raise InputError(f"The AUROC is {auroc:g}, which is below chance. Give 0.5 or more.")
    levels = _SENSITIVITIES if sensitivity is None else (share(sensitivity, "sensitivity"),)
    points = (
        Possible(*(Outcome.of(level, cleared, prevalence) for cleared in three))
        for level, *three in zip(levels, *specificity_range(auroc, np.array(levels)), strict=True)
    )
    return AurocRange(auroc, prevalence, tuple(points))
