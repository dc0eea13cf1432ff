"""Keeping a withheld subgroup's counts from following by subtraction."""

from collections.abc import Iterator, Sequence

import polars as pl

from overread.evaluation.dataset import Dataset
from overread.stats.two_by_two import CELLS
from overread.tables.cohort import MISSING_GROUP

_NOTE = "counts withheld, since they would reveal those of a smaller subgroup"


def _covers(dataset: Dataset, people: pl.DataFrame) -> Iterator[str]:
    """Give the smallest shown subgroup beside any whose withheld neighbours are few in all.

    Having no value is no trait by which to know a person, so that group alone needs no cover.
    """
    shown = dict(
        people.filter(withheld=False).select("subgroup", pl.coalesce("patients", "n")).rows()
    )
    for grouping in dataset.cohort.groups.values():
        present = [label for label in grouping.labels if label in dataset.subgroups]
        hidden = [label for label in present if label not in shown]
        if len(hidden) == len(present) or all(h.endswith(f"={MISSING_GROUP}") for h in hidden):
            continue
        patients = {one for label in hidden for one in dataset.patients_of(label)}
        if len(patients) < dataset.settings.min_patients:
            yield min((label for label in present if label in shown), key=shown.__getitem__)


def _emptied(where: pl.Expr, *columns: str) -> list[pl.Expr]:
    return [pl.when(~where).then(column).alias(column) for column in columns]


def cover_small_cells(frames: dict[str, pl.DataFrame], datasets: Sequence[Dataset]) -> list[str]:
    """Empty the counts of each covering subgroup, and say so. Its other figures stay."""
    notes = []
    for dataset in datasets:
        here = pl.col("dataset") == dataset.name
        if not (labels := list(_covers(dataset, frames["characteristics"].filter(here)))):
            continue
        covered = here & pl.col("subgroup").is_in(labels)
        counted = covered & pl.col("metric").is_in(CELLS)
        vague = pl.col("note").str.replace(r"rests on .*", "rests on few patients")
        frames["metrics"] = frames["metrics"].with_columns(
            *_emptied(covered, "n", "positives", "patients", "effective_n"),
            *_emptied(counted, "estimate"),
            note=pl.when(counted).then(pl.lit(_NOTE)).when(covered).then(vague).otherwise("note"),
        )
        in_gap = here & (pl.col("a").is_in(labels) | pl.col("b").is_in(labels))
        frames["comparisons"] = frames["comparisons"].with_columns(_emptied(covered | in_gap, "n"))
        people = frames["characteristics"]
        frames["characteristics"] = people.with_columns(_emptied(covered, "n", "patients"))
        notes += [f"{dataset.name}, {label}: {_NOTE}." for label in labels]
    return notes
