"""Thresholds chosen on one dataset and frozen for the others, and overlap with training."""

from collections.abc import Iterator, Sequence

from overread.errors import InputError
from overread.evaluation.cells import Finding
from overread.evaluation.dataset import Dataset, Threshold
from overread.evaluation.placing import choose
from overread.evaluation.settings import Settings
from overread.results.check import Check
from overread.words import listed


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
