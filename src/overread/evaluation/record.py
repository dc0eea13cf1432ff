"""What an evaluation records of its inputs and options."""

from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from typing import Any

from overread.evaluation.settings import Settings
from overread.results.provenance import Provenance
from overread.tables.cohort import Cohort
from overread.tables.options import Reading

_TARGETS = ("threshold", "sensitivity", "specificity", "alerts")


def provenance(
    cohorts: Sequence[Cohort], settings: Settings, reading: Mapping[str, Mapping[str, Any]]
) -> Provenance:
    """Record a run; `reading` holds each dataset's stated options.

    A reading option on which all datasets agree stands once; any other stands by dataset. Columns
    that were inferred are recorded as if stated.
    """
    options: dict[str, Any] = {
        rule: [point.target for point in settings.points if point.rule == rule] for rule in _TARGETS
    }
    options["youden"] = any(point.rule == "youden" for point in settings.points)
    options["target_confidence"] = next(
        (p.confidence for p in settings.points if p.confidence), None
    )
    if chosen_on := {point.label: point.chosen_on for point in settings.points if point.chosen_on}:
        options["chosen_on"] = chosen_on
    options |= {k: list(v) if isinstance(v, tuple) else v for k, v in settings.plain().items()}
    unstated = {
        option.name: list(option.default) if isinstance(option.default, tuple) else option.default
        for option in fields(Reading)
        if option.name not in options
    }
    own = {
        cohort.dataset: {
            **unstated,
            "label": cohort.label_column,
            "patient": cohort.patient_column,
            "weight": cohort.weight_column,
            **reading[cohort.dataset],
            "uncertain": settings.uncertain[cohort.dataset],
        }
        for cohort in cohorts
    }
    for key in dict.fromkeys(key for stated in own.values() for key in stated):
        values = {name: stated.get(key) for name, stated in own.items()}
        first = next(iter(values.values()))
        options[key] = first if all(value == first for value in values.values()) else values
    if options["vocabulary"]:
        options["vocabulary"] = "extended"
    several = len(cohorts) > 1
    inputs = (
        replace(one, role=f"{one.role} in {cohort.dataset}") if several else one
        for cohort in cohorts
        for one in cohort.inputs
    )
    return Provenance(tuple(dict.fromkeys(inputs)), options)
