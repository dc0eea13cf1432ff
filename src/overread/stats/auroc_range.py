"""The operating points that an AUROC leaves possible."""

from statistics import NormalDist

import numpy as np

from overread.arrays import Floats


def specificity_range(auroc: float, sensitivity: Floats) -> tuple[Floats, Floats, Floats]:
    """Give the least, a typical and the greatest specificity at each sensitivity.

    The typical curve is binormal with equal spreads. The limits hold for every concave ROC
    curve, which is any curve on which a higher score never means a lower risk. Of those through
    a point, two straight lines have the least area, and the tangent that leaves the smallest
    corner has the most.
    """
    missed, lost = 1 - sensitivity, 1 - auroc
    normal = NormalDist()
    apart = np.sqrt(2) * normal.inv_cdf(auroc)
    typical = np.vectorize(lambda level: normal.cdf(apart - normal.inv_cdf(level)))(sensitivity)
    highest = np.minimum(2 * auroc - sensitivity, 1.0)
    with np.errstate(invalid="ignore", divide="ignore"):
        # The corner above a line through (x, 1 - missed) is at least 2 x missed, unless that line
        # would leave the square, which it does once either of the two passes a half.
        false = np.where(missed <= 0.5, lost / (2 * missed), 2 * lost * sensitivity)
        false = np.where(false <= 0.5, false, 1 - missed / (2 * lost))
    return np.clip(1 - false, missed, highest), typical, highest
