"""Gaps between groups of different cases.

A small group's own variance is least just when its estimate is luckiest, and that invents gaps.
So each group's variance is at least what a group of its size has if there is no gap.
"""

import numpy as np

from overread.arrays import Floats, Ints
from overread.stats.differences import Contrasts
from overread.stats.proportions import Tally
from overread.stats.rank_intervals import Spread, newcombe_size


def _welch(values: Floats, variances: Floats, patients: Floats, shared: Floats) -> Contrasts:
    """Contrast the two rows of each array; `shared` is the covariance through common patients."""
    total = variances.sum(axis=0)
    with np.errstate(invalid="ignore", divide="ignore"):
        degrees = np.fmax(total**2 / (variances**2 / np.maximum(patients - 1, 1)).sum(axis=0), 1)
    return Contrasts(values[0] - values[1], np.sqrt(np.maximum(total - 2 * shared, 0.0)), degrees)


def _no_gap_variances(values: Floats, sizes: Floats) -> Floats:
    """Give a share's variance at the pooled value, or at its own moved towards a half."""
    pooled = (values * sizes).sum(axis=0) / sizes.sum(axis=0)
    moved = (values * sizes + 1) / (sizes + 2)
    return np.asarray(np.maximum(pooled * (1 - pooled) / sizes, moved * (1 - moved) / (sizes + 2)))


def auroc_gaps(spread: Spread, pairs: Ints, shared: Floats, delong: bool = False) -> Contrasts:
    """Contrast the AUROCs at places `pairs[0]` with those at `pairs[1]`.

    With `delong` the variances are the observed ones, as in pROC's unpaired test.
    """
    values, variances = spread.value[pairs], spread.variance[pairs]
    if delong:
        return _welch(values, variances, (spread.positives + spread.negatives)[pairs], shared)
    sizes = newcombe_size(values, spread.positives[pairs], spread.negatives[pairs])
    variances = np.maximum(variances, _no_gap_variances(values, sizes))
    return _welch(values, variances, spread.patients[pairs], shared)


def share_gaps(tally: Tally, pairs: Ints) -> Contrasts:
    """Contrast shares. Patients in both groups are taken as independent, which errs wide."""
    values, patients = tally.share[pairs], tally.independent[pairs]
    sizes = tally.effective_n[pairs]
    # A handful of events cannot show how alike a patient's cases are.
    # Those events may carry other weights than most cases, as the flagged ones of a review do.
    rarer = np.where(tally.share < 0.5, tally.next_hit, tally.next_miss)
    with np.errstate(invalid="ignore", divide="ignore"):
        unseen = ((tally.hits + tally.misses) / rarer)[pairs]
    sizes = np.where(np.minimum(values, 1 - values) * unseen < 5, np.minimum(sizes, unseen), sizes)
    sizes = np.where((values == 0) | (values == 1), unseen, sizes)
    with np.errstate(invalid="ignore", divide="ignore"):
        variances = np.maximum(tally.se[pairs] ** 2, _no_gap_variances(values, sizes))
    return _welch(values, variances, patients, np.zeros(pairs.shape[1]))
