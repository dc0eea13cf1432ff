"""Proportions, 2x2 tables, calibration and the small helpers, against other tools."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, logit
from scipy.stats import binomtest

from overread.stats.auroc_range import specificity_range
from overread.stats.calibration import calibration
from overread.stats.curve import Curve
from overread.stats.folds import grouped_folds
from overread.stats.levels import at_level
from overread.stats.multiplicity import holm
from overread.stats.proportions import proportion
from overread.stats.ranking import auroc
from overread.stats.sample import Sample
from overread.stats.table_metrics import prevalence_figures, table_figures
from overread.stats.thresholds import assured_target, patients_to_assure
from overread.stats.two_by_two import TwoByTwo, patient_cells


@given(st.integers(0, 40), st.integers(1, 40))
def test_independent_cases_get_the_exact_interval_however_often_repeated(hits, misses):
    outcome = np.arange(hits + misses) < hits
    expected = pytest.approx(tuple(binomtest(hits, hits + misses).proportion_ci()))
    once, often = (
        proportion(outcome),
        proportion(outcome.repeat(7), np.arange(outcome.size * 7) // 7),
    )
    assert (once.low, once.high) == expected
    assert (often.low, often.high) == expected


def of_counts(counts):
    """The tables of independent cases of equal weight."""
    return TwoByTwo(counts, counts, counts[:, :, None] * np.eye(4))


def test_tables_match_r(data):
    tables = json.loads((data / "reference" / "values.json").read_text())["tables"]
    names = {"sens": "sensitivity", "spec": "specificity", "ppv": "ppv", "npv": "npv"}
    for expected in tables.values():
        table = of_counts(np.array([[expected[c] for c in ("tp", "fp", "fn", "tn")]], float))
        for method, theirs in ("exact", "clopper_pearson"), ("wilson", "wilson"):
            figures = table_figures(table, 0.95, method)
            for short, metric in names.items():
                assert np.ravel(figures[metric].bounds) == pytest.approx(expected[short][theirs])
        for row in expected["mercaldo"]:
            stated = prevalence_figures(table, figures, row["prevalence"])
            for metric in ("ppv", "npv"):
                # With an empty cell the observed value is 1, which the interval is made to reach.
                low, high = row[f"{metric}_ci95"]
                high = max(high, stated[metric].value[0])
                assert np.ravel(stated[metric].bounds) == pytest.approx([low, high])


def test_running_products_equal_those_of_each_patients_table():
    rng = np.random.default_rng(0)
    sample = Sample.of(rng.random(200) < 0.4, rng.integers(0, 50, 200), rng.uniform(1, 4, 200))
    curve, thresholds = Curve(sample, rng.normal(size=200).round(1)), np.array([0.3, -9, 9, -0.5])
    tables = TwoByTwo.at(curve, thresholds)
    for threshold, cells, products in zip(thresholds, tables.cells, tables.products, strict=True):
        each = patient_cells(curve, threshold)
        assert cells == pytest.approx(each.sum(axis=1), abs=1e-9)
        assert products == pytest.approx(each @ each.T, abs=1e-8)


@pytest.mark.parametrize(("by", "least", "most"), [("flag", 0.7, 0.85), ("outcome", 0.98, 0.99)])
def test_a_review_that_finds_no_miss_allows_for_the_weight_of_one(by, least, most):
    truth, flagged = np.arange(1000) < 300, np.arange(1000) < 500
    weight = np.where(flagged if by == "flag" else truth, 1.0, 19.0)
    table = TwoByTwo.at(Curve(Sample.of(truth, None, weight), 1.0 * flagged), np.array([1.0]))
    assert least < table_figures(table, 0.95, "exact")["sensitivity"].bounds[0][0] < most


def test_calibration_matches_statsmodels(need):
    api, rng = need("statsmodels.api"), np.random.default_rng(0)
    probability, patient = rng.uniform(0.02, 0.9, 600), rng.integers(0, 200, 600)
    odds = logit(probability)
    truth = rng.random(600) < expit(0.7 * odds - 0.4)
    found = calibration(truth, probability, patient)
    robust = {"cov_type": "cluster", "cov_kwds": {"groups": patient}}
    slope = api.GLM(truth, api.add_constant(odds), api.families.Binomial()).fit(**robust)
    level = api.GLM(truth, np.ones(600), api.families.Binomial(), offset=odds).fit(**robust)
    for ours, theirs in (
        (found["calibration_slope"], slope),
        (found["calibration_intercept"], level),
    ):
        assert ours.value == pytest.approx(theirs.params[-1], abs=1e-7)
        assert ours.se == pytest.approx(theirs.bse[-1], rel=2e-3)
    assert found["brier"].value == pytest.approx(np.mean((truth - probability) ** 2))


def test_separated_outcomes_have_no_slope():
    found = calibration([0, 0, 1, 1], [0.1, 0.2, 0.8, 0.9])["calibration_slope"]
    assert "separate" in found.note
    assert np.isnan(found.value)


def test_holm_matches_statsmodels(need):
    p = np.random.default_rng(0).random(30) ** 4
    expected = need("statsmodels.stats.multitest").multipletests(p, method="holm")[1]
    assert holm(np.append(np.nan, p)) == pytest.approx(np.append(np.nan, expected), nan_ok=True)


def test_folds_keep_groups_whole_and_spread_the_rare_class():
    group = np.arange(300) // 3
    fold = grouped_folds(group, 5, stratify=np.arange(300) % 30 == 0)
    assert (fold.reshape(-1, 3) == fold[::3, None]).all()
    assert np.bincount(fold[::30]).tolist() == [2] * 5


def test_an_assured_threshold_keeps_its_promise():
    assert patients_to_assure(0.95, 0.95) == 59
    assert np.isnan(assured_target(0.95, 0.95, 58))
    assert assured_target(0.95, 0.95, 59) == 1
    kept = round(200 * assured_target(0.9, 0.95, 200))
    on_new_cases = np.sort(np.random.default_rng(0).random((4000, 200)), axis=1)[:, kept - 1]
    assert 0.95 <= (on_new_cases >= 0.9).mean() < 0.985


def test_a_saved_interval_is_restated_close_to_a_fresh_one():
    rng = np.random.default_rng(0)
    truth, patient = rng.random(600) < 0.2, rng.integers(0, 300, 600)
    score = rng.normal(size=600) + 1.5 * truth
    for make in (
        lambda level: auroc(truth, score, patient, confidence_level=level),
        lambda level: proportion(truth, patient, confidence_level=level),
    ):
        fresh = make(0.99)
        restated = at_level(make(0.95).row(), 0.99, share=True)
        assert restated == pytest.approx((fresh.low, fresh.high), abs=0.003)


def test_random_concave_curves_stay_within_the_range_and_come_near_its_ends():
    rng, slack = np.random.default_rng(0), []
    for _ in range(3000):
        run, rise = rng.dirichlet([0.4] * 3, 2)
        order = np.argsort(-rise / run)
        fpr, tpr = np.append(0, run[order].cumsum()), np.append(0, rise[order].cumsum())
        level = rng.uniform(0.2, 0.99)
        low, _, high = specificity_range(np.trapezoid(tpr, fpr), np.array(level))
        specificity = 1 - np.interp(level, tpr, fpr)
        slack.append((specificity - low, high - specificity))
    assert np.min(slack, axis=0) == pytest.approx(0, abs=1e-4)
