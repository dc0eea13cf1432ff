"""Monitoring against a pandas and scikit-learn script, and pooling against R's metafor."""

import shutil
import subprocess
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from scipy.special import expit

import overread
from benchmarks.harness import Case, command
from overread.results.stored import dumps

ROWS = {"small": 20_000, "usual": 500_000, "large": 5_000_000}
SITES = {"small": 3, "usual": 10, "large": 100}
UNTIL = "2024-06-30"

METAFOR = """
suppressMessages(library(metafor))
sites <- read.csv(commandArgs(TRUE)[1])
for (rows in split(sites, sites$analysis))
  try(predict(rma(yi, vi, data = rows, test = "adhoc"), pi.type = "riley"), silent = TRUE)
"""


def write_log(path: Path, rows: int) -> None:
    """Write two simulated years, with patients, scanners, versions and a label for every exam."""
    random = np.random.default_rng(0)
    second = np.sort(random.integers(0, 730 * 86_400, rows))
    label = random.random(rows) < 0.1
    late = second > 600 * 86_400
    pl.DataFrame(
        {
            "accession": np.arange(rows) + 10**9,
            "mrn": np.arange(rows) // 2 + random.integers(0, 1_000, rows),
            "time": (np.datetime64("2024-01-01", "s") + second).astype("datetime64[ms]"),
            "scanner": random.integers(1, 5, rows),
            "version": np.where(late, 2.2, 2.1),
            "score": expit(2 * random.normal(label * np.where(late, 2.4, 2.9) - 1.6)).round(6),
            "label": label.astype(np.int8),
        }
    ).with_columns(
        accession=pl.format("ACC{}", "accession"), scanner=pl.format("CT-{}", "scanner")
    ).write_csv(path, datetime_format="%Y-%m-%dT%H:%M:%S")


def weekly_script(path: Path) -> None:
    """Give weekly figures and drift tests, though no intervals, alarms or sources."""
    import pandas as pd
    from scipy.stats import chi2_contingency, ks_2samp
    from sklearn.metrics import brier_score_loss, confusion_matrix, roc_auc_score

    log = pd.read_csv(path, parse_dates=["time"]).drop_duplicates("accession")
    baseline = log[log["time"] <= UNTIL]
    mix = baseline["scanner"].value_counts().sort_index()
    for _, week in log.groupby(pd.Grouper(key="time", freq="W")):
        confusion_matrix(week["label"], week["score"] >= 0.5)
        roc_auc_score(week["label"], week["score"])
        brier_score_loss(week["label"], week["score"])
        ks_2samp(baseline["score"], week["score"], method="asymp")
        chi2_contingency([mix, week["scanner"].value_counts().reindex(mix.index, fill_value=0)])


def write_sites(folder: Path, sites: int) -> list[Path]:
    """Evaluate two simulated models on five findings at each site, which sends results.json."""
    random = np.random.default_rng(0)
    findings = ("edema", "effusion", "mass", "nodule", "pneumonia")
    for site in range(sites):
        truth = {name: (random.random(1_000) < 0.2).astype(np.int8) for name in findings}
        ids = {"id": np.arange(1_000)}
        models = {
            model: pl.DataFrame(
                ids
                | {n: expit(random.normal(y * random.normal(2, 0.2) - 1)) for n, y in truth.items()}
            )
            for model in ("a", "b")
        }
        results = overread.evaluate(models, pl.DataFrame(ids | truth), threshold=0.5, resamples=200)
        (folder / f"site-{site}.json").write_bytes(dumps(results))
    return sorted(folder.glob("site-*"))


def cases(size: str, scratch: Path, data: Path) -> Iterator[Case]:
    log, work = scratch / "log.csv", f"{ROWS[size]:,} exams over two years, by week"
    write_log(log, ROWS[size])
    peer = "pandas, SciPy and scikit-learn", partial(weekly_script, log)
    call = partial(overread.monitor, log, baseline_until=UNTIL, threshold=0.5, by="scanner")
    yield Case("monitor()", work, call, *peer)
    options = "--baseline-until", UNTIL, "--threshold", 0.5, "--by", "scanner"
    yield Case("overread monitor", work, command("monitor", log, *options, "--out", scratch / "m"))

    sites, work = write_sites(scratch, SITES[size]), f"{SITES[size]} sites, 2 models, 5 findings"
    overread.pool(sites, out=scratch / "pooled")
    fit = ["Rscript", "-e", METAFOR, str(scratch / "pooled" / "tables" / "sites.csv")]
    metafor = partial(subprocess.run, fit, check=True, capture_output=True)
    in_r = ("metafor", metafor) if shutil.which("Rscript") else ("", None)
    yield Case("pool()", work, partial(overread.pool, sites), *in_r)
    yield Case("overread pool", work, command("pool", *sites, "--out", scratch / "pooled"), *in_r)
