"""A study's ratings, consensus and history as tables. All three name files and patients."""

import os
import re
from contextlib import closing, suppress
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl

from overread.arrays import Array
from overread.errors import InputError
from overread.rating.collected import Collected, collected, query
from overread.rating.database import Connection, Database
from overread.rating.scale import ONE_QUESTION, Scale
from overread.reporting.csv_files import csv_bytes
from overread.reporting.folder import check_writable
from overread.reporting.owned_files import replace_files
from overread.stats.consensus import OPEN

# Marks a table as made from readers' votes, so that `readers` never judges them against it.
DECIDED_BY = "decided_by"
_NOTICE = b"""Do not share this folder. Keep it where the images are kept.

Its tables hold file names, patient ids, raters' names and their comments.
For a report that can be passed on, run `overread readers` on the study's database.
"""


def named(codes: Array, options: tuple[str, ...]) -> pl.Series:
    """Give each code's option, and null for `OPEN`."""
    return pl.Series([*options, None], dtype=pl.String).gather(
        np.asarray(codes) % (len(options) + 1)
    )


def _by_finding(frame: pl.DataFrame, scale: Scale) -> pl.DataFrame:
    """Turn the `answers` lists into a row a finding, with the chosen option under `rating`."""
    names = dict(enumerate(scale.options))
    return pl.concat(
        frame.with_columns(
            finding=pl.lit(finding),
            rating=pl.col("answers").list.get(index).replace_strict(names, return_dtype=pl.String),
        )
        for index, finding in enumerate(scale.findings)
    )


def _tidied(frame: pl.DataFrame, scale: Scale) -> pl.DataFrame:
    """Drop the columns that say nothing in this study."""
    empty = [c for c in ("patient_id", "split") if c in frame.columns and frame[c].is_null().all()]
    unnamed = ["finding"] if scale.findings == (ONE_QUESTION,) else []
    return frame.drop(*empty, *unnamed, strict=False)


def ratings_table(study: Collected) -> pl.DataFrame:
    """Give one row a case, reader and finding. A hidden repeat sits beside its first read."""
    rows = _by_finding(study.ratings, study.scale)
    keys = ["case_id", "reader", "finding"]
    first = rows.filter(pl.col("repeat") == 0)
    again = rows.filter(pl.col("repeat") == 1).select(*keys, repeat_rating="rating")
    table = first.join(again, on=keys, how="left").join(study.cases, on="case_id")
    return _tidied(
        table.sort("case", "reader", "finding").select(
            *("case", "reader", "finding", "rating", "repeat_rating"),
            status="action",
            comment=pl.col("comment").replace("", None),
            seconds="seconds",
            patient_id="patient",
        ),
        study.scale,
    )


def consensus_table(study: Collected, folder: Path | None = None) -> pl.DataFrame:
    """Give one row a case, with each finding's adjudication or else its majority.

    `id` is the case's name as `predict` writes it. `file` leads from `folder` to the image, so
    that the table also serves as a list of images; with no folder it is the absolute path.
    """
    findings = range(len(study.scale.findings))
    verdicts = np.column_stack([study.verdicts(finding) for finding in findings])
    settled = np.column_stack([study.settled(finding) != OPEN for finding in findings])
    reads = (study.panel(0).codes >= 0).sum(axis=1)
    decided = np.select(
        [reads == 0, (verdicts == OPEN).any(axis=1), settled.any(axis=1), reads == 1],
        ["not rated", "open", "adjudication", "one reader"],
        "majority",
    )
    paths = study.cases["path"].to_list()
    if folder is not None:
        with suppress(ValueError):  # No relative path leads to another Windows drive.
            lead = cache(lambda parent: Path(os.path.relpath(parent, folder)).as_posix())
            paths = [f"{lead(parent)}/{name}" for parent, name in map(os.path.split, paths)]
    columns = {
        "id": study.cases["case"],
        "file": paths,
        **{study.scale.findings[f]: named(verdicts[:, f], study.scale.options) for f in findings},
        "patient_id": study.cases["patient"],
        "split": study.cases["split"],
        DECIDED_BY: decided,
    }
    return _tidied(pl.DataFrame(columns), study.scale)


def history_table(sql: Connection, scale: Scale) -> pl.DataFrame:
    """Give every rating, undoing and ruling ever made, oldest first."""
    text, whole = pl.String(), pl.Int64()
    shared = {"step": whole, "time": text, "case": text, "person": text, "action": text}
    ratings = query(
        sql,
        "SELECT ratings.id, time, cases.name, people.name, action, repeat, nullif(comment, ''),"
        " answers FROM ratings JOIN tasks ON tasks.id = task_id JOIN cases ON cases.id = case_id"
        " JOIN people ON people.id = person_id",
        **shared,
        repeat=whole,
        comment=text,
        answers=text,
    ).with_columns(pl.col("answers").str.json_decode(pl.List(pl.Int32)))
    rulings = query(
        sql,
        "SELECT adjudications.id, time, cases.name, people.name,"
        " iif(answer IS NULL, 'reopened', 'adjudicated'), finding, answer FROM adjudications"
        " JOIN cases ON cases.id = case_id JOIN people ON people.id = person_id",
        **shared,
        finding=whole,
        rating=whole,
    ).with_columns(
        pl.col("finding").replace_strict(dict(enumerate(scale.findings)), return_dtype=text),
        pl.col("rating").replace_strict(dict(enumerate(scale.options)), return_dtype=text),
    )
    steps = pl.concat([_by_finding(ratings, scale), rulings], how="diagonal")
    columns = ("time", "case", "person", "action", "finding", "rating", "repeat", "comment")
    return _tidied(steps.sort("time", "step", "finding").select(columns), scale)


def _tables(database: Database, folder: Path | None) -> dict[str, pl.DataFrame]:
    with database.transaction() as sql:
        study = collected(sql)
        history = history_table(sql, study.scale)
    return {
        "ratings.csv": ratings_table(study),
        "consensus.csv": consensus_table(study, folder),
        "history.csv": history,
    }


def export(path: Path, folder: Path) -> list[Path]:
    """Write the three tables into `folder`/private, all or none. The server may be running."""
    private = folder / "private"
    with closing(Database(path)) as database:
        tables = _tables(database, private.resolve())
    files = {name: csv_bytes(frame) for name, frame in tables.items()}
    try:
        check_writable(private)
        private.mkdir(mode=0o700, parents=True, exist_ok=True)
        # The list of files is kept inside private/, apart from that of any results in `folder`,
        # so that neither an export nor a saved analysis can clear the other away.
        replace_files(private, {**files, "DO-NOT-SHARE.txt": _NOTICE})
    except InputError as error:
        raise InputError(re.sub(r"(?<= )--out\b", "--export", str(error))) from None
    return [private / name for name in tables]


def download(database: Database, name: str) -> bytes:
    """Give one table as the content of its file."""
    return csv_bytes(_tables(database, None)[name])
