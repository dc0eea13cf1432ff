"""The one linearisation that gives every coefficient of agreement its error and interval.

Each is 1 - Do / De: observed disagreement over the disagreement that chance would give.
"""

import math
from dataclasses import dataclass

import numpy as np

from overread.arrays import Array, Floats, Ints
from overread.results.estimate import Estimate
from overread.stats import validation
from overread.stats.products import dot
from overread.stats.proportions import exact_interval

_NO_VARIETY = "every rating is the same, so chance alone explains the agreement"


@dataclass(frozen=True)
class Terms:
    """Each case's observed and chance disagreement, with its weight in each (summing to 1).

    `rarest` is the chance disagreement of the most unusual rating that anyone gave. Where
    `copies` is given, an entry stands for that many like cases and has their total weight.
    """

    observed: Floats
    observed_weight: Floats
    expected: Floats
    expected_weight: Floats
    rarest: float
    copies: Ints | None = None


def coefficient(
    terms: Terms, patient: Array | None, level: float, method: str, shrink: float = 1.0
) -> Estimate:
    """Turn disagreements into 1 - `shrink` x Do / De, with its interval.

    A Wald interval has no width when readers agree perfectly, and is too narrow when they
    nearly do. So Do is treated as a proportion, given the Clopper-Pearson interval at the
    sample size that reproduces the ratio's standard error (Korn and Graubard 1998).
    """
    paired = terms.observed_weight > 0
    cases = units = int(np.count_nonzero(paired) if terms.copies is None else terms.copies.sum())
    observed = dot(terms.observed, terms.observed_weight)
    expected = dot(terms.expected, terms.expected_weight)
    if expected < 1e-14:
        return Estimate(math.nan, method=method, n=cases, note=_NO_VARIETY)
    ratio = observed / expected
    influence = terms.observed_weight * (terms.observed - observed)
    influence -= terms.expected_weight * (terms.expected - expected) * (2 * ratio)
    if (index := validation.patient_codes(patient, len(paired))) is not None:
        influence = np.asarray(np.bincount(index, influence), np.float64)
        units = int(np.count_nonzero(np.bincount(index, paired)))
    value = 1 - shrink * ratio
    if units < 2:
        return Estimate(value, method=method, n=cases, patients=units, note="only one patient")
    each = influence if terms.copies is None else influence / terms.copies
    variance = dot(influence, each) * units / (units - 1)
    # With a rare category the sample may hold no case on which all readers chose it, and then
    # shows almost no variance. The upper limit allows for the pull of one such case.
    unseen = ((2 * ratio * terms.rarest - observed) / units) ** 2
    share = min(observed, 1.0)
    spread = share * (1 - share)
    sizes = [spread / v if spread * v > 1e-30 else units for v in (variance, max(variance, unseen))]
    least, most = exact_interval(np.array([share, share]), np.array(sizes, np.float64), level)
    return Estimate(
        value,
        max(1 - shrink * float(most[0]) / expected, min(value, -1.0)),
        1 - shrink * float(least[1]) / expected,
        method,
        level,
        n=cases,
        patients=units,
        se=math.sqrt(variance) / expected,
    )
