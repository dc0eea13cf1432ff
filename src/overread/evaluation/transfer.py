"""Thresholds chosen on one dataset and frozen for the others, and overlap with training."""

from collections.abc import Iterator, Sequence

import polars as pl

from overread.errors import InputError
from overread.evaluation.cells import Finding
from overread.evaluation.dataset import WHOLE, Dataset, Threshold
from overread.evaluation.placing import choose
from overread.evaluation.sentences import point_name, shown_share
from overread.evaluation.settings import Settings
from overread.results.check import Check
from overread.words import listed, plural


def frozen_thresholds(
    datasets: Sequence[Dataset], settings: Settings
) -> dict[tuple[str, str, str], Threshold]:
    """Choose every travelling threshold; the key is the model, finding and operating point."""
    frozen = {}
    by_name = {dataset.name: dataset for dataset in datasets}
    for source in dict.fromkeys(p.chosen_on for p in settings.points if p.chosen_on):
        if source not in by_name:
            raise InputError(f"No dataset is named {source!r}. Choose from {listed(by_name)}.")
        points = [p for p in settings.points if p.chosen_on == source and not p.is_given]
        for name in by_name[source].cohort.truth:
            for cell in Finding(by_name[source], name).whole:
                for point in points if cell.has_ranks else ():
                    if (placed := choose(cell, point)).chosen:
                        is_probability = cell.output.probability is not None
                        frozen[cell.model, name, point.label] = Threshold(
                            placed.shown, is_probability
                        )
    return frozen


def _transferred(metrics: pl.DataFrame, settings: Settings) -> Iterator[tuple[str, pl.DataFrame]]:
    """Name each frozen target, with what it came to in the other datasets, the lowest first."""
    for point in settings.points:
        if point.chosen_on and point.rule in ("sensitivity", "specificity"):
            rows = metrics.filter(
                pl.col("dataset") != point.chosen_on,
                pl.col("estimate").is_not_null(),
                operating_point=point.label,
                metric=point.rule,
                subgroup=WHOLE,
            )
            rows = rows.with_columns(short=pl.col("high") < point.target)
            yield point_name(point.label, settings), rows.sort("estimate", maintain_order=True)


def transfer_sentences(metrics: pl.DataFrame, settings: Settings) -> Iterator[str]:
    """Say how often each frozen threshold falls short elsewhere, and where it does worst."""
    for name, rows in _transferred(metrics, settings):
        if rows.height:
            short = rows.filter("short")
            worst = (short if short.height else rows).row(0, named=True)
            yield (
                f"Elsewhere, {name} clearly falls short in {short.height:,} of "
                f"{plural(rows.height, 'combination')} of model, finding and dataset. It gives "
                f"{shown_share(worst)} for {worst['model']} on {worst['finding']} in "
                f"{worst['dataset']}."
            )


def transfer_checks(metrics: pl.DataFrame, settings: Settings) -> Iterator[Check]:
    """Flag each frozen threshold whose interval lies under its target in another dataset."""
    for name, rows in _transferred(metrics, settings):
        for row in rows.iter_rows(named=True):
            where = row["dataset"], row["model"], row["finding"]
            verdict = (
                "clearly under the target" if row["short"] else "which does not rule the target out"
            )
            message = f"{where[1]}, {where[2]}: {name} gives {shown_share(row)}, {verdict}."
            yield Check(
                "threshold-transfer", "flagged" if row["short"] else "passed", message, *where
            )


def overlap_checks(dataset: Dataset) -> Iterator[Check]:
    """Flag each model that was trained on this dataset, when any model says what it saw."""
    settings = dataset.settings
    for model in dataset.cohort.models if settings.declared else ():
        if model in dataset.derived:
            continue
        if (model, dataset.name) in settings.seen:
            message = f"{model} was trained on {dataset.name}, so its figures there may flatter it."
            yield Check("training-overlap", "flagged", message, dataset.name, model)
        elif model in settings.declared:
            message = f"{dataset.name} is not among the datasets that {model} lists for training."
            yield Check("training-overlap", "passed", message, dataset.name, model)
        else:
            message = f"{model} does not say what it was trained on; set trained_on."
            yield Check("training-overlap", "skipped", message, dataset.name, model)
