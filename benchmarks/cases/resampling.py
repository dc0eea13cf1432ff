"""The array functions: resampling, single estimates and the paired DeLong test."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pauc
import polars as pl
import scors

import overread
from benchmarks.harness import Case
from overread.stats.differences import auroc_difference

ROWS = {"small": 1_000, "usual": 100_000, "large": 1_000_000}
BOOTSTRAPS = {"small": (1_000, 2000), "usual": (25_000, 2000), "large": (1_000_000, 256)}


def scors_loop(truth, scores, patient=None, resamples=2000, weight=None):
    """The fastest peer: presorted scores and count weights, each draw shared by all curves."""
    truth, scores = truth.reshape(len(truth), -1), scores.reshape(len(scores), -1)
    unit = np.arange(len(truth)) if patient is None else np.unique(patient, return_inverse=True)[1]
    curves = []
    for y, s in zip(truth.T, scores.T, strict=True):
        order = np.argsort(-s)
        own = None if weight is None else weight[order]
        lone = patient is None and truth.shape[1] == 1
        curves.append((y[order].astype(np.uint8), s[order], None if lone else unit[order], own))
    rng, units, down = np.random.default_rng(0), unit.max() + 1, scors.Order.DESCENDING
    areas = np.empty((resamples, len(curves), 2))
    for resample in range(resamples):
        counts = np.bincount(rng.integers(0, units, units), minlength=units).astype(np.float64)
        for k, (y, s, whose, own) in enumerate(curves):
            w = counts if whose is None else counts[whose]
            w = w if own is None else w * own
            areas[resample, k, 0] = scors.roc_auc(y, s, weights=w, order=down)
            areas[resample, k, 1] = scors.average_precision(y, s, weights=w, order=down)
    return areas


def nih_curves(data):
    """Give the truth, scores and patients of the 56 published curves."""
    folder = data / "nih-predictions"
    labels = pl.read_csv(folder / "labels.csv")
    truth, scores = [], []
    for file in sorted(folder.glob("*.csv.gz")):
        table = labels.join(pl.read_csv(file), on="Image Index", maintain_order="left")
        for column in table.columns[labels.width :]:
            finding = column.removeprefix("prob_")
            truth.append(labels["Finding Labels"].str.split("|").list.contains(finding))
            scores.append(table[column])
    return np.column_stack(truth), np.column_stack(scores), labels["Patient ID"].to_numpy()


def simulated(rows, prevalence=0.05, seed=0):
    rng = np.random.default_rng(seed)
    truth = rng.random(rows) < prevalence
    return truth, rng.normal(size=rows) + 1.5 * truth, rng


def _bootstrap(work, truth, scores, patient=None, resamples=2000, weight=None):
    return Case(
        "bootstrap",
        f"{work}; {resamples:,} resamples",
        lambda: overread.bootstrap(truth, scores, patient, resamples, weight=weight),
        "scors loop",
        lambda: scors_loop(truth, scores, patient, resamples, weight),
    )


def cases(size: str, scratch: Path, data: Path) -> Iterator[Case]:
    rows, resamples = BOOTSTRAPS[size]
    if size == "usual" and data.is_dir():
        yield _bootstrap("NIH, 56 curves by patient", *nih_curves(data))
    truth, score, rng = simulated(rows)
    yield _bootstrap(f"{rows:,} rows", truth, score, resamples=resamples)
    yield _bootstrap(f"{rows:,} rows, ties", truth, score.round(1), resamples=resamples)
    weight = rng.uniform(1, 20, rows)
    yield _bootstrap(f"{rows:,} rows, weights", truth, score, None, resamples, weight)
    patient = rng.integers(0, rows // 3, rows)
    yield _bootstrap(f"{rows:,} rows by patient", truth, score, patient, resamples)
    even = simulated(rows, 0.5)[:2]
    yield _bootstrap(f"{rows:,} rows, 50% prevalence", *even, resamples=resamples)

    rows = ROWS[size]
    y, a, rng = simulated(rows, 0.2)
    b = a + rng.normal(size=rows)
    yield Case(
        "auroc",
        f"{rows:,} rows, with interval",
        lambda: overread.auroc(y, a),
        "pauc",
        lambda: pauc.ci_auc(pauc.ROC(y, a)),
    )
    yield Case("auprc", f"{rows:,} rows, with interval", lambda: overread.auprc(y, a))
    yield Case(
        "paired DeLong",
        f"{rows:,} rows",
        lambda: auroc_difference(y, a, b, interval="delong"),
        "pauc",
        lambda: pauc.compare(pauc.ROC(y, a), pauc.ROC(y, b), paired=True),
    )
