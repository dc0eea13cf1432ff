"""Several models and datasets: leaderboards, transfer, overlap, ensembles and study files."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy.stats import ttest_1samp
from sklearn.metrics import roc_auc_score

import overread
from overread.demos import study as demo


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("study")


@pytest.fixture(scope="module")
def results(folder):
    return demo.run(folder)


def joined(folder, hospital, model):
    labels, scores = (pl.read_csv(folder / hospital / f"{name}.csv") for name in ("labels", model))
    return labels.join(scores, on="id", suffix=" score")


def test_the_pooled_mean_is_over_datasets_then_shared_findings(folder, results):
    board = results.leaderboard.filter(dataset="all", subgroup="all")
    for view, hospitals in ("shared", demo.HOSPITALS), ("unseen", ["county", "coastal"]):
        for row in board.filter(view=view).iter_rows(named=True):
            tables = [joined(folder, hospital, row["model"]) for hospital in hospitals]
            areas = [
                roc_auc_score(t[f], t[f"{f} score"]) for t in tables for f in demo.FINDINGS[:4]
            ]
            assert row["mean_auroc"] == pytest.approx(np.mean(areas))
            assert row["mean_auroc_low"] < row["mean_auroc"] < row["mean_auroc_high"]
            assert row["rank_low"] <= row["rank"] <= row["rank_high"]
    assert board.filter(view="shared")["wins"].sum() == 4


def test_a_threshold_travels_frozen(folder, results):
    own = results.metrics.filter(
        pl.col("prevalence").is_null(), model="birch", finding="Effusion", subgroup="all"
    )
    (threshold,) = own.filter(metric="threshold")["estimate"].unique()
    ill = joined(folder, "county", "birch").filter(Effusion=1)["Effusion score"]
    found = own.filter(metric="sensitivity", dataset="simulated-county").row(0, named=True)
    assert found["estimate"] == pytest.approx((ill >= threshold).mean())
    assert "chosen on simulated-city" in found["note"]


def test_a_frozen_threshold_that_falls_short_is_flagged_and_said(tmp_path):
    rng = np.random.default_rng(0)
    for site, shift in {"tune": 0, "easier": 0.3, "harder": -0.6}.items():
        label = rng.random(2000) < 0.3
        score = rng.normal(size=2000) + label * (2 + shift)
        pl.DataFrame({"label": label, "score": score}).write_csv(tmp_path / f"{site}.csv")
    sites = ", ".join(f"{s}: {{predictions: m={s}.csv}}" for s in ("tune", "easier", "harder"))
    points = "operating_points: {sensitivity: 0.95, chosen_on: tune}"
    (tmp_path / "study.yaml").write_text(f"datasets: {{{sites}}}\n{points}")
    found = overread.evaluate(tmp_path / "study.yaml")
    checks = found.checks.filter(code="threshold-transfer")
    assert dict(checks["dataset", "status"].rows()) == {"easier": "passed", "harder": "flagged"}
    assert any("short in 1 of 2" in said and "in harder" in said for said in found.summary)


def test_training_overlap_and_the_planted_drop_are_flagged(results):
    flags = results.checks.filter(status="flagged")
    assert flags.filter(code="training-overlap").select("dataset", "model").rows() == [
        ("simulated-city", "aster")
    ]
    assert all(
        "lower for age: <18" in text for text in flags.filter(code="subgroup-gap")["message"]
    )
    drops = results.tables["drops"].filter(dataset="all", a="age=<18", b="age=65+")
    assert drops["resampling"].to_list() == ["patients", "models"]
    assert (drops["high"] < -0.05).all()


def test_a_drop_over_three_models_is_no_surer_than_students_t(folder, results):
    def mean(model, hospital):
        table = joined(folder, hospital, model)
        findings = demo.FINDINGS[: demo.MODELS[model]]
        return np.mean([roc_auc_score(table[f], table[f"{f} score"]) for f in findings])

    test = ttest_1samp([mean(model, "county") - mean(model, "coastal") for model in demo.MODELS], 0)
    names = {"a": "simulated-county", "b": "simulated-coastal", "resampling": "models"}
    row = results.tables["drops"].filter(**names).row(0, named=True)
    assert (row["low"], row["high"]) == pytest.approx(test.confidence_interval())
    assert row["p"] >= test.pvalue - 1e-9


def test_row_order_and_threads_change_nothing(folder, results, tmp_path, monkeypatch):
    for path in folder.rglob("*.*"):
        copy = tmp_path / path.relative_to(folder)
        copy.parent.mkdir(exist_ok=True)
        head, *rest = path.read_text().splitlines()
        copy.write_text("\n".join([head, *(rest[::-1] if path.suffix == ".csv" else rest)]))
    monkeypatch.setenv("OVERREAD_THREADS", "1")
    again = overread.evaluate(tmp_path / "study.yaml")
    for name in ("metrics", "comparisons", "leaderboard", "checks"):
        assert_frame_equal(getattr(again, name), getattr(results, name), check_exact=True)


def test_worker_processes_change_nothing(folder, results, monkeypatch):
    monkeypatch.setattr("overread.evaluation.findings._CELLS_FOR_PROCESSES", 0)
    monkeypatch.setenv("OVERREAD_THREADS", "2")
    again = overread.evaluate(folder / "study.yaml")
    for name in ("metrics", "comparisons", "leaderboard", "checks"):
        assert_frame_equal(getattr(again, name), getattr(results, name), check_exact=True)


def test_a_written_study_repeats_the_run(folder, results, cli, tmp_path):
    city, study = folder / "city", tmp_path / "again.yaml"
    options = "--by", "sex", "--youden", "--alerts", 50, "--seed", 4, "--finding", "Effusion"
    files = f"a={city / 'aster.csv'}", city / "birch.csv", "--truth", city / "labels.csv"
    assert (
        cli("evaluate", *files, *options, "--write-study", study, "--out", tmp_path / "1").status
        == 0
    )
    assert cli("evaluate", study, "--out", tmp_path / "2").status == 0
    for name in ("metrics.csv", "comparisons.csv", "leaderboard.csv"):
        assert (tmp_path / "1" / name).read_bytes() == (tmp_path / "2" / name).read_bytes()
    refused = cli("evaluate", study, "--by", "age", "--out", tmp_path / "3")
    assert (refused.status, "set 'by' in" in refused.err) == (2, True)


def two_models(seed=0, n=3000, signal=1.0):
    rng = np.random.default_rng(seed)
    truth = rng.random(n) < 0.3
    scores = {m: 1 / (1 + np.exp(-rng.normal(size=n) - signal * truth)) for m in "ab"}
    return pl.DataFrame({"id": range(n), "patient_id": np.arange(n) // 2, "label": truth, **scores})


def test_a_typed_option_overrules_the_study_even_with_its_default_value(cli, tmp_path):
    rows = [f"{i},{i % 2},{i % 7 / 7},{'rare' if i < 4 else 'usual'}" for i in range(60)]
    (tmp_path / "cases.csv").write_text("\n".join(["id,label,score,kind", *rows]))
    study = tmp_path / "study.yaml"
    study.write_text(
        "datasets: {a: {predictions: cases.csv}}\nby: kind\nmin_patients: 1\nseed: 3\n"
    )
    for typed, least in ((), 1), (("--min-patients", 10), 10):
        cli("evaluate", study, *typed, "--out", tmp_path / "out")
        found = overread.load(tmp_path / "out")
        rare = found.metrics.filter(subgroup="kind=rare", metric="auroc")
        assert rare["estimate"].is_null().item() == (least == 10)
        options = found.provenance.options
        assert (options["min_patients"], options["seed"], options["label"]) == (least, 3, "label")


def test_models_are_compared_on_the_cases_that_they_share():
    frame = two_models()
    kept = frame.tail(2000)
    scores = {"a": frame.select("id", score="a"), "b": kept.select("id", score="b")}
    results = overread.evaluate(scores, frame.select("id", "label"))
    a, b = (roc_auc_score(kept["label"], kept[model]) for model in "ab")
    assert results.comparisons.filter(metric="auroc").select("n", "difference").row(0) == (
        2000,
        pytest.approx(a - b),
    )
    assert results.leaderboard.filter(view="shared", model="a")[
        "mean_auroc"
    ].item() == pytest.approx(a)
    assert results.metrics.filter(metric="auroc")["n"].to_list() == [3000, 2000]


def test_ensembles_gain_and_recalibration_calibrates():
    options = {"score": ["a", "b"], "ensemble": ["mean", "rank", "stacked"], "recalibrate": True}
    results = overread.evaluate(two_models(), **options)
    changes = results.tables["adjustments"]
    gains = changes.filter(pl.col("model").str.starts_with("ensemble"), metric="auroc")
    assert (gains.height, gains["low"].min() > 0.04) == (3, True)
    assert changes.filter(model="a-recalibrated", metric="brier")["high"].item() < -0.02
    level = results.metrics.filter(model="a-recalibrated", metric="calibration_intercept")
    assert level["estimate"].item() == pytest.approx(0, abs=0.02)
    assert set(results.leaderboard["model"]) == {"a", "b"}


def test_stacking_noise_finds_nothing():
    rng = np.random.default_rng(0)
    noise = pl.DataFrame(rng.random((200, 25))).with_columns(label=np.arange(200) % 2)
    results = overread.evaluate(noise, score=noise.columns[:-1], ensemble="stacked", resamples=128)
    assert (
        results.metrics.filter(model="ensemble-stacked", metric="auroc")["estimate"].item() < 0.58
    )


def test_a_small_subgroup_is_withheld_everywhere():
    frame = two_models(n=400).with_columns(
        ward=pl.when(pl.col("id") < 18).then(7).otherwise(pl.col("id") % 2)
    )
    results = overread.evaluate(frame, score=["a", "b"], by="ward")
    hidden = results.metrics.filter(subgroup="ward=7")
    assert hidden.select("estimate", "n", "note").unique().rows() == [
        (None, None, "withheld: fewer than 10 patients")
    ]
    others = results.comparisons, results.leaderboard, results.tables["drops"]
    assert not any("ward=7" in table.write_csv() for table in others)
    cover = results.metrics.filter(subgroup="ward=0")
    assert cover["n"].null_count() == cover.height
    assert cover.filter(metric="tp")["estimate"].to_list() == [None] * 4
    assert cover.filter(metric="auroc")["estimate"].null_count() == 0
    assert results.tables["characteristics"]["n"].to_list() == [400, None, 191, None]
    shown = overread.evaluate(frame, score="a", by="ward", min_patients=9).metrics
    assert shown.filter(subgroup="ward=7", metric="auroc")["n"].item() == 18


def flags_a_subgroup(folder, seed, child_drop):
    study = demo.write_study(
        folder, {"a": 900, "b": 300}, dict.fromkeys("xy", demo.FINDINGS[:3]), child_drop, seed
    )
    checks = overread.evaluate(study, resamples=256).checks
    return checks.filter(code="subgroup-gap", status="flagged").height > 0


@pytest.mark.slow
def test_without_a_gap_few_studies_flag_one(tmp_path):
    share = np.mean([flags_a_subgroup(tmp_path, seed, 0) for seed in range(200)])
    print(f"{share:.1%} of studies without a gap flag one")
    assert share <= 0.05
