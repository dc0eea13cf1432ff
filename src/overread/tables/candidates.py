"""A table's columns that may be model output, and the plans that are made from them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import polars as pl

from overread.arrays import Floats
from overread.errors import InputError
from overread.tables import cells
from overread.tables.affixes import declared_scale, parts
from overread.tables.reading import Table
from overread.tables.reference import Reference
from overread.tables.scales import is_decisions
from overread.tables.vocabulary import Vocabulary

_SAMPLE = 2000


class Named(NamedTuple):
    """A row of `Cohort.mapping`, without its source."""

    name: str
    finding: str | None
    how: str
    nearest: str | None = None


@dataclass(frozen=True)
class Plan:
    """One model's columns.

    `findings` gives each finding's columns, of which the largest counts. `classes` gives a
    column for each exclusive class. `predicted` and `graded` have one column under an empty name:
    the name of a class or a list of findings, and a number that rises with ordered classes.
    """

    kind: Literal["findings", "classes", "predicted", "graded"]
    columns: dict[str, tuple[str, ...]]
    name: str | None = None
    mapping: list[Named] = field(default_factory=list)


@dataclass(frozen=True)
class Candidates:
    """A table's `columns`. With `stated`, the user or a long table named them.

    `own` says that the table also holds the reference standard, and so much else.
    """

    table: Table
    columns: Sequence[str]
    stated: bool
    reference: Reference
    vocabulary: Vocabulary
    ordered: bool
    own: bool
    _sampled: dict[str, pl.Series] = field(default_factory=dict)

    def nearest(self, column: str, taken: Collection[str] = ()) -> str | None:
        """Find the finding most like a column's name, among those that are not taken."""
        free = [name for name in self.reference.names if name not in taken]
        return self.vocabulary.nearest(parts(column).stem or column, free)

    def text(self, column: str) -> pl.Series:
        """Give a sample of a column's results."""
        return cells.results(self.table.frame[column], _SAMPLE)

    def numbers(self, column: str) -> pl.Series:
        """Give a sample of a column's numbers: none if it mostly holds other things."""
        if column not in self._sampled:
            numbers = cells.spelled_numbers(self.text(column))
            mostly = numbers.null_count() * 2 <= len(numbers)
            self._sampled[column] = numbers.drop_nulls() if mostly else numbers.clear()
        return self._sampled[column]

    def is_graded(self, column: str) -> bool:
        """Tell whether a column holds numbers other than 0 and 1."""
        return not is_decisions(self.numbers(column).to_numpy())

    def matched(
        self, columns: Sequence[str], targets: Sequence[str], spell: dict[str, str] | None = None
    ) -> dict[str, str]:
        """Give each target its column: a score before a decision, its name before a synonym."""
        options: dict[str, list[tuple[bool, str]]] = {}
        by_key = {cells.value_key(target): target for target in targets}
        by_identity = {self.vocabulary.identity(target): target for target in reversed(targets)}
        for column in columns:
            names = [spell[column]] if spell else [column, parts(column).stem]
            exact = next((by_key[k] for k in map(cells.value_key, names) if k in by_key), None)
            identities = map(self.vocabulary.identity, names)
            if target := exact or next(
                (by_identity[i] for i in identities if i in by_identity), None
            ):
                options.setdefault(target, []).append((exact is None, column))
        return {t: self._best(t, options[t]) for t in targets if t in options}

    def mapping(self, used: dict[str, tuple[str, ...]], columns: Sequence[str]) -> list[Named]:
        """Say how each used column was matched, and list the other columns of numbers."""
        rows = []
        for target, (column, *others) in used.items():
            names = {cells.value_key(column), cells.value_key(parts(column).stem)}
            same = self.vocabulary.identity(parts(column).stem) == self.vocabulary.identity(target)
            how = "name" if cells.value_key(target) in names else "synonym" if same else "merge"
            rows += [Named(c, target, how) for c in (column, *others)]
        taken = {row.name for row in rows}
        spare = [c for c in columns if c not in taken and len(self.numbers(c))]
        return rows + [Named(c, None, "unmatched", self.nearest(c, used)) for c in spare]

    def sample(self, columns: Sequence[str]) -> Floats:
        """Give the first complete rows of several columns."""
        head = self.table.frame.head(_SAMPLE)
        numbers = pl.DataFrame([cells.spelled_numbers(cells.as_text(head[c])) for c in columns])
        return numbers.drop_nulls().to_numpy()

    def _best(self, target: str, options: list[tuple[bool, str]]) -> str:
        if len(options) == 1:
            return options[0][1]
        ranked = sorted(
            ((not self.is_graded(c), synonym, declared_scale(c) is None), c)
            for synonym, c in options
        )
        if ranked[0][0] == ranked[1][0]:
            raise InputError(
                f"{self.table.name}: both {ranked[0][1]!r} and {ranked[1][1]!r} score {target!r}. "
                "Choose the columns with --score."
            )
        return ranked[0][1]
