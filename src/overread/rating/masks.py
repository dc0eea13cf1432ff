"""Blacking out burned-in text, and releasing the images that were held back for it."""

import math
from collections.abc import Sequence
from typing import Annotated, Any

from pydantic import BaseModel, Field

from overread.arrays import Array
from overread.errors import InputError
from overread.rating.database import Connection, Key

Share = Annotated[float, Field(ge=0, le=1)]


class Mask(BaseModel):
    """A rectangle in shares of the width and height, on one case or, with none, on all."""

    x0: Share
    y0: Share
    x1: Share
    y1: Share
    case: Key | None = None


class Release(BaseModel):
    """The held case to release. None means all of them, and must be stated."""

    case: Key | None


def parse(box: str | Sequence[float]) -> Mask:
    """Read `LEFT,TOP,RIGHT,BOTTOM`."""
    try:
        x0, y0, x1, y1 = map(float, box.split(",") if isinstance(box, str) else box)
        return Mask(x0=x0, y0=y0, x1=x1, y1=y1)
    except ValueError:
        raise InputError(
            f"--mask {box!r} is not LEFT,TOP,RIGHT,BOTTOM in shares from 0 to 1. "
            "The top tenth of every image is 0,0,1,0.1."
        ) from None


def add(sql: Connection, mask: Mask) -> None:
    """Store a mask, unless it is there already."""
    if mask.x0 >= mask.x1 or mask.y0 >= mask.y1:
        raise InputError("A mask's right must be beyond its left, and its bottom below its top.")
    known = "SELECT 1 FROM cases WHERE id = ?"
    if mask.case is not None and not sql.execute(known, (mask.case,)).fetchone():
        raise InputError(f"The study has no case number {mask.case}.")
    sql.execute(
        "INSERT INTO masks (case_id, x0, y0, x1, y1) SELECT :case, :x0, :y0, :x1, :y1"
        " EXCEPT SELECT case_id, x0, y0, x1, y1 FROM masks",
        mask.model_dump(),
    )


def remove(sql: Connection, mask: int) -> None:
    """Delete a mask, and hold again the images it covered that declare burned-in text."""
    sql.execute(
        "UPDATE cases SET released = 0 WHERE released AND EXISTS"
        " (SELECT 1 FROM masks WHERE masks.id = ? AND coalesce(case_id, cases.id) = cases.id)",
        (mask,),
    )
    sql.execute("DELETE FROM masks WHERE id = ?", (mask,))


def release(sql: Connection, case: int | None) -> None:
    """Let raters have one held case, or all of them."""
    query = "UPDATE cases SET released = 1 WHERE state = 'held' AND id = coalesce(?, id)"
    sql.execute(query, (case,))


def covering(sql: Connection, case: int) -> dict[int, Mask]:
    """Give the masks that apply to a case, by their ids."""
    query = "SELECT id, case_id, x0, y0, x1, y1 FROM masks WHERE coalesce(case_id, :case) = :case"
    return {
        key: Mask(case=scope, x0=x0, y0=y0, x1=x1, y1=y1)
        for key, scope, x0, y0, x1, y1 in sql.execute(query, {"case": case})
    }


def black_out(image: Array, mask: Mask) -> None:
    """Zero every pixel that the mask touches."""
    height, width = image.shape[:2]
    rows = slice(math.floor(mask.y0 * height), math.ceil(mask.y1 * height))
    image[rows, math.floor(mask.x0 * width) : math.ceil(mask.x1 * width)] = 0


def browse(sql: Connection, position: int, state: str | None) -> dict[str, Any]:
    """Describe one case for the organiser's preview, counting among those in `state`."""
    counts = dict(sql.execute("SELECT state, count(*) FROM cases GROUP BY state"))
    count = counts.get(state, 0) if state else sum(counts.values())
    if not count:
        return {"count": 0, "position": 0, "masks": []}
    case, name, found = sql.execute(
        "SELECT id, name, state FROM cases WHERE state = coalesce(?, state)"
        " ORDER BY name LIMIT 1 OFFSET ?",
        (state, position % count),
    ).fetchone()
    return {
        "id": case,
        "name": name,
        "state": found,
        "position": position % count,
        "count": count,
        "held": counts.get("held", 0),
        "masks": [
            {"id": key, "everywhere": m.case is None} for key, m in covering(sql, case).items()
        ],
    }
