"""What a study has collected so far, read from its database in one consistent snapshot."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from overread.arrays import Ints
from overread.rating.database import Connection, stored_scale
from overread.rating.panel import Kind, Panel
from overread.rating.scale import Scale
from overread.stats.consensus import OPEN, consensus

_TEXT, _WHOLE = pl.String(), pl.Int64()


def query(sql: Connection, select: str, **columns: pl.DataType) -> pl.DataFrame:
    """Run a query into a frame with these columns."""
    return pl.DataFrame(sql.execute(select).fetchall(), columns, orient="row")


@dataclass(frozen=True)
class Collected:
    """The ratings that stand, and the latest adjudications.

    Attributes
    ----------
    cases
        `case_id, case, path, patient, split, state`, in order of name.
    ratings
        A row a finished task: `case_id, reader, repeat, action, answers, comment, seconds`.
    adjudications
        `case_id, finding, answer`.
    """

    scale: Scale
    cases: pl.DataFrame
    ratings: pl.DataFrame
    adjudications: pl.DataFrame

    @cached_property
    def readers(self) -> list[str]:
        """The names of those who have rated anything, in the order of the panels' columns."""
        return self.ratings["reader"].unique().sort().to_list()

    @cached_property
    def patient(self) -> Ints | None:
        """A number for each case's patient, if any is known. A case without one stands alone."""
        known = self.cases["patient"]
        if known.is_null().all():
            return None
        return known.rank("dense").cast(pl.Int64).fill_null(-self.cases["case_id"]).to_numpy()

    def _rows(self, frame: pl.DataFrame) -> Ints:
        keys = self.cases["case_id"].to_numpy()
        order = np.argsort(keys)
        return order[np.searchsorted(keys[order], frame["case_id"].to_numpy())]

    def panel(self, finding: int) -> Panel:
        """Lay one finding's ratings out with a row for each of `cases`."""
        rated = self.ratings.drop_nulls("answers")
        codes = np.full((2, self.cases.height, len(self.readers)), -1, np.int32)
        column = rated["reader"].cast(pl.Enum(self.readers)).to_physical().to_numpy()
        answers = rated["answers"].list.get(finding).to_numpy()
        codes[rated["repeat"].to_numpy(), self._rows(rated), column] = answers
        options = self.scale.options
        kind: Kind = "grades" if self.scale.ordered else "classes"
        return Panel(options, kind, np.arange(len(options), dtype=float), codes[0], codes[1])

    def settled(self, finding: int) -> Ints:
        """Give each case's adjudicated option, or `OPEN`."""
        latest = self.adjudications.filter(pl.col("finding") == finding).drop_nulls("answer")
        answers = np.full(self.cases.height, OPEN)
        answers[self._rows(latest)] = latest["answer"].to_numpy()
        return answers

    def verdicts(self, finding: int) -> Ints:
        """Give each case's adjudicated option, else its majority, else `OPEN`."""
        settled = self.settled(finding)
        majority = consensus(self.panel(finding).codes, len(self.scale.options))
        return np.where(settled == OPEN, majority, settled)


def collected(sql: Connection) -> Collected:
    """Read everything that stands."""
    cases = query(
        sql,
        "SELECT id, name, path, patient, split, state FROM cases ORDER BY name",
        case_id=_WHOLE,
        **dict.fromkeys(("case", "path", "patient", "split", "state"), _TEXT),
    )
    ratings = query(
        sql,
        "SELECT case_id, name, repeat, action, answers, comment, seconds FROM tasks"
        " JOIN ratings ON ratings.id = rating_id JOIN people ON people.id = person_id",
        case_id=_WHOLE,
        reader=_TEXT,
        repeat=_WHOLE,
        action=_TEXT,
        answers=_TEXT,
        comment=_TEXT,
        seconds=pl.Float64(),
    ).with_columns(pl.col("answers").str.json_decode(pl.List(pl.Int32)))
    adjudications = query(
        sql,
        "SELECT case_id, finding, answer FROM adjudications"
        " WHERE id IN (SELECT max(id) FROM adjudications GROUP BY case_id, finding)",
        case_id=_WHOLE,
        finding=_WHOLE,
        answer=_WHOLE,
    )
    return Collected(stored_scale(sql), cases, ratings, adjudications)
