"""A simulated year of a bleed detector, in which a new scanner makes it miss more."""

from datetime import date, timedelta
from pathlib import Path

import numpy as np
import polars as pl
from scipy.special import expit

from overread.monitoring.run import monitor
from overread.results.results import Results

FIRST_DAY = date(2025, 1, 6)
WEEKS, EXAMS_A_WEEK = 52, 600
BASELINE_WEEKS, NEW_VERSION, NEW_SCANNER = 26, 30, 38
PREVALENCE = 0.1


def _exams(rng: np.random.Generator) -> pl.DataFrame:
    count = WEEKS * EXAMS_A_WEEK
    minute = np.sort(rng.integers(0, WEEKS * 7 * 24 * 60, count))
    week = minute // (7 * 24 * 60)
    scanner = rng.choice(["CT-1", "CT-2", "CT-3"], count, p=[0.4, 0.25, 0.35])
    replaced = (scanner == "CT-3") & (week >= NEW_SCANNER)
    bleed = rng.random(count) < PREVALENCE
    signal = rng.normal(np.where(replaced, 1.6, 3.0) * bleed, 1)
    score = expit(3 * signal - 4.5 + np.log(PREVALENCE / (1 - PREVALENCE)))
    return pl.DataFrame(
        {
            "accession": [f"SIM{number:06d}" for number in range(count)],
            "time": (np.datetime64(FIRST_DAY, "m") + minute).astype("datetime64[ms]"),
            "scanner": np.where(replaced, "CT-4", scanner),
            "version": np.where(week < NEW_VERSION, "2.3", "2.4"),
            "score": np.where(rng.random(count) < 0.01, np.nan, score.round(5)),
            "label": bleed.astype(np.int8),
        }
    ).fill_nan(None)


def run(folder: Path) -> Results:
    """Write quarterly exports that overlap by a week, and labels that lag by two; monitor them."""
    exams = _exams(np.random.default_rng(8))
    exports = folder / "exports"
    exports.mkdir()
    day = pl.col("time").dt.date()
    for quarter in range(4):
        first, end = (FIRST_DAY + timedelta(weeks=13 * quarter + w) for w in (-1, 13))
        part = exams.filter(day >= first, day < end).drop("label")
        part.write_csv(exports / f"simulated-q{quarter + 1}.csv", datetime_format="%Y-%m-%d %H:%M")
    labels = folder / "simulated-labels.csv"
    reported = exams.filter(day < FIRST_DAY + timedelta(weeks=WEEKS - 2))
    reported.select("accession", "label").write_csv(labels)
    return monitor(
        exports,
        truth=labels,
        baseline_until=FIRST_DAY + timedelta(weeks=BASELINE_WEEKS, days=-1),
        threshold=0.1,
        by=["scanner"],
    )
