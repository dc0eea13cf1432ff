"""From the user's files to a `Study`: list, decode, score, label and look for copies."""

import hashlib
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from overread.arrays import Array, Bools, Ints
from overread.auditing import answers
from overread.auditing.image_sets import ImageSet, with_headers, with_one_spelling, with_roles
from overread.auditing.passes import Seen, Work, look
from overread.auditing.settings import Settings
from overread.auditing.strata import find_strata
from overread.auditing.study import (
    IMAGES,
    TRAINING,
    UNALTERED,
    Condition,
    Guesses,
    Labels,
    Study,
    Sweep,
    mask,
)
from overread.errors import InputError
from overread.images.duplicates.finding import find_duplicates
from overread.images.gathering import Column
from overread.models.model import Model
from overread.results.provenance import Input
from overread.tables.names import key
from overread.words import quoted


@dataclass
class Preparation:
    """Builds the study step by step, and keeps what the record of the run needs."""

    sets: dict[str, ImageSet]
    settings: Settings
    notes: list[str] = field(default_factory=list)
    inputs: list[Input] = field(default_factory=list)
    joined: answers.Joined | None = None
    rows: pl.DataFrame = field(default_factory=pl.DataFrame)

    def study(
        self, model: Model | None, predictions: Any, *, scheduler: str | None, cache: bool
    ) -> Study:
        audited = self.sets[IMAGES]
        self.rows = with_roles(pl.concat(each.rows for each in self.sets.values()))
        self.notes += [note for each in self.sets.values() for note in each.notes]
        guesses = None
        if model is None:
            self.joined = answers.join(audited, self.rows.height, predictions, self.settings)
            guesses = self._given() if predictions is not None else None
        swept = self._sample() & bool(model and self.settings.wants("degradation"))
        seen = self._look(model, swept, scheduler, cache)
        self.rows = with_one_spelling(self.rows)
        sweep, translation = None, None
        if model and seen and seen.scores:
            translation = self._translation(model, seen.scores)
            guesses = self._scored(translation, seen.scores)
            sweep = self._sweep(translation, seen.sweep, swept) if seen.sweep else None
        labels, settings = answers.graded(self._labels(translation), self.settings)
        self._mark_tested(labels, guesses)
        files = seen.files if seen and audited.column else None
        pairs, copies = self._copies(seen)
        return Study(
            dataset=self.joined.cohort.dataset if self.joined else "data",
            rows=self.rows,
            labels=labels,
            settings=settings,
            copies=copies,
            model=guesses,
            features=seen.features if seen and audited.column else None,
            pairs=pairs,
            sweep=sweep,
            strata=find_strata(audited.table, files, settings, self.rows.height),
            sizes=None if files is None else _sizes(files),
        )

    def _mask(self, condition: pl.Expr) -> Bools:
        return mask(self.rows, condition)

    def _given(self) -> Guesses:
        """Take the answers from the predictions, and from an unaltered table that has scores."""
        assert self.joined is not None
        guesses = self.joined.guesses(self.settings.threshold)
        self.rows = with_roles(self.rows, pl.Series(guesses.given.sum(axis=1) > 0))
        translation, unaltered = (
            answers.by_labels(self.joined, self.settings),
            self.sets.get(UNALTERED),
        )
        if translation and unaltered and all(map(unaltered.table.find, translation.outputs)):
            columns = [unaltered.table.numbers(name, failures=True) for name in translation.outputs]
            more = translation(translation.outputs, np.column_stack(columns))
            for whole, part in ((guesses.scores, more.scores), (guesses.decisions, more.decisions)):
                if whole is not None:
                    whole[self._mask(pl.col("set") == UNALTERED)] = part
        return guesses

    def _sample(self) -> Bools:
        """Choose the images to degrade. A quality model's must start from its best class."""
        pool = self._mask(pl.col("held"))
        for best in self.settings.quality[:1]:
            spellings = [v for v in self.rows["label"].drop_nulls().unique() if key(v) == key(best)]
            if (good := pool & self._mask(pl.col("label").is_in(spellings))).any():
                pool = good
        drawn = np.random.default_rng(self.settings.seed).permutation(np.flatnonzero(pool))
        return np.isin(np.arange(len(pool)), drawn[: self.settings.sample])

    def _look(
        self, model: Model | None, swept: Bools, scheduler: str | None, cache: bool
    ) -> Seen | None:
        """Run the pass over the files, if the audited images have any."""
        wants = self.settings.wants
        if self.sets[IMAGES].column is None:
            nothing = pl.lit(None, pl.String)
            self.rows = self.rows.with_columns(path=nothing, error=nothing)
            return None
        scored = pl.col("held") | ((pl.col("set") == UNALTERED) & wants("silent-class"))
        pixels = wants("shortcut-pixels")
        # Baselines and intervals keep copies together, whether or not they are reported.
        copies = wants("duplicates", "shortcut-pixels", "shortcut-metadata")
        work = Work(pixels, copies, model, self._mask(scored), swept)
        paths = [Path(path) if path else None for path in self.rows["path"]]
        seen = look(paths, work, scheduler=scheduler, cache=cache)
        self.rows = with_headers(self.rows, seen.files, self.notes)
        audited = self.rows.filter(set=IMAGES)
        if audited["error"].null_count() == 0:
            file, error = audited.select("file", "error").row(0)
            raise InputError(f"None of the images can be read. For {file}, {error}.")
        for name in self.sets:
            hashes = seen.files["sha256"].filter(self.rows["set"] == name).drop_nulls().sort()
            joint = hashlib.sha256(hashes.str.join().item().encode()).hexdigest()
            self.inputs.append(Input(f"{name}: files", joint, len(hashes)))
        return seen

    def _translation(self, model: Model, column: Column) -> answers.Translation:
        """Match the model's outputs to the labels, as `evaluate` would match its predictions."""
        audited = self.sets[IMAGES]
        held = self._mask(pl.col("held")) & column.done
        if not held.any():
            reason = next(iter(column.failures.values()), "none of them can be read")
            raise InputError(f"{model.name} scored none of the tested images: {reason}")
        count, by_file = self.rows.height, replace(self.settings, id=(audited.column or "",))
        if audited.rows["label"].count() or answers.join(audited, count, None, by_file):
            scores = pl.DataFrame(column.values[held], column.names, orient="row")
            scores = scores.select(pl.when(pl.all().is_finite()).then(pl.all()).name.keep())
            scores = scores.with_columns(self.rows["file"].filter(held).alias(by_file.id[0]))
            self.joined = answers.join(audited, count, {model.name: scores}, by_file)
        if self.joined is None:
            return answers.by_itself(model.name, column.names, column.values, self.settings)
        if translation := answers.by_labels(self.joined, self.settings):
            return translation
        raise InputError(
            f"{model.name} must give one score or probability for each of "
            f"{quoted(self.joined.findings)}. It gives {quoted(column.names)}."
        )

    def _scored(self, translation: answers.Translation, column: Column) -> Guesses:
        guesses = translation(column.names, column.values)
        failed = np.full(self.rows.height, None, object)
        failed[column.done & ~guesses.given.all(axis=1)] = "the model gave no finite score"
        failed[list(column.failures)] = [" ".join(r.split()) for r in column.failures.values()]
        self.rows = self.rows.with_columns(failure=pl.Series(failed.tolist(), dtype=pl.String))
        if self.joined and self.joined.guesses(self.settings.threshold).scores is None:
            guesses = replace(guesses, scores=None)
        return guesses

    def _sweep(
        self, translation: answers.Translation, columns: dict[Condition, Column], swept: Bools
    ) -> Sweep:
        """Keep the images that have a score at every level, so that all levels compare."""
        whole = np.all([c.done & np.isfinite(c.values).all(axis=1) for c in columns.values()], 0)
        if lost := int((~whole).sum()):
            self.notes.append(f"{lost:,} of the images to degrade lacked a score at some level.")
        kept = columns if whole.any() else {}
        each = {condition: translation(c.names, c.values[whole]) for condition, c in kept.items()}
        return Sweep(np.flatnonzero(swept)[whole], each)

    def _labels(self, translation: answers.Translation | None) -> Labels:
        if self.joined:
            return self.joined.labels()
        findings = translation.findings if translation else ()
        unknown = np.full((self.rows.height, len(findings)), -1, np.int8)
        return Labels(findings, unknown, bool(translation and translation.exclusive))

    def _mark_tested(self, labels: Labels, guesses: Guesses | None) -> None:
        """Give each row the first reason that keeps it out of the score, if there is one."""
        if "failure" not in self.rows.columns:
            self.rows = self.rows.with_columns(failure=pl.lit(None, pl.String))
        everywhere = np.ones(self.rows.height, bool)
        scored = pl.Series(guesses.given.sum(axis=1) > 0 if guesses else everywhere)
        known = pl.Series((labels.truth >= 0).sum(axis=1) > 0 if self.joined else everywhere)
        used = (pl.col("set") == TRAINING) | (pl.col("set") == UNALTERED)
        reasons = {
            "could not be read": pl.col("error").is_not_null(),
            "the model failed": pl.col("failure").is_not_null(),
            None: used,
            "no label": ~known,
            "in another split": ~pl.col("held"),
            "no model output": ~scored,
        }
        reason: Any = pl
        for name, condition in reasons.items():
            reason = reason.when(condition).then(pl.lit(name, pl.String))
        self.rows = self.rows.with_columns(reason=reason)
        self.rows = self.rows.with_columns(tested=pl.col("held") & pl.col("reason").is_null())

    def _copies(self, seen: Seen | None) -> tuple[pl.DataFrame | None, Ints]:
        copies = -1 - np.arange(self.rows.height)
        if seen is None or seen.fingerprints is None:
            return None, copies
        # Rows without an image have empty fingerprints, which match only one another.
        read = self._mask(pl.col("error").is_null() & pl.col("path").is_not_null())
        found = find_duplicates(seen.fingerprints)
        pairs = found.pairs.filter(read[found.pairs["a"].to_numpy()])
        return pairs, np.where(read, found.group, copies)


def _sizes(files: pl.DataFrame) -> Array:
    return files.select("width", "height").fill_null(1).to_numpy().astype(float)
