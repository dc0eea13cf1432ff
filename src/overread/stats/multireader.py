"""A model against a panel of readers, treating both readers and patients as random.

Each reader is compared with the model on the cases that the reader read, so gaps and split
designs need nothing special. The differences are then averaged by the method of Obuchowski and
Rockette for a single modality, with covariances from each patient's influence.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Literal

import numpy as np
from scipy.special import expit, logit, stdtr, stdtrit

from overread.arrays import Bools, Floats, Ints
from overread.results.estimate import Difference, Estimate
from overread.stats.curve import Curve
from overread.stats.influence import auroc_influence
from overread.stats.intervals import normal_quantile, t_quantile
from overread.stats.proportions import exact_interval
from overread.stats.sample import Sample, Side

Rate = Literal["sensitivity", "specificity"]
METHOD = "Obuchowski-Rockette"


@dataclass(frozen=True, eq=False)
class Figure:
    """A figure of merit on one reader's cases.

    Attributes
    ----------
    influence
        The influence of each patient in `sample.members`; its squares sum to the variance.
    patients
        How many patients the figure rests on: the rarer side's, for one that needs both.
    step
        About how far one more patient could move it. No standard error is taken as smaller.
    optimism
        How much a threshold chosen on these cases flatters it. Lower limits allow for that.
    sides
        The two shares that it is the difference of, if it is one.
    """

    sample: Sample
    value: float
    influence: Floats
    patients: int
    step: float
    optimism: float = 0.0
    sides: tuple[float, float] | None = None

    def __sub__(self, other: "Figure") -> "Figure":
        return Figure(
            self.sample,
            self.value - other.value,
            self.influence - other.influence,
            min(self.patients, other.patients),
            max(self.step, other.step),
            self.optimism - other.optimism,
            (self.value, other.value),
        )

    def interval(self, confidence_level: float = 0.95) -> tuple[float, float]:
        """Give the interval of a share that was measured for this reader alone."""
        se = max(math.sqrt(np.square(self.influence).sum()), self.step)
        reach = se * float(t_quantile(self.patients - 1.0, confidence_level))
        return _share_interval(self.value, reach, self.optimism, self.patients, confidence_level)


def _share_interval(
    value: float, reach: float, optimism: float, patients: int, level: float
) -> tuple[float, float]:
    """Give the Clopper-Pearson interval for the sample size that has about this reach."""
    size = value * (1 - value) * (normal_quantile(level) / reach) ** 2 or patients
    low, high = map(float, exact_interval(value, size, level))
    return max(low - optimism, 0.0), high


def _unbiased(influence: Floats, side: Side) -> Floats:
    return influence * math.sqrt(side.patients / max(side.patients - 1, 1))


def auroc_figure(curve: Curve) -> Figure:
    """Give the AUROC of a curve that has both outcomes."""
    sample, found = curve.sample, auroc_influence(curve)
    influence = _unbiased(found.sides[0], sample.positive)
    influence += _unbiased(found.sides[1], sample.negative)
    return Figure(sample, found.value, influence, sample.rarer, 0.5 / sample.rarer)


def rate_figure(sample: Sample, flagged: Bools, rate: Rate) -> Figure:
    """Give the sensitivity or specificity of calls made on the whole dataset."""
    side = sample.positive if rate == "sensitivity" else sample.negative
    hit = flagged[side.rows] == (rate == "sensitivity")
    value = float(hit.mean())
    influence = np.bincount(side.unit, hit - value, side.units) / hit.size
    return Figure(sample, value, _unbiased(influence, side), side.patients, 1 / side.patients)


def matched_figure(curve: Curve, score: Floats, sensitivity: Figure) -> tuple[Figure, float]:
    """Give the model's specificity at a reader's sensitivity, and the threshold that does it.

    The threshold is the highest that reaches the reader's sensitivity. It is itself estimated,
    so the influence includes the positives that move it, through the slope of the ROC curve.
    The slope is taken across the interval of the sensitivity.
    """
    sample = curve.sample
    reached = np.concatenate(([0.0], curve.tp / sample.positive.total))
    false_alerts = np.concatenate(([0.0], curve.fp / sample.negative.total))
    at = reached.searchsorted(sensitivity.value - 1e-9)
    threshold = float(curve.thresholds[at - 1]) if at else math.inf
    ends = np.array(exact_interval(sensitivity.value, sensitivity.patients))
    low, high = np.interp(ends, reached, false_alerts)
    slope = float((high - low) / (ends[1] - ends[0]))
    flagged = score >= threshold
    specificity = rate_figure(sample, flagged, "specificity")
    lead = rate_figure(sample, flagged, "sensitivity") - sensitivity
    influence = specificity.influence + slope * lead.influence
    step = max(specificity.step, slope * lead.step)
    # A threshold at the k-th of n positives finds k / (n + 1) of new ones, not k / n.
    # The count is also whole, so half a patient is added as a continuity correction.
    shrunk = np.append(reached * curve.tp[-1] / (curve.tp[-1] + 1), 1.0)
    wanted = sensitivity.value + sensitivity.step / 2
    fair = float(np.interp(wanted, shrunk, np.append(false_alerts, 1.0)))
    optimism = max(fair - float(false_alerts[at]), 0.0)
    return Figure(sample, specificity.value, influence, sample.rarer, step, optimism), threshold


@dataclass(frozen=True)
class Average:
    """The mean of two or more readers' figures, for new readers on new patients.

    Its variance has two parts. `between` is the readers' sample variance over their number.
    `shared` is the mean covariance between two readers, which comes from sharing patients.
    A difference a - b also has each side's mean, its error over readers, and their correlation.
    The fields are plain numbers, so that saved results can give an interval at any level.
    """

    value: float
    between: float
    shared: float
    readers: int
    patients: int
    cases: int
    optimism: float
    mean_a: float | None = None
    mean_b: float | None = None
    error_a: float = 0.0
    error_b: float = 0.0
    correlation: float = 0.0

    @classmethod
    def of(cls, figures: Sequence[Figure]) -> "Average":
        """Average figures whose samples come from one dataset, each of two or more patients."""
        readers = len(figures)
        values = np.array([figure.value for figure in figures])
        together = np.zeros(max(int(figure.sample.members[-1]) for figure in figures) + 1)
        read = np.zeros(max(int(_rows(figure.sample).max()) for figure in figures) + 1, bool)
        own = 0.0
        for figure in figures:
            together[figure.sample.members] += figure.influence
            read[_rows(figure.sample)] = True
            own += float(np.square(figure.influence).sum())
        between = float(values.var(ddof=1)) / readers
        shared = (float(np.square(together).sum()) - own) / (readers * (readers - 1))
        least = min(figure.step for figure in figures) ** 2
        plain = cls(
            float(values.mean()),
            between,
            max(shared, least - between, 0.0),
            readers,
            max(figure.patients for figure in figures),
            int(read.sum()),
            sum(figure.optimism for figure in figures) / readers,
        )
        if any(figure.sides is None for figure in figures):
            return plain
        sides = np.array([figure.sides for figure in figures], np.float64)
        spread = np.cov(sides.T) / readers
        mean_a, mean_b = np.clip(sides.mean(axis=0), 1e-9, 1 - 1e-9).tolist()
        error_a, error_b = np.sqrt(spread.diagonal()).tolist()
        correlation = float(spread[0, 1]) / max(error_a * error_b, 1e-300)
        return replace(
            plain,
            mean_a=mean_a,
            mean_b=mean_b,
            error_a=error_a,
            error_b=error_b,
            correlation=correlation,
        )

    def parts(self) -> dict[str, float | int | None]:
        """Give the fields by name, as `tables["averages"]` stores them."""
        return dict(vars(self))

    @classmethod
    def from_parts(cls, row: Mapping[str, Any]) -> "Average":
        """Rebuild an average from a row that holds its `parts`."""
        return cls(**{field.name: row[field.name] for field in fields(cls)})

    @property
    def se(self) -> float:
        """The standard error of Obuchowski and Rockette."""
        return math.sqrt(self.between + self.shared)

    def _reach(self, tail: float, direction: int) -> float:
        """Give the distance to the lower (-1) or upper (1) limit with this chance of being passed.

        Each part of the variance takes its own t quantile. Pooled degrees of freedom, which are
        usual, reject too often when a few readers happen to look alike.
        """
        quantile = -float(stdtrit(self.readers - 1, tail))
        by_readers = max(math.sqrt(self.between) * quantile, self._skewed(direction * quantile))
        return math.hypot(by_readers, math.sqrt(self.shared) * stdtrit(self.patients - 1, tail))

    def _skewed(self, quantile: float) -> float:
        """Give the readers' part of a difference's reach: downwards if `quantile` is negative.

        Readers' shares are skewed away from the nearer end of the scale, so a few readers who
        happen to favour one side also look alike. Each side therefore takes its limit on the
        log-odds scale, and the two are combined with their correlation (MOVER).
        """
        if self.mean_a is None or self.mean_b is None:
            return 0.0
        a, b = (
            abs(float(expit(logit(mean) + quantile * error / (mean * (1 - mean)))) - mean)
            for mean, error in ((self.mean_a, self.error_a), (self.mean_b, -self.error_b))
        )
        return math.sqrt(max(a * a + b * b - 2 * self.correlation * a * b, 0.0))

    def _tail(self, distance: float, direction: int) -> float:
        """Invert `_reach`, so that a p value and an interval always agree."""
        if distance < 0:
            return 1 - self._tail(-distance, -direction)
        least = stdtr(max(self.readers, self.patients) - 1, -distance / self.se)
        low, high = math.log(max(least, 1e-30)), math.log(0.5)
        for _ in range(36):
            middle = (low + high) / 2
            short = self._reach(math.exp(middle), direction) < distance
            low, high = (low, middle) if short else (middle, high)
        return math.exp(high)

    def p_above(self, limit: float) -> float:
        """Give the one-sided p value for the true mean lying above `limit`."""
        return self._tail(self.value - self.optimism - limit, -1)

    def p_below(self, limit: float) -> float:
        """Give the one-sided p value for the true mean lying below `limit`."""
        return self._tail(limit - self.value, 1)

    def difference(self, confidence_level: float = 0.95) -> Difference:
        """Read the average as a difference, with its two-sided p value against zero."""
        down, up = (self._reach((1 - confidence_level) / 2, direction) for direction in (-1, 1))
        low, high = max(self.value - self.optimism - down, -1), min(self.value + up, 1)
        p = min(2 * (self.p_above(0) if self.value > 0 else self.p_below(0)), 1.0)
        found = Difference(self.value, low, high, p, METHOD, self.cases, self.se)
        return replace(found, effective_n=float(self.readers))

    def estimate(self, confidence_level: float = 0.95) -> Estimate:
        """Read the average as a share, with an interval that stays within 0 to 1."""
        reach = self._reach((1 - confidence_level) / 2, -1)
        low, high = _share_interval(
            self.value, reach, self.optimism, self.patients, confidence_level
        )
        found = Estimate(self.value, low, high, METHOD, confidence_level, self.cases, se=self.se)
        return replace(found, effective_n=float(self.readers))


def _rows(sample: Sample) -> Ints:
    return np.concatenate([sample.positive.rows, sample.negative.rows])
