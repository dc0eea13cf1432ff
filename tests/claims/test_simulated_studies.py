"""Verdicts on simulated studies: false claims rarely stand, and planned studies have their power.

`pytest -m slow -s` on this file prints the figures in docs/claims.md and docs/planning.md.
"""

import math

import numpy as np
import pytest
from scipy.special import ndtri
from scipy.stats import binom

import overread
from overread.claims.checking import judge
from overread.claims.selectors import Evidence
from overread.claims.spec import Criterion
from overread.claims.verdicts import against_limits, interval
from overread.results.frames import COMPARISONS, METRICS, conform
from overread.stats.differences import auroc_difference, proportion_difference
from overread.stats.proportions import proportion

RESULTS = overread.Results("evaluation")
RUNS = pytest.mark.parametrize("runs", [120, pytest.param(2000, marks=pytest.mark.slow)])


def scores(rng, patients, images, correlation, model_correlation):
    """Two models' standard normal scores, and each row's patient."""
    mixing = np.linalg.cholesky([[1, model_correlation], [model_correlation, 1]])
    own, shared = rng.normal(size=(patients, images, 2)), rng.normal(size=(patients, 1, 2))
    mixed = (math.sqrt(1 - correlation) * own + math.sqrt(correlation) * shared) @ mixing.T
    return mixed.reshape(-1, 2), np.repeat(np.arange(patients), images)


def share_study(rng, positives, value, rival=None, images=1):
    """With several images, each repeats the patient's result often enough to correlate at 0.5."""
    latent, patient = scores(rng, positives, images + 1, 0, 0.5)
    hits = (latent < ndtri([value, rival or 0.5])).reshape(positives, images + 1, 2)
    repeats = rng.random((positives, images, 1)) < math.sqrt(0.5)
    hits = np.where(repeats, hits[:, :1], hits[:, 1:]).reshape(-1, 2)
    patient = np.repeat(np.arange(positives), images)
    if rival is None:
        return proportion(hits[:, 0], patient)
    return proportion_difference(hits[:, 0], hits[:, 1], patient)


def auroc_study(rng, positives, negatives, value, rival=None, images=1, spread=1):
    latent, patient = scores(rng, positives + negatives, images, 0.5, 0.5)
    truth = patient < positives
    latent[truth] = spread * latent[truth] + math.hypot(1, spread) * ndtri([value, rival or 0.5])
    if rival is None:
        return overread.auroc(truth, latent[:, 0], patient)
    return auroc_difference(truth, latent[:, 0], latent[:, 1], patient)


def share_standing(test, study, runs, claims=1):
    rng, test = np.random.default_rng(6), Criterion(**test)
    rows = [study(rng).row(metric=test.metric) for _ in range(runs)]
    saved = conform(COMPARISONS if test.rival else METRICS, rows).iter_rows(named=True)
    ends = [interval(Evidence(row, RESULTS), 1 - 0.05 / claims) for row in saved]
    assert ends.count(None) < 0.02 * runs
    return sum(bool(pair) and against_limits(test, *pair) == "stands" for pair in ends) / runs


def noise(rate, runs):
    return 2.5 * math.sqrt(rate * (1 - rate) / runs)


AT_THE_LIMIT = {
    "sensitivity, 30 positives": (
        {"metric": "sensitivity", "at_least": 0.8},
        lambda rng: share_study(rng, 30, 0.8),
    ),
    "sensitivity, 300 positives": (
        {"metric": "sensitivity", "at_least": 0.8},
        lambda rng: share_study(rng, 300, 0.8),
    ),
    "sensitivity, 60 patients of 4 images": (
        {"metric": "sensitivity", "at_least": 0.9},
        lambda rng: share_study(rng, 60, 0.9, images=4),
    ),
    "AUROC, 30 positives": (
        {"metric": "auroc", "at_least": 0.85},
        lambda rng: auroc_study(rng, 30, 120, 0.85),
    ),
    "AUROC, 100 positives twice as spread": (
        {"metric": "auroc", "at_least": 0.95},
        lambda rng: auroc_study(rng, 100, 400, 0.95, spread=2),
    ),
    "AUROC, 50 patients of 4 images": (
        {"metric": "auroc", "at_least": 0.75},
        lambda rng: auroc_study(rng, 50, 100, 0.75, images=4),
    ),
    "AUROC beats by 0.05, 80 positives": (
        {"metric": "auroc", "beats": "rival", "by": 0.05},
        lambda rng: auroc_study(rng, 80, 240, 0.85, 0.8),
    ),
    "AUROC not worse by 0.05, 40 positives": (
        {"metric": "auroc", "not_worse_than": "rival", "by": 0.05},
        lambda rng: auroc_study(rng, 40, 160, 0.85, 0.9),
    ),
    "sensitivity not worse by 0.05, 100 positives": (
        {"metric": "sensitivity", "not_worse_than": "rival", "by": 0.05},
        lambda rng: share_study(rng, 100, 0.9, 0.95),
    ),
}


@RUNS
@pytest.mark.parametrize("claims", [1, 4])
@pytest.mark.parametrize("name", AT_THE_LIMIT)
def test_a_claim_at_its_limit_stands_within_its_error_rate(name, claims, runs):
    stood, allowed = share_standing(*AT_THE_LIMIT[name], runs, claims), 0.05 / claims
    print(f"\n{name}, one of {claims}: stands in {stood:.2%}")
    assert stood <= allowed + noise(allowed, runs)


PLANS = {
    "sensitivity 0.9 over 0.8": ("sensitivity", {"expected": 0.9, "at_least": 0.8}),
    "sensitivity 0.9 over 0.8, 4 images": (
        "sensitivity",
        {"expected": 0.9, "at_least": 0.8, "images_per_patient": 4},
    ),
    "sensitivity 0.95 over 0.8, 3 images, 3 claims": (
        "sensitivity",
        {"expected": 0.95, "at_least": 0.8, "images_per_patient": 3, "primary_claims": 3},
    ),
    "sensitivity 0.9 beats 0.8": ("sensitivity", {"expected": 0.9, "beats": 0.8}),
    "sensitivity 0.9 within 0.1 of 0.9": (
        "sensitivity",
        {"expected": 0.9, "not_worse_than": 0.9, "margin": 0.1},
    ),
    "AUROC 0.85 over 0.5": ("auroc", {"expected": 0.85, "at_least": 0.5, "prevalence": 0.05}),
    "AUROC 0.9 over 0.8": ("auroc", {"expected": 0.9, "at_least": 0.8, "prevalence": 0.2}),
    "AUROC 0.9 over 0.8, 3 claims": (
        "auroc",
        {"expected": 0.9, "at_least": 0.8, "prevalence": 0.2, "primary_claims": 3},
    ),
    "AUROC 0.95 over 0.9, twice as spread": (
        "auroc",
        {"expected": 0.95, "at_least": 0.9, "prevalence": 0.2, "spread": 2},
    ),
    "AUROC 0.8 over 0.7, 4 images": (
        "auroc",
        {"expected": 0.8, "at_least": 0.7, "prevalence": 0.3, "images_per_patient": 4},
    ),
    "AUROC 0.85 beats 0.78": ("auroc", {"expected": 0.85, "beats": 0.78, "prevalence": 0.3}),
    "AUROC 0.9 within 0.05 of 0.9": (
        "auroc",
        {"expected": 0.9, "not_worse_than": 0.9, "margin": 0.05, "prevalence": 0.2},
    ),
}


@RUNS
@pytest.mark.parametrize("consecutive", [False, True])
@pytest.mark.parametrize("name", PLANS)
def test_a_study_of_the_planned_size_has_the_planned_power(name, consecutive, runs):
    metric, options = PLANS[name]
    options = {"prevalence": 0.1, **options}
    plan = overread.plan(metric, **options)
    test = {"metric": metric, "at_least": options.get("at_least"), "by": options.get("margin", 0)}
    rival = None
    for kind in {"beats", "not_worse_than"} & options.keys():
        test[kind], rival = "rival", options[kind]
    given = options["expected"], rival, options.get("images_per_patient", 1)

    def study(rng):
        positives, negatives = plan.positives, plan.negatives
        if consecutive:
            positives = rng.binomial(plan.patients, options["prevalence"])
            negatives = plan.patients - positives
        if metric == "auroc":
            return auroc_study(rng, positives, negatives, *given, options.get("spread", 1))
        return share_study(rng, positives, *given)

    stood = share_standing(test, study, runs, options.get("primary_claims", 1))
    size = f"{plan.patients} patients" if consecutive else f"{plan.positives} positives"
    print(f"\n{name}: {size}, stands in {stood:.1%}")
    assert 0.8 - noise(0.8, runs) <= stood <= 0.9 + noise(0.9, runs)


def reviewed(missed, periods=1.0):
    """Evaluate a review of all 500 flagged exams a period, and of 500 of the 9,500 others."""
    counts = [round(periods * count) for count in (300, 200, 0, 500)]
    counts[2:] = missed, counts[3] - missed
    columns = {"label": [1, 0, 1, 0], "decision": [1, 1, 0, 0], "w": [1, 1, 19, 19]}
    return overread.evaluate({k: np.repeat(v, counts) for k, v in columns.items()}, weight="w")


def chance_that_a_review_stands(path, sensitivity, periods=1.0):
    """Add up the chances of each number of misses found, for as long as the claim stands."""
    missed = 0
    while judge(path, reviewed(missed, periods))[0].status == "stands":
        missed += 1
    return binom.cdf(missed - 1, round(500 * periods), 300 * (1 / sensitivity - 1) / 9500)


@pytest.mark.parametrize("floor", [0.5, 0.6, 0.7, 0.8, 0.9])
def test_a_weighted_review_at_its_limit_stands_within_its_error_rate(write, floor):
    path = write({"a": f"test: {{metric: sensitivity, at_least: {floor}}}"})
    stood = chance_that_a_review_stands(path, floor)
    print(f"\nweighted review, floor {floor}: stands in {stood:.2%}")
    assert stood <= 0.05


@pytest.mark.parametrize(("floor", "truth"), [(0.8, 0.93), (0.65, 300 / 376)])
def test_a_review_extended_as_planned_has_about_the_planned_power(write, floor, truth):
    path = write({"a": f"test: {{metric: sensitivity, at_least: {floor}}}"})
    (needed,) = overread.plan("more", path, reviewed(4), claim="a", expected=truth).claims
    stood = chance_that_a_review_stands(path, truth, needed.total / 1000)
    print(f"\nreview extended to {needed.total} reads: stands in {stood:.1%}")
    assert 0.8 <= stood <= 0.92
