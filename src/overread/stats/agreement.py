"""Chance-corrected agreement between readers, with intervals that respect patients.

Ratings are integer codes with a row a case and a column a reader; -1 marks a gap. `levels`
gives each code's position on the scale, in rising order.

The coefficients differ only in how they weigh cases and in what they call chance. Each states its
terms, and `disagreement` does the rest.
"""

import math
from dataclasses import replace
from typing import Literal

import numpy as np

from overread.arrays import Array, Floats, Ints
from overread.results.estimate import Estimate
from overread.stats import validation
from overread.stats.compiling import compiled
from overread.stats.disagreement import Terms, coefficient
from overread.stats.products import dot

Weights = Literal["unweighted", "linear", "quadratic"]
Metric = Literal["nominal", "ordinal", "interval"]

_POWERS = {"unweighted": 0, "linear": 1, "quadratic": 2}
_NO_PAIRS = "no case was rated twice"


@compiled
def _count(codes: Ints, reads: Floats, by_case: Floats, pairable: Floats) -> None:
    for case in range(codes.shape[0]):
        count = 0
        for reader in range(codes.shape[1]):
            count += codes[case, reader] >= 0
        reads[case] = count
        share = 1.0 / max(count, 1)
        for reader in range(codes.shape[1]):
            code = codes[case, reader]
            if code >= 0:
                by_case[code] += share
                pairable[code] += count > 1


def _margins(codes: Ints, categories: int) -> tuple[Floats, Floats, Floats]:
    """Count each case's reads, and each category's use by case and by pairable rating."""
    counts = np.zeros(len(codes)), np.zeros(categories), np.zeros(categories)
    _count(codes, *counts)
    return counts


@compiled
def _average(
    codes: Ints, places: Floats, power: int, chance: Floats, seen: Floats, means: Floats
) -> None:
    for case in range(codes.shape[0]):
        count, apart, by_chance = 0, 0.0, 0.0
        for reader in range(codes.shape[1]):
            code = codes[case, reader]
            if code >= 0:
                place = places[code]
                for other in range(count):
                    gap = abs(place - seen[other])
                    apart += gap * gap if power == 2 else gap if power == 1 else 1.0 * (gap > 0)
                seen[count] = place
                by_chance += chance[code]
                count += 1
        means[0, case] = 2 * apart / max(count * (count - 1), 1)
        means[1, case] = by_chance / max(count, 1)


def _case_means(codes: Ints, places: Floats, power: int, chance: Floats) -> tuple[Floats, Floats]:
    """Give each case's mean distance between two of its ratings, and its mean of `chance`."""
    means = np.empty((2, len(codes)))
    _average(codes, places, power, chance, np.empty(codes.shape[1]), means)
    return means[0], means[1]


def _places(levels: Floats) -> Floats:
    """Spread the levels over 0 to 1, so that every distance is a share of the largest."""
    return np.asarray((levels - levels[0]) / ((levels[-1] - levels[0]) or 1.0), dtype=np.float64)


def _distance_from(shares: Floats, places: Floats, power: int) -> Floats:
    """Give each category's mean distance from a rating drawn with these shares."""
    if power == 0:
        return 1 - shares
    mean = dot(shares, places)
    if power == 2:
        squares = (places - mean) ** 2
        return squares + dot(shares, squares)
    return np.asarray(places * (2 * shares.cumsum() - 1) + mean - 2 * (shares * places).cumsum())


def _checked(codes: Array, levels: Array | None) -> tuple[Ints, Floats]:
    """Give the codes in the one layout that the kernels are compiled for, and their places."""
    codes = np.ascontiguousarray(codes, dtype=np.int32)
    top = int(codes.max(initial=0))
    levels = np.arange(top + 1.0) if levels is None else np.asarray(levels, np.float64)
    if top >= len(levels):
        raise ValueError(f"A rating has code {top}, but there are {len(levels)} levels.")
    return codes, _places(levels)


def _pooled(
    name: Literal["Fleiss", "Gwet"],
    codes: Array,
    patient: Array | None,
    weights: Weights,
    levels: Array | None,
    confidence_level: float,
) -> Estimate:
    """Compute a coefficient in which every case counts once and readers share one margin."""
    codes, places = _checked(codes, levels)
    power, categories = _POWERS[weights], len(places)
    method = f"{name}, {weights}"
    reads, by_case, _ = _margins(codes, categories)
    paired, rated = reads > 1, reads > 0
    if not (pairs := np.count_nonzero(paired)):
        return Estimate(math.nan, method=method, n=0, note=_NO_PAIRS)
    shares = by_case / by_case.sum()
    if name == "Fleiss" or categories == 1:
        chance = _distance_from(shares, places, power)
    else:
        at_random = _distance_from(np.full(categories, 1 / categories), places, power).mean()
        chance = 1 - (1 - at_random) * categories / (categories - 1) * (1 - shares)
    observed, expected = _case_means(codes, places, power, chance)
    rarest = float(chance[shares > 0].max())
    terms = Terms(observed, paired / pairs, expected, rated / np.count_nonzero(rated), rarest)
    return coefficient(terms, patient, confidence_level, method)


def fleiss_kappa(
    codes: Array,
    patient: Array | None = None,
    *,
    weights: Weights = "unweighted",
    levels: Array | None = None,
    confidence_level: float = 0.95,
) -> Estimate:
    """Estimate Fleiss' kappa, in Gwet's form that allows gaps and weights.

    Examples
    --------
    >>> round(fleiss_kappa([[0, 0, 0], [1, 1, 1], [0, 1, -1], [1, 1, 1]]).value, 3)
    0.467
    """
    return _pooled("Fleiss", codes, patient, weights, levels, confidence_level)


def gwet_ac(
    codes: Array,
    patient: Array | None = None,
    *,
    weights: Weights = "unweighted",
    levels: Array | None = None,
    confidence_level: float = 0.95,
) -> Estimate:
    """Estimate Gwet's AC1, or AC2 with weights.

    It stays high when one category dominates, where kappa falls. It depends on the number of
    categories, so pass `levels` if the scale has one above the highest code used.
    """
    return _pooled("Gwet", codes, patient, weights, levels, confidence_level)


def krippendorff_alpha(
    codes: Array,
    patient: Array | None = None,
    *,
    metric: Metric = "nominal",
    levels: Array | None = None,
    confidence_level: float = 0.95,
) -> Estimate:
    """Estimate Krippendorff's alpha from the cases that have at least two ratings."""
    codes, places = _checked(codes, levels)
    method = f"Krippendorff, {metric}"
    reads, _, pairable = _margins(codes, len(places))
    if not (total := pairable.sum()):
        return Estimate(math.nan, method=method, n=0, note=_NO_PAIRS)
    shares = pairable / total
    if metric == "ordinal":  # The ordinal metric is the interval metric on mid-ranks.
        places = shares.cumsum() - shares / 2
    power = 0 if metric == "nominal" else 2
    chance = _distance_from(shares, places, power)
    observed, expected = _case_means(codes, places, power, chance)
    weight = reads * (reads > 1) / total
    terms = Terms(observed, weight, expected, weight, float(chance[shares > 0].max()))
    return coefficient(terms, patient, confidence_level, method, shrink=1 - 1 / float(total))


def cohen_kappa(
    first: Array,
    second: Array,
    patient: Array | None = None,
    *,
    weights: Weights = "unweighted",
    levels: Array | None = None,
    weight: Array | None = None,
    confidence_level: float = 0.95,
) -> Estimate:
    """Estimate Cohen's kappa for two readers, or one reader twice, on the cases that both rated.

    `weights` says how a near miss counts, and `weight` gives each case's sampling weight.
    """
    (a, b), places = _checked(np.array([first, second], np.int32), levels)
    power, method = _POWERS[weights], f"Cohen, {weights}"
    both = (a | b) >= 0
    if not (cases := np.count_nonzero(both)):
        return Estimate(math.nan, method=method, n=0, note=_NO_PAIRS)
    if cases < len(both):
        a, b, patient = a[both], b[both], None if patient is None else np.asarray(patient)[both]
    sampled, copies = validation.weights(weight, len(both)), None
    if sampled is None and patient is None and len(places) ** 2 < min(int(cases), 2**31):
        # Independent cases with the same two ratings are alike, so their table is enough.
        table = np.bincount(a * len(places) + b)
        cells = np.flatnonzero(table)
        (a, b), copies = np.divmod(cells, len(places)), table[cells]
        share = copies / cases
    else:
        a, b = a.astype(np.intp), b.astype(np.intp)
        mass = np.ones(cases) if sampled is None else sampled[both]
        share = mass / mass.sum()
    shares_a, shares_b = (np.bincount(x, share, len(places)) for x in (a, b))
    from_a, from_b = (_distance_from(x / x.sum(), places, power) / 2 for x in (shares_a, shares_b))
    observed = np.abs(places[a] - places[b]) ** power if power else (a != b).astype(np.float64)
    rarest = float((from_a + from_b)[shares_a + shares_b > 0].max())
    terms = Terms(observed, share, from_b[a] + from_a[b], share, rarest, copies)
    return coefficient(terms, patient, confidence_level, method)


def percent_agreement(
    codes: Array, patient: Array | None = None, *, confidence_level: float = 0.95
) -> Estimate:
    """Estimate how often two readers of one case give exactly the same rating."""
    codes, places = _checked(codes, None)
    paired = _margins(codes, len(places))[0] > 1
    method = "exact matches among pairs of reads"
    if not (pairs := np.count_nonzero(paired)):
        return Estimate(math.nan, method=method, n=0, note=_NO_PAIRS)
    # With no allowance for chance, De is 1 and the coefficient is the plain share.
    observed = _case_means(codes, places, 0, places)[0]
    terms = Terms(observed, paired / pairs, np.ones(len(paired)), paired / pairs, 0.0)
    share = coefficient(terms, patient, confidence_level, method)
    return replace(share, low=max(share.low, 0.0))
