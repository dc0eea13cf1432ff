"""Published figures, reproduced from the files as they are."""

import json

import polars as pl
import pytest

import overread


def test_nih_needs_no_option_and_gives_the_published_aurocs(data, cli, tmp_path):
    folder = data / "nih-predictions"
    files = sorted(folder.glob("*.csv.gz"))
    run = cli("evaluate", *files, "--truth", folder / "labels.csv", "--out", tmp_path)
    assert (run.status, "6,187 patients" in run.out) == (0, True)
    areas = pl.read_csv(tmp_path / "metrics.csv").filter(metric="auroc")
    both = pl.read_csv(folder / "published_aurocs.csv").join(areas, on=["model", "finding"])
    assert both.height == 56
    assert (both["auroc"] - both["estimate"]).abs().max() < 1e-9
    shared = [
        path for path in tmp_path.rglob("*.*") if path.is_file() and "private" not in path.parts
    ]
    assert not [path for path in shared if b"_000.png" in path.read_bytes()]


def test_nih_subgroups(data, tmp_path):
    folder = data / "nih-predictions"
    overread.evaluate(
        folder / "zech2022.csv.gz",
        folder / "labels.csv",
        by=["Patient Age:18", "View Position"],
        finding=["Pneumonia", "Edema"],
        out=tmp_path,
    )
    areas = overread.load(tmp_path).metrics.filter(metric="auroc")
    found = {
        (f, s): round(v, 3)
        for f, s, v in areas.select("finding", "subgroup", "estimate").rows()
        if v
    }
    assert found["Pneumonia", "Patient Age=<18"] == 0.608
    assert found["Pneumonia", "Patient Age=18+"] == 0.769
    assert found["Edema", "View Position=AP"] == 0.817
    assert "rests on 13 positives" in (tmp_path / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("name", "accuracy", "area"), [("path", 0.9075, 0.9925), ("pneumonia", 0.8958, 0.9665)]
)
def test_medmnist(data, name, accuracy, area):
    stem = data / "medmnist" / f"{name}mnist_test"
    metrics = overread.evaluate(
        {"net": f"{stem}_resnet50_logprobs.csv"}, f"{stem}_labels.csv"
    ).metrics
    own = metrics.filter(model="net")
    assert round(own.filter(metric="accuracy")["estimate"].item(), 4) == accuracy
    assert round(own.filter(metric="auroc").sort("finding")["estimate"][0], 4) == area


def test_nyu_readers(data):
    results = overread.evaluate(
        data / "nyu-readers" / "results.csv", id=["case_ID", "side"], patient="case_ID"
    )
    areas = results.metrics.filter(metric="auroc")
    readers = areas.filter(pl.col("model").str.starts_with("Reader"))["estimate"].round(3)
    assert (readers.len(), readers.min(), readers.max()) == (14, 0.705, 0.860)
    assert round(areas["estimate"].min(), 3) == 0.454
    assert areas.select("n", "positives", "patients").unique().rows() == [(1440, 61, 720)]


def test_asah_matches_proc(data):
    expected = json.loads((data / "reference" / "values.json").read_text())["aSAH"]
    markers = expected["markers"]
    results = overread.evaluate(
        data / "reference" / "aSAH.csv",
        label="y",
        score=list(markers),
        interval="delong",
        youden=True,
        sensitivity=0.9,
        by="gender",
    )
    for marker, theirs in markers.items():
        rows = results.metrics.filter(model=marker, subgroup="all").iter_rows(named=True)
        ours = {(row["operating_point"], row["metric"]): row for row in rows}
        assert [ours[None, "auroc"][end] for end in ("low", "high")] == pytest.approx(
            theirs["delong_ci95"]
        )
        for metric, name in {
            "auprc": "average_precision_sklearn",
            "partial_auroc": "pauc_spec_0.9_1_mcclish",
            "partial_auroc_raw": "pauc_spec_0.9_1",
        }.items():
            assert ours[None, metric]["estimate"] == pytest.approx(theirs[name], abs=1e-12)
        for point, name in ("youden", "best_youden"), ("sensitivity=0.9", "attainable_sens_ge_0.9"):
            at = theirs[name][0] | {"threshold": theirs[name][0]["observed_threshold_ge"]}
            for metric in ("threshold", "tp", "fp", "fn", "tn", "ppv", "npv"):
                assert ours[point, metric]["estimate"] == pytest.approx(at[metric])
    tests = results.comparisons.filter(metric="auroc", subgroup="all")
    for pair, theirs in expected["pairs"].items():
        a, b = pair.split("_vs_")
        assert tests.filter(a=a, b=b)["p"].item() == pytest.approx(theirs["paired"]["p"])
    gap = tests.filter(model="s100b")["p"].item()
    assert gap == pytest.approx(expected["unpaired_s100b_female_vs_male"]["p"])
