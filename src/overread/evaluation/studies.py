"""Evaluating a study file, and writing the one that repeats a run."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

import polars as pl

from overread.arguments import PathLike
from overread.evaluation.analysis import analyse
from overread.evaluation.points import DEFAULTS, OperatingPoint, Rule, distinct
from overread.evaluation.record import provenance
from overread.evaluation.settings import PLAIN, Settings
from overread.results.check import Check
from overread.results.frames import checks_frame
from overread.results.results import Results
from overread.tables.study import ReadingKeys, Study, StudyModel, read_study
from overread.tables.study_cohorts import study_cohorts
from overread.tables.study_writing import write_study
from overread.words import plural

UNREADABLE = "unreadable-images"


class _Runner:
    """Runs all of a dataset's models at the first request, so each image is decoded once."""

    def __init__(self, study: Study, scheduler: str | None) -> None:
        self.study, self.scheduler = study, scheduler
        self.made: dict[tuple[int, str], tuple[pl.DataFrame, Sequence[str]]] = {}
        self.notes: list[str] = []
        self.cards: dict[str, Any] = {}
        self.checks: list[Check] = []
        self.failures: list[pl.DataFrame] = []

    def __call__(self, model: StudyModel, images: str) -> tuple[pl.DataFrame, Sequence[str]]:
        if (id(model), images) not in self.made:
            self._run(images)
        return self.made[id(model), images]

    def _run(self, images: str) -> None:
        from overread.models.loading import load_model
        from overread.models.run import run_models

        using = [name for name, dataset in self.study.datasets.items() if dataset.images == images]
        wanted = {
            name: (entry, entry.model)
            for name, entry in self.study.models.items()
            if entry.model and not entry.predictions.keys() >= set(using)
        }
        with ExitStack() as stack:
            models = [
                stack.enter_context(
                    closing(load_model(source, weights=e.weights, clone=e.clone, python=e.python))
                )
                for e, source in wanted.values()
            ]
            runs = run_models(models, images, scheduler=self.scheduler)
        for (name, (entry, _)), model, run in zip(wanted.items(), models, runs, strict=True):
            self.made[id(entry), images] = run.table, model.card.trained_on
            self.notes += [f"{name}: {note}" for note in run.notes]
            self.cards[name] = run.provenance.options
            if failed := run.failures.height:
                message = f"{name} could not score {plural(failed, 'image')}; private/ lists them."
                self.checks.append(Check(UNREADABLE, "flagged", message, using[0], name))
                self.failures.append(
                    run.failures.with_columns(dataset=pl.lit(using[0]), model=pl.lit(name))
                )


def _settings(study: Study, given: Mapping[str, Any]) -> Settings:
    """Take the study's settings, except those that the call gives."""
    points = distinct(
        OperatingPoint(cast(Rule, point.rule), point.target, point.confidence, point.chosen_on)
        for point in study.operating_points
    )
    own = {name: getattr(study, name) for name in (*PLAIN, "contrasts")}
    return Settings(**{**own, "points": points or DEFAULTS, **given})


def evaluate_study(path: Path, given: Mapping[str, Any], scheduler: str | None) -> Results:
    """Read, and where need be predict, every dataset of a study, and evaluate them together."""
    study = read_study(path)
    settings = _settings(study, given)
    study = study.model_copy(update={"min_patients": settings.min_patients})
    runner = _Runner(study, scheduler)
    read = study_cohorts(study, runner)
    settings = replace(settings, uncertain=read.uncertain, seen=read.seen, declared=read.declared)
    keys = {*ReadingKeys.model_fields, "merge", "vocabulary"}
    common = study.model_dump(mode="json", include=keys, exclude_defaults=True)
    reading = {
        name: common | dataset.model_dump(mode="json", include=keys, exclude_unset=True)
        for name, dataset in study.datasets.items()
    }
    record = provenance(read.cohorts, settings, reading)
    if runner.cards:
        record.options["models"] = runner.cards
    results = analyse(read.cohorts, settings, record)
    results = replace(results, notes=(*dict.fromkeys(runner.notes), *results.notes))
    if not runner.failures:
        return results
    return replace(
        results,
        checks=pl.concat([checks_frame(runner.checks), results.checks]),
        private={**results.private, "unreadable_images.csv": pl.concat(runner.failures)},
    )


def write_run(
    path: PathLike,
    predictions: Any,
    truth: Any,
    dataset: str,
    settings: Settings,
    reading: Mapping[str, Any],
) -> None:
    """Write the study file that gives the same results as a run on files."""
    points = [
        {point.rule: True if point.target is None else point.target}
        | ({"confidence": point.confidence} if point.confidence else {})
        for point in settings.points
    ]
    options = {**reading, "uncertain": settings.uncertain[dataset], "operating_points": points}
    write_study(path, predictions, truth, dataset=dataset, options=options | settings.plain())
