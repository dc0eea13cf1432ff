"""AUROC, AUPRC and partial AUROC against scikit-learn, pROC and finite differences."""

import json

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score, roc_auc_score

import overread
from overread.stats.curve import Curve
from overread.stats.differences import auroc_difference, proportion_difference
from overread.stats.influence import auprc_influence, auroc_influence, partial_influence
from overread.stats.rank_intervals import mcclish
from overread.stats.sample import Sample


def study(seed, n=60, digits=1):
    rng = np.random.default_rng(seed)
    truth = np.arange(n) % 3 == 0
    return truth, (rng.normal(size=n) + truth).round(digits), rng.integers(0, n // 2, n), rng


@pytest.fixture
def reference(data):
    return json.loads((data / "reference" / "values.json").read_text())


@given(st.integers(0, 10**6), st.integers(0, 3), st.booleans())
def test_values_match_scikit_learn(seed, digits, weighted):
    truth, score, patient, rng = study(seed, digits=digits)
    weight = rng.uniform(0.5, 9, truth.size) if weighted else None
    for ours, theirs in (overread.auroc, roc_auc_score), (overread.auprc, average_precision_score):
        found = ours(truth, score, patient, weight=weight)
        assert found.value == pytest.approx(theirs(truth, score, sample_weight=weight), abs=1e-12)
        assert 0 <= found.low <= found.value <= found.high <= 1
    partial = partial_influence(Curve(Sample.of(truth, None, weight), score), 0.8).value
    expected = roc_auc_score(truth, score, sample_weight=weight, max_fpr=0.2)
    assert mcclish(partial, 0.8) == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize(
    "metric", [auroc_influence, auprc_influence, lambda curve: partial_influence(curve, 0.71)]
)
def test_influence_is_the_derivative_in_a_patients_weight(metric):
    truth, score, patient, rng = study(1, digits=9)
    weight = rng.uniform(1, 3, truth.size)
    found = metric(Curve(Sample.of(truth, patient, weight), score))
    nudged = [
        metric(Curve(Sample.of(truth, patient, weight * (1 + 1e-7 * (patient == one))), score))
        for one in np.unique(patient)
    ]
    slopes = [(one.value - found.value) / 1e-7 for one in nudged]
    assert found.by_patient == pytest.approx(slopes, abs=1e-6)


@pytest.mark.parametrize("metric", [overread.auroc, overread.auprc])
def test_order_scale_and_repeats_change_nothing(metric):
    truth, score, patient, rng = study(2)

    def numbers(*arrays):
        found = metric(*arrays)
        return found.value, found.low, found.high

    expected, order = pytest.approx(numbers(truth, score, patient)), rng.permutation(truth.size)
    assert numbers(truth[order], score[order], patient[order]) == expected
    assert numbers(truth, np.exp(score), patient.astype(str)) == expected
    assert numbers(truth.repeat(5), score.repeat(5), patient.repeat(5)) == expected


def test_delong_matches_proc(data, reference):
    table = pl.read_csv(data / "reference" / "aSAH.csv")
    for marker, expected in reference["aSAH"]["markers"].items():
        found = overread.auroc(table["y"], table[marker], interval="delong")
        assert found.se**2 == pytest.approx(expected["delong_var"], rel=1e-12)
        assert [found.low, found.high] == pytest.approx(expected["delong_ci95"], abs=1e-12)
    for pair, expected in reference["aSAH"]["pairs"].items():
        a, b = pair.split("_vs_")
        found = auroc_difference(table["y"], table[a], table[b], interval="delong")
        assert found.p == pytest.approx(expected["paired"]["p"], abs=1e-12)
        assert [found.low, found.high] == pytest.approx(expected["paired"]["diff_ci"], abs=1e-12)


def test_clustered_variance_matches_obuchowski(data, reference):
    table = pl.read_csv(data / "reference" / "obuchowski1997_mra.csv")
    expected = reference["obuchowski1997"]["recomputed"]
    truth, patient = table["disease"], table["patient_id"]
    assert overread.auroc(truth, table["reader1"], patient).se == pytest.approx(
        expected["auc.se.A"]
    )
    found = auroc_difference(truth, table["reader2"], table["reader1"], patient, interval="delong")
    assert found.se == pytest.approx(expected["auc.se.AminusB"])
    assert found.p == pytest.approx(expected["p.value"])


def test_models_that_agree_on_few_cases_are_not_proven_equal():
    truth = [0, 0, 0, 1, 1, 1]
    for found in auroc_difference(truth, range(6), range(6)), proportion_difference(truth, truth):
        assert (found.value, found.p) == (0, 1)
        assert found.low < -0.2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([0, 1, -1], [1, 2, 3]), "holds -1"),
        (([0, 1], [1, np.nan]), "missing in 1 places"),
        (([0, 1], [1, 2, 3]), "one value for each of 2 cases"),
        (([0, 1], ["a", "b"]), "must hold numbers"),
        (([0, 1], [1, 2], ["a", None]), "`patient` is missing"),
    ],
)
def test_bad_arrays_are_named(arguments, message):
    with pytest.raises(overread.InputError, match=message):
        overread.auroc(*arguments)


def test_one_outcome_is_undefined_with_a_reason():
    assert str(overread.auroc([0, 0], [1, 2])) == "undefined: no positive cases"
