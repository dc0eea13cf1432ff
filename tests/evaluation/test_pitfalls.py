"""Small inputs on which evaluations have gone wrong in public, with the right answers."""

import numpy as np
import polars as pl
import pytest

from overread import evaluate


def row(results, metric, **where):
    return results.metrics.filter(metric=metric, **where).row(by_predicate=pl.lit(True), named=True)


def value(results, metric, **where):
    return row(results, metric, **where)["estimate"]


def flagged(results):
    return set(results.checks.filter(status="flagged")["code"])


def table(truth, score, **columns):
    return pl.DataFrame({"label": truth, "score": score, **columns}, strict=False)


def counted(tp, fp, fn, tn):
    return table([1] * tp + [0] * fp + [1] * fn + [0] * tn, [1] * (tp + fp) + [0] * (fn + tn))


def test_images_are_not_counted_as_patients():
    score = [0.1, 0.2, 0.3, 0.6, 0.7, 0.4, 0.5, 0.65, 0.8, 0.9]
    once = table([0] * 5 + [1] * 5, score, patient_id=range(10))
    often = pl.concat([once] * 20).with_row_index("id")
    first, second = (
        evaluate(one.with_columns(id=pl.int_range(pl.len())), threshold=0.5)
        for one in (once, often)
    )
    for metric in ("auroc", "auprc", "sensitivity", "ppv"):
        a, b = row(first, metric), row(second, metric)
        assert [b[k] for k in ("estimate", "low", "high")] == pytest.approx(
            [a[k] for k in ("estimate", "low", "high")]
        )
    assert value(first, "auroc") == pytest.approx(0.8)


def test_a_tuned_threshold_is_labelled_and_an_assured_one_is_offered():
    rng = np.random.default_rng(0)
    truth = np.arange(400) % 2
    frame = table(truth, rng.normal(size=400) + 2 * truth)
    tuned = row(evaluate(frame, sensitivity=0.95), "sensitivity")
    assert (tuned["estimate"], "chosen on this data" in tuned["note"]) == (0.95, True)
    assert value(evaluate(frame, sensitivity=0.95, target_confidence=0.95), "sensitivity") == 0.98
    few = row(evaluate(frame.head(40), sensitivity=0.95, target_confidence=0.95), "sensitivity")
    assert (few["estimate"], "needs 59" in few["note"]) == (None, True)


def test_an_operating_point_is_attainable():
    results = evaluate(table([0, 0, 0, 0, 1, 1, 1, 1], [1, 1, 2, 3, 2, 3, 4, 4]), sensitivity=0.9)
    assert [value(results, m) for m in ("threshold", "sensitivity", "specificity")] == [2, 1, 0.5]


def test_a_perfect_score_on_six_cases_has_a_wide_interval():
    area = row(evaluate(table([0, 0, 0, 1, 1, 1], range(1, 7))), "auroc")
    assert area["estimate"] == 1
    assert area["low"] < 0.6


def test_a_reversed_model_is_not_flipped():
    results = evaluate(table([0, 0, 0, 1, 1, 1], [0.9, 0.8, 0.4, 0.5, 0.2, 0.1]))
    assert value(results, "auroc") == pytest.approx(1 / 9)
    assert "below-chance" in flagged(results)


def with_area(area):
    """Twenty negatives, and twenty positives that each outscore this share of them."""
    return np.append(np.arange(20) + 1.0, [20 * area + 0.5] * 20) / 25


TRUTH = np.arange(40) // 20


def test_an_undefined_finding_does_not_enter_the_mean():
    scores = pl.DataFrame(
        {"id": range(40), **dict.fromkeys(("mass", "edema", "hernia"), with_area(0.9))}
    )
    truth = pl.DataFrame({"id": range(40), "mass": TRUTH, "edema": TRUTH, "hernia": 0})
    results = evaluate(scores, truth)
    empty = row(results, "auroc", finding="hernia")
    assert (empty["estimate"], empty["note"]) == (None, "no positive cases")
    board = results.leaderboard.filter(view="attempted").row(0, named=True)
    assert (board["mean_auroc"], board["findings"]) == (pytest.approx(0.9), 2)


def test_the_scale_of_scores_is_not_guessed():
    results = evaluate(table([0, 0, 1, 1], [0.8, 0.9, 1.2, 1.3]))
    assert value(results, "auroc") == 1
    assert "not probabilities" in row(results, "brier")["note"]


@pytest.mark.parametrize("words", [(0, 1), ("NEGATIVE", "POSITIVE")])
def test_decisions_get_no_auroc(words):
    results = evaluate(table([1, 1, 1, 0, 0], [words[k] for k in (1, 1, 0, 0, 1)]))
    assert value(results, "auroc") is None
    assert (value(results, "sensitivity"), value(results, "specificity")) == (2 / 3, 0.5)


def test_a_constant_output_has_the_prevalence_as_auprc():
    results = evaluate(table([1] + [0] * 99, [0.5] * 100))
    assert value(results, "auprc") == pytest.approx(0.01)
    assert "constant-output" in flagged(results)


@pytest.mark.parametrize(
    ("scores", "code"),
    [
        (np.linspace(0.5, 0.731, 100), "double-sigmoid"),
        (0.55 + np.linspace(-1e-6, 1e-6, 100), "constant-output"),
    ],
)
def test_broken_outputs_are_flagged(scores, code):
    assert flagged(evaluate(table(np.arange(100) % 2, scores))) == {code}


def test_tiny_probabilities_are_not_constant():
    assert not flagged(evaluate(table(np.arange(100) % 2, np.geomspace(1e-12, 1e-8, 100))))


def test_an_enriched_sample_is_restated_at_the_real_prevalence():
    results = evaluate(counted(9, 1, 1, 9), prevalence=0.02)
    assert value(results, "ppv", prevalence=0.02) == pytest.approx(0.155, abs=5e-4)
    assert value(results, "alerts_per_1000", prevalence=0.02) == pytest.approx(116)
    benefit = results.tables["decision_curve"].filter(prevalence=0.02, threshold=0.2)
    assert benefit["net_benefit"].item() == pytest.approx(-0.0065)


def test_uncertain_labels_are_dropped_counted_and_shown_under_each_policy():
    frame = table([1, 1, 0, 0, -1, -1], [0.9, 0.8, 0.2, 0.1, 0.95, 0.05])
    results = evaluate(frame)
    assert (value(results, "auroc"), row(results, "auroc")["n"]) == (1, 4)
    assert results.tables["uncertain"]["auroc"].to_list() == [1, 0.75, 0.75]
    flow = dict(results.tables["flow"].filter(source="truth").select("step", "rows").rows())
    assert flow == {"read": 6, "uncertain label": 2, "used": 4}
    assert value(evaluate(frame, uncertain="positive"), "auroc") == 0.75


def test_a_higher_mean_over_other_findings_is_no_rank():
    truth = pl.DataFrame({"id": range(40), "effusion": TRUTH, "fracture": TRUTH})
    a = pl.DataFrame({"id": range(40), "effusion": with_area(0.9), "fracture": with_area(0.7)})
    b = pl.DataFrame({"id": range(40), "effusion": with_area(0.85), "fracture": 0.5})
    results = evaluate({"A": a, "B": b}, truth)
    board = results.leaderboard.select("view", "model", "findings", "rank").rows()
    assert board == [
        ("shared", "A", 1, 1),
        ("shared", "B", 1, 2),
        ("attempted", "A", 2, None),
        ("attempted", "B", 1, None),
    ]
    assert any("changes with the findings counted" in sentence for sentence in results.summary)


def test_a_subgroup_without_positives_invents_no_gap():
    truth = [1, 0] * 10 + [0] * 20 + [1, 0] * 10
    site = ["a"] * 20 + ["b"] * 20 + [None] * 20
    results = evaluate(
        table(truth, np.array(truth) * 0.8 + 0.1, site=site), by="site", threshold=0.5
    )
    found = results.metrics.filter(pl.col("subgroup") != "all", metric="sensitivity")
    assert found.select("subgroup", "estimate").rows() == [
        ("site=a", 1),
        ("site=b", None),
        ("site=missing", 1),
    ]
    assert found["n"].sum() == 60
    assert "subgroup-gap" not in flagged(results)


def test_a_chart_review_is_weighted():
    review = counted(300, 200, 4, 496).with_columns(w=19 - 18 * pl.col("score"))
    results = evaluate(review, weight="w", per_week=1000)
    assert value(results, "sensitivity") == pytest.approx(0.798, abs=5e-4)
    assert value(results, "specificity") == pytest.approx(0.979, abs=5e-4)
    assert value(results, "misses_per_week") == pytest.approx(7.6)
    assert row(results, "sensitivity")["low"] < 0.65
