"""`evaluate` and `ppv`, as commands and as library calls."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
import rapidstats
from fairlearn.metrics import MetricFrame
from sklearn.metrics import roc_auc_score

import overread
from benchmarks.cases.resampling import nih_curves, scors_loop, simulated
from benchmarks.harness import Case, command
from overread.demos.study import write_study

STUDY_IMAGES = {"small": 10_000, "usual": 100_000, "large": 1_000_000}
ROWS = {"small": 2_500, "usual": 25_000, "large": 250_000}
HOSPITAL_SHARES = (0.4, 0.2, 0.1, 0.08, 0.07, 0.06, 0.04, 0.03, 0.02)
COVERAGE = (37, 37, 37, 37, 24, 17, 17, 16)
SHARED = 11
# Real datasets label fewer findings. These are at least as many as the published benchmark's.
LABELLED = (37, 28, 18, 14, 14, 13, 13, 11, 11)
RAPIDSTATS_SCRIPT = """
import sys, polars, rapidstats
frame = polars.read_csv(sys.argv[1])
for part in (frame, *frame.partition_by("site")):
    resampler = rapidstats.Bootstrap(iterations=2000, method="percentile", seed=0)
    resampler.roc_auc(part["label"], part["score"])
"""


def big_study(folder, images, counts=(37,) * 9):
    """Eight models that cover 16 to 37 findings, 11 of them shared, in nine hospitals."""
    names = [f"Finding {chr(65 + i // 26)}{chr(65 + i % 26)}" for i in range(max(COVERAGE))]
    rest = names[SHARED:]
    models = {
        f"model{i}": names[:SHARED] + (rest[::-1] if i % 2 else rest)[: count - SHARED]
        for i, count in enumerate(COVERAGE)
    }
    hospitals = {f"site{i}": round(images * share) for i, share in enumerate(HOSPITAL_SHARES)}
    folder.mkdir()
    return write_study(
        folder, hospitals, models, labelled=dict(zip(hospitals, counts, strict=True))
    )


def first_run(arguments):
    """Run the command as on a new machine, with nothing compiled or cached."""
    with tempfile.TemporaryDirectory() as empty:
        fresh = os.environ | {"NUMBA_CACHE_DIR": empty, "OVERREAD_CACHE": empty}
        line = [sys.executable, "-m", "overread", *map(str, arguments)]
        subprocess.run(line, env=fresh, check=True, capture_output=True)


def _nih(scratch, data):
    folder, curves = data / "nih-predictions", nih_curves(data)
    files, truth = sorted(folder.glob("*.csv.gz")), folder / "labels.csv"
    line = ("evaluate", *files, "--truth", truth, "--out", scratch / "nih")
    peer = "scors loop, areas only", lambda: scors_loop(*curves)
    yield Case("evaluate, command", "NIH, 56 curves, with report", command(*line), *peer)
    yield Case(
        "evaluate, first run", "the same, nothing compiled", lambda: first_run(line), warm_up=False
    )
    yield Case(
        "evaluate, library", "NIH, 56 curves", lambda: overread.evaluate(files, truth), *peer
    )


def _subgroups(rows, groups, scratch):
    truth, score, rng = simulated(rows, 0.2)
    group = rng.integers(0, groups, rows)
    frame = pl.DataFrame({"label": truth, "score": score, "site": group})
    work = f"{rows:,} rows in {groups} subgroups, with intervals"

    def ours():
        overread.evaluate(frame, by="site")

    def by_rapidstats():
        for part in (frame, *frame.partition_by("site")):
            rapidstats.Bootstrap(iterations=200, method="percentile", seed=0).roc_auc(
                part["label"], part["score"]
            )

    def by_fairlearn():
        given = {"y_true": truth, "y_pred": score, "sensitive_features": group}
        MetricFrame(metrics=roc_auc_score, **given, n_boot=4, ci_quantiles=[0.025, 0.975])

    yield Case("evaluate, library", work, ours, "rapidstats, AUROC only", by_rapidstats, 10)
    if groups < 10:
        frame.write_csv(file := scratch / "cases.csv")
        line = command("evaluate", file, "--by", "site", "--out", scratch / "subgroups")
        script = [sys.executable, "-c", RAPIDSTATS_SCRIPT, file]
        peer = "rapidstats as a script, AUROC only", partial(subprocess.run, script, check=True)
        yield Case("evaluate, command", f"{work} and report", line, *peer)
        yield Case("evaluate, library", work, ours, "fairlearn, AUROC only", by_fairlearn, 2001 / 5)


def _classes(rows, classes):
    rng = np.random.default_rng(0)
    label = rng.integers(0, classes, rows)
    truth = label[:, None] == np.arange(classes)
    scores = np.exp(rng.normal(size=truth.shape) + 2 * truth)
    scores /= scores.sum(axis=1, keepdims=True)
    frame = pl.DataFrame(scores, [f"prob_{k}" for k in range(classes)]).with_columns(label=label)
    return Case(
        "evaluate, library",
        f"{rows:,} rows of {classes} classes",
        lambda: overread.evaluate(frame),
        "scors loop, areas only",
        lambda: scors_loop(truth, scores, resamples=100),
        20,
    )


def cases(size: str, scratch: Path, data: Path) -> Iterator[Case]:
    if size == "small":
        yield Case("--help", "", command("--help"))
        figures = "--sensitivity", 0.95, "--specificity", 0.9, "--prevalence", 0.1
        yield Case("ppv, command", "", command("ppv", *figures))
        rates = {"sensitivity": 0.95, "specificity": 0.9, "prevalence": 0.1}
        yield Case("ppv, library", "", lambda: overread.ppv(**rates))
        yield Case("demo", "all three", command("demo", "--out", scratch / "demo"), warm_up=False)
    if size == "usual" and data.is_dir():
        yield from _nih(scratch, data)
    yield from _subgroups(ROWS[size], 4, scratch)
    yield from _subgroups(ROWS[size], 50, scratch)
    yield _classes(ROWS[size], 50)
    images = STUDY_IMAGES[size]
    line = command("evaluate", big_study(scratch / "study", images), "--out", scratch / "out")
    work = f"{images:,} images, 8 models, 3 age bands, 9 datasets of 37 findings"
    yield Case("evaluate study, command", work, line, warm_up=False)
    if size == "usual":
        fewer = big_study(scratch / "fewer", images, LABELLED)
        line = command("evaluate", fewer, "--out", scratch / "fewer-out")
        yield Case(
            "evaluate study, command", work.replace("of 37", "of 11 to 37"), line, warm_up=False
        )
