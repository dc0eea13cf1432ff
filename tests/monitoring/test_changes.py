"""Planted changes are found, dated, traced and told apart."""

from datetime import date

import numpy as np
import polars as pl
import pytest
from scipy.special import expit
from scipy.stats import chi2_contingency
from sklearn.metrics import roc_auc_score

import overread
from overread import monitor
from overread.stats import cusum, tallies
from overread.stats.tallies import Timeline

LATER = pl.col("time") >= date(2024, 9, 2)
WEEK_OF_LATER = 35


def statuses(results):
    return dict(results.checks.select("code", "status").rows())


def alarm(results, metric):
    return results.tables["alarms"].filter(metric=metric).row(0, named=True)


def test_evidence_is_half_the_g_statistic():
    g = chi2_contingency([[468, 52], [75, 25]], False, "log-likelihood").statistic
    level, size = np.array(0.75), np.array(100.0)
    assert cusum.evidence(level, size, 0.9, 520, cusum.Rule(-1, 0, 0)) == pytest.approx(g / 2)
    assert cusum.evidence(level, size, 0.9, 520, cusum.Rule(1, 0, 0)) == 0


def test_repeating_each_exam_within_its_patient_adds_no_evidence():
    rng = np.random.default_rng(0)
    period = np.repeat(np.arange(20), 50)
    hit = (rng.random(1000) < np.where(period < 12, 0.9, 0.7)).astype(float)

    def path(copies):
        rows = np.repeat(np.arange(1000), copies)
        timeline = Timeline(period[rows], 20, 10, rows)
        sums = tallies.tally(timeline, hit[rows])
        reference = tallies.learn_reference(timeline, hit[rows], None, sums)
        return cusum.Cusum(sums[:, 10:], reference).watch(cusum.Rule(-1, 0, np.inf))[0]

    assert path(1)[-1] > 10
    assert path(20) == pytest.approx(path(1), rel=0.02)


def test_a_tiny_shift_in_many_rows_is_no_alarm_and_a_large_one_is(simulated, half_year):
    def shifted(shift):
        frame = simulated(1, exams=5_000, weeks=40, shift=shift).drop("label")
        return statuses(monitor(frame, **half_year))

    assert shifted(0.02) == {"drift": "passed", "performance-drop": "skipped"}
    assert shifted(0.25)["drift"] == "flagged"


@pytest.mark.parametrize("prevalence", [0.03, 0.25])
def test_prevalence_alone_is_drift_and_no_performance_drop(simulated, half_year, prevalence):
    results = monitor(simulated(2, exams=1_000, weeks=52, prevalence=prevalence), **half_year)
    assert statuses(results) == {"drift": "flagged", "performance-drop": "passed"}
    assert (
        "this follows prevalence"
        in alarm(results, "ppv" if prevalence < 0.1 else "alert_rate")["message"]
    )


def test_a_ppv_that_fell_with_specificity_is_a_performance_drop(simulated, half_year):
    results = monitor(simulated(3, exams=500, weeks=40, specificity=0.88), **half_year)
    assert results.summary[0].startswith("Performance drop: specificity fell from 9")
    assert "the model also got worse" in alarm(results, "ppv")["message"]


def test_with_only_alerts_labelled_sensitivity_is_not_guessed(simulated, half_year):
    frame = simulated(4, exams=500, weeks=40, prevalence=0.03)
    results = monitor(
        frame.with_columns(pl.when(pl.col("score") >= 0.5).then("label")), **half_year
    )
    assert statuses(results)["performance-drop"] == "skipped"
    assert "False alerts per 1,000 exams went from" in alarm(results, "ppv")["message"]
    assert results.metrics.filter(metric="sensitivity")["estimate"].is_null().all()


def test_a_change_is_dated_and_traced_to_its_scanner(simulated, half_year):
    frame = simulated(5, exams=600, weeks=52)
    broken = LATER & (pl.col("scanner") == "B")
    frame = frame.with_columns(
        score=pl.when(broken).then(pl.col("score") / 3).otherwise("score"),
        version=pl.when(pl.col("time") < date(2024, 7, 15)).then(1).otherwise(2),
    )
    results = monitor(frame, by="scanner", **half_year)
    found = alarm(results, "sensitivity")
    assert (found["since"], found["source"], found["status"]) == (
        "2024-09-02",
        "scanner=B",
        "ongoing",
    )
    assert results.tables["versions"].rows() == [("version=2", "2024-07-15")]
    assert "scanner=B: 0.0% there" in results.summary[0]


def test_a_change_everywhere_blames_no_scanner_but_names_the_version(simulated, half_year):
    frame = simulated(6, exams=600, weeks=52, change=WEEK_OF_LATER, sensitivity=0.6)
    frame = frame.with_columns(version=pl.when(LATER).then(pl.lit("3.0")).otherwise(pl.lit("2.9")))
    found = alarm(monitor(frame, by="scanner", **half_year), "sensitivity")
    assert found["source"] is None
    assert "came into use in the week of 2 Sep 2024" in found["message"]


def test_an_outage_ends_and_stays_flagged_until_it_is_reviewed(simulated, half_year):
    outage = pl.col("time").is_between(date(2024, 9, 2), date(2024, 9, 15))
    frame = (
        simulated(7, weeks=52)
        .drop("label")
        .with_columns(pl.when(~outage | (pl.col("id") % 2 == 0)).then("score"))
    )
    results = monitor(frame, **half_year)
    found = alarm(results, "failed_share")
    assert (found["since"], found["until"], found["status"]) == (
        "2024-09-02",
        "2024-09-15",
        "ended",
    )
    assert statuses(results)["drift"] == "flagged"
    assert statuses(monitor(frame, reviewed_until="2024-10-01", **half_year))["drift"] == "passed"


def test_more_data_never_moves_an_alarm_that_was_raised(simulated, half_year):
    frame = simulated(8, weeks=60, sensitivity=0.7)
    whole = alarm(monitor(frame, **half_year), "sensitivity")
    early = frame.filter(pl.col("time") <= date.fromisoformat(whole["raised"]))
    assert alarm(monitor(early, **half_year), "sensitivity")["raised"] == whole["raised"]


@pytest.mark.parametrize("as_scores", [False, True])
def test_a_class_that_stops_firing_is_named(simulated, as_scores):
    frame = simulated(9, weeks=45).select("id", "time", later=LATER)
    drawn = np.random.default_rng(0).choice(3, frame.height, p=[0.8, 0.17, 0.03])
    drawn[frame["later"].to_numpy() & (drawn == 2)] = 1
    names = ["good", "fair", "poor"]
    outputs = {f"prob_{name}": np.where(drawn == i, 0.8, 0.1) for i, name in enumerate(names)}
    outputs = outputs if as_scores else {"prediction": np.array(names)[drawn]}
    results = monitor(frame.hstack(pl.DataFrame(outputs)), baseline_until="2024-06-30")
    silent = results.checks.filter(code="silent-class")
    assert silent["finding"].to_list() == ["poor"]
    assert "stopped firing" in silent["message"].item()


def test_alerts_that_are_read_first_cause_no_alarm_and_no_bias(simulated, half_year):
    frame = simulated(10, exams=2_000, weeks=40)
    read = ~LATER | (pl.col("score") >= 0.5) | (pl.col("id") % 5 == 0)
    results = monitor(frame.with_columns(pl.when(read).then("label")), recent=5, **half_year)
    assert statuses(results)["performance-drop"] == "passed"
    recent = dict(results.metrics.filter(dataset="recent").select("metric", "estimate").rows())
    assert recent["sensitivity"] == pytest.approx(0.9, abs=0.04)
    assert recent["specificity"] == pytest.approx(0.95, abs=0.01)


def test_misses_that_are_reported_first_wait_for_the_label_delay(simulated, half_year):
    frame = simulated(11, exams=1_000, weeks=38)
    read = ~LATER | (pl.col("score") >= 0.5) | (pl.col("label") == 1)
    frame = frame.with_columns(pl.when(read).then("label"))
    assert statuses(monitor(frame, label_delay=21, **half_year))["performance-drop"] == "passed"


def test_estimates_match_a_direct_count(simulated, half_year):
    frame = simulated(12, weeks=40)
    results = monitor(frame, **half_year)
    since = frame.filter(pl.col("time") > half_year["baseline_until"])
    scored = since.drop_nulls("score")
    found = dict(results.metrics.filter(dataset="monitored").select("metric", "estimate").rows())
    assert found["failed_share"] == pytest.approx(1 - scored.height / since.height)
    assert found["sensitivity"] == pytest.approx((scored.filter(label=1)["score"] >= 0.5).mean())
    assert found["auroc"] == pytest.approx(roc_auc_score(scored["label"], scored["score"]))
    point = results.tables["points"].filter(pl.col("start") == pl.col("start").max(), chart="AUROC")
    week = scored.filter(pl.col("time") >= date.fromisoformat(point["start"].item()))
    assert point["estimate"].item() == pytest.approx(roc_auc_score(week["label"], week["score"]))


def test_accepted_results_freeze_the_threshold_and_set_the_standard(simulated, tmp_path):
    trial = simulated(13, exams=4_000, weeks=1, prevalence=0.3, change=0).drop("time")
    overread.evaluate(trial, threshold=[0.5, 0.8], resamples=100, out=tmp_path)
    with pytest.raises(overread.InputError, match=r"several operating points.*--select"):
        monitor(simulated(14, weeks=2), baseline=tmp_path)
    steady = monitor(simulated(14, weeks=30), baseline=tmp_path, select="threshold=0.5")
    assert statuses(steady) == {"drift": "skipped", "performance-drop": "passed"}
    worse = simulated(14, weeks=30, change=0, sensitivity=0.7)
    assert (
        "sensitivity fell from the accepted"
        in monitor(worse, baseline=tmp_path, threshold=0.5).summary[0]
    )


def test_an_accepted_probability_is_never_applied_to_raw_logits(simulated):
    as_logit = (pl.col("score") / (1 - pl.col("score"))).log()
    trial = simulated(13, exams=2_000, weeks=1).drop("time").with_columns(as_logit)
    accepted = overread.evaluate(trial, scale="logit", threshold=0.5, resamples=100)
    log = simulated(14, weeks=8).with_columns(as_logit)
    with pytest.raises(overread.InputError, match="same --scale"):
        monitor(log, baseline=accepted)
    assert statuses(monitor(log, baseline=accepted, scale="logit"))["performance-drop"] == "passed"


def test_a_group_of_few_patients_is_not_named_however_often_they_come(simulated, half_year):
    frame = simulated(3, weeks=40, sensitivity=0.5)
    regular = (pl.col("id") % 20 == 0) & (pl.col("label") == 1)
    frame = frame.with_columns(
        patient=pl.when(regular).then(-1 - pl.col("id") % 3).otherwise("id"),
        ward=pl.when(regular).then(pl.lit("isolation")).otherwise(pl.col("scanner").cast(str)),
    )
    named = set(monitor(frame, by="ward", **half_year).tables["sources"]["group"])
    assert named == {"ward=A", "ward=B", "ward=C"}


def test_labels_without_a_weight_are_counted(simulated, half_year):
    frame = simulated(3, weeks=30).with_columns(w=pl.when(pl.col("id") >= 7).then(1.0))
    assert "labels of 7 exams" in " ".join(monitor(frame, weight="w", **half_year).notes)


def test_logits_give_the_same_results_as_their_probabilities(simulated, half_year):
    frame = simulated(15, weeks=30).drop_nulls("score")
    logits = frame.select(
        "id", "time", "label", logit=(pl.col("score") / (1 - pl.col("score"))).log()
    )
    assert expit(logits["logit"].to_numpy()) == pytest.approx(frame["score"].to_numpy())
    ours, theirs = (
        monitor(log, **half_year).metrics["estimate"].to_numpy() for log in (logits, frame)
    )
    assert ours == pytest.approx(theirs)


def test_darker_images_are_drift_though_the_scores_stay(tmp_path, cli):
    from PIL import Image

    rng = np.random.default_rng(0)
    days = np.datetime64("2024-01-01") + np.arange(140) // 2
    for index in range(139):
        top = rng.integers(150, 250) if index < 98 else rng.integers(60, 120)
        Image.fromarray(rng.integers(0, top, (16, 16), np.uint8)).save(tmp_path / f"{index}.png")
    log = pl.DataFrame(
        {"file": [f"{i}.png" for i in range(140)], "date": days, "score": rng.random(140)}
    )
    log.write_csv(tmp_path / "log.csv")
    run = cli(
        "monitor",
        tmp_path / "log.csv",
        "--baseline-until",
        "2024-02-18",
        "--images",
        tmp_path,
        "--out",
        tmp_path / "out",
    )
    assert run.status == 4
    assert "mean percentile of image brightness fell" in run.out
    assert "139.png" in (tmp_path / "out/private/excluded.csv").read_text()


@pytest.fixture(scope="module")
def replay(data):
    """Two real models' scores for the same chest X-rays, in a random order over a year."""
    folder = data / "nih-predictions"
    labels = pl.read_csv(folder / "labels.csv").select(
        "Image Index", "Patient ID", "Finding Labels"
    )
    scores = [
        pl.read_csv(folder / f"{name}.csv.gz").rename(lambda c: c.removeprefix("prob_"))
        for name in ("zech2022", "sheng_test1")
    ]

    def replayed(seed, switch):
        order = labels.sample(fraction=1, shuffle=True, seed=seed)
        day = np.arange(order.height) * 364 // order.height
        order = order.with_columns(time=np.datetime64("2024-01-01") + day)
        halves = order.filter(day < 182), order.filter(day >= 182)
        used = scores[0], scores[switch]
        joined = (half.join(s, on="Image Index") for half, s in zip(halves, used, strict=True))
        return monitor(pl.concat(joined, how="diagonal"), baseline_until="2024-03-31")

    return replayed


def test_a_switch_between_real_models_is_flagged_and_no_switch_is_not(replay):
    assert set(replay(0, False).checks["status"]) == {"passed"}
    switched = replay(0, True)
    assert switched.checks.filter(code="drift", status="flagged").height >= 12
    assert switched.tables["alarms"]["since"].mode().item() == "2024-07-01"
