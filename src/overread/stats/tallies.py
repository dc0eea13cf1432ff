"""A measure of each exam, summed by period, and how far such sums can be trusted.

Every measure lies between 0 and 1: a hit, a percentile, a probability. Its mean over a run of
periods is treated as a binomial share of an effective number of exams. That number allows for
sampling weights, repeated exams of a patient, and values between 0 and 1.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtri

from overread.arrays import Floats, Ints
from overread.stats.compiling import compiled

# Rows of a tally. With a = weight * value and b = weight * (1 - value), each summed over one
# patient's exams in one period, they are the sums of a, b, a*a, b*b, a*b and 1 over patients, and
# the sums of squared weights and of 1 over exams.
ROWS = 8
HITS, MISSES, HITS_SQUARED, MISSES_SQUARED, CROSS, PATIENTS, WEIGHTS_SQUARED, EXAMS = range(ROWS)

_TINY = 1e-300


@dataclass(frozen=True)
class Timeline:
    """Exams sorted by period and then by patient. The first `baseline` periods are the baseline.

    `patient` holds codes from 0, or is None when every exam counts as another patient's.
    """

    period: Ints
    periods: int
    baseline: int
    patient: Ints | None = None

    def start(self, period: int) -> int:
        """Give the position of the first exam in `period` or after it."""
        return int(np.searchsorted(self.period, self.period.dtype.type(period)))

    def span(self, first: int, stop: int) -> slice:
        """Give the positions of the exams from period `first` up to before `stop`."""
        return slice(self.start(first), self.start(stop))

    def take(self, rows: Ints | slice) -> "Timeline":
        """Keep the exams at the ascending positions `rows`."""
        patient = None if self.patient is None else self.patient[rows]
        return Timeline(self.period[rows], self.periods, self.baseline, patient)


@dataclass(frozen=True)
class Reference:
    """The level that periods are compared with, and the noise that is usual for the measure.

    Attributes
    ----------
    mean, size
        The level, and the effective number of exams that it rests on.
    dispersion
        The variance of a weighted sum, as a multiple of a binomial count's.
    weight
        The typical sampling weight behind `dispersion`.
    carry_over
        The factor by which patients who return in other periods raise that variance.
    wobble
        The variance between periods' true levels, as a share of mean * (1 - mean).
    """

    mean: float
    size: float
    dispersion: float = 1.0
    weight: float = 1.0
    carry_over: float = 1.0
    wobble: float = 0.0


@compiled
def _tally(period: Ints, patient: Ints, value: Floats, weight: Floats, sums: Floats) -> None:
    hits = misses = 0.0
    last = len(value) - 1
    for i in range(len(value)):
        t = period[i]
        if not np.isnan(value[i]):
            w = weight[i] if len(weight) else 1.0
            hits += w * value[i]
            misses += w * (1 - value[i])
            sums[t, WEIGHTS_SQUARED] += w * w
            sums[t, EXAMS] += 1
        if i == last or len(patient) == 0 or period[i + 1] != t or patient[i + 1] != patient[i]:
            sums[t, HITS] += hits
            sums[t, MISSES] += misses
            sums[t, HITS_SQUARED] += hits * hits
            sums[t, MISSES_SQUARED] += misses * misses
            sums[t, CROSS] += hits * misses
            sums[t, PATIENTS] += hits + misses > 0
            hits = misses = 0.0


def tally(timeline: Timeline, value: Floats, weight: Floats | None = None) -> Floats:
    """Sum a measure by period into an array of shape (`ROWS`, periods). NaN values are left out."""
    sums = np.zeros((timeline.periods, ROWS))
    patient = () if timeline.patient is None else timeline.patient
    _tally(
        np.require(timeline.period, np.int32, ["C", "W"]),
        np.require(patient, np.int32, ["C", "W"]),
        np.require(value, np.float64, ["C", "W"]),
        np.require(() if weight is None else weight, np.float64, ["C", "W"]),
        sums,
    )
    return sums.T


def total(sums: Floats) -> Floats:
    """Give the number of exams that a tally stands for."""
    return np.asarray(sums[HITS] + sums[MISSES])


def mean(sums: Floats) -> Floats:
    """Give a tally's mean, NaN where it is empty."""
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.where(sums[EXAMS] > 0.5, np.clip(sums[HITS] / total(sums), 0, 1), np.nan)


def _dispersion(sums: Floats, level: Floats | float) -> Floats:
    """Give the variance of a ratio of sums at `level`, over the binomial's.

    Each side is measured by its own typical lump, so one heavily weighted miss, or one patient
    missed ten times, counts as one event.
    """
    hit = sums[HITS_SQUARED] / np.maximum(sums[HITS], 1e-6)
    miss = sums[MISSES_SQUARED] / np.maximum(sums[MISSES], 1e-6)
    cross = sums[CROSS] / np.maximum(total(sums), 1e-6)
    # A run with more of the rare side than `level` has would otherwise look too steady.
    seen = sums[HITS] * sums[MISSES] / np.maximum(total(sums), 1e-6) ** 2
    cross = cross * np.minimum(1, level * (1 - level) / np.maximum(seen, _TINY))
    return np.asarray((1 - level) * hit + level * miss - 2 * cross)


def effective_size(sums: Floats, reference: Reference, squared_totals: Floats | float) -> Floats:
    """Give the number of independent exams that runs of periods are worth.

    `squared_totals` is each run's sum of its periods' squared totals.
    """
    size = np.maximum(total(sums), 1e-6)
    lighter = np.minimum(1, sums[WEIGHTS_SQUARED] / size / reference.weight)
    usual = reference.dispersion * lighter
    dispersion = np.maximum(_dispersion(sums, reference.mean), usual) * reference.carry_over
    variance = size * dispersion + reference.wobble * squared_totals
    return np.where(sums[EXAMS] > 0.5, size**2 / np.maximum(variance, _TINY), 0.0)


def learn_reference(
    timeline: Timeline, value: Floats, weight: Floats | None, sums: Floats, unseen: float = 1.0
) -> Reference | None:
    """Learn a measure's level and noise from the baseline; None if it holds no value.

    `unseen` is the weight that an exam on the rarer side would carry. One such exam is added to
    the noise, so a sample that happened to hold no miss is not taken for a precise one.
    """
    by_period = sums[:, : timeline.baseline]
    whole = by_period.sum(axis=1)
    if not whole[EXAMS]:
        return None
    level, size = float(mean(whole)), float(total(whole))
    padded = whole.copy()
    padded[[MISSES, MISSES_SQUARED] if level > 0.5 else [HITS, HITS_SQUARED]] += unseen, unseen**2
    dispersion = float(_dispersion(padded, mean(padded)))
    carry_over = _carry_over(timeline, value, weight, whole)
    wobble = _wobble(by_period, dispersion * carry_over)
    variance = size * dispersion * carry_over + wobble * float((total(by_period) ** 2).sum())
    typical = float(whole[WEIGHTS_SQUARED]) / size
    return Reference(level, size**2 / variance, dispersion, typical, carry_over, wobble)


def _carry_over(timeline: Timeline, value: Floats, weight: Floats | None, whole: Floats) -> float:
    """Compare the patient-level variance of (first half - second half) with the period-level one.

    A stay that spans two weeks raises it. Visits scattered over the months fall on both sides of
    a comparison and cancel, and so they do here.
    """
    level, end = float(mean(whole)), timeline.start(timeline.baseline)
    within = (
        (1 - level) ** 2 * whole[HITS_SQUARED]
        + level**2 * whole[MISSES_SQUARED]
        - 2 * level * (1 - level) * whole[CROSS]
    )
    if timeline.patient is None or within < 1e-9:
        return 1.0
    residual = np.nan_to_num(value[:end] - level) * (1.0 if weight is None else weight[:end])
    residual[timeline.start(timeline.baseline // 2) :] *= -1
    across = np.square(np.bincount(timeline.patient[:end], residual)).sum()
    return max(1.0, float(across / within))


def _wobble(by_period: Floats, dispersion: float) -> float:
    """Estimate, by moments, the variation between baseline periods that chance does not explain.

    It counts only when it is clear (p < 0.01), since a noisy estimate would blunt every chart.
    """
    filled = by_period[:, by_period[EXAMS] > 0]
    level, sizes = float(mean(filled.sum(axis=1))), total(filled)
    freedom = len(sizes) - 1
    if freedom < 3 or not 0 < level < 1:
        return 0.0
    spread = float((sizes * (mean(filled) - level) ** 2).sum()) / (level * (1 - level))
    if spread < dispersion * chdtri(freedom, 0.01):
        return 0.0
    return (spread - dispersion * freedom) / float(sizes.sum() - (sizes**2).sum() / sizes.sum())
