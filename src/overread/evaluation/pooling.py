"""Pooling the results of hospitals that cannot share rows."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl
from scipy.special import expit

from overread.arguments import PathLike
from overread.arrays import Array, Floats
from overread.errors import InputError
from overread.evaluation.pooled_answers import METHODS, pooled_checks, pooled_notes, summary
from overread.evaluation.sites import Sources, named, open_sites
from overread.reporting.folder import check_folder
from overread.reporting.glossary import terms_for
from overread.results.frames import COMPARISONS, METRICS, checks_frame, conform, schema_of
from overread.results.provenance import Provenance
from overread.results.results import Results
from overread.stats import validation
from overread.stats.meta_analysis import log_odds, precision, random_effects
from overread.stats.multiplicity import holm

POOLED = "pooled"
SHARES = (
    *("auroc", "partial_auroc", "auprc", "sensitivity", "specificity", "ppv", "npv"),
    *("accuracy", "balanced_accuracy", "prevalence", "failed_share", "brier"),
)
UNBOUNDED = ("calibration_slope", "calibration_intercept", "kappa", "weighted_kappa")
# What is pooled together. `a` and `b` are empty but for a difference.
_KEYS = ("model", "finding", "subgroup", "operating_point", "prevalence", "metric", "a", "b")
_POOLED = schema_of(
    ("analysis", pl.Int64),
    ("model finding subgroup operating_point", pl.String),
    ("prevalence", pl.Float64),
    ("metric dataset", pl.String),
    ("sites", pl.Int64),
    ("method", pl.String),
    ("n positives patients", pl.Int64),
    ("estimate low high next_low next_high se effective_n", pl.Float64),
    ("scale", pl.String),
    ("tau i_squared q p_heterogeneity p", pl.Float64),
    ("note a b", pl.String),
)


def pool(sites: Sources, *, out: PathLike | None = None, confidence_level: float = 0.95) -> Results:
    """Pool sites' results with random effects, and predict what the next site would see.

    Parameters
    ----------
    sites
        Results of `evaluate`: folders, results.json files or `Results`, in a list or by site
        name. Each dataset in them is a site. No patient may be in two sites.
    out
        A folder to save the results in.

    Returns
    -------
    Results
        `metrics` and `comparisons` have the pooled rows, under the dataset `pooled`.
        `tables["pooled"]` adds heterogeneity and the prediction interval (`next_low`,
        `next_high`). `tables["sites"]` has what each site contributed.
    """
    validation.share(confidence_level, "confidence level")
    sources = named(sites)
    check_folder(out, inputs=[source for _, source in sources if not isinstance(source, Results)])
    opened = open_sites(sources)
    metrics = opened.metrics.filter(pl.col("metric").is_in(SHARES + UNBOUNDED))
    pairs = opened.comparisons.rename({"difference": "estimate"})
    rows = _weighed(pl.concat([metrics, pairs], how="diagonal"), opened.levels)
    pooled, used = _pooled(rows, confidence_level)
    single, paired = pooled.filter(pl.col("a").is_null()), pooled.drop_nulls("a")
    if single.filter(pl.col("sites") > 1, pl.col("metric") != "failed_share").is_empty():
        raise InputError(_nothing_shared(metrics))
    details = {"methods": METHODS, "comparator": opened.comparator, "first_made": opened.first_made}
    results = Results(
        kind="pool",
        metrics=conform(METRICS, single),
        comparisons=_comparisons(paired),
        tables={"pooled": pooled, "sites": used},
        details=details,
        notes=(*opened.notes, *pooled_notes(opened, pooled)),
        provenance=Provenance(
            opened.inputs, {"confidence_level": confidence_level, **opened.options}
        ),
    )
    terms = terms_for(results)
    results = replace(
        results,
        summary=tuple(summary(pooled, len(opened.levels), terms)),
        checks=checks_frame(pooled_checks(opened, pooled, terms)),
    )
    if out is not None:
        results.save(out)
    return results


def _nothing_shared(metrics: pl.DataFrame) -> str:
    by_site = metrics.group_by("dataset", maintain_order=True).agg(
        pl.col("model", "finding").drop_nulls().unique().sort().head(4).str.join(", ")
    )
    found = "; ".join(
        f"{site} has {models} for {what}" for site, models, what in by_site.rows()[:4]
    )
    return (
        f"No two sites have an estimate for the same model and finding: {found}. "
        "Give models and findings the same names at every site."
    )


def _weighed(rows: pl.DataFrame, levels: dict[str, float]) -> pl.DataFrame:
    """Number each quantity in order of first appearance, and size each site's estimate of it."""
    first = pl.col("row").min().over(_KEYS)
    rows = rows.with_row_index("row").with_columns(
        analysis=first.rank("dense").cast(pl.Int64) - 1,
        is_share=pl.col("a").is_null() & pl.col("metric").is_in(SHARES),
        level=pl.col("dataset").replace_strict(levels, return_dtype=pl.Float64),
    )
    given = ("estimate", "low", "high", "se", "effective_n", "level", "is_share")
    size = precision(**{name: rows[name].to_numpy() for name in given})
    return rows.with_columns(size=size).sort("analysis", "row")


def _pooled(rows: pl.DataFrame, level: float) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Give a row for each quantity, and a row for each site that went into a pooled one."""
    usable = pl.col("size") > 0
    counts = pl.col("n", "positives", "patients").filter(usable)
    heads = rows.group_by("analysis", maintain_order=True).agg(
        pl.col(*_KEYS, "is_share").first(),
        pl.when(counts.null_count() == 0).then(counts.sum()),
        sites=usable.sum(),
        note=pl.col("note").filter(usable).drop_nulls().unique().sort().str.join("; "),
    )
    used = rows.filter(usable, usable.sum().over("analysis") > 1)
    shared = heads.filter(pl.col("sites") > 1)
    values, sizes = used["estimate"].to_numpy(), used["size"].to_numpy()
    terms, fits = np.empty((3, used.height)), []
    spans = pairwise([0, *shared["sites"].cum_sum()])
    for (start, stop), is_share in zip(spans, shared["is_share"], strict=True):
        at = slice(start, stop)
        fit, terms[:, at] = _fit(values[at], sizes[at], is_share, level)
        fits.append(fit)
    fitted = shared.select("analysis").hstack(pl.DataFrame(fits, infer_schema_length=None))
    alone = pl.lit("fewer than two sites have this estimate")
    pooled = heads.join(fitted, on="analysis", how="left", maintain_order="left").with_columns(
        dataset=pl.lit(POOLED),
        method=pl.lit("random-effects"),
        note=pl.when(pl.col("sites") > 1).then("note").otherwise(alone),
    )
    each = used.select(
        "analysis", pl.col("dataset").alias("site"), "estimate", "low", "high", "n", "positives"
    )
    return conform(_POOLED, pooled), each.with_columns(yi=terms[0], vi=terms[1], weight=terms[2])


def _fit(
    values: Floats, sizes: Floats, is_share: bool, level: float
) -> tuple[dict[str, Any], Sequence[Floats]]:
    """Pool one quantity. Also give each site's value, variance and weight on the pooling scale."""
    values, variances = log_odds(values, sizes) if is_share else (values, 1 / sizes)
    back: Callable[[Array], Floats] = expit if is_share else np.asarray
    fit = random_effects(values, variances, confidence_level=level)
    figures = back(np.array([fit.mean, fit.low, fit.high, fit.next_low, fit.next_high])).tolist()
    row = {
        **dict(zip(("estimate", "low", "high", "next_low", "next_high"), figures, strict=True)),
        "se": fit.se * (figures[0] * (1 - figures[0]) if is_share else 1),
        # Intervals at other levels take their degrees of freedom from this.
        "effective_n": float(len(values)),
        "scale": "log odds" if is_share else "plain",
        "tau": fit.tau,
        "i_squared": fit.i_squared,
        "q": fit.q,
        "p_heterogeneity": fit.p,
        "p": None if is_share else fit.p_zero,
    }
    return row, (values, variances, fit.shares)


def _comparisons(paired: pl.DataFrame) -> pl.DataFrame:
    """Correct the pooled differences for their number, within each metric."""
    frame = conform(COMPARISONS, paired.rename({"estimate": "difference"}))
    if frame.is_empty():
        return frame
    adjusted = pl.col("p").map_batches(lambda p: pl.Series(holm(p.to_numpy())), pl.Float64)
    family = "metric", pl.col("model").is_null()
    return frame.with_columns(p_adjusted=adjusted.over(family).fill_nan(None))
