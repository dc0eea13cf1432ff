"""Setting ratings, reference standard and models side by side, finding by finding."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from overread.arrays import Ints
from overread.errors import InputError
from overread.rating.panel import Panel
from overread.rating.scale import ONE_QUESTION
from overread.reader_study.calls import Calls, one_class, option_named, positive_calls
from overread.reader_study.concord import shown_finding
from overread.reader_study.question import Question
from overread.reader_study.ratings import Ratings
from overread.reader_study.settings import READERS, Settings
from overread.reader_study.sources import Joined
from overread.results.check import Check
from overread.results.provenance import Input
from overread.stats.consensus import OPEN, consensus
from overread.stats.dawid_skene import dawid_skene
from overread.tables.cohort import UNKNOWN, Cohort
from overread.tables.patients import find_patients, patient_codes
from overread.tables.vocabulary import load_vocabulary
from overread.words import plural, quoted

# An independent reference sometimes overrules the majority. Where the readers' own record
# predicts more upsets than this, seeing none has a chance below 1 in 100.
_EXPECTED_UPSETS = 5


@dataclass
class Aligned:
    """The questions that have a reference or a model, and the record of how they were made.

    `rules` says, by finding, which ratings count as positive. `unit` names the independent unit.
    """

    patient: Ints | None
    unit: str
    notes: list[str]
    flow: pl.DataFrame
    inputs: list[Input]
    questions: list[Question] = field(default_factory=list)
    rules: dict[str, str] = field(default_factory=dict)
    checks: list[Check] = field(default_factory=list)
    private: dict[str, pl.DataFrame] = field(default_factory=dict)


@dataclass(frozen=True)
class _Target:
    """A finding's name in results and in the cohort, and its ratings as calls."""

    shown: str | None
    key: str
    calls: Calls
    graded: Panel | None = None


def _patients(
    ratings: Ratings, joined: Joined | None, pattern: str | None
) -> tuple[Ints | None, list[str]]:
    """Take patients from the ratings, else from the other files, else from the ratings' key."""
    columns = ratings.columns
    if joined and joined.cohort.patient is not None and not columns.patient:
        codes = joined.for_cases(joined.cohort.patient, -1)
        alone = codes.max() + 1 + np.arange(len(codes))
        return np.where(codes < 0, alone, codes), [n for n in joined.cohort.notes if "atient" in n]
    stated = columns.patient if pattern is None else None
    text, _, notes = find_patients([ratings.cases], columns.case, stated, pattern)
    if text is None and columns.exam:
        text = ratings.cases.text(columns.exam[0])
        notes = [f"Cases with the same {columns.exam[0]!r} count as one patient."]
    if text is None:
        return None, notes
    codes, more = patient_codes(text)
    return codes, [*notes, *([f"Patients are read from {stated!r}."] if stated else []), *more]


def _finding_in(cohort: Cohort, name: str, alone: bool) -> str | None:
    identity = load_vocabulary((), ()).identity
    found = next((key for key in cohort.truth if identity(key) == identity(name)), None)
    if found or not alone:
        return found
    if len(cohort.truth) == 1 and (name == ONE_QUESTION or cohort.label_column):
        return next(iter(cohort.truth))
    if name == ONE_QUESTION:
        raise InputError(
            f"The reference and the models have the findings {quoted(cohort.truth)}. "
            "Say which one the readers rated with --finding."
        )
    return None


def _targets(ratings: Ratings, cohort: Cohort, settings: Settings) -> Iterator[_Target]:
    """Pair each rated finding, or each class, with the cohort's."""
    alone = len(ratings.panels) == 1
    for name, panel in ratings.panels.items():
        if alone and name not in cohort.truth and cohort.classes and len(cohort.classes.names) > 2:
            for key in cohort.truth:
                if (option := option_named(panel, key)) is not None:
                    yield _Target(key, key, one_class(panel, option))
        elif found := _finding_in(cohort, name, alone):
            calls = positive_calls(panel, settings, found)
            if calls is None:
                raise InputError(
                    f"Cannot tell which of the ratings {quoted(panel.options)} means {found!r}. "
                    "Name it with --positive-from; for grades, add --scale and --ordered."
                )
            yield _Target(
                shown_finding(name), found, calls, None if panel.kind == "classes" else panel
            )


def _made_from_votes(truth: Ints, calls: Ints, marked: bool) -> bool:
    """Tell whether a reference standard is really these readers' consensus."""
    unanimous = consensus(calls, 2, "unanimity")
    known = truth >= 0
    if (known & (unanimous != OPEN) & (unanimous != truth)).any():
        return False
    if marked:
        return True
    majority = consensus(calls, 2)
    decided = known & (majority != OPEN)
    if (majority != truth)[decided].any():
        return False
    doubt = 1 - dawid_skene(calls, 2)[decided, truth[decided]]
    return bool(doubt.sum() > _EXPECTED_UPSETS)


def _question(
    target: _Target, ratings: Ratings, joined: Joined, aligned: Aligned, settings: Settings
) -> Question:
    cohort, calls, panel = joined.cohort, target.calls.codes, target.graded
    truth = joined.for_cases(cohort.truth[target.key], UNKNOWN) if joined.has_truth else None
    if (
        truth is not None
        and not settings.independent
        and _made_from_votes(truth, calls, joined.from_votes)
    ):
        truth = None
        message = (
            "The reference standard is these readers' own consensus, so each is measured against "
            "the others instead. If it was made without them, add --independent."
        )
        aligned.checks.append(Check("circular-reference", "flagged", message, finding=target.shown))
    models = {
        name: replace(output, values=joined.for_cases(output.values, np.nan), probability=None)
        for name, model in cohort.models.items()
        if (output := model.outputs.get(target.key))
    }
    ranks = None if panel is None else np.append(panel.levels, np.nan)[panel.codes]
    return Question(
        target.shown,
        ratings.readers,
        calls,
        ranks,
        truth,
        models,
        aligned.patient,
        settings.consensus,
    )


def _flow(source: str, steps: dict[str, int]) -> pl.DataFrame:
    rows = [(source, step, n) for step, n in steps.items() if n or step in ("read", "used")]
    return pl.DataFrame(rows, ["source", "step", "rows"], orient="row")


def _account(ratings: Ratings, joined: Joined, aligned: Aligned) -> None:
    """Add the other files' rows, and the rated cases that they leave without a comparison."""
    cohort, cases = joined.cohort, len(joined.place)
    referenced = np.any([question.reference >= 0 for question in aligned.questions], axis=0)
    absent = joined.place < 0
    reasons = {
        "no label or no model output": absent,
        "uncertain label or no consensus": ~absent & ~referenced,
    }
    counts = {reason: int(mask.sum()) for reason, mask in reasons.items()}
    own = _flow("rated cases", {"read": cases, **counts, "used": cases - sum(counts.values())})
    real = pl.lit(joined.has_truth) | (pl.col("source") != "truth")
    aligned.flow = pl.concat([aligned.flow, own, cohort.flow.filter(real)])
    aligned.inputs += [i for i in cohort.inputs if i.sha256 != ratings.cases.input.sha256]
    ids = pl.select(pl.concat_str(map(ratings.cases.text, ratings.columns.case), separator=" / "))
    left_out = [
        pl.DataFrame({"row": ratings.cases.rows, "id": ids.to_series()})
        .filter(mask)
        .select(pl.lit("ratings").alias("source"), "row", "id", reason=pl.lit(reason))
        for reason, mask in reasons.items()
    ]
    if (excluded := pl.concat([*left_out, cohort.excluded.filter(real)])).height:
        aligned.private["excluded.csv"] = excluded
    if absent.any():
        message = (
            f"{plural(int(absent.sum()), 'rated case')} had no label or no model's output, and "
            "count towards agreement only. private/excluded.csv lists them."
        )
        aligned.checks.append(Check("unmatched-cases", "flagged", message))


def align(
    ratings: Ratings, joined: Joined | None, settings: Settings, pattern: str | None
) -> Aligned:
    """Make a question of each finding that readers share with the reference or a model."""
    patient, notes = _patients(ratings, joined, pattern)
    unit = "case" if patient is None else "patient"
    aligned = Aligned(patient, unit, notes, _flow("ratings", ratings.flow), [ratings.cases.input])
    if joined is None:
        return aligned
    cohort = joined.cohort
    if clash := {READERS, *ratings.readers}.intersection(cohort.models):
        raise InputError(f"A model cannot share the name {min(clash)!r} with readers. Rename it.")
    targets = list(_targets(ratings, cohort, settings))
    if not targets:
        rated = next(iter(ratings.panels.values())).options if cohort.classes else ratings.panels
        raise InputError(
            f"The readers rated {quoted(rated)}, but the reference and the models have "
            f"{quoted(cohort.truth)}. Use the same names, or choose with --finding or --positive."
        )
    aligned.questions = [_question(t, ratings, joined, aligned, settings) for t in targets]
    aligned.rules = {target.shown or "": target.calls.rule for target in targets}
    if any(target.graded for target in targets) and settings.positive_from is None:
        aligned.notes.append(
            f"{targets[0].calls.rule} Choose another cut-off with --positive-from."
        )
    others = (n for n in cohort.notes if "atient" not in n and not n.startswith("Sampling weights"))
    aligned.notes += [*joined.notes, *others]
    if cohort.weight is not None:
        message = (
            "The cases have sampling weights, which a reader study does not use. Its figures "
            "describe the rated cases, not the population that they were drawn from."
        )
        aligned.checks.append(Check("unweighted-sample", "flagged", message))
    for name in ratings.panels if len(ratings.panels) > 1 else ():
        if name not in aligned.rules:
            message = f"Neither the reference nor a model has {name!r}, so it has agreement only."
            aligned.checks.append(Check("reader-comparison", "skipped", message, finding=name))
    _account(ratings, joined, aligned)
    return aligned
