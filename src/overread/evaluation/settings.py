"""The choices that shape an evaluation, apart from how its files are read."""

from dataclasses import dataclass, field
from typing import Any, Literal, get_args

from overread.errors import InputError
from overread.evaluation.points import DEFAULTS, OperatingPoint
from overread.stats.intervals import IntervalKind
from overread.stats.validation import share

UncertainPolicy = Literal["drop", "positive", "negative"]
Ensemble = Literal["mean", "rank", "stacked"]
POOLED = "all"
PLAIN = (
    "prevalence",
    "interval",
    "confidence_level",
    "resamples",
    "seed",
    "min_patients",
    "partial_specificity",
    "per_week",
    "comparator",
    "ensemble",
    "recalibrate",
)
# Fewer resamples cannot place the ends of a 95% interval.
_FEWEST_RESAMPLES = 40


def is_comparator(label_column: str | None) -> bool:
    """Tell whether a column's name says that its labels were drawn from reports."""
    return any(word in (label_column or "").lower() for word in ("report", "nlp"))


def _one_of(value: str, kind: object, name: str) -> None:
    if value not in get_args(kind):
        raise InputError(f"The {name} is {value!r}. Choose one of {', '.join(get_args(kind))}.")


@dataclass(frozen=True)
class Settings:
    """See `overread.evaluate` for the meaning of each.

    `uncertain` is by dataset. `seen` holds the (model, dataset) pairs that overlap in training,
    and `declared` the models that say what they were trained on.
    """

    points: tuple[OperatingPoint, ...] = DEFAULTS
    prevalence: tuple[float, ...] = ()
    interval: IntervalKind = "default"
    confidence_level: float = 0.95
    resamples: int = 2000
    seed: int = 0
    min_patients: int = 10
    partial_specificity: float = 0.9
    per_week: float | None = None
    comparator: bool = False
    ensemble: tuple[Ensemble, ...] = ()
    recalibrate: bool = False
    uncertain: dict[str, UncertainPolicy] = field(default_factory=dict)
    contrasts: tuple[tuple[str, str], ...] = ()
    seen: frozenset[tuple[str, str]] = frozenset()
    declared: frozenset[str] = frozenset()

    def __post_init__(self) -> None:
        _one_of(self.interval, IntervalKind, "interval")
        for policy in self.uncertain.values():
            _one_of(policy, UncertainPolicy, "policy for uncertain labels")
        for kind in self.ensemble:
            _one_of(kind, Ensemble, "ensemble")
        for prevalence in self.prevalence:
            share(prevalence, "prevalence")
        share(self.confidence_level, "confidence level")
        share(self.partial_specificity, "least specificity of the partial AUROC")
        if self.resamples < _FEWEST_RESAMPLES:
            raise InputError(
                f"Ask for {_FEWEST_RESAMPLES} resamples or more, not {self.resamples}."
            )
        if self.per_week is not None and not self.per_week > 0:
            raise InputError(f"The number of exams a week is {self.per_week:g}. Give more than 0.")

    def plain(self) -> dict[str, Any]:
        """Give the settings that a study file holds at its top, under its keys."""
        return {name: getattr(self, name) for name in PLAIN}

    @property
    def alpha(self) -> float:
        """The error rate that tests are held to."""
        return 1 - self.confidence_level
