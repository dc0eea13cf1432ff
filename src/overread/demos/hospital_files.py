"""Simulated exams, saved as a vendor, a radiology system and a spreadsheet would save them."""

from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl
from numpy.random import Generator

from overread.planning.review import review

READS = 1000
_START, _GO_LIVE, _END = datetime(2025, 1, 1), datetime(2025, 7, 1), datetime(2025, 11, 1)
_NEW_VERSION = datetime(2025, 9, 15)
_LABEL_DELAY = timedelta(days=14)
_RESULTS = {"POSITIVE": 500, "NEGATIVE": 9500, "NOT_PROCESSED": 160}
_BLEEDS = {"POSITIVE": 0.6, "NEGATIVE": 0.008, "NOT_PROCESSED": 0.0375}
_SCANNERS = ("CT Nord", "CT Süd", "CT Urgences")
_SETTINGS = ("Urgences", "Réanimation", "Externe")
_MOBILE_EXAMS = 6


def write_files(folder: Path) -> None:
    """Write half a year for the acceptance test, and four monthly exports after it."""
    rng = np.random.default_rng(2025)
    trial = _exams(rng, list(_RESULTS.values()), _START, _GO_LIVE, first=4_100_000)
    trial = trial.with_columns(
        scanner=pl.when(pl.int_range(pl.len()) < _MOBILE_EXAMS)
        .then(pl.lit("CT Mobile"))
        .otherwise("scanner")
    )
    vendor = _vendor_export(rng, trial)
    vendor.write_csv(folder / "vendor.csv")
    drawn = review(vendor, reads=READS).to_read["Accession"]
    trial = trial.with_columns(bleed=_exact_bleeds(rng, trial, trial["id"].is_in(drawn.implode())))
    reports = _ris_export(rng, trial)
    _save_from_spreadsheet(reports, folder / "ris.csv")
    reads = drawn.to_frame("id").join(trial, on="id", maintain_order="left")
    _save_from_spreadsheet(
        reads.select(Accession="id", label=_yes_or_no(reads["bleed"])), folder / "reads.csv"
    )
    known = {"Result": ["POSITIVE"] * 27 + ["NEGATIVE"] * 3, "Reference": ["Yes"] * 30}
    pl.DataFrame({"Accession": _ids(3_900_000, 30), **known}).write_csv(folder / "known-bleeds.csv")
    _write_months(rng, folder / "monthly", vendor, reports)


def _ids(first: int, count: int) -> list[str]:
    return [f"{number:010d}" for number in range(first, first + count)]


def _exams(
    rng: Generator, counts: list[int], start: datetime, end: datetime, first: int
) -> pl.DataFrame:
    result = rng.permutation(np.repeat(list(_RESULTS), counts))
    seconds = np.sort(rng.integers(0, int((end - start).total_seconds()) - 3600, result.size))
    # One scanner sends a series that the vendor often cannot open.
    scanner = np.where(
        result == "NOT_PROCESSED",
        rng.choice(_SCANNERS, result.size, p=(0.15, 0.7, 0.15)),
        rng.choice(_SCANNERS, result.size, p=(0.4, 0.25, 0.35)),
    )
    return pl.DataFrame(
        {
            "id": _ids(first, result.size),
            "result": result,
            "time": np.datetime64(start, "ms") + seconds * 1000,
            "scanner": scanner,
            "setting": rng.choice(_SETTINGS, result.size, p=(0.6, 0.15, 0.25)),
            "bleed": rng.random(result.size) < [_BLEEDS[one] for one in result],
        }
    )


def _exact_bleeds(rng: Generator, exams: pl.DataFrame, drawn: pl.Series) -> pl.Series:
    """Give each result its share of bleeds exactly, among the exams drawn and among the rest."""
    bleed = np.zeros(exams.height, dtype=bool)
    for result, share in _BLEEDS.items():
        for part in (drawn, ~drawn):
            rows = ((exams["result"] == result) & part).arg_true().to_numpy()
            bleed[rng.choice(rows, round(share * rows.size), replace=False)] = True
    return pl.Series(bleed)


def _vendor_export(rng: Generator, exams: pl.DataFrame) -> pl.DataFrame:
    """Send about one exam in eighty twice; a third of those fail the first time."""
    twice = pl.Series(rng.random(exams.height) < 0.012)
    failed_first = twice & pl.Series(rng.random(exams.height) < 1 / 3)
    first = exams.with_columns(
        result=pl.when(failed_first).then(pl.lit("NOT_PROCESSED")).otherwise("result")
    )
    again = exams.filter(twice).with_columns(pl.col("time") + timedelta(minutes=20))
    return (
        pl.concat([first, again])
        .sort("time", "id")
        .select(
            Accession="id",
            Result="result",
            Version=pl.when(pl.col("time") < _NEW_VERSION)
            .then(pl.lit("3.1.4"))
            .otherwise(pl.lit("3.2.0")),
            Time=pl.col("time").dt.strftime("%Y-%m-%d %H:%M:%S"),
        )
    )


def _yes_or_no(values: pl.Series) -> pl.Series:
    return values.replace_strict({True: "Yes", False: "No"})


def _ris_export(rng: Generator, exams: pl.DataFrame) -> pl.DataFrame:
    """Give labels mined from reports: some are wrong, and some exams have no report."""
    bleed = exams["bleed"].to_numpy()
    wrong = rng.random(bleed.size) < np.where(bleed, 0.07, 0.002)
    unreported = np.flatnonzero(rng.random(bleed.size) < 0.005)
    return exams.select(
        pl.col("id").alias("Accession"),
        pl.col("time").dt.strftime("%d.%m.%Y").alias("Exam date"),
        pl.col("scanner").alias("Scanner"),
        pl.col("setting").alias("Setting"),
        _yes_or_no(pl.Series(bleed ^ wrong)).scatter(unreported, None).alias("Report label"),
    )


def _save_from_spreadsheet(frame: pl.DataFrame, path: Path) -> None:
    """Save as a European Excel does: semicolons, Windows-1252, and no leading zeros."""
    stripped = frame.with_columns(pl.col("Accession").cast(pl.Int64))
    path.write_bytes(stripped.write_csv(separator=";", line_terminator="\r\n").encode("cp1252"))


def _write_months(
    rng: Generator, folder: Path, vendor: pl.DataFrame, reports: pl.DataFrame
) -> None:
    """Write the log that grows after acceptance. Only the version changes in it."""
    shares = np.array(list(_RESULTS.values())) / sum(_RESULTS.values())
    later = _exams(rng, rng.multinomial(6900, shares).tolist(), _GO_LIVE, _END, first=4_200_000)
    for name in ("vendor", "ris"):
        (folder / name).mkdir(parents=True)
    vendor.write_csv(folder / "vendor" / "2025-01-to-06.csv")
    _save_from_spreadsheet(reports, folder / "ris" / "2025-01-to-06.csv")
    sent = _vendor_export(rng, later)
    for month in range(_GO_LIVE.month, _END.month):
        start, end, name = (
            datetime(2025, month, 1),
            datetime(2025, month + 1, 1),
            f"2025-{month:02}.csv",
        )
        # Each export repeats the last two days of the one before it.
        span = pl.lit(str(start - timedelta(days=2))), pl.lit(str(end))
        sent.filter(pl.col("Time").is_between(*span)).write_csv(folder / "vendor" / name)
        signed = later.filter((pl.col("time") + _LABEL_DELAY).is_between(start, end, "left"))
        _save_from_spreadsheet(_ris_export(rng, signed), folder / "ris" / name)
