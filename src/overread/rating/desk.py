"""A rater's side of a study: hands out tasks and records answers.

Nothing that leaves this module for a rater names a case or shows another person's work.
"""

import json
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from overread.errors import InputError
from overread.rating import schedule
from overread.rating.database import Connection, Database, now, stored_scale

# How many tasks the browser knows of: it loads their images ahead, and can rate them offline.
_AHEAD = 6
_UNDO_DEPTH = 20
_NOTHING = np.zeros(0, np.int64)


class Answer(BaseModel):
    """One action by a rater. The browser makes up `request`, and resends it until acknowledged."""

    model_config = ConfigDict(extra="forbid")

    request: str = Field(min_length=1, max_length=64)
    task: str = Field(max_length=64)
    action: Literal["rated", "cannot rate", "undone"] = "rated"
    answers: list[int] | None = None
    comment: str = Field("", max_length=2000)
    seconds: float | None = Field(None, ge=0, allow_inf_nan=False)


class NotYoursError(LookupError):
    """The thing asked for does not exist, or belongs to someone else."""


class Desk:
    """A study being served: its database, and the plan of tasks not sent yet."""

    def __init__(self, database: Database) -> None:
        self.database = database
        with database.transaction() as sql:
            self.scale = stored_scale(sql)
            self._replan(sql)

    def _replan(self, sql: Connection) -> None:
        self._unsent = schedule.plan(sql)
        # Tells browsers to drop the images that they loaded before a mask changed.
        self._masks = str(sql.execute("SELECT count(*), max(id) FROM masks").fetchone())

    @contextmanager
    def rearranging(self) -> Iterator[Connection]:
        """Open a transaction that changes people, cases or masks, and plan again after it."""
        with self.database.transaction(write=True) as sql:
            yield sql
            self._replan(sql)

    def progress(self, sql: Connection, rater: int) -> tuple[int, int]:
        """Count a rater's finished tasks, and all their tasks."""
        query = "SELECT count(*) FROM tasks WHERE person_id = ? AND rating_id IS NOT NULL"
        done = sql.execute(query, (rater,)).fetchone()[0]
        if rater not in self._unsent:
            return done, done
        return done, done + len(_open_tasks(sql, rater)) + len(self._unsent[rater])

    def _queue(self, sql: Connection, rater: int) -> dict[str, Any]:
        """Top up the rater's open tasks from the plan, and describe them."""
        unsent = self._unsent.get(rater, _NOTHING)
        # A task leaves the plan only once a committed row shows it, so a failed write loses none.
        query = "SELECT 1 FROM tasks WHERE person_id = ? AND case_id = ? AND repeat = ?"
        while len(unsent) and sql.execute(query, (rater, *divmod(int(unsent[-1]), 2))).fetchone():
            unsent = self._unsent[rater] = unsent[:-1]
        fresh = unsent[::-1][: max(_AHEAD - len(_open_tasks(sql, rater)), 0)].tolist()
        done, total = self.progress(sql, rater)
        sql.executemany(
            "INSERT INTO tasks (handle, person_id, case_id, repeat) VALUES (?, ?, ?, ?)",
            [(secrets.token_hex(8), rater, *divmod(task, 2)) for task in fresh],
        )
        return {
            "queue": _open_tasks(sql, rater),
            "done": done,
            "total": total,
            "masks": self._masks,
        }

    def state(self, rater: int) -> dict[str, Any]:
        """Give what a rater needs to start or resume, with their latest answers for undoing."""
        with self.database.transaction(write=True) as sql:
            rows = sql.execute(
                "SELECT handle, answers, comment FROM tasks JOIN ratings ON ratings.id = rating_id"
                " WHERE person_id = ? ORDER BY rating_id DESC LIMIT ?",
                (rater, _UNDO_DEPTH),
            ).fetchall()
            recent = [
                {"task": task, "answers": json.loads(answers or "null"), "comment": comment}
                for task, answers, comment in reversed(rows)
            ]
            return {**self._queue(sql, rater), "recent": recent}

    def record(self, rater: int, answer: Answer) -> dict[str, Any]:
        """Store an answer, once however often it is sent, and give the rater's next tasks."""
        answers = self._checked(answer)
        with self.database.transaction(write=True) as sql:
            task, _ = own_task(sql, rater, answer.task)
            added = sql.execute(
                "INSERT INTO ratings (task_id, request, action, answers, comment, seconds, time)"
                " VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING RETURNING id",
                (
                    task,
                    answer.request,
                    answer.action,
                    answers,
                    answer.comment,
                    answer.seconds,
                    now(),
                ),
            ).fetchone()
            if added:
                standing = None if answer.action == "undone" else added[0]
                sql.execute("UPDATE tasks SET rating_id = ? WHERE id = ?", (standing, task))
            return self._queue(sql, rater)

    def _checked(self, answer: Answer) -> str | None:
        if answer.action != "rated":
            return None
        given, options = answer.answers or [], range(len(self.scale.options))
        if len(given) != len(self.scale.findings) or any(a not in options for a in given):
            raise InputError("A rating needs one of the scale's options for each finding.")
        return json.dumps(given)


def _open_tasks(sql: Connection, rater: int) -> list[str]:
    rows = sql.execute(
        "SELECT handle FROM tasks JOIN cases ON cases.id = case_id"
        " WHERE person_id = ? AND rating_id IS NULL AND state = 'ready' ORDER BY tasks.id",
        (rater,),
    )
    return [handle for (handle,) in rows]


def own_task(sql: Connection, rater: int, handle: str) -> tuple[int, int]:
    """Give the task and the case behind a handle, if it is this rater's."""
    query = "SELECT id, case_id FROM tasks WHERE handle = ? AND person_id = ?"
    if not (row := sql.execute(query, (handle, rater)).fetchone()):
        raise NotYoursError
    return row[0], row[1]
