"""The sections of a report on an evaluation."""

from overread.reporting.blocks import Section, Table
from overread.reporting.formats import with_shown
from overread.results.results import Results


def sections(results: Results) -> list[Section]:
    """List the sections that the results have something for."""
    rows = with_shown(results.metrics.filter(metric="auroc", subgroup="all"))
    frame = rows.select(Dataset="dataset", Finding="finding", Model="model", AUROC="shown")
    return [Section("Results by finding", (Table("auroc", "AUROC", frame),))]
