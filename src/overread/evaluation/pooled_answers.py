"""What pooled results say, in sentences and checks."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

import polars as pl

from overread.evaluation.sites import Sites
from overread.reporting import formats
from overread.reporting.glossary import Term
from overread.results.check import Check
from overread.tables.names import USUAL, key
from overread.words import listed, plural

METHODS = [
    "Sites' estimates were pooled with a random-effects model, shares on the log-odds scale, with "
    "the variance between sites estimated by restricted maximum likelihood.",
    "Intervals are Hartung and Knapp's, never narrower than with the usual standard error. "
    "Prediction intervals for k sites use a t distribution on k - 2 degrees of freedom.",
]
_HEADLINE = ("auroc", "balanced_accuracy", "sensitivity", "specificity")
_MOST_TOLD = 5
_FEW_SITES = 5


def _headline(pooled: pl.DataFrame) -> pl.DataFrame:
    whole = pooled.filter(pl.col("a").is_null(), pl.col("sites") > 1, subgroup="all")
    return whole.filter(pl.col("metric").is_in(_HEADLINE), pl.col("prevalence").is_null())


def _subject(row: dict[str, Any], terms: Mapping[str, Term]) -> str:
    metric = formats.metric_name(row["metric"], terms)
    subject = f"{metric} of {row['model']}"
    if row["finding"] and key(row["finding"]) not in USUAL["label"]:
        subject += f" for {row['finding']}"
    point = row["operating_point"]
    return f"{subject} at {formats.operating_point_name(point)}" if point else subject


def summary(pooled: pl.DataFrame, sites: int, terms: Mapping[str, Term]) -> Iterator[str]:
    """Give the main pooled figures, each with what the next site could expect."""
    rows = _headline(pooled)
    for row in rows.head(_MOST_TOLD).iter_rows(named=True):
        style = formats.style_of(row["metric"])
        mean = formats.interval(row["estimate"], row["low"], row["high"], style)
        sentence = f"{_subject(row, terms)} averages {mean} over {row['sites']} sites."
        if row["sites"] > 2:
            low, high = style(row["next_low"]), style(row["next_high"])
            sentence += f" The next site can expect {low} to {high}."
        yield sentence
    if rows.height > _MOST_TOLD:
        yield f"The tables give {plural(rows.height - _MOST_TOLD, 'more such figure')}."
    if sites == 2:
        yield "Two sites cannot show how much sites vary, so nothing is predicted for a third."
    elif sites < _FEW_SITES:
        yield f"{sites} sites say little about how much sites vary, so these intervals are wide."


def pooled_checks(sites: Sites, pooled: pl.DataFrame, terms: Mapping[str, Term]) -> Iterator[Check]:
    """Flag figures that clearly differ between sites, and pass on what the sites had flagged."""
    rows = _headline(pooled)
    differing = rows.filter(
        pl.col("p_heterogeneity") * rows.height < 0.05, pl.col("i_squared") > 0.5
    )
    for row in differing.iter_rows(named=True):
        share = formats.percent(row["i_squared"], 0)
        message = (
            f"{_subject(row, terms)} differs between sites: {share} "
            "of the variation is more than chance. The average does not describe every site."
        )
        yield Check("heterogeneity", "flagged", message, "pooled", row["model"], row["finding"])
    if rows.is_empty():
        yield Check(
            "heterogeneity", "skipped", "No headline metric is shared by two sites.", "pooled"
        )
    elif differing.is_empty():
        message = "No clear difference between sites was found. Few sites can hide a large one."
        yield Check("heterogeneity", "passed", message, "pooled")
    for row in sites.checks.filter(status="flagged").iter_rows(named=True):
        # A study's messages already begin with their dataset.
        message = re.sub(r"^\[.*?\] ", "", row["message"])
        yield Check(**{**row, "message": f"At {row['dataset']}: {message}"})


def pooled_notes(sites: Sites, pooled: pl.DataFrame) -> Iterator[str]:
    """Say what could not be pooled, and what means less than it seems to."""
    if alone := pooled.filter(pl.col("sites") < 2).height:
        yield f"{plural(alone, 'figure')} came from fewer than two sites and went unpooled."
    if partial := pooled.filter(pl.col("sites").is_between(2, len(sites.levels) - 1)).height:
        yield f"Some sites lack an estimate for {plural(partial, 'pooled figure')}."
    cuts = sites.metrics.filter(metric="threshold", subgroup="all").drop_nulls("estimate")
    differing = cuts.filter(
        pl.col("estimate").n_unique().over("model", "finding", "operating_point") > 1
    )
    local = sorted(set(differing["operating_point"].drop_nulls()))
    if local:
        yield (
            f"At {listed(map(formats.operating_point_name, local))}, each site has "
            "its own threshold. To pool one frozen cut, all must use --threshold."
        )
