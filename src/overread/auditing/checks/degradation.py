"""degradation: what does each kind of damage, alone and together, do to the model's answers?"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from overread.arrays import Array, Floats
from overread.auditing.scoring import headlines
from overread.auditing.settings import NO_THRESHOLD
from overread.auditing.study import Condition, Findings, Guesses, Study, Sweep
from overread.images.degradations import COMBINED, DEGRADATIONS, levels
from overread.reporting.formats import percent
from overread.results.estimate import Estimate
from overread.stats.proportions import proportion
from overread.words import listed, plural

CODE = "degradation"
UNTOUCHED: Condition = ("none", 0)
CONDITIONS = [
    (kind, step) for kind in (*DEGRADATIONS, COMBINED) for step in range(1, len(levels(kind)))
]
# Any model changes its mind on a few borderline cases.
_FLIPS = 0.1
# A class is quiet under the first share, and fires above the second.
_QUIET, _FIRES = 0.05, 0.25
# At their strongest these leave an image unfit to read, whatever it shows.
_RUINOUS = ("blur", "resolution", "noise", "occlusion")
_FEWEST = 10


def run(study: Study) -> Findings:
    """Tabulate the sweep, and judge it as a quality model's or a diagnostic model's."""
    if study.sweep is None:
        return study.skipped(CODE, "Damaged images must be scored anew. Give --model.")
    if not len(study.sweep.rows):
        return study.skipped(CODE, "The model could not score any image at every level of damage.")
    curves = _Curves(study, study.sweep)
    count = len(study.sweep.rows)
    found = Findings(tables={"degradation": pl.DataFrame(curves.rows(), _COLUMNS).fill_nan(None)})
    found.methods.append(
        f"{plural(count, 'image')} were scored again under {len(DEGRADATIONS)} kinds of damage, "
        "each at rising strength and then together."
    )
    if not curves.fired or count < _FEWEST:
        reason = f"{plural(count, 'image')} are too few to judge." if curves.fired else NO_THRESHOLD
        found.checks.append(study.check(CODE, "skipped", reason))
        return found
    faults = [*curves.only_together(), *curves.flips()]
    if study.settings.quality:
        faults += [*curves.never_worst(), *curves.reversals()]
    found.checks.append(
        study.check(CODE, "flagged" if faults else "passed", " ".join(faults) or curves.praise())
    )
    return found


_COLUMNS = {
    **dict.fromkeys(("damage", "unit", "level", "finding", "metric"), pl.String),
    **dict.fromkeys(("estimate", "low", "high"), pl.Float64),
    "n": pl.Int64,
}


def described(condition: Condition) -> str:
    """Write a condition as `blur 3 (Gaussian kernel, px)`."""
    kind, step = condition
    return f"{kind} {levels(kind)[step]:g} ({_unit(kind)})"


def _unit(kind: str) -> str:
    return "step" if kind == COMBINED else DEGRADATIONS[kind].unit


class _Curves:
    """The sweep, with a row an image and a column a class under each condition."""

    def __init__(self, study: Study, sweep: Sweep) -> None:
        self.study, self.sweep = study, sweep
        self.fired = {
            condition: study.fired(guesses.decisions) == 1
            for condition, guesses in sweep.guesses.items()
            if guesses.decisions is not None
        }

    def share(self, hits: Array, among: Array | slice = slice(None)) -> Estimate:
        group, level = self.study.group[self.sweep.rows], self.study.settings.confidence_level
        return proportion(hits[among], group[among], confidence_level=level)

    def changed(self, condition: Condition) -> Estimate:
        """Give the share of decisions that change: among findings, for the least stable one."""
        changes = self.fired[condition] != self.fired[UNTOUCHED]
        if self.study.labels.exclusive:
            return self.share(changes.any(axis=1))
        return self.share(changes[:, changes.sum(axis=0).argmax()])

    def rows(self) -> Iterator[tuple[Any, ...]]:
        for kind in (*DEGRADATIONS, COMBINED):
            for step, level in enumerate(levels(kind)):
                where = kind, _unit(kind), f"{level:g}"
                for finding, metric, each in self._measured((kind, step) if step else UNTOUCHED):
                    yield *where, finding, metric, each.value, each.low, each.high, each.n

    def _measured(self, condition: Condition) -> Iterator[tuple[str | None, str, Estimate]]:
        guesses, rows = self.sweep.guesses[condition], self.sweep.rows
        if self.fired:
            for name, column in zip(self.study.classes, self.fired[condition].T, strict=True):
                yield name, "predicted_share", self.share(column)
            yield None, "changed_share", self.changed(condition)
        for name, shift in zip(self.study.labels.findings, self._shifts(guesses), strict=True):
            yield name, "score_shift", Estimate(float(shift), n=len(rows))
        for target in headlines(self.study):
            if (known := target.cases[rows]).any():
                answers = target.answers(guesses, rows)[known]
                yield target.finding, target.metric, target.measure(answers, rows[known])

    def _shifts(self, guesses: Guesses) -> Floats:
        before, after = self.sweep.guesses[UNTOUCHED].scores, guesses.scores
        assert before is not None and after is not None
        return np.asarray((after - before).mean(axis=0))

    def _slight(self) -> dict[Condition, Estimate]:
        slight = [(kind, step) for kind, step in CONDITIONS if kind != COMBINED]
        return {c: self.changed(c) for c in slight if c[1] <= DEGRADATIONS[c[0]].slight}

    def flips(self) -> Iterator[str]:
        flipped = {c: share for c, share in self._slight().items() if share.low > _FLIPS}
        if flipped:
            worst = sorted(flipped, key=lambda condition: -flipped[condition].value)
            each = [f"{percent(flipped[c].value, 0)} under {described(c)}" for c in worst]
            yield f"Decisions flip under slight changes: {listed(each, 3)}."

    def only_together(self) -> Iterator[str]:
        for column, name in enumerate(self.study.classes):
            fresh = ~self.fired[UNTOUCHED][:, column]
            if fresh.sum() < _FEWEST:
                continue
            shares = {c: self.share(self.fired[c][:, column], fresh) for c in CONDITIONS}
            alone = max(share.value for c, share in shares.items() if c[0] != COMBINED)
            together = [share for c, share in shares.items() if c[0] == COMBINED]
            if alone <= _QUIET and max(share.low for share in together) > _FIRES:
                yield (
                    f"{name} fires only on the combination: for "
                    f"{percent(max(share.value for share in together), 0)} of images under all "
                    f"damage together, and at most {percent(alone, 0)} under any one kind."
                )

    def never_worst(self) -> Iterator[str]:
        worst = self.study.settings.quality[-1]
        column = self.study.classes.index(worst)
        missed = []
        for kind in _RUINOUS:
            shares = [self.share(self.fired[c][:, column]) for c in CONDITIONS if c[0] == kind]
            most = max(shares, key=lambda share: share.value)
            if most.high < 0.5:
                missed.append(f"{percent(most.value, 0)} under {kind}")
        if missed:
            yield f"Heavy damage does not bring {worst}: its share peaks at {listed(missed)}."

    def reversals(self) -> Iterator[str]:
        grades = np.array([self.study.settings.quality.index(name) for name in self.study.classes])
        unsteady = []
        for kind in (*DEGRADATIONS, COMBINED):
            steps = [UNTOUCHED, *(c for c in CONDITIONS if c[0] == kind)]
            graded = np.array([self.fired[step] @ grades for step in steps])
            recovered = graded[1:] < np.maximum.accumulate(graded)[:-1]
            if any(self.share(step).low > _FIRES for step in recovered):
                unsteady.append(kind)
        if unsteady:
            yield f"More damage earns a better class under {listed(unsteady)}."

    def praise(self) -> str:
        most = max(share.value for share in self._slight().values())
        words = (
            f"A slight change alters at most {percent(most, 0)} of "
            f"{plural(len(self.sweep.rows), 'decision')}, and no class needs the combination."
        )
        if self.study.settings.quality:
            return f"{words} Heavy damage leads steadily to the worst class."
        return f"{words} If this model grades image quality, say so with --quality."
