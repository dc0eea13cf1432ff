"""Which columns of a table are which model's output for which finding."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np
import polars as pl

from overread.errors import InputError
from overread.tables import cells
from overread.tables.affixes import declared_scale, parts
from overread.tables.names import USUAL, key, listed
from overread.tables.reading import Table
from overread.tables.reference import Reference
from overread.tables.vocabulary import Vocabulary

_SAMPLE = 2000
_NEVER_SCORES = frozenset(
    name for role in ("id", "patient", "split", "time", "version", "weight") for name in USUAL[role]
) | {
    "age",
    "sex",
    "gender",
    "weight",
    "threshold",
    "cutoff",
    "column1",
    "unnamed0",
    "epoch",
    "frame",
    "error",
    "view",
    "manufacturer",
}


class OtherFindingsError(InputError):
    """A model scores findings, but none that the dataset has."""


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
class Chooser:
    """Chooses among a table's `columns`. With `stated`, the user or a long table named them.

    `own` says that the table also holds the reference standard, and so much else.
    """

    table: Table
    columns: Sequence[str]
    stated: bool
    reference: Reference
    vocabulary: Vocabulary
    ordered: bool
    own: bool

    def plans(self) -> list[Plan]:
        """Find each model in the table, or raise an error that says what would match."""
        columns = [c for c in self.columns if self.stated or self._may_be_output(c)]
        plans = self._by_class(columns) or self._by_finding(columns) or self._generic(columns)
        if plans:
            return plans
        close = [(c, self._nearest(c)) for c in columns]
        hint = next((f" Is {c!r} the same as {n!r}?" for c, n in close if n), "")
        findings = sum(bool(self.vocabulary.finding(parts(c).stem)) for c in columns)
        raise (OtherFindingsError if findings else InputError)(
            f"No column of {self.table.name} scores a finding of the reference standard, which has "
            f"{listed(self.reference.names)}. The columns are {listed(self.table.frame.columns)}."
            f"{hint} Choose with --score and --label or --positive, or give synonyms with "
            "--vocabulary."
        )

    def _may_be_output(self, column: str) -> bool:
        label = parts(column).role == "truth" and parts(column).stem
        return key(column) not in _NEVER_SCORES and not label

    def _nearest(self, column: str, taken: Collection[str] = ()) -> str | None:
        free = [name for name in self.reference.names if name not in taken]
        return self.vocabulary.nearest(parts(column).stem or column, free)

    def _text(self, column: str) -> pl.Series:
        return cells.results(self.table.frame[column], _SAMPLE)

    def _numbers(self, column: str) -> pl.Series:
        """Give a sample of a column's numbers: none if it mostly holds other things."""
        numbers = cells.spelled_numbers(self._text(column))
        return numbers.drop_nulls() if numbers.null_count() * 2 <= len(numbers) else numbers.clear()

    def _is_graded(self, column: str) -> bool:
        return not self._numbers(column).is_in([0.0, 1.0]).all()

    def _matched(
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

    def _best(self, target: str, options: list[tuple[bool, str]]) -> str:
        if len(options) == 1:
            return options[0][1]
        ranked = sorted(
            ((not self._is_graded(c), synonym, declared_scale(c) is None), c)
            for synonym, c in options
        )
        if ranked[0][0] == ranked[1][0]:
            raise InputError(
                f"{self.table.name}: both {ranked[0][1]!r} and {ranked[1][1]!r} score {target!r}. "
                "Choose the columns with --score."
            )
        return ranked[0][1]

    def _mapping(self, used: dict[str, tuple[str, ...]], columns: Sequence[str]) -> list[Named]:
        rows = []
        for target, (column, *others) in used.items():
            names = {cells.value_key(column), cells.value_key(parts(column).stem)}
            same = self.vocabulary.identity(parts(column).stem) == self.vocabulary.identity(target)
            how = "name" if cells.value_key(target) in names else "synonym" if same else "merge"
            rows += [Named(c, target, how) for c in (column, *others)]
        taken = {row.name for row in rows}
        spare = [c for c in columns if c not in taken and len(self._numbers(c))]
        return rows + [Named(c, None, "unmatched", self._nearest(c, used)) for c in spare]

    def _by_class(self, columns: Sequence[str]) -> list[Plan]:
        """Find a column for every class, and any for classes that no case has."""
        classes, positive = self.reference.classes, self.reference.positive
        found = self._matched(columns, classes)
        if positive is not None and len(classes) == 2 and len(found) < 2:
            sides = {cells.label_meaning(parts(c).stem): c for c in columns if parts(c).role}
            if 0 in sides and 1 in sides and cells.label_meaning(positive) == 1:
                found = {classes[0]: sides[0], classes[1]: sides[1]}
        numbered = {cells.value_key(parts(c).stem) for c in columns}
        if list(classes) == [str(i + 1) for i in range(len(classes))] and (
            "0" in numbered and classes and classes[-1] not in numbered
        ):
            raise InputError(
                f"{self.table.name} numbers its classes from 0, but the labels run from 1 to "
                f"{len(classes)}. Number both alike."
            )
        if len(found) < max(2, len(classes)):
            return []
        roles = {parts(column).role for column in found.values()}
        spare = [c for c in columns if c not in found.values() and len(self._numbers(c))]
        spare = [c for c in spare if parts(c).role in roles and parts(c).stem]
        declared = all(map(declared_scale, found.values()))
        named = roles != {None} and positive is None
        if self._adds_to_one([*found.values(), *spare]) or declared or named:
            found.update({parts(column).stem: column for column in spare})
        elif positive is not None and not self._opposed(found[classes[0]], found[positive]):
            return []
        used: dict[str, tuple[str, ...]] = {name: (column,) for name, column in found.items()}
        mapping = [
            r._replace(how="name") if r.how == "merge" else r for r in self._mapping(used, columns)
        ]
        return [Plan("classes", used, mapping=mapping)]

    def _sample(self, columns: Sequence[str]) -> np.ndarray[tuple[int, int], np.dtype[np.float64]]:
        head = self.table.frame.head(_SAMPLE)
        numbers = pl.DataFrame([cells.spelled_numbers(cells.as_text(head[c])) for c in columns])
        return numbers.drop_nulls().to_numpy()

    def _adds_to_one(self, columns: Sequence[str]) -> bool:
        return bool(np.allclose(self._sample(columns).sum(axis=1), 1, atol=0.02))

    def _opposed(self, a: str, b: str) -> bool:
        """Tell two classes' scores from two models called `score_0` and `score_1`."""
        if not parts(b).stem.isdecimal():
            return True
        sample = self._sample([a, b])
        return bool((sample - sample.mean(axis=0)).prod(axis=1).sum() < 0)

    def _by_finding(self, columns: Sequence[str]) -> list[Plan]:
        reference = self.reference
        if reference.positive is None:
            found = self._matched(columns, reference.names)
        else:
            aliases = [reference.names[0], reference.label or "", reference.positive]
            telling = [a for a in aliases if parts(a).stem and cells.label_meaning(a) is None]
            matched = [] if self.stated else self._matched(columns, telling).values()
            found = dict(zip(reference.names, matched, strict=False))
        used: dict[str, tuple[str, ...]] = {name: (column,) for name, column in found.items()}
        for merge in self.vocabulary.merges:
            lacking = self._matched_names(merge.finding, set(reference.names) - used.keys())
            sources = self._matched(columns, merge.any_of)
            if lacking and len(sources) == len(merge.any_of):
                used[lacking[0]] = tuple(sources.values())
        if used:
            return [Plan("findings", used, mapping=self._mapping(used, columns))]
        return self._by_model_and_finding(columns)

    def _matched_names(self, name: str, among: Collection[str]) -> list[str]:
        return sorted(
            n for n in among if self.vocabulary.identity(n) == self.vocabulary.identity(name)
        )

    def _by_model_and_finding(self, columns: Sequence[str]) -> list[Plan]:
        """Read names such as `resnet_Effusion`, where one word goes with several findings."""
        spellings: dict[str, dict[str, str]] = {}
        known = {self.vocabulary.identity(name) for name in self.reference.names}
        for column in columns:
            pieces = re.split(r"[\s_.:/-]+", column)
            splits = [(pieces[:i], pieces[i:]) for i in range(1, len(pieces))]
            for model, rest in [*splits, *((b, a) for a, b in reversed(splits))]:
                if self.vocabulary.identity(" ".join(rest)) in known:
                    spellings.setdefault("_".join(model), {})[column] = " ".join(rest)
                    break
        plans = []
        for model_name, spell in spellings.items():
            found = self._matched(list(spell), self.reference.names, spell)
            if len(found) > 1 and not any(map(self.vocabulary.finding, spell)):
                mapping = [Named(column, name, "name") for name, column in found.items()]
                plans.append(
                    Plan("findings", {n: (c,) for n, c in found.items()}, model_name, mapping)
                )
        return plans

    def _generic(self, columns: Sequence[str]) -> list[Plan]:
        """Take columns that name no finding: each is one model's output for the one label."""
        reference = self.reference
        single = reference.positive is not None or (
            len(reference.names) == 1 and not reference.classes
        )
        plans = []
        for column in columns if self.stated else self._likely(columns, single):
            name = column if parts(column).stem else None
            if single and not self._names_classes(column):
                mapping = [Named(column, reference.names[0], "only finding")]
                plans.append(Plan("findings", {reference.names[0]: (column,)}, name, mapping))
            elif self._names_classes(column):
                plans.append(Plan("predicted", {"": (column,)}, name))
            elif self.ordered and len(self._numbers(column)):
                plans.append(Plan("graded", {"": (column,)}, name))
            else:
                return []
        if plans and not self.own:
            used = {column for plan in plans for (column,) in plan.columns.values()}
            plans[0].mapping.extend(
                self._mapping({}, [c for c in columns if c not in used and self._is_graded(c)])
            )
        return plans

    def _names_classes(self, column: str) -> bool:
        """Tell whether most of a column's cells are classes, or lists of findings, by name."""
        text = self._text(column)
        positive = self.reference.positive
        meanings = [cells.label_meaning(value) for value in text.unique()]
        plain = positive is not None and cells.label_meaning(positive) == 1
        if plain or (
            positive is not None
            and cells.label_meaning(positive) is None
            and None not in meanings
            and not positive.isdecimal()
        ):
            return False
        known = set(map(self.vocabulary.identity, self.reference.classes or self.reference.names))
        counts = text.str.split("|").list.first().alias("value").value_counts().rows()
        named = sum(n for value, n in counts if self.vocabulary.identity(value) in known)
        numbers = self._numbers(column)
        return named * 2 > len(text) and bool((numbers == numbers.round()).all())

    def _likely(self, columns: Sequence[str], single: bool) -> list[str]:
        """Choose by name, else take the columns of probabilities, else the only candidate."""
        by_key = {key(column): column for column in columns}
        bare = [key(c) for c in columns if parts(c).role and not parts(c).stem]
        names = dict.fromkeys([*USUAL["score"], *bare])
        scores = [
            by_key[name] for name in names if name in by_key and self._is_graded(by_key[name])
        ]
        usual = (*USUAL["decision"], *USUAL["score"], *USUAL["label"][:2], "class")
        decisions = [
            by_key[name] for name in usual if name in by_key and by_key[name] not in scores
        ]
        if any(parts(c).stem and self._is_graded(c) for c in columns):
            # Beside scores, `label` is a copy of the reference standard and no prediction.
            decisions = [column for column in decisions if key(column) not in USUAL["label"]]
        if not single:
            named = [c for c in (*decisions, *scores) if self._names_classes(c)]
            return (
                named[:1]
                or scores[:1]
                or [c for c in columns if parts(c).role == "prediction" and self._names_classes(c)]
            )
        if decisions:
            # Beside a decision, `confidence` is often confidence in that decision, whichever it is.
            scores = [column for column in scores if key(column) != "confidence"]
        others = [c for c in columns if parts(c).stem and not self._names_other_finding(c, columns)]
        graded = [c for c in others if self._is_graded(c)]
        if scores:
            return [scores[0], *(c for c in graded if parts(c).prefixed)]
        unit = [c for c in graded if self._numbers(c).is_between(0, 1).all()]
        marked = [c for c in graded if parts(c).role or (c in unit and not decisions)]
        decided = [c for c in decisions if key(c) not in USUAL["label"] or len(columns) == 1]
        decided = decided[:1] or [c for c in others if parts(c).role]
        return marked or decided or (others if len(columns) == 1 and not self.own else [])

    def _names_other_finding(self, column: str, columns: Sequence[str]) -> bool:
        """Tell a score for another finding, or for the negative class, from a model's name."""
        stem, reference = parts(column).stem, self.reference
        negatives = map(self.vocabulary.identity, reference.classes[:-1])
        if not stem.isdecimal() and (cells.label_meaning(stem) == 0 or key(stem) in negatives):
            return True
        if stem == "0" and len(columns) == 1:
            return True
        findings = sum(bool(self.vocabulary.finding(parts(c).stem)) for c in columns)
        specific = self.vocabulary.finding(reference.names[0])
        return bool(self.vocabulary.finding(stem) and (specific or findings > 1))
