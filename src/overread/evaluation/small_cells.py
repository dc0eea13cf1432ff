"""Keeping a withheld subgroup's counts from following by subtraction."""

from collections.abc import Iterator, Mapping

import polars as pl

from overread.evaluation.cells import Finding
from overread.evaluation.dataset import Dataset
from overread.evaluation.rows import Block
from overread.stats.sample import Sample
from overread.stats.two_by_two import CELLS
from overread.tables.disclosure import COVER_NOTE, cover
from overread.words import listed

COVERS = "covers"


def covers(
    dataset: Dataset, samples: Mapping[str, Sample], finding: str | None = None
) -> Iterator[tuple[str, Block]]:
    """Name the subgroups that lose their counts for one finding or, with none, throughout."""
    for grouping in dataset.cohort.groups.values():
        present = [label for label in grouping.labels if label in samples]
        # Sizes in the whole dataset, so that every finding and model picks the same subgroup.
        present.sort(key=lambda label: dataset.subgroups[label].size)
        patients = {label: samples[label].members for label in present}
        if label := cover(patients, dataset.settings.min_patients):
            yield COVERS, {"dataset": dataset.name, "finding": finding, "subgroup": label}


def finding_covers(finding: Finding) -> Iterator[tuple[str, Block]]:
    """Cover the subgroups that are small only in this finding's labels, or in a model's scores."""
    dataset = finding.dataset
    for model in dict.fromkeys(cell.model for cell in finding.own if cell.withheld):
        samples = {label: finding.cell(model, label).sample for label in dataset.subgroups}
        yield from covers(dataset, samples, finding.name)


def _emptied(where: pl.Expr, *columns: str) -> list[pl.Expr]:
    return [pl.when(where).then(None).otherwise(column).alias(column) for column in columns]


def _among(wanted: pl.DataFrame, subgroup: str = "subgroup") -> pl.Expr:
    """Mark the rows that match one of `wanted`, reading their subgroup from the column named."""
    keys = [pl.col(subgroup if name == "subgroup" else name).alias(name) for name in wanted.columns]
    return pl.struct(keys).is_in(wanted.to_struct().implode())


def cover_small_cells(frames: dict[str, pl.DataFrame]) -> list[str]:
    """Empty the counts of each covering subgroup, and say so. Its other figures stay."""
    if COVERS not in frames:
        return []
    wanted = frames.pop(COVERS).unique(maintain_order=True)
    throughout = wanted.filter(pl.col("finding").is_null()).drop("finding")
    own, as_a, as_b = (
        _among(throughout, column) | _among(wanted, column) for column in ("subgroup", "a", "b")
    )
    covered = own & pl.col("n").is_not_null()
    counted = covered & pl.col("metric").is_in(CELLS)
    vague = pl.col("note").str.replace(r"rests on .*", "rests on few patients")
    frames["metrics"] = frames["metrics"].with_columns(
        *_emptied(covered, "n", "positives", "patients", "effective_n"),
        *_emptied(counted, "estimate"),
        note=pl.when(counted).then(pl.lit(COVER_NOTE)).when(covered).then(vague).otherwise("note"),
    )
    frames["comparisons"] = frames["comparisons"].with_columns(_emptied(own | as_a | as_b, "n"))
    people = frames["characteristics"]
    frames["characteristics"] = people.with_columns(_emptied(_among(throughout), "n", "patients"))
    each = wanted.group_by("dataset", "subgroup", maintain_order=True).agg("finding")
    return [_note(*row) for row in each.rows()]


def _note(dataset: str, label: str, findings: list[str | None]) -> str:
    scope = "" if None in findings else f" for {listed(filter(None, findings), 3)}"
    return f"{dataset}, {label}{scope}: {COVER_NOTE}."
