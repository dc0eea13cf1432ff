"""Random-effects pooling of estimates from several sites."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import chdtrc, logit, ndtri, stdtr, stdtrit

from overread.arrays import Bools, Floats

_FEW_EVENTS = 10
_NO_ERROR = 1e-9
_COARSE, _FINE = np.linspace(0, 1, 200), np.linspace(0, 1, 21)


@dataclass(frozen=True)
class Pooled:
    """The mean over sites, their spread, and what to expect at another site.

    Attributes
    ----------
    p_zero
        The two-sided p value for a mean of zero.
    tau
        The standard deviation of the sites' true values.
    i_squared
        The share of the observed variance that sampling error does not explain.
    q, p
        Cochran's test of whether all sites share one value.
    next_low, next_high
        The prediction interval for a new site's true value; NaN with two sites.
    shares
        Each site's share of the weight.
    """

    mean: float
    se: float
    low: float
    high: float
    p_zero: float
    tau: float
    i_squared: float
    q: float
    p: float
    next_low: float
    next_high: float
    shares: Floats


def random_effects(
    estimates: ArrayLike, variances: ArrayLike, *, confidence_level: float = 0.95
) -> Pooled:
    """Pool two or more independent estimates whose true values differ between sites.

    The variance between sites is the restricted maximum likelihood (REML) estimate. The interval
    is Hartung and Knapp's, on k - 1 degrees of freedom, with a standard error never below the
    usual one. The prediction interval uses k - 2. In R's metafor this is
    ``predict(rma(yi, vi, method="REML", test="adhoc"), pi.type="riley")``.

    Examples
    --------
    >>> round(random_effects([1.0, 2.0, 3.0], [0.5, 0.5, 0.5]).tau ** 2, 6)
    0.5
    """
    values, within = np.asarray(estimates, float), np.asarray(variances, float)
    sites = len(values)
    if sites < 2 or within.shape != values.shape or not np.all(within > 0):
        raise ValueError("Pooling needs two or more estimates, each with a positive variance.")
    between = _between_sites(values, within)
    weights = 1 / (within + between)
    mean, scatter = _fit(values, weights)
    se = math.sqrt(max(1.0, scatter / (sites - 1)) / weights.sum())
    quantile = (1 + confidence_level) / 2
    margin = float(stdtrit(sites - 1, quantile)) * se
    reach = float(stdtrit(sites - 2, quantile)) * math.sqrt(between + se**2)
    fixed = 1 / within
    q = _fit(values, fixed)[1]
    typical = (sites - 1) * fixed.sum() / (fixed.sum() ** 2 - (fixed**2).sum())
    return Pooled(
        mean=mean,
        se=se,
        low=mean - margin,
        high=mean + margin,
        p_zero=2 * float(stdtr(sites - 1, -abs(mean) / se)),
        tau=math.sqrt(between),
        i_squared=float(between / (between + typical)),
        q=q,
        p=float(chdtrc(sites - 1, q)),
        next_low=mean - reach,
        next_high=mean + reach,
        shares=weights / weights.sum(),
    )


def precision(
    *,
    estimate: Floats,
    low: Floats,
    high: Floats,
    se: Floats,
    effective_n: Floats,
    level: Floats,
    is_share: Bools,
) -> Floats:
    """Give each share's effective count, and any other estimate's 1 / variance; 0 if it has none.

    Where there is no standard error, as for a PPV at a stated prevalence, the interval implies it.
    """
    width, spread, has_error = 2 * ndtri((1 + level) / 2), estimate * (1 - estimate), se > _NO_ERROR
    error = np.where(has_error, se, (high - low) / width)
    inside = (low > 0) & (low < estimate) & (estimate < high) & (high < 1)
    with np.errstate(all="ignore"):
        sources: list[tuple[Bools, Floats | float]] = [
            (~np.isfinite(estimate), 0.0),
            (~is_share, np.where(error > _NO_ERROR, 1 / error**2, 0.0)),
            ((spread > 0) & has_error, spread / se**2),
            (effective_n > 0, effective_n),
            (inside, (width / (logit(high) - logit(low))) ** 2 / spread),
            # The count whose exact interval, with no hit or no miss, would be as wide.
            ((high > low) & (high - low < 1), np.log((1 - level) / 2) / np.log1p(low - high)),
        ]
    return np.select([applies for applies, _ in sources], [size for _, size in sources], 0.0)


def log_odds(shares: Floats, sizes: Floats) -> tuple[Floats, Floats]:
    """Give the sites' shares as log odds, with their variances. `sizes` are effective counts.

    The usual variance, 1 / (n p (1 - p)), is largest where a site did best by luck, which drags
    the pooled share towards a half. That matters once a site has under 10 hits or misses. Then
    every site gets half a hit and half a miss, and p is the mean of all the sites' shares.
    """
    if np.min(sizes * np.minimum(shares, 1 - shares)) >= _FEW_EVENTS - 1e-6:
        return logit(shares), 1 / (sizes * shares * (1 - shares))
    padded = (shares * sizes + 0.5) / (sizes + 1)
    return logit(padded), 1 / (sizes * padded.mean() * (1 - padded.mean()))


def _fit(values: Floats, weights: Floats) -> tuple[float, float]:
    mean = float(weights @ values / weights.sum())
    return mean, float(weights @ (values - mean) ** 2)


def _between_sites(values: Floats, within: Floats) -> float:
    """Maximise the restricted likelihood on ever finer grids, as it can have two peaks."""
    least, widest = within.min() * 1e-6, 2 * float(np.ptp(values)) ** 2 + within.max()
    grid = least * (widest / least) ** _COARSE
    grid[0] = 0
    for _ in range(4):
        weights = 1 / (within + grid[:, None])
        total = weights.sum(axis=1)
        scatter = (weights * (values - (weights @ values / total)[:, None]) ** 2).sum(axis=1)
        misfit = np.log(total) - np.log(weights).sum(axis=1) + scatter
        best, searched = int(misfit.argmin()), grid
        low, high = grid[max(best - 1, 0)], grid[min(best + 1, len(grid) - 1)]
        grid = low + (high - low) * _FINE
    if not 0 < best < len(searched) - 1:
        return float(searched[best])
    # The lowest point of the parabola through the best three.
    before, at, after = misfit[best - 1 : best + 2]
    shift = (before - after) / max(2 * (before - 2 * at + after), 1e-300)
    return float(searched[best] + shift * (high - low) / 2)
