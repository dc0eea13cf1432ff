"""The account of a log's rows: each is used, or counted under a reason."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import polars as pl

from overread.arrays import Ints
from overread.monitoring.exams import Exams
from overread.monitoring.exports import Exports, locate
from overread.results.provenance import Input
from overread.tables.sheets import FLOW, Sheet, shown_ids
from overread.words import plural


@dataclass
class Account:
    """What was read, inferred and left out. `excluded` holds identifiers, and is private."""

    notes: list[str] = field(default_factory=list)
    inputs: list[Input] = field(default_factory=list)
    steps: dict[str, dict[str, int]] = field(default_factory=dict)
    files: dict[str, list[str]] = field(default_factory=dict)
    excluded: list[pl.DataFrame] = field(default_factory=list)
    unread_images: int = 0

    def opened(self, source: str, table: Exports) -> Exports:
        """Begin the account of a table, and give the table back."""
        self.notes += table.notes
        self.inputs += table.inputs
        self.steps[source] = {"read": len(table)}
        self.files[source] = [Path(name).name for name in table.names]
        return table

    def count(self, source: str, reason: str, rows: int) -> None:
        if rows:
            self.steps[source][reason] = rows

    def listed(self, source: str, reason: str | pl.Series, rows: Ints, ids: pl.Series) -> None:
        """Put rows, numbered as in `Exports.rows`, on the private list."""
        export, line = locate(rows)
        file = pl.Series(self.files[source]).gather(export)
        frame = pl.DataFrame({"file": file, "row": line, "id": shown_ids(ids)})
        self.excluded.append(
            frame.select(pl.lit(source).alias("source"), pl.all(), reason=pl.lit(reason))
        )

    def left_out(self, source: str, sheet: Sheet) -> None:
        """Count, list and mention the rows that a sheet has lost."""
        for step in sheet.steps:
            self.count(source, step.reason, len(step.rows))
            self.notes.append(f"Left out {plural(len(step.rows), f'{source} row')}: {step.reason}.")
            if step.keys is not None:
                self.listed(source, step.reason, step.rows, step.keys)

    def repeats(self, sheet: Sheet, exams: Exams) -> None:
        """Count the rows that are not the one kept for their exam."""
        repeated = len(exams.of_row) - len(exams.row)
        unlike = {
            "failed, but another send worked": exams.retried,
            "sent again, with another result (the first counts)": exams.differing,
        }
        self.count("log", "repeated row", repeated - sum(map(len, unlike.values())))
        for reason, at in unlike.items():
            self.count("log", reason, len(at))
            if len(at):
                rows = np.sort(at)
                self.listed("log", reason, sheet.table.rows[rows], sheet.keys.gather(rows))
        if repeated:
            note = f"Set aside {plural(repeated, 'row')} for exams that are in the log already."
            if len(exams.differing):
                note += f" {len(exams.differing):,} gave another result; the first result counts."
            self.notes.append(note)

    def flow(self) -> pl.DataFrame:
        """Lay the account out as `tables["flow"]`."""
        rows = [
            (source, *step)
            for source, steps in self.steps.items()
            for step in (*steps.items(), ("used", 2 * steps["read"] - sum(steps.values())))
        ]
        return pl.DataFrame(rows, FLOW, orient="row").select(
            pl.lit("log").alias("dataset"), pl.all()
        )
