"""What each row of metrics says about the cases behind it."""

from typing import Any

from overread.evaluation.cells import Cell, Finding
from overread.evaluation.dataset import WHOLE, Dataset
from overread.stats.sample import Sample
from overread.tables.disclosure import withheld_note
from overread.words import plural

# Below this many patients with an outcome, figures say how few they rest on.
FEW_PATIENTS = 30


def rests_on(sample: Sample) -> str:
    """Say how few cases of the rarer outcome there are; empty text when there are enough."""
    if sample.lacking or sample.rarer >= FEW_PATIENTS:
        return ""
    rarer = sample.positive.patients <= sample.negative.patients
    side, noun = (sample.positive, "positive") if rarer else (sample.negative, "negative")
    whose = f" from {plural(side.patients, 'patient')}" if side.patients < side.rows.size else ""
    return f"rests on {plural(side.rows.size, noun)}{whose}"


def sample_labels(dataset: Dataset, subgroup: str, sample: Sample) -> dict[str, Any]:
    """Give the dataset, subgroup and counts; a withheld subgroup has a reason and no counts."""
    where = {"dataset": dataset.name, "subgroup": subgroup}
    if dataset.withholds(subgroup, sample):
        return where | {"undefined": withheld_note(dataset.settings.min_patients)}
    return where | sample.counts()


def cell_labels(finding: Finding, cell: Cell, *notes: str) -> dict[str, Any]:
    """Give all that a row says of its cell."""
    constant = "constant output" if finding.cell(cell.model, WHOLE).constant else ""
    note = "; ".join(filter(None, (constant, *notes, rests_on(cell.sample))))
    labels = sample_labels(finding.dataset, cell.subgroup, cell.sample)
    return labels | {"model": cell.model, "finding": finding.name, "note": note}
