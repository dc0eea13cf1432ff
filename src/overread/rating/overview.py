"""The figures on the organiser's page: progress, agreement so far, and comments."""

import math
from typing import Any

import numpy as np
import polars as pl

from overread.rating.collected import Collected, collected
from overread.rating.desk import Desk
from overread.rating.panel import Agreement
from overread.reporting.formats import metric_name
from overread.stats.consensus import OPEN

_COMMENTS_SHOWN = 20
_NO_WORK = {"cannot": 0, "seconds": None, "repeats": 0, "matched": 0}


def _habits(study: Collected) -> dict[str, dict[str, Any]]:
    """Give each reader's count of refusals, usual pace, and repeats that matched."""
    ratings = study.ratings
    first = ratings.filter(pl.col("repeat") == 0).select("case_id", "reader", first="answers")
    repeated = (pl.col("repeat") == 1) & pl.col("answers").is_not_null()
    return (
        ratings.join(first, on=["case_id", "reader"], how="left")
        .group_by("reader")
        .agg(
            cannot=(pl.col("action") == "cannot rate").sum(),
            seconds=pl.col("seconds").median(),
            repeats=(repeated & pl.col("first").is_not_null()).sum(),
            matched=(repeated & (pl.col("answers") == pl.col("first"))).sum(),
        )
        .rows_by_key("reader", named=True, unique=True)
    )


def _agreement(study: Collected) -> list[dict[str, Any]]:
    rows = []
    for index, finding in enumerate(study.scale.findings):
        found = Agreement(study.panel(index), study.patient).overall()
        measures = {
            metric_name(metric): [None if math.isnan(x) else x for x in (e.value, e.low, e.high)]
            for metric, e in found.items()
        }
        if cases := found["fleiss_kappa"].n:
            rows.append({"finding": finding, "cases": cases, "measures": measures})
    return rows


def _figures(study: Collected, done: int, total: int) -> dict[str, str]:
    tied = np.zeros(study.cases.height, bool)
    for finding in range(len(study.scale.findings)):
        tied |= (study.verdicts(finding) == OPEN) & (study.panel(finding).codes >= 0).any(axis=1)
    states = study.cases["state"]
    counts = {
        "images": study.cases.height,
        "ties to settle": int(tied.sum()),
        "held back": int((states == "held").sum()),
        "unreadable": int((states == "unreadable").sum()),
    }
    reads = {f"of {total:,} reads done": f"{done:,}"}
    return reads | {label: f"{count:,}" for label, count in counts.items()}


def overview(desk: Desk) -> dict[str, Any]:
    """Gather everything that the progress tab shows."""
    with desk.database.transaction() as sql:
        study = collected(sql)
        rows = sql.execute(
            "SELECT id, name, role, token_sha256 IS NOT NULL FROM people"
            " WHERE role != 'organiser' ORDER BY role DESC, name"
        ).fetchall()
        progress = [desk.progress(sql, row[0]) for row in rows]
        comments = sql.execute(
            "SELECT cases.name, people.name, comment FROM tasks"
            " JOIN ratings ON ratings.id = rating_id JOIN cases ON cases.id = case_id"
            " JOIN people ON people.id = person_id WHERE comment != ''"
            " ORDER BY rating_id DESC LIMIT ?",
            (_COMMENTS_SHOWN,),
        ).fetchall()
    habits = _habits(study)
    people = [
        {
            "id": key,
            "name": name,
            "role": role,
            "active": bool(active),
            "done": done,
            "total": total,
        }
        | (habits.get(name, _NO_WORK) if role == "rater" else _NO_WORK)
        for (key, name, role, active), (done, total) in zip(rows, progress, strict=True)
    ]
    figures = _figures(study, sum(done for done, _ in progress), sum(all_ for _, all_ in progress))
    return {
        "figures": figures,
        "people": people,
        "agreement": _agreement(study),
        "comments": comments,
    }
