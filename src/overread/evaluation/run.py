"""`overread.evaluate`: from prediction files, or a study file, to results."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from overread.arguments import PathLike, several
from overread.errors import InputError
from overread.evaluation.analysis import analyse
from overread.evaluation.points import OperatingPoint, Rule, distinct
from overread.evaluation.record import provenance
from overread.evaluation.settings import Ensemble, Settings, UncertainPolicy
from overread.reporting.folder import check_folder
from overread.results.results import Results
from overread.stats.intervals import IntervalKind
from overread.tables.joining import read_cohort
from overread.tables.names import suggestion
from overread.tables.options import OPTION_NAMES, Reading

Numbers = float | Sequence[float] | None


def _numbers(given: Numbers) -> tuple[float, ...]:
    return tuple(dict.fromkeys(map(float, several(given))))


def _points(
    targets: dict[Rule, Numbers], youden: bool, confidence: float | None
) -> tuple[OperatingPoint, ...]:
    points = [
        OperatingPoint(rule, target, confidence if rule in ("sensitivity", "specificity") else None)
        for rule, given in targets.items()
        for target in _numbers(given)
    ]
    if confidence is not None and not any(point.confidence for point in points):
        raise InputError("A confidence in the target needs --sensitivity or --specificity.")
    return distinct(points + [OperatingPoint("youden")] * youden)


def _study_file(predictions: Any) -> Path | None:
    given = predictions if isinstance(predictions, list | tuple) else [predictions]
    paths = [Path(one) for one in given if isinstance(one, str | os.PathLike)]
    studies = [path for path in paths if path.suffix.lower() in (".yaml", ".yml")]
    if studies and len(given) > 1:
        raise InputError(
            f"{studies[0]} is a study file, which names all its inputs. Give it alone."
        )
    return studies[0] if studies else None


def evaluate(
    predictions: Any,
    truth: Any = None,
    *,
    out: PathLike | None = None,
    dataset: str | None = None,
    threshold: Numbers = None,
    sensitivity: Numbers = None,
    specificity: Numbers = None,
    alerts: Numbers = None,
    youden: bool = False,
    target_confidence: float | None = None,
    prevalence: Numbers = None,
    per_week: float | None = None,
    uncertain: UncertainPolicy | None = None,
    comparator: bool | None = None,
    ensemble: Ensemble | Sequence[Ensemble] | None = None,
    recalibrate: bool | None = None,
    partial_specificity: float | None = None,
    interval: IntervalKind | None = None,
    confidence_level: float | None = None,
    resamples: int | None = None,
    seed: int | None = None,
    min_patients: int | None = None,
    write_study: PathLike | None = None,
    scheduler: str | None = None,
    **reading: Any,
) -> Results:
    """Evaluate models against a reference standard, with patient-level intervals.

    An option left as None takes the study file's value, if there is one, and else its default.

    Parameters
    ----------
    predictions
        A path, `NAME=FILE`, a frame or an array; a list of these, or a mapping from model names
        to them; or one study file.
    truth
        The reference standard, unless it is in the predictions' table.
    out
        A folder to save the results in.
    dataset
        The dataset's name in the results.
    threshold, sensitivity, specificity, alerts, youden
        Operating points; `alerts` is a budget per 1,000 cases. The default is 95% sensitivity
        and 95% specificity. A case is flagged when its score is at least the threshold.
    target_confidence
        Choose thresholds with which new cases meet the target with this probability.
    prevalence
        Prevalences at which to state predictive values, alerts and net benefit again.
    per_week
        Exams a week, to count alerts and misses by the week.
    uncertain
        What labels of -1 become: `drop` (the default), `positive` or `negative`.
    comparator
        The labels are no reference standard, so results are worded as agreement. This is
        assumed when the label column's name holds `report` or `nlp`.
    ensemble, recalibrate
        Add `mean`, `rank` or `stacked` ensembles, or a recalibrated copy of each model.
    partial_specificity
        The least specificity that the partial AUROC covers; 0.9 by default.
    interval
        `default`, `delong` (as pROC) or `percentile`.
    confidence_level, resamples, seed
        By default 0.95, 2,000 and 0.
    min_patients
        Subgroups with fewer patients are withheld; 10 by default.
    write_study
        Where to write the study file that repeats this run.
    scheduler
        A Dask scheduler for the models that a study file runs on images.
    **reading
        How the files are read: `id`, `patient`, `label`, `score`, `weight`, `by` and the other
        fields of `overread.tables.options.Reading`.

    Examples
    --------
    >>> results = evaluate([0.1, 0.4, 0.35, 0.8], [0, 0, 1, 1])
    >>> results.metrics.filter(metric="auroc")["estimate"].item()
    0.75
    """
    for name in reading.keys() - set(OPTION_NAMES):
        raise InputError(f"evaluate has no option {name!r}.{suggestion(name, OPTION_NAMES)}")
    targets: dict[Rule, Numbers] = {
        "threshold": threshold,
        "sensitivity": sensitivity,
        "specificity": specificity,
        "alerts": alerts,
    }
    kinds: tuple[str, ...] = several(ensemble)
    options = {
        "points": _points(targets, youden, target_confidence) or None,
        "prevalence": _numbers(prevalence) or None,
        "interval": interval,
        "confidence_level": confidence_level,
        "resamples": resamples,
        "seed": seed,
        "min_patients": min_patients,
        "partial_specificity": partial_specificity,
        "per_week": per_week,
        "comparator": comparator,
        "ensemble": tuple(dict.fromkeys(kinds)) or None,
        "recalibrate": recalibrate,
    }
    given: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
    settings = Settings(**given)
    stated = Reading(**reading).stated()
    check_folder(out)
    if study := _study_file(predictions):
        from overread.evaluation.studies import evaluate_study

        reading.update(truth=truth, dataset=dataset, uncertain=uncertain, write_study=write_study)
        if misplaced := [name for name, value in reading.items() if value is not None]:
            raise InputError(f"With a study file, set {misplaced[0]!r} in {study} instead.")
        results = evaluate_study(study, given, scheduler)
    else:
        cohort = read_cohort(
            predictions, truth, dataset=dataset, min_patients=settings.min_patients, **reading
        )
        settings = replace(settings, uncertain={cohort.dataset: uncertain or "drop"})
        if write_study is not None:
            from overread.evaluation.studies import write_run

            write_run(write_study, predictions, truth, cohort.dataset, settings, stated)
        results = analyse(
            [cohort], settings, provenance([cohort], settings, {cohort.dataset: stated})
        )
    if out is not None:
        results.save(out)
    return results
