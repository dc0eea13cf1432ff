"""Planned sizes against pROC, exact sums and theory."""

import json

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binom, multivariate_normal, norm

import overread
from overread.stats.binormal import event_covariance
from overread.stats.power import ShareDesign
from overread.stats.proportions import exact_interval


@pytest.fixture(scope="module")
def proc(data):
    return json.loads((data / "reference" / "values.json").read_text())["aSAH"]["power"]


def counted_power(size, expected, floor, level=0.95):
    """Add up the chances of every outcome whose interval clears the floor."""
    hits = np.arange(size + 1)
    low, _ = exact_interval(hits / size, size, level)
    return binom.pmf(hits, size, expected)[low >= floor].sum()


def test_90_percent_against_80_needs_107_positives(cli):
    run = cli("plan", "sensitivity", "--expected", 0.9, "--at-least", 0.8, "--json")
    plan = json.loads(run.out)
    assert (plan["positives"], plan["negatives"], plan["steady_from"]) == (107, None, 113)
    assert plan["power"] == pytest.approx(counted_power(107, 0.9, 0.8))


@given(st.integers(2, 400), st.floats(0.05, 0.98), st.sampled_from([0.9, 0.95, 0.9875]))
def test_exact_power_is_that_of_the_interval(size, floor, level):
    expected = (1 + floor) / 2
    power = ShareDesign(expected, floor, level).power(np.array([float(size)]))
    assert power[0] == pytest.approx(counted_power(size, expected, floor, level), abs=1e-9)


@pytest.mark.parametrize(("expected", "floor"), [(0.99, 0.9), (0.7, 0.5), (0.95, 0.5), (0.3, 0.2)])
def test_the_size_is_the_first_that_has_the_power(expected, floor):
    plan = overread.plan("specificity", expected=expected, at_least=floor, power=0.9)
    enough = [counted_power(size, expected, floor) >= 0.9 for size in range(1, 400)]
    assert plan.negatives == enough.index(True) + 1
    assert plan.steady_from == 400 - enough[::-1].index(False)


def test_enrolment_allows_for_the_luck_of_how_many_are_positive():
    patients = overread.plan("sensitivity", expected=0.9, at_least=0.8, prevalence=0.05).patients
    sizes = np.arange(1, 250)
    powers = np.array([counted_power(size, 0.9, 0.8) for size in sizes])
    assert binom.pmf(sizes, patients, 0.05) @ powers >= 0.8
    assert binom.pmf(sizes, patients - 1, 0.05) @ powers < 0.8


@pytest.mark.parametrize(
    "name", ["auc0.73_power0.95_kappa1.7", "auc0.8_power0.9_kappa1", "auc0.85_power0.8_kappa19"]
)
def test_the_formula_matches_proc(proc, name):
    row = proc[name]
    prevalence = row["ncases"] / (row["ncases"] + row["ncontrols"])
    formula = overread.plan(
        "auroc", expected=row["auc"], at_least=0.5, prevalence=prevalence, power=row["power"]
    ).formula
    assert (formula.positives, formula.negatives) == pytest.approx(
        (row["ncases"], row["ncontrols"]), rel=1e-9
    )


def test_the_power_of_a_given_size_matches_proc(proc):
    row = proc["s100b_observed"]
    plan = overread.plan("auroc", expected=row["auc"], at_least=0.5, prevalence=41 / 113, size=41)
    assert (plan.positives, plan.negatives) == (41, 72)
    assert plan.formula.power == pytest.approx(row["power"], rel=1e-9)


def test_a_paired_plan_from_a_pilot_matches_proc(cli, proc, data, tmp_path):
    pilot = pl.read_csv(data / "reference" / "aSAH.csv").select("y", "ndka", "wfns")
    overread.evaluate(pilot, label="y", score=["ndka", "wfns"], out=tmp_path / "pilot")
    line = "plan", "pilot", tmp_path / "pilot", "--model", "wfns", "--beats", "ndka", "--json"
    sized = json.loads(cli(*line, "--power", 0.9).out)["formula"]
    row = proc["paired_ndka_wfns_power0.9"]
    assert sized["positives"] == pytest.approx(row["ncases"], rel=1e-9)
    assert sized["negatives"] == pytest.approx(row["ncontrols"], rel=1e-9)
    observed = json.loads(cli(*line, "--size", 41).out)["formula"]
    assert observed["power"] == pytest.approx(proc["paired_ndka_wfns_observed"]["power"], rel=1e-9)
    assert "does not clear" in cli(*line[:3], "--model", "ndka", "--beats", "wfns").err


@pytest.mark.parametrize(("a", "b", "r"), [(0.9, 0.8, 0.5), (0.99, 0.6, 0.95), (0.5, 0.7, -0.3)])
def test_event_covariance_matches_the_bivariate_normal(a, b, r):
    joint = multivariate_normal(cov=[[1, r], [r, 1]], seed=0).cdf(norm.ppf([a, b]))
    assert event_covariance(a, b, r) == pytest.approx(joint - a * b, abs=1e-6)


@pytest.mark.parametrize("metric", ["sensitivity", "auroc"])
def test_images_help_only_as_far_as_they_differ(metric):
    def needed(**options):
        return overread.plan(metric, expected=0.9, at_least=0.8, prevalence=0.2, **options)

    one, same = needed(), needed(images_per_patient=4, image_correlation=1)
    assert one.steady_from <= same.positives <= 1.1 * one.steady_from
    assert one.positives / 4 < needed(images_per_patient=4).positives < one.positives
    assert same.images == 4 * same.patients
    assert needed(primary_claims=3).positives > one.positives


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("sensitivity --expected 90 --at-least 0.8", "For 90%, write 0.9"),
        ("sensitivity --expected 0.8 --at-least 0.8", "does not clear 80%"),
        ("sensitivity --expected 0.80001 --at-least 0.8", "more than 10,000,000"),
        ("sensitivity --expected 0.9", "Give one test"),
        ("sensitivity --expected 0.9 --not-worse-than 0.9", "--margin is 0"),
        ("sensitivity --expected 0.9 --at-least 0.8 --power 0.2", "0.5 or more"),
        ("sensitivity --expected 0.9 --at-least 0.8 --images-per-patient 0", "between 1 and"),
        ("sensitivity --expected nan --at-least 0.8", "between 0 and 1"),
        ("auroc --expected 0.9 --at-least 0.8", "Give --prevalence"),
    ],
)
def test_an_impossible_plan_is_refused(cli, line, message):
    run = cli("plan", *line.split())
    assert run.status == 2
    assert message in run.err
