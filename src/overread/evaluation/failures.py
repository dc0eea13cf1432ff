"""How often a model received an exam and gave no answer."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from overread.evaluation.dataset import Dataset
from overread.evaluation.labels import sample_labels
from overread.evaluation.rows import Block, metric_block
from overread.evaluation.small_cells import covers
from overread.stats.proportions import sample_tallies


def failure_rows(dataset: Dataset) -> Iterator[tuple[str, Block]]:
    """Give `failed_share` among all exams received, labelled or not, by subgroup."""
    received = replace(dataset, cohort=dataset.cohort.received or dataset.cohort)
    for name, model in received.cohort.models.items():
        decides = any(output.scale == "decision" for output in model.outputs.values())
        if model.failed is None or not (decides or model.failed.any()):
            continue
        seen = model.failed.copy()
        for output in model.outputs.values():
            seen |= ~np.isnan(output.values)
        if model.predicted is not None:
            seen |= model.predicted >= 0
        samples = received.samples(model.failed, seen)
        labels = [sample_labels(received, *item) | {"model": name} for item in samples.items()]
        figure = received.share_figure(sample_tallies(list(samples.values())), "no exams")
        withheld = [received.withholds(*item) for item in samples.items()]
        shown = replace(figure, value=np.where(withheld, np.nan, figure.value))
        yield "metrics", metric_block(labels, {"failed_share": shown})
        yield from covers(received, samples)
