"""Agreement coefficients against other tools, published examples and simulated coverage."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import ndtri

from overread.stats.agreement import (
    cohen_kappa,
    fleiss_kappa,
    gwet_ac,
    krippendorff_alpha,
    percent_agreement,
)


def by_reader(*rows):
    """Read a row of digits for each reader, with a dot for a gap."""
    return np.array([[-1 if mark == "." else int(mark) - 1 for mark in row] for row in rows]).T


def simulated(rng, cases, readers, shares=(0.2,) * 5, likeness=0.7, gaps=0.0, copies=1):
    """Cut correlated normals into categories. A patient has `copies` similar cases."""
    patient = np.arange(cases) // copies
    own = 0.8**0.5 * rng.normal(size=cases)[patient] + 0.2**0.5 * rng.normal(size=cases)
    slips = rng.normal(size=(cases, readers))[patient]
    seen = likeness**0.5 * own[:, None] + (1 - likeness) ** 0.5 * slips
    codes = np.digitize(seen, ndtri(np.cumsum(shares)[:-1]))
    return np.where(rng.random(codes.shape) < gaps, -1, codes), patient


@pytest.mark.parametrize(
    ("metric", "alpha"), [("nominal", 0.743), ("ordinal", 0.815), ("interval", 0.849)]
)
def test_krippendorffs_worked_example(metric, alpha):
    # Krippendorff, "Computing Krippendorff's Alpha-Reliability" (2011): 4 observers, 12 units.
    codes = by_reader("123321412...", "1233224125.3", ".3332342251.", "12332441251.")
    assert krippendorff_alpha(codes, metric=metric).value == pytest.approx(alpha, abs=5e-4)


def test_gwets_worked_example():
    # Gwet's Handbook of Inter-Rater Reliability (2014), as the irrCAC manual reproduces it.
    codes = by_reader("123321412...", "1233224125..", ".33323422513", "12332441251.")
    assert gwet_ac(codes).value == pytest.approx(0.77544, abs=5e-6)
    assert fleiss_kappa(codes).value == pytest.approx(0.76117, abs=5e-6)
    assert percent_agreement(codes).value == pytest.approx(0.81818, abs=5e-6)


@pytest.mark.parametrize("weights", ["unweighted", "linear", "quadratic"])
def test_cohen_matches_statsmodels(need, weights):
    peer = need("statsmodels.stats.inter_rater")
    codes, _ = simulated(np.random.default_rng(0), 200, 2, gaps=0.1)
    both = codes[(codes >= 0).all(axis=1)]
    expected = peer.cohens_kappa(
        peer.to_table(both)[0], wt=None if weights == "unweighted" else weights
    )
    found = cohen_kappa(*codes.T, weights=weights)
    assert found.value == pytest.approx(expected.kappa, abs=1e-12)
    assert found.se**2 * (found.n - 1) / found.n == pytest.approx(expected.var_kappa, rel=1e-9)


def test_fleiss_matches_statsmodels(need):
    peer = need("statsmodels.stats.inter_rater")
    codes, _ = simulated(np.random.default_rng(1), 150, 6)
    expected = peer.fleiss_kappa(peer.aggregate_raters(codes)[0])
    assert fleiss_kappa(codes).value == pytest.approx(expected, abs=1e-12)


@given(st.integers(0, 999), st.integers(2, 7), st.sampled_from(["nominal", "ordinal", "interval"]))
def test_alpha_matches_the_krippendorff_package(need, seed, readers, metric):
    codes, _ = simulated(np.random.default_rng(seed), 40, readers, gaps=0.3)
    levels = np.array([0, 1, 2.5, 7, 20])
    values = np.where(codes < 0, np.nan, levels[codes]).T
    expected = need("krippendorff").alpha(values, level_of_measurement=metric)
    found = krippendorff_alpha(codes, metric=metric, levels=levels)
    assert found.value == pytest.approx(expected, abs=1e-12)
    assert found.low <= found.value <= found.high


# From irrCAC 0.4.4: CAC(frame, weights=..., digits=10).fleiss() and .gwet(), as value and se.
@pytest.mark.parametrize(
    ("weights", "fleiss", "gwet"),
    [
        ("unweighted", (0.5578815156, 0.1102281332), (0.5733117834, 0.1040687824)),
        ("linear", (0.7219460644, 0.0936126673), (0.7688628599, 0.0673001719)),
        ("quadratic", (0.8412581139, 0.0801741123), (0.8871252205, 0.0476692604)),
    ],
)
def test_weighted_coefficients_match_irrcac(weights, fleiss, gwet):
    codes = by_reader(
        "1233214125543.21", "12.3224135442321", ".333234.25533.12", "1243244125.33321"
    )
    for measure, expected in ((fleiss_kappa, fleiss), (gwet_ac, gwet)):
        found = measure(codes, weights=weights)
        assert (found.value, found.se) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("measure", [fleiss_kappa, gwet_ac, percent_agreement])
def test_repeating_rows_within_patients_narrows_nothing(measure):
    codes, patient = simulated(np.random.default_rng(2), 60, 3, gaps=0.2)
    once, often = measure(codes), measure(codes.repeat(5, axis=0), patient.repeat(5))
    assert (often.value, often.low, often.high) == pytest.approx((once.value, once.low, once.high))


def test_perfect_agreement_has_a_wide_interval():
    found = cohen_kappa([0, 1] * 5, [0, 1] * 5)
    assert (found.value, found.high) == (1, 1)
    assert found.low == pytest.approx(1 - 2 * (1 - 0.025**0.1))


def test_undefined_agreement_says_why():
    same, apart = (
        fleiss_kappa(by_reader("111", "111")),
        krippendorff_alpha(by_reader("12..", "..12")),
    )
    assert math.isnan(same.value)
    assert "every rating is the same" in same.note
    assert math.isnan(apart.value)
    assert apart.note == "no case was rated twice"


DESIGNS = {
    "30 cases, 2 readers": {"cases": 30, "readers": 2},
    "300 cases, gaps": {"cases": 300, "readers": 4, "gaps": 0.25},
    "near-perfect": {"cases": 50, "readers": 3, "likeness": 0.98},
    "5% prevalence": {"cases": 100, "readers": 3, "shares": (0.95, 0.05)},
    "4 cases a patient": {"cases": 200, "readers": 3, "copies": 4},
}
MEASURES = {
    "Cohen": lambda c, p: cohen_kappa(c[:, 0], c[:, 1], p),
    "Fleiss": fleiss_kappa,
    "Fleiss, quadratic": lambda c, p: fleiss_kappa(c, p, weights="quadratic"),
    "alpha, ordinal": lambda c, p: krippendorff_alpha(c, p, metric="ordinal"),
    "AC1": gwet_ac,
}


@pytest.mark.slow
@pytest.mark.parametrize("design", DESIGNS)
def test_intervals_hold_the_truth(design):
    rng = np.random.default_rng(3)
    population = simulated(rng, **{**DESIGNS[design], "cases": 1_000_000})
    studies = [simulated(rng, **DESIGNS[design]) for _ in range(2000)]
    coverage = {}
    for name, measure in MEASURES.items():
        truth = measure(*population).value
        found = [e for e in (measure(*study) for study in studies) if not math.isnan(e.value)]
        coverage[name] = round(float(np.mean([e.low <= truth <= e.high for e in found])), 3)
    print(design, coverage)
    assert min(coverage.values()) > 0.93
