"""`overread.evaluate`: from prediction files, or a study file, to results."""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from overread.errors import InputError
from overread.evaluation.analysis import analyse
from overread.evaluation.points import DEFAULTS, OperatingPoint, distinct
from overread.evaluation.settings import Ensemble, Settings, UncertainPolicy
from overread.reporting.folder import check_folder
from overread.results.provenance import Provenance
from overread.results.results import Results
from overread.stats.intervals import IntervalKind
from overread.tables.joining import read_cohort
from overread.tables.options import OPTION_NAMES, Reading

Numbers = float | Sequence[float] | None


def _numbers(given: Any) -> tuple[float, ...]:
    return (
        ()
        if given is None
        else tuple(map(float, given if isinstance(given, Iterable) else [given]))
    )


def evaluate(
    predictions,
    truth=None,
    *,
    out=None,
    threshold=None,
    sensitivity=None,
    specificity=None,
    alerts=None,
    youden=False,
    target_confidence=None,
    prevalence=None,
    uncertain="drop",
    dataset=None,
    ensemble=(),
    **options,
):
    check_folder(out)
    reading = {k: options.pop(k) for k in list(options) if k in OPTION_NAMES}
    points = [
        OperatingPoint(r, v, target_confidence if r[0] == "s" else None)
        for r, vs in dict(
            threshold=threshold, sensitivity=sensitivity, specificity=specificity, alerts=alerts
        ).items()
        for v in _numbers(vs)
    ] + [OperatingPoint("youden")] * youden
    cohort = read_cohort(predictions, truth, dataset=dataset, **reading)
    settings = Settings(
        distinct(points) or DEFAULTS,
        _numbers(prevalence),
        uncertain={cohort.dataset: uncertain},
        min_patients=reading.get("min_patients", 10),
        ensembles=tuple(ensemble),
        **options,
    )
    results = analyse([cohort], settings, Provenance(cohort.inputs, {}))
    if out is not None:
        results.save(out)
    return results
