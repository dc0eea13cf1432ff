"""The baselines' learners. Each learns 0/1 targets from inputs, and gives new cases' rates."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from overread.arrays import Floats

# Inputs, a column of targets a finding, new inputs, whether the findings are classes, and a seed.
Learner: TypeAlias = Callable[[Floats, Floats, Floats, bool, int], Floats]

_RIDGE = 0.1
_MOST_BANDS = 20


def logistic(inputs: Floats, targets: Floats, new: Floats, exclusive: bool, _: int) -> Floats:
    """Fit lightly penalised logistic regression, as scikit-learn's with C = 10.

    The inputs are standardised first.
    """
    mean, spread = inputs.mean(axis=0), inputs.std(axis=0) + 1e-9
    terms, asked = (np.vstack([np.ones(len(x)), ((x - mean) / spread).T]) for x in (inputs, new))
    if exclusive:
        return _multinomial(terms, targets.T, asked).T
    return np.column_stack([_multinomial(terms, np.array([1 - y, y]), asked)[1] for y in targets.T])


def _multinomial(terms: Floats, classes: Floats, asked: Floats) -> Floats:
    """Give each class's chances, a row a class. One that was never seen has none."""
    from scipy.optimize import minimize

    seen = classes.any(axis=1)
    chances, cases, observed = (
        np.zeros((len(classes), asked.shape[1])),
        terms.shape[1],
        classes[seen],
    )
    # Each of two classes carries half of the one weight that a binary model would have.
    penalty = np.diag([0.0, *[_RIDGE * (2 if seen.sum() == 2 else 1)] * (len(terms) - 1)])
    # The measurements are strongly correlated. Uncorrelated terms take a third of the steps.
    whiten = np.linalg.inv(np.linalg.cholesky((terms @ terms.T + 10 * penalty) / cases))
    terms, penalty = whiten @ terms, whiten @ penalty @ whiten.T
    moments = observed @ terms.T

    def loss(flat: Floats) -> tuple[float, Floats]:
        weights = flat.reshape(moments.shape)
        fitted, normaliser = _softmax(weights @ terms)
        pull = weights @ penalty
        value = normaliser.sum() + np.sum((pull / 2 - moments) * weights)
        return value / cases, (fitted @ terms.T - moments + pull).ravel() / cases

    found = minimize(loss, np.zeros(moments.size), jac=True, method="L-BFGS-B")
    chances[seen] = _softmax(found.x.reshape(moments.shape) @ whiten @ asked)[0]
    return chances


def _softmax(logits: Floats) -> tuple[Floats, Floats]:
    """Give the chances down each column, and the logarithm of what they were divided by."""
    top = logits.max(axis=0)
    odds = np.exp(logits - top)
    total = odds.sum(axis=0)
    return odds / total, top + np.log(total)


def lookup(inputs: Floats, targets: Floats, new: Floats, _: bool, __: int) -> Floats:
    """Give each category, coded from 0, the rates that it had; a new one gets the overall rates."""
    codes = inputs[:, 0].astype(int)
    unseen = codes.max() + 1
    totals = np.column_stack([np.bincount(codes, column, unseen + 1) for column in targets.T])
    # One imagined case at the overall rates keeps a tiny category from the extremes.
    rates = (totals + targets.mean(axis=0)) / (np.bincount(codes, None, unseen + 1)[:, None] + 1)
    return np.asarray(rates[np.minimum(new[:, 0].astype(int), unseen)])


def bands(values: Floats) -> Floats:
    """Code a number by its quantile band, or by its value if it has only a few."""
    known = values[~np.isnan(values)]
    edges = np.unique(known)
    if len(edges) > _MOST_BANDS:
        count = int(np.clip(np.sqrt(len(known)) / 2, 3, _MOST_BANDS))
        edges = np.quantile(known, np.arange(1, count) / count)
    return np.searchsorted(edges, values).astype(float)[:, None]
