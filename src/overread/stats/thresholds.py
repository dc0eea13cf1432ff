"""Choosing an attainable threshold that meets a target."""

import bisect
import math

import numpy as np
from scipy.special import bdtrc

from overread.arrays import Array, Floats
from overread.stats import kernels
from overread.stats.curve import Curve

RULES = {
    "sensitivity": kernels.SENSITIVITY,
    "specificity": kernels.SPECIFICITY,
    "alerts": kernels.ALERTS,
    "youden": kernels.YOUDEN,
}


def step_thresholds(curve: Curve, steps: Array) -> Floats:
    """Give the threshold of each step. Step 0 lies just above every score."""
    ladder = np.concatenate(([np.nextafter(curve.extent[1], np.inf)], curve.thresholds))
    return ladder[np.minimum(steps.astype(np.intp), curve.thresholds.size)]


def choose_threshold(curve: Curve, rule: int, target: float) -> float:
    """Apply a rule to the observed curve, exactly as each resample does.

    Of the thresholds that meet the target, it takes the best on the other rate; of those that
    find the same positives, the highest. It is NaN without both outcomes or without a target.
    """
    sample = curve.sample
    if sample.lacking or math.isnan(target):
        return math.nan
    sides = sample.positive, sample.negative
    least = min((side.weight.min() for side in sides if side.weight is not None), default=1.0)
    trail = np.zeros((curve.tp.size + 2, 2, 1))
    trail[1:-1, 0, 0], trail[1:-1, 1, 0] = curve.tp, curve.fp
    trail[-1, :, 0] = curve.tp[-1], sample.negative.total
    step = kernels.choose((trail / least).astype(np.float32), len(trail) - 1, 0, rule, target)
    return float(step_thresholds(curve, np.array(step)))


def assured_target(target: float, confidence: float, independent: float) -> float:
    """Give the share to reach in a sample for new cases to meet `target` with this confidence.

    This is the distribution-free tolerance limit; it is NaN when the sample is too small.
    """
    n = int(independent + 1e-9)
    hits = bisect.bisect(
        range(n + 1), False, key=lambda k: float(bdtrc(k - 1, n, target)) <= 1 - confidence
    )
    return hits / n if 0 < hits <= n else math.nan


def patients_to_assure(target: float, confidence: float) -> int:
    """Give the fewest patients with which `assured_target` exists."""
    return math.ceil(math.log(1 - confidence) / math.log(target))
