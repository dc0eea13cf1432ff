"""The sections of a report on an evaluation."""

from overread.reporting.blocks import Section
from overread.reporting.sections.evaluation_parts import (
    adjustments,
    classes,
    comparisons,
    curves,
    findings,
    groups,
    leaderboard,
    operating,
)
from overread.reporting.sections.evaluation_parts.study import Study
from overread.results.results import Results

_PARTS = (
    classes.section,
    leaderboard.section,
    findings.section,
    operating.section,
    curves.section,
    comparisons.section,
    groups.subgroups,
    groups.sites,
    adjustments.adjustments,
    adjustments.uncertain,
)


def sections(results: Results) -> list[Section]:
    """List the sections. One that the results have nothing for has no blocks."""
    if results.metrics.is_empty():
        return []
    study = Study(results)
    return [part(study) for part in _PARTS]
