"""Ensembles and local recalibration. No patient's own label has a say in their scores."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
import polars as pl
from scipy.special import expit

from overread.arrays import Bools, Floats
from overread.errors import InputError
from overread.evaluation.cells import Finding
from overread.evaluation.dataset import Dataset
from overread.stats.calibration import log_odds
from overread.stats.folds import grouped_folds
from overread.stats.logistic import fit_logistic
from overread.tables.cohort import Model, Output
from overread.threads import thread_map

FOLDS = 5
# Enough to keep a fit finite when one fold's outcomes separate, and too little to matter otherwise.
_RIDGE = 1.0

# Fits on the cases of the first mask, and scores those of the second.
Learner = Callable[[Floats, Bools, Bools], Floats | None]


def _cross_fitted(finding: Finding, members: list[Output], learner: Learner) -> Floats:
    cohort = finding.dataset.cohort
    inputs = np.array(
        [m.values if m.probability is None else log_odds(m.probability) for m in members]
    )
    scored = ~np.isnan(inputs).any(axis=0)
    labelled = scored & (cohort.truth[finding.name] >= 0)
    patient = np.arange(scored.size) if cohort.patient is None else cohort.patient
    fold = grouped_folds(patient, FOLDS, finding.dataset.settings.seed, finding.outcome)
    fitted = np.full(scored.size, np.nan)
    for held_out in range(FOLDS):
        train, test = labelled & (fold != held_out), scored & (fold == held_out)
        if train.any() and (scores := learner(inputs, train, test)) is not None:
            fitted[test] = scores
    return fitted


def _mean_rank(inputs: Floats, train: Bools, test: Bools) -> Floats:
    def share_below(row: Floats) -> Floats:
        known = np.sort(row[train])
        below = known.searchsorted(row[test], "left") + known.searchsorted(row[test], "right")
        return below / (2 * known.size)

    return np.asarray(np.mean([share_below(row) for row in inputs], axis=0))


def _logistic(finding: Finding) -> Learner:
    weight = finding.dataset.cohort.weight

    def learner(inputs: Floats, train: Bools, test: Bools) -> Floats | None:
        finite = np.clip(inputs, -1e12, 1e12)
        centre, scale = (f(finite[:, train], axis=1, keepdims=True) for f in (np.mean, np.std))
        terms = np.vstack((np.ones(train.size), (finite - centre) / np.where(scale > 0, scale, 1)))
        own = None if weight is None else weight[train]
        fit = fit_logistic(terms[:, train], finding.outcome[train], own, ridge=_RIDGE)
        return (
            None if fit is None else np.asarray(expit(np.einsum("t,tn->n", fit[0], terms[:, test])))
        )

    return learner


def _derived_outputs(finding: Finding) -> Iterator[tuple[str, Output]]:
    settings = finding.dataset.settings
    members = [finding.outputs[model] for model in finding.covering]
    probabilities = [member.probability for member in members if member.probability is not None]
    for kind in settings.ensemble if len(members) > 1 else ():
        if kind == "rank":
            yield "ensemble-rank", Output(_cross_fitted(finding, members, _mean_rank), "score")
        elif kind == "stacked":
            stacked = _cross_fitted(finding, members, _logistic(finding))
            yield "ensemble-stacked", Output(stacked, "probability", stacked)
        elif len(probabilities) == len(members):
            mean = np.mean(probabilities, axis=0)
            yield "ensemble-mean", Output(mean, "probability", mean)
    for model in finding.covering if settings.recalibrate else ():
        fitted = _cross_fitted(finding, [finding.outputs[model]], _logistic(finding))
        yield f"{model}-recalibrated", Output(fitted, "probability", fitted)


def with_adjustments(dataset: Dataset) -> Dataset:
    """Add the ensembles and recalibrated models that were asked for as models of their own."""
    settings, cohort = dataset.settings, dataset.cohort
    if not (settings.ensemble or settings.recalibrate):
        return dataset
    outputs: dict[str, dict[str, Output]] = defaultdict(dict)
    made = thread_map(lambda name: dict(_derived_outputs(Finding(dataset, name))), cohort.truth)
    for finding, own in zip(cohort.truth, made, strict=True):
        for model, output in own.items():
            outputs[model][finding] = output
    if taken := outputs.keys() & cohort.models.keys():
        raise InputError(f"The name {min(taken)!r} is needed for a derived model. Rename yours.")
    sources = {f"{model}-recalibrated": (model,) for model in cohort.models}
    derived = {model: sources.get(model, tuple(cohort.models)) for model in outputs}
    notes = cohort.notes
    if missing := [kind for kind in settings.ensemble if f"ensemble-{kind}" not in outputs]:
        notes += (
            f"No {' or '.join(missing)} ensemble was made: an ensemble needs two models of one "
            "finding, and a mean needs all their scores to be probabilities.",
        )
    models = cohort.models | {model: Model(own) for model, own in outputs.items()}
    return replace(dataset, cohort=replace(cohort, models=models, notes=notes), derived=derived)


def adjustments_table(
    metrics: pl.DataFrame, comparisons: pl.DataFrame, derived: set[str]
) -> pl.DataFrame:
    """Set each derived model's figures beside their differences from the best single model."""
    keys = ["dataset", "finding", "model", "metric"]
    overall = (pl.col("subgroup") == "all") & pl.col("operating_point").is_null()
    return (
        comparisons.filter(overall, pl.col("a").is_in(derived), pl.col("model").is_null())
        .with_columns(model="a", against="b")
        .join(metrics.filter(overall).select(*keys, "estimate"), on=keys, maintain_order="left")
        .select(
            *keys[:3],
            "against",
            "metric",
            "estimate",
            "difference",
            "low",
            "high",
            "p",
            "p_adjusted",
        )
    )
