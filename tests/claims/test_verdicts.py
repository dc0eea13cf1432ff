"""Judging claims by their intervals."""

import numpy as np
import pytest
from scipy.stats import binomtest

from overread import Check, Estimate, InputError
from overread.claims import check
from overread.claims.checking import judge
from overread.results.estimate import Difference
from overread.stats.differences import auroc_difference

FLOOR = "test: {metric: sensitivity, at_least: 0.8}"


def difference(value, reach, a="new", b="old", metric="auroc", **labels):
    found = Difference(value, value - reach, value + reach, n=500, se=reach / 1.96)
    return found.row(metric=metric, a=a, b=b, **labels)


def statuses(judged):
    return dict(judged.tables["verdicts"].select("id", "status").rows())


def only(judged):
    return judged.tables["verdicts"].row(0, named=True)


@pytest.mark.parametrize(
    ("hits", "cases", "status", "code"),
    [(27, 30, "inconclusive", 3), (270, 300, "stands", 0), (15, 30, "withdrawn", 1)],
)
def test_a_floor_is_judged_by_the_exact_interval(
    cli, write, made, share, tmp_path, hits, cases, status, code
):
    made(share(hits, cases)).save(tmp_path / "out")
    run = cli("claims", "check", write({"a": FLOOR}), tmp_path / "out")
    exact = binomtest(hits, cases).proportion_ci()
    assert run.status == code
    assert f"{status.capitalize()} (exploratory): a" in run.out
    assert f"95% interval {exact.low:.1%} to {exact.high:.1%}" in run.out
    assert (tmp_path / "claims-verdict" / "statement.md").is_file()


@pytest.mark.parametrize(
    ("test", "row", "status"),
    [
        ("beats: old", difference(0.05, 0.04), "stands"),
        ("beats: old, by: 0.02", difference(0.05, 0.04), "inconclusive"),
        ("beats: old, by: 0.1", difference(0.05, 0.04), "withdrawn"),
        ("beats: old", difference(-0.05, 0.04, a="old", b="new"), "stands"),
        ("beats: old", difference(0.05, 0.04, a="old", b="new"), "withdrawn"),
        ("beats: old", difference(-0.02, 0.02), "withdrawn"),
        ("beats: old", difference(0.02, 0.02), "inconclusive"),
        ("not_worse_than: old, by: 0.05", difference(0.0, 0.0), "inconclusive"),
        ("not_worse_than: old, by: 0.05", difference(-0.01, 0.03), "stands"),
        ("not_worse_than: old, by: 0.05", difference(-0.03, 0.03), "inconclusive"),
        ("not_worse_than: old, by: 0.05", difference(-0.09, 0.03), "withdrawn"),
    ],
)
def test_comparisons(write, made, test, row, status):
    path = write({"a": f"test: {{metric: auroc, model: new, {test}}}"})
    assert only(check(path, made(row)))["status"] == status


def test_a_lower_brier_score_is_the_better_one(write, made):
    path = write({"a": "test: {metric: brier, beats: old}"})
    assert only(check(path, made(difference(-0.05, 0.01, metric="brier"))))["status"] == "stands"
    assert only(check(path, made(difference(0.05, 0.01, metric="brier"))))["status"] == "withdrawn"


@pytest.mark.parametrize(
    ("gap", "status"),
    [(0.01, "stands"), (0.04, "inconclusive"), (0.09, "withdrawn"), (-0.09, "withdrawn")],
)
def test_a_subgroup_gap_is_bounded_both_ways(write, made, gap, status):
    path = write({"a": "test: {metric: auroc, between: [sex=M, sex=F], within: 0.05}"})
    row = only(check(path, made(difference(gap, 0.03, "sex=F", "sex=M", model="new"))))
    assert (row["status"], row["estimate"]) == (status, -gap)


def test_a_ceiling_and_a_range(write, made, share):
    claims = {
        "few": "test: {metric: failed_share, at_most: 5%}",
        "slope": "test: {metric: calibration_slope, at_least: 0.8, at_most: 1.2}",
    }
    slope = Estimate(1.1, 0.95, 1.25, n=900).row(metric="calibration_slope")
    judged = check(write(claims), made(share(10, 1000, "failed_share"), slope))
    assert statuses(judged) == {"few": "stands", "slope": "inconclusive"}


@pytest.mark.parametrize(
    ("state", "status"),
    [("passed", "stands"), ("flagged", "withdrawn"), ("skipped", "inconclusive")],
)
def test_a_check_must_pass(write, made, state, status):
    path = write({"a": "test: {check: duplicates}"})
    assert only(check(path, made(Check("duplicates", state, "Why."))))["status"] == status


def test_every_row_of_a_check_can_be_required(write, made):
    results = made(
        Check("below-chance", "passed", "", finding="edema"),
        Check("below-chance", "skipped", "No positives.", finding="mass"),
    )
    with pytest.raises(InputError, match="every: true"):
        check(write({"a": "test: {check: below-chance}"}), results)
    row = only(check(write({"a": "test: {check: below-chance, every: true}"}), results))
    assert row["status"] == "inconclusive"
    assert "skipped in 1 of 2 rows: No positives." in row["found"]


@pytest.mark.parametrize(
    ("estimate", "words"),
    [(Estimate(float("nan"), note="no positive cases"), "No positive"), (Estimate(1.0), "no 95%")],
)
def test_missing_evidence_never_stands(write, made, estimate, words):
    row = only(check(write({"a": FLOOR}), made(estimate.row(metric="sensitivity"))))
    assert row["status"] == "inconclusive"
    assert words in row["found"]


def test_withdrawal_and_doubt_spread_to_all_that_rests_on_them(write, made, share):
    claims = {
        "grandchild": "rests_on: child, test: {metric: ppv, at_least: 0.5}",
        "child": "rests_on: [bad, good]",
        "bad": FLOOR,
        "good": "test: {metric: ppv, at_least: 0.5}",
        "unsure": "test: {metric: npv, at_least: 0.8}",
        "hopeful": "rests_on: [good, unsure]",
        "sound": "rests_on: good",
    }
    judged = check(write(claims), made(share(10, 30), share(90, 100, "ppv"), share(27, 30, "npv")))
    assert statuses(judged) == {
        **dict.fromkeys(("grandchild", "child", "bad"), "withdrawn"),
        **dict.fromkeys(("good", "sound"), "stands"),
        **dict.fromkeys(("unsure", "hopeful"), "inconclusive"),
    }
    assert judged.details["exit_status"] == 1


def test_primary_claims_share_the_error_rate(write, made, share):
    results = made(share(89, 100), Check("drift", "passed", ""))
    alone = {"a": FLOOR, "b": f"{FLOOR}, primary: false", "c": "test: {check: drift}"}
    assert set(statuses(check(write(alone), results)).values()) == {"stands"}
    row = only(check(write(dict.fromkeys("abcde", FLOOR)), results))
    assert row["status"] == "inconclusive"
    assert row["low"] == pytest.approx(binomtest(89, 100).proportion_ci(0.99).low)


def test_the_level_of_the_results_does_not_loosen_a_claim(write, made, share):
    loose = binomtest(27, 30).proportion_ci(0.5)
    row = {**share(27, 30), "low": loose.low, "high": loose.high}
    judged = check(write({"a": FLOOR}), made(row, options={"confidence_level": 0.5}))
    assert only(judged)["low"] == pytest.approx(binomtest(27, 30).proportion_ci().low)


def test_a_bound_is_never_rounded_onto_its_limit(write, made):
    row = Estimate(0.9, 0.79996, 0.95).row(metric="sensitivity")
    assert "79.996% to 95.0%" in only(check(write({"a": FLOOR}), made(row)))["found"]


def test_27_of_30_needs_107_positives(write, made, share):
    row = only(check(write({"a": FLOOR}), made(share(27, 30))))
    assert "77 more positive cases (107 in all) would let it stand" in row["to_settle"]


def test_a_stop_rule_spreads_its_error_over_looks_and_writes_nothing(write, made, share):
    path = write({"a": FLOOR, "b": "test: {metric: auroc, at_least: 0.8}, primary: false"})
    results = made(share(70, 100))
    assert [one.status for one in judge(path, results)] == ["withdrawn", "inconclusive"]
    assert judge(path, results, looks=12)[0].status == "inconclusive"
    assert list(path.parent.iterdir()) == [path]


def test_a_paired_interval_is_widened_by_its_patients_and_not_its_cases(write, made):
    rng, truth = np.random.default_rng(0), np.arange(2000) < 8
    cases = truth, *(rng.normal(size=2000) + gain * truth for gain in (2, 1))
    saved = auroc_difference(*cases).row(metric="auroc", a="new", b="old")
    path = write({"a": "test: {metric: auroc, beats: old}"}, "confidence_level: 0.99")
    found, fresh = only(check(path, made(saved))), auroc_difference(*cases, confidence_level=0.99)
    assert (found["low"], found["high"]) == pytest.approx((fresh.low, fresh.high))
