"""Mutually exclusive classes: the confusion matrix and what follows from it."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from overread.arrays import Bools, Ints
from overread.evaluation.cells import Finding
from overread.evaluation.contests import Contest
from overread.evaluation.dataset import Dataset
from overread.evaluation.findings import Part, named
from overread.evaluation.labels import sample_labels
from overread.evaluation.operating import spot_rows, tables_of
from overread.evaluation.placing import Placed
from overread.evaluation.points import ARGMAX
from overread.evaluation.rows import Block, contrast_block, metric_block
from overread.evaluation.small_cells import covers
from overread.results.check import Check
from overread.stats.agreement import cohen_kappa
from overread.stats.differences import share_contrasts
from overread.stats.figure import Figure
from overread.stats.means import weighted_mean
from overread.stats.proportions import balanced_share, sample_tallies
from overread.stats.sample import Sample
from overread.stats.two_by_two import FN, FP, TN, TP
from overread.tables.cohort import Classes, Model, Output
from overread.words import listed

MAJORITY = "majority"


def _classes(dataset: Dataset) -> Classes:
    """Give the cohort's classes, or the two sides of its one finding."""
    if dataset.cohort.classes:
        return dataset.cohort.classes
    ((name, truth),) = dataset.cohort.truth.items()
    return Classes((f"not {name}", name), np.maximum(truth, -1).astype(np.int32))


def _predictions(dataset: Dataset) -> dict[str, Ints]:
    models = dataset.cohort.models.items()
    return {name: model.predicted for name, model in models if model.predicted is not None}


def _figures(
    dataset: Dataset, classes: Classes, predicted: Ints, hits: Sample
) -> dict[str, Figure]:
    cohort, level, rows = dataset.cohort, dataset.settings.confidence_level, hits.cases[0]
    patient, weight = (None if v is None else v[rows] for v in (cohort.patient, cohort.weight))
    figures = {
        "accuracy": _share(dataset, hits),
        "balanced_accuracy": Figure.of(balanced_share(hits, classes.index, level)),
    }
    for metric in ("kappa", "weighted_kappa")[: 1 + classes.ordered]:
        kappa = cohen_kappa(
            classes.index[rows],
            predicted[rows],
            patient,
            weights="unweighted" if metric == "kappa" else "quadratic",
            levels=np.arange(len(classes.names)),
            weight=weight,
            confidence_level=level,
        )
        figures[metric] = Figure.of(kappa)
    return figures


def _share(dataset: Dataset, hits: Sample) -> Figure:
    return dataset.share_figure(sample_tallies([hits]), "no cases")


def _overall_rows(
    dataset: Dataset, classes: Classes, guesses: dict[str, Ints]
) -> Iterator[tuple[str, Block]]:
    for model, predicted in guesses.items():
        usable = (classes.index >= 0) & (predicted >= 0)
        samples = dataset.samples(predicted == classes.index, usable)
        for subgroup, hits in samples.items():
            labels = sample_labels(dataset, subgroup, hits) | {"model": model, "positives": None}
            if dataset.withholds(subgroup, hits):
                figures = {"accuracy": Figure(np.array([np.nan]))}
            elif model == MAJORITY or not hits.size:
                figures = {"accuracy": _share(dataset, hits)}
            else:
                figures = _figures(dataset, classes, predicted, hits)
            yield "metrics", metric_block([labels], figures)
        yield from covers(dataset, samples)


def _accuracy_differences(
    dataset: Dataset, truth: Ints, guesses: dict[str, Ints]
) -> Iterator[Block]:
    for a, b in combinations(guesses, 2):
        usable: Bools = (truth >= 0) & (guesses[a] >= 0) & (guesses[b] >= 0)
        both = [dataset.sample(guesses[model] == truth, usable) for model in (a, b)]
        hits = np.array([one.positive.mass for one in both])
        mass = hits + np.array([one.negative.mass for one in both])
        yield contrast_block(
            share_contrasts(hits, mass, np.array([0]), np.array([1])),
            dataset.settings.confidence_level,
            dataset=dataset.name,
            metric="accuracy",
            a=a,
            b=b,
            n=both[0].size,
            method="paired-t",
        )


def _class_rows(dataset: Dataset, name: str, index: int) -> Iterator[Block]:
    """Set one class against the rest, at each model's top class."""
    models = {
        model: Model({name: Output(np.where(guess < 0, np.nan, guess == index), "decision")})
        for model, guess in _predictions(dataset).items()
    }
    finding = Finding(replace(dataset, cohort=replace(dataset.cohort, models=models)), name)
    spots = [(cell, Placed(ARGMAX, 1.0, math.nan)) for cell in finding.own if not cell.withheld]
    yield from spot_rows(finding, spots)
    labels = [
        sample_labels(dataset, cell.subgroup, cell.sample)
        | {"model": cell.model, "finding": name, "operating_point": ARGMAX.label}
        for cell, _ in spots
    ]
    share = dataset.share_figure(tables_of(spots).tally([TP, FP], [FN, TN]), "no cases")
    yield metric_block(labels, {"predicted_share": share})


def _confusion(dataset: Dataset, classes: Classes, model: str, predicted: Ints) -> Block:
    usable, size = (classes.index >= 0) & (predicted >= 0), len(classes.names)
    weight = None if dataset.cohort.weight is None else dataset.cohort.weight[usable]
    counts = np.bincount(classes.index[usable] * size + predicted[usable], weight, size * size)
    # A matrix of many classes is mostly zeros, which are then left out.
    kept = np.arange(counts.size) if size <= 50 else np.flatnonzero(counts)
    return {
        "dataset": dataset.name,
        "model": model,
        "truth": [classes.names[cell // size] for cell in kept],
        "predicted": [classes.names[cell % size] for cell in kept],
        "count": counts[kept].astype(np.float64),
    }


def _silent_classes(dataset: Dataset, classes: Classes, model: str, predicted: Ints) -> Check:
    fired = np.bincount(predicted[predicted >= 0], minlength=len(classes.names))
    if silent := [name for name, times in zip(classes.names, fired, strict=True) if not times]:
        message = f"{model} never predicts {listed(silent, 8)} in {fired.sum():,} cases."
        return Check("silent-class", "flagged", message, dataset.name, model)
    message = f"{model} predicts every class at least once."
    return Check("silent-class", "passed", message, dataset.name, model)


def _macro_rows(dataset: Dataset, contests: Sequence[Contest]) -> Iterator[Block]:
    for model in dataset.cohort.models:
        for subgroup in dataset.subgroups:
            own = [c for c in contests if c.subgroup == subgroup and model in c.own]
            if len(own) > 1:
                mean = weighted_mean([c.own[model] for c in own], np.full(len(own), 1 / len(own)))
                bounds = np.maximum(mean.low[:1], 0.0), np.minimum(mean.high[:1], 1.0)
                note = f"mean over the classes {listed((c.finding for c in own), 12)}"
                labels = {
                    "dataset": dataset.name,
                    "model": model,
                    "subgroup": subgroup,
                    "note": note,
                }
                figure = Figure(mean.value[:1], bounds, "resampled", se=mean.spread[:1])
                yield metric_block([labels], {"auroc": figure})


def analyse_classes(dataset: Dataset, contests: Sequence[Contest]) -> Part:
    """Judge each model's predicted class, beside always guessing the commonest class."""
    if not (guesses := _predictions(dataset)):
        return Part()
    classes, weight = _classes(dataset), dataset.cohort.weight
    known = classes.index >= 0
    commonest = np.bincount(classes.index[known], None if weight is None else weight[known], 1)
    with_baseline = guesses | {MAJORITY: np.full(known.size, commonest.argmax())}
    rows = [
        *_overall_rows(dataset, classes, with_baseline),
        *named("comparisons", _accuracy_differences(dataset, classes.index, with_baseline)),
        *named("confusion", (_confusion(dataset, classes, *guess) for guess in guesses.items())),
    ]
    if dataset.cohort.classes:
        rows += named("metrics", _macro_rows(dataset, contests))
    for index, name in enumerate(classes.names):
        if name in dataset.cohort.truth:
            rows += named("metrics", _class_rows(dataset, name, index))
    return Part(rows, [_silent_classes(dataset, classes, *guess) for guess in guesses.items()])
