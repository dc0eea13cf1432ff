"""Classes, scales, weights, intervals and the calculator, against direct computation."""

import json

import numpy as np
import polars as pl
import pytest
from scipy.special import expit
from sklearn import metrics as sk

import overread

RNG = np.random.default_rng(0)
TRUTH = RNG.random(500) < 0.3
LOGITS = 2 * (RNG.normal(size=500) + 1.5 * TRUTH) - 2
WEIGHT = RNG.integers(1, 5, 500)


def estimates(results, **where):
    rows = results.metrics.filter(**where) if where else results.metrics
    return dict(rows.select("metric", "estimate").rows())


def test_ordered_weighted_classes_match_scikit_learn():
    rng, names = np.random.default_rng(1), ["mild", "moderate", "severe", "fatal"]
    label = rng.choice(4, 500, p=[0.5, 0.3, 0.15, 0.05])
    scores = np.exp(
        rng.normal(size=(500, 4)) + 2 * (label[:, None] == np.arange(4)) - [0, 0, 0, 30]
    )
    scores /= scores.sum(axis=1, keepdims=True)
    frame = pl.DataFrame(scores, names).with_columns(label=np.array(names)[label], w=WEIGHT)
    results = overread.evaluate({"net": frame}, order=names, weight="w")
    pair, weights = (label, scores.argmax(axis=1)), {"sample_weight": WEIGHT}
    overall = results.metrics.filter(pl.col("finding").is_null())
    assert dict(overall.filter(model="net").select("metric", "estimate").rows()) == pytest.approx(
        {
            "accuracy": sk.accuracy_score(*pair, **weights),
            "balanced_accuracy": sk.balanced_accuracy_score(*pair, **weights),
            "kappa": sk.cohen_kappa_score(*pair, **weights),
            "weighted_kappa": sk.cohen_kappa_score(*pair, weights="quadratic", **weights),
            "auroc": sk.roc_auc_score(label, scores, multi_class="ovr", **weights),
        }
    )
    assert estimates(results, model="majority")["accuracy"] == pytest.approx(
        np.average(label == 0, weights=WEIGHT)
    )
    assert (
        results.tables["confusion"]["count"].to_list()
        == sk.confusion_matrix(*pair, **weights).ravel().tolist()
    )
    assert estimates(results, finding="fatal", operating_point="argmax")["predicted_share"] == 0
    assert "never predicts fatal" in results.checks.filter(code="silent-class")["message"].item()


def test_declared_logits_give_the_same_results_as_their_probabilities():
    options = {"threshold": 0.4, "sensitivity": 0.9, "prevalence": 0.05}
    raw = overread.evaluate({"m": pl.DataFrame({"label": TRUTH, "logit": LOGITS})}, **options)
    plain = overread.evaluate(
        {"m": pl.DataFrame({"label": TRUTH, "score": expit(LOGITS)})}, **options
    )
    for column in ("estimate", "low", "high"):
        assert raw.metrics[column].to_numpy() == pytest.approx(
            plain.metrics[column].to_numpy(), nan_ok=True
        )
    for name in ("curve", "decision_curve"):
        assert raw.tables[name][:, -1].to_numpy() == pytest.approx(
            plain.tables[name][:, -1].to_numpy()
        )


def test_whole_weights_give_the_estimates_of_repeated_rows():
    score, options = expit(LOGITS), {"youden": True, "specificity": 0.8, "alerts": 200}
    weighted = overread.evaluate(score, TRUTH, weight=WEIGHT, **options).metrics
    repeated = overread.evaluate(score.repeat(WEIGHT), TRUTH.repeat(WEIGHT), **options).metrics
    assert weighted["estimate"].to_numpy() == pytest.approx(
        repeated["estimate"].to_numpy(), nan_ok=True
    )
    a, b = (one.filter(metric="auroc").row(0, named=True) for one in (weighted, repeated))
    assert a["high"] - a["low"] > 1.4 * (b["high"] - b["low"])


def test_curves_hold_what_they_say():
    score = expit(LOGITS)
    tables = overread.evaluate(score, TRUTH).tables
    for point in tables["curve"].gather_every(10).iter_rows(named=True):
        flags = score >= point["threshold"]
        assert (point["sensitivity"], point["ppv"]) == pytest.approx(
            (flags[TRUTH].mean(), TRUTH[flags].mean())
        )
    for point in tables["decision_curve"].iter_rows(named=True):
        risk = point["threshold"]
        benefit = np.mean((score >= risk) * np.where(TRUTH, 1, -risk / (1 - risk)))
        assert point["net_benefit"] == pytest.approx(benefit)
    tenths = np.argsort(score).reshape(10, -1)
    assert tables["calibration"]["observed"].to_numpy() == pytest.approx(TRUTH[tenths].mean(axis=1))
    assert tables["distribution"]["share"].sum() == pytest.approx(2)


def test_percentile_intervals_are_near_the_default_in_a_fair_sample():
    default, resampled = (
        overread.evaluate(
            expit(LOGITS), TRUTH, threshold=0.5, prevalence=0.1, interval=kind
        ).metrics.filter(
            pl.col("metric").is_in(["auroc", "auprc", "sensitivity", "specificity", "npv"])
        )
        for kind in ("default", "percentile")
    )
    assert set(resampled["method"]) == {"percentile"}
    for end in ("low", "high"):
        assert resampled[end].to_numpy() == pytest.approx(default[end].to_numpy(), abs=0.02)


def test_failed_exams_and_report_labels():
    flags = ["POSITIVE"] * 30 + ["NEGATIVE"] * 60 + ["NOT_PROCESSED"] * 10
    frame = pl.DataFrame({"id": range(100), "result": flags, "report_label": [1] * 35 + [0] * 65})
    results = overread.evaluate(frame, label="report_label", score="result")
    assert estimates(results)["failed_share"] == 0.1
    assert "accuracy" not in results.metrics["metric"]
    assert "positive percent agreement is 85.7%" in " ".join(results.summary)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"prevalence": 10}, "write 0.1"),
        ({"sensitivity": 95}, "write 0.95"),
        ({"interval": "bca"}, "default, delong, percentile"),
        ({"target_confidence": 0.9}, "needs --sensitivity"),
        ({"patiant": "x"}, "patient"),
        ({"seed": -1}, "0 or more"),
    ],
)
def test_bad_options_say_what_to_do(options, message):
    with pytest.raises(overread.InputError, match=message):
        overread.evaluate(LOGITS, TRUTH, **options)


@pytest.mark.parametrize(
    ("rates", "metric", "expected"),
    [((0.95, 0.9), "ppv", 0.514), ((0.8, 0.8), "npv", 0.973), ((0.95, 0.95), "npv", 0.994)],
)
def test_the_calculator(cli, rates, metric, expected):
    line = "ppv", "--sensitivity", rates[0], "--specificity", rates[1], "--prevalence", 0.1
    assert round(json.loads(cli(*line, "--json").out)[metric], 3) == expected
    assert f"{expected:.1%}" in cli(*line).out


def test_an_auroc_alone_gives_a_range(cli):
    (point,) = overread.ppv(auroc=0.9, sensitivity=0.9, prevalence=0.05).points
    assert (point.worst.specificity, point.best.specificity) == pytest.approx((0.5, 0.9))
    assert "70.2% (50.0% to 90.0%)" in cli("ppv", "--auroc", 0.9, "--prevalence", 0.05).out
    assert cli("ppv", "--sensitivity", 0.9, "--prevalence", 0.05).status == 2
