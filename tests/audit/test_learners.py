"""The baselines' learners against scikit-learn's."""

import numpy as np
import pytest
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from overread.auditing.forest import TREES, forest
from overread.auditing.learners import logistic


def cases(count, classes, seed):
    """Nine correlated inputs, whose class shows in a sum and in a product."""
    random = np.random.default_rng(seed)
    inputs = random.normal(size=(count, 9)) + random.normal(size=(count, 1))
    hidden = inputs[:, 0] - inputs[:, 1] + inputs[:, 2] * inputs[:, 3] + random.normal(size=count)
    return inputs, np.digitize(hidden, np.linspace(-1, 4, classes + 1)[1:-1])


@pytest.mark.parametrize("classes", [2, 3, 7])
def test_logistic_regression_gives_the_same_chances(classes):
    (inputs, label), (new, _) = cases(150, classes, 0), cases(100, classes, 1)
    reference = make_pipeline(StandardScaler(), LogisticRegression(C=10, tol=1e-9, max_iter=999))
    expected = reference.fit(inputs, label).predict_proba(new)
    found = logistic(inputs, np.eye(classes + 1)[label], new, True, 0)
    assert found[:, :-1] == pytest.approx(expected, abs=1e-3)
    assert not found[:, -1].any()
    findings = np.column_stack([label == 0, label >= 0]).astype(float)
    expected = reference.fit(inputs, label == 0).predict_proba(new)[:, 1]
    found = logistic(inputs, findings, new, False, 0)
    assert found == pytest.approx(np.column_stack([expected, np.ones(100)]), abs=1e-3)


@pytest.mark.parametrize(("count", "classes"), [(100, 2), (1500, 4)])
def test_the_forest_is_as_near_to_the_reference_as_another_seed_of_it(count, classes):
    (inputs, label), (new, truth) = cases(count, classes, 0), cases(2000, classes, 1)
    targets = np.eye(classes)[label]
    options = {"max_features": "sqrt", "min_samples_leaf": 1 + count // 1000}
    one, other = (
        RandomForestRegressor(TREES, random_state=seed, **options).fit(inputs, targets).predict(new)
        for seed in (0, 1)
    )
    found = forest(inputs, targets, new, True, 0)
    assert np.std(found - one) < 1.15 * np.std(other - one)
    errors = [np.square(each - np.eye(classes)[truth]).mean() for each in (found, one, other)]
    assert errors[0] < 1.03 * max(errors[1:])
    assert found.sum(axis=1) == pytest.approx(1)
    assert np.array_equal(found, forest(inputs, targets, new, True, 0))


def test_the_forest_finds_one_common_value_among_many():
    width = np.random.default_rng(0).integers(100, 2000, 3000).astype(float)
    width[::3] = 512
    targets = (width == 512)[:, None].astype(float)
    found = forest(width[:, None], targets, np.array([[490.0], [512], [530]]), False, 0)
    assert found.ravel() == pytest.approx([0, 1, 0], abs=0.05)
