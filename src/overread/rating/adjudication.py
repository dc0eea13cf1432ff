"""The cases on which raters differ, and an adjudicator's rulings on them."""

from typing import Any

import numpy as np
from pydantic import BaseModel, Field

from overread.errors import InputError
from overread.rating.collected import collected
from overread.rating.database import Key, now
from overread.rating.desk import Desk, NotYoursError
from overread.stats.consensus import OPEN, consensus, votes


class Ruling(BaseModel):
    """The option that settles one finding of one case. None reopens it."""

    request: str = Field(min_length=1, max_length=64)
    case: Key
    finding: Key = 0
    answer: Key | None


def disputes(desk: Desk) -> list[dict[str, Any]]:
    """List disagreements without any name: ties first, settled ones last."""
    with desk.database.transaction() as sql:
        study = collected(sql)
    commented = study.ratings.filter(study.ratings["comment"] != "").sort("comment")
    comments = dict(commented.group_by("case_id").agg("comment").iter_rows())
    keys = study.cases["case_id"].to_list()
    ready = (study.cases["state"] == "ready").to_numpy()
    options = len(study.scale.options)
    found = []
    for finding in range(len(study.scale.findings)):
        codes, settled = study.panel(finding).codes, study.settled(finding)
        counts, majority = votes(codes, options), consensus(codes, options)
        differ = ((counts > 0).sum(axis=1) > 1) | (settled != OPEN)
        found += [
            {
                "case": keys[row],
                "finding": finding,
                "votes": counts[row].tolist(),
                "tied": bool(majority[row] == OPEN),
                "settled": None if settled[row] == OPEN else int(settled[row]),
                "comments": comments.get(keys[row], []),
            }
            for row in np.flatnonzero(differ & ready)
        ]
    return sorted(found, key=lambda d: (d["settled"] is not None, not d["tied"], d["case"]))


def require_dispute(desk: Desk, case: int) -> None:
    """Refuse a case on which raters do not differ and that has never been ruled on."""
    with desk.database.transaction() as sql:
        (disputed,) = sql.execute(
            "SELECT count(DISTINCT answers) > 1"
            " OR EXISTS (SELECT 1 FROM adjudications WHERE case_id = :case)"
            " FROM tasks JOIN ratings ON ratings.id = rating_id"
            " WHERE case_id = :case AND NOT repeat",
            {"case": case},
        ).fetchone()
    if not disputed:
        raise NotYoursError


def settle(desk: Desk, person: int, ruling: Ruling) -> None:
    """Store a ruling, once however often it is sent."""
    scale = desk.scale
    if ruling.finding >= len(scale.findings) or (ruling.answer or 0) >= len(scale.options):
        raise InputError("A ruling needs one of the study's findings and one of its options.")
    require_dispute(desk, ruling.case)
    with desk.database.transaction(write=True) as sql:
        sql.execute(
            "INSERT INTO adjudications (person_id, request, case_id, finding, answer, time)"
            " VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING",
            (person, ruling.request, ruling.case, ruling.finding, ruling.answer, now()),
        )
