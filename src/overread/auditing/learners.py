"""The baselines' learners. Each takes inputs and 0/1 targets and gives a function to predict."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from scipy.special import expit, softmax

from overread.arrays import Floats

Predict: TypeAlias = Callable[[Floats], Floats]
# Inputs, a column of targets a finding, whether those are exclusive classes, and a seed.
Learner: TypeAlias = Callable[[Floats, Floats, bool, int], Predict]

TREES = 60
_CASES_A_TREE = 5000
_MOST_BANDS = 20


def logistic(inputs: Floats, targets: Floats, exclusive: bool, _: int) -> Predict:
    """Fit lightly penalised logistic regression on standardised inputs."""
    from sklearn.linear_model import LogisticRegression

    mean, spread = inputs.mean(axis=0), inputs.std(axis=0) + 1e-9

    def fit(classes: Floats, count: int) -> tuple[Floats, Floats]:
        """Give each class's weights and intercept; an unseen class can never win."""
        seen = np.unique(classes).astype(int)
        weights, intercepts = np.zeros((count, inputs.shape[1])), np.full(count, -np.inf)
        intercepts[seen] = 0
        if len(seen) > 1:
            found = LogisticRegression(C=10, max_iter=5000).fit((inputs - mean) / spread, classes)
            fitted = seen[-len(found.coef_) :]
            weights[fitted], intercepts[fitted] = found.coef_, found.intercept_
        return weights, intercepts

    if exclusive:
        weights, intercepts = fit(targets.argmax(axis=1), targets.shape[1])
        return lambda new: softmax((new - mean) / spread @ weights.T + intercepts, axis=1)
    fits = [fit(column, 2) for column in targets.T]
    slopes, offsets = np.array([w[1] for w, _ in fits]), np.array([b[1] - b[0] for _, b in fits])
    return lambda new: expit((new - mean) / spread @ slopes.T + offsets)


def forest(inputs: Floats, targets: Floats, exclusive: bool, seed: int) -> Predict:
    """Fit one random forest to all findings. On 0/1 targets, squared error is Gini impurity."""
    from sklearn.ensemble import RandomForestRegressor

    # Without this, common findings would take all the splits.
    scale = 1.0 if exclusive else targets.std(axis=0) + 1e-9
    trees = RandomForestRegressor(
        TREES,
        max_features="sqrt",
        min_samples_leaf=1 + min(len(inputs), _CASES_A_TREE) // 1000,
        max_samples=min(len(inputs), _CASES_A_TREE),
        random_state=seed % 2**32,
    ).fit(inputs, (targets / scale).squeeze(axis=1 if targets.shape[1] == 1 else ()))
    return lambda new: trees.predict(new).reshape(len(new), -1) * scale


def lookup(inputs: Floats, targets: Floats, _: bool, __: int) -> Predict:
    """Give each category, coded from 0, the rates that it had; a new one gets the overall rates."""
    codes = inputs[:, 0].astype(int)
    unseen = codes.max() + 1
    # One imagined case at the overall rates keeps a tiny category from the extremes.
    totals = np.tile(targets.mean(axis=0), (unseen + 1, 1))
    np.add.at(totals, codes, targets)
    rates = totals / (np.bincount(codes, minlength=unseen + 1)[:, None] + 1)
    return lambda new: rates[np.minimum(new[:, 0].astype(int), unseen)]


def bands(values: Floats) -> Floats:
    """Code a number by its quantile band, or by its value if it has only a few."""
    known = values[~np.isnan(values)]
    edges = np.unique(known)
    if len(edges) > _MOST_BANDS:
        count = int(np.clip(np.sqrt(len(known)) / 2, 3, _MOST_BANDS))
        edges = np.quantile(known, np.arange(1, count) / count)
    return np.searchsorted(edges, values).astype(float)[:, None]
