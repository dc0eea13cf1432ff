"""What a layout knows about its label file."""

from collections.abc import Callable
from dataclasses import dataclass

from overread.tables.reading import Table
from overread.tables.reference import Reference
from overread.tables.sheets import Step


@dataclass(frozen=True)
class Native:
    """A label table with one row a case, and where its ids, patients and labels are.

    Attributes
    ----------
    id_pattern
        Finds the part of a path that the labels go by, if predictions spell ids another way.
    reference
        Reads the labels from the table, or from a selection of its rows.
    steps
        The file's rows that did not become rows of `table`.
    """

    table: Table
    layout: str | None = None
    ids: tuple[str, ...] = ()
    patient: str | None = None
    id_pattern: str | None = None
    reference: Callable[[Table], Reference] | None = None
    steps: tuple[Step, ...] = ()
    notes: tuple[str, ...] = ()
