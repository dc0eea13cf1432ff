"""The reference standard and the models' outputs, found for each rated case."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from overread.arrays import Array, Ints
from overread.errors import InputError
from overread.rating.export import DECIDED_BY
from overread.reader_study.ratings import ROW, Ratings
from overread.tables import cells
from overread.tables.cohort import Cohort
from overread.tables.identifiers import keyed, match, positions, shared_id, stated_ids
from overread.tables.joining import read_cohort
from overread.tables.reading import Table, read_table
from overread.words import quoted


@dataclass(frozen=True)
class Joined:
    """A cohort, and each rated case's place in it (-1 for none).

    Without `has_truth`, the cohort's labels are stand-ins that only name the findings.
    `from_votes` says that the reference's table is a consensus that Overread wrote.
    """

    cohort: Cohort
    place: Ints
    has_truth: bool
    from_votes: bool
    notes: list[str]

    def for_cases(self, values: Array, missing: float) -> Array:
        """Put one of the cohort's arrays in the order of the rated cases."""
        return np.append(values, np.array(missing, values.dtype))[self.place]


def _own(ratings: Ratings, names: list[str]) -> Table:
    """Cut the ratings table down to its key and these columns."""
    columns, table = ratings.columns, ratings.beside
    kept = dict.fromkeys([*columns.case, *filter(None, [columns.finding]), *names])
    return replace(table, frame=table.frame.select(list(kept)))


def _stand_in(ratings: Ratings, *, by_class: bool) -> Table:
    """Make labels that let predictions be read and joined where there is no reference."""
    table = ratings.cases
    turn = np.arange(len(table))
    labels = {
        name: np.array(panel.options if by_class else ("0", "1")).take(turn, mode="wrap")
        for name, panel in ratings.panels.items()
    }
    return replace(table, frame=table.frame.select(ratings.columns.case).with_columns(**labels))


def _against_consensus(
    ratings: Ratings, predictions: Any, options: dict[str, Any]
) -> tuple[Table, Cohort]:
    """Read predictions as scores for the ratings' own classes, or else for a finding."""
    panel, *others = ratings.panels.values()
    worded = any(cells.label_meaning(o) is None and not o.isdecimal() for o in panel.options)
    if not others and (worded or (panel.kind == "classes" and len(panel.options) > 2)):
        table = _stand_in(ratings, by_class=True)
        labelled: dict[str, Any] = {**options, "label": table.frame.columns[-1]}
        try:
            return table, read_cohort(predictions, table, **labelled)
        except InputError:
            if panel.kind == "classes":
                raise
    table = _stand_in(ratings, by_class=False)
    options = {**options, "positive": None}
    return table, read_cohort(predictions, table, **options)


def _places(ratings: Ratings, labelled: Table, options: dict[str, Any]) -> tuple[Ints, list[str]]:
    """Match the rated cases with the rows of a separate reference standard."""
    ours = ratings.columns.case
    if len(options["id"]) > 1:
        theirs = stated_ids(labelled, options["id"])
    else:
        theirs = (shared_id(ratings.cases, labelled, ours)[1],)
    known = keyed(labelled, theirs)
    problem = "which names several cases. Give ratings and reference the same key, with --id."
    known.table.refuse(theirs[0], known.keys.is_duplicated(), problem)
    keys, notes = match(keyed(ratings.cases, ours), known, options["match_ids"], None)
    rows = np.append(np.flatnonzero(np.isin(labelled.rows, known.table.rows)), -1)
    return rows[positions(keys, known.keys)], [f"Ratings: {note}" for note in notes]


def join(ratings: Ratings, predictions: Any, truth: Any, options: dict[str, Any]) -> Joined | None:
    """Read whichever of predictions and truth there are, in their own files or among the ratings.

    `options` are those of `read_cohort`.
    """
    columns = ratings.columns
    if columns.case == [ROW] and (predictions is not None or truth is not None):
        raise InputError(
            f"{ratings.cases.name} has no column that names the case, so it cannot be joined to "
            f"another file. Name one with --id; it has {quoted(ratings.cases.frame.columns[:-1])}."
        )
    if predictions is None and columns.scores:
        predictions, options = _own(ratings, columns.scores), {**options, "score": columns.scores}
    if truth is None or len(columns.case) > 1:
        options = {**options, "id": options["id"] or columns.case}
    if truth is not None:
        table = read_table(truth, role="truth")
        cohort = read_cohort(predictions, table, **options)
    elif columns.label:
        table = _own(ratings, [columns.label])
        cohort = read_cohort(predictions, table, **{**options, "label": columns.label})
    elif predictions is not None:
        table, cohort = _against_consensus(ratings, predictions, options)
    else:
        return None
    assert cohort.rows is not None
    order = table.rows.argsort()
    labelled = table.take(order[table.rows[order].searchsorted(cohort.rows)])
    notes: list[str] = []
    if truth is None:
        own, known = (keyed(t, columns.case).keys for t in (ratings.cases, labelled))
        place = positions(own, known)
    else:
        place, notes = _places(ratings, labelled, options)
    voted = any(t.find(DECIDED_BY) for t in (table, ratings.cases))
    return Joined(cohort, place, truth is not None or bool(columns.label), voted, notes)
