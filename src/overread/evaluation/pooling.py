"""Pooling the results of hospitals that cannot share rows."""

import math
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl
from scipy.special import expit, logit

from overread.arrays import Array, Floats
from overread.errors import InputError
from overread.evaluation.pooled_answers import METHODS, pooled_checks, pooled_notes, summary
from overread.evaluation.sites import Sites, Sources, named, open_sites
from overread.reporting.folder import check_folder
from overread.reporting.glossary import terms_for
from overread.results.frames import COMPARISONS, METRICS, checks_frame, conform
from overread.results.provenance import Provenance
from overread.results.results import Results
from overread.stats import validation
from overread.stats.intervals import normal_quantile
from overread.stats.meta_analysis import log_odds, random_effects
from overread.stats.multiplicity import holm

POOLED = "pooled"
_NO_ERROR = 1e-9
SHARES = (
    *("auroc", "partial_auroc", "auprc", "sensitivity", "specificity", "ppv", "npv"),
    *("accuracy", "balanced_accuracy", "prevalence", "failed_share", "brier"),
)
UNBOUNDED = ("calibration_slope", "calibration_intercept", "kappa", "weighted_kappa")
METRIC_KEYS = ("model", "finding", "subgroup", "operating_point", "prevalence", "metric")
PAIR_KEYS = ("model", "finding", "subgroup", "operating_point", "metric", "a", "b")


@dataclass(frozen=True)
class Analysis:
    """One quantity pooled: its row, and the rows of the sites that went into it."""

    row: dict[str, Any]
    sites: list[dict[str, Any]]


def pool(
    sites: Sources, *, out: str | os.PathLike[str] | None = None, confidence_level: float = 0.95
) -> Results:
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
    single = list(_analyses(opened, metrics, METRIC_KEYS, confidence_level))
    paired = list(_analyses(opened, pairs, PAIR_KEYS, confidence_level))
    if all(one.row["sites"] < 2 or one.row["metric"] == "failed_share" for one in single):
        raise InputError(_nothing_shared(metrics))
    every = list(enumerate(single + paired))
    pooled = pl.DataFrame([{"analysis": i, **a.row} for i, a in every], infer_schema_length=None)
    pooled = pooled.with_columns(conform(COMPARISONS, pooled).select("a", "b")).fill_nan(None)
    used = [{"analysis": i, **site} for i, analysis in every for site in analysis.sites]
    results = Results(
        kind="pool",
        metrics=conform(METRICS, (analysis.row for analysis in single)),
        comparisons=_comparisons(paired),
        tables={"pooled": pooled, "sites": pl.DataFrame(used, infer_schema_length=None)},
        details={"methods": METHODS, "comparator": opened.comparator},
        notes=(*opened.notes, *pooled_notes(opened, pooled)),
        provenance=Provenance(opened.inputs, {"confidence_level": confidence_level}),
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


def _analyses(
    sites: Sites, rows: pl.DataFrame, keys: Sequence[str], level: float
) -> Iterator[Analysis]:
    """Pool each quantity that any site reported. The order is that of first appearance."""
    groups: dict[tuple[Any, ...], list[dict[str, Any]]] = {}
    for row in rows.iter_rows(named=True):
        row["level"] = sites.levels[row["dataset"]]
        groups.setdefault(tuple(row[key] for key in keys), []).append(row)
    for names, members in groups.items():
        yield _pooled(dict(zip(keys, names, strict=True)), members, level)


def _pooled(names: dict[str, Any], members: list[dict[str, Any]], level: float) -> Analysis:
    is_share = "a" not in names and names["metric"] in SHARES
    usable = [row for row in members if _size(row, is_share)]
    row = {**names, "dataset": POOLED, "sites": len(usable), "method": "random-effects"}
    for count in ("n", "positives", "patients"):
        counts = [member.get(count) for member in usable]
        row[count] = None if None in counts else sum(filter(None, counts))
    if len(usable) < 2:
        return Analysis({**row, "note": "fewer than two sites have this estimate"}, [])
    values = np.array([member["estimate"] for member in usable])
    sizes = np.array([_size(member, is_share) for member in usable])
    values, variances = log_odds(values, sizes) if is_share else (values, 1 / sizes)
    back: Callable[[Array], Floats] = expit if is_share else np.asarray
    fit = random_effects(values, variances, confidence_level=level)
    figures = back(np.array([fit.mean, fit.low, fit.high, fit.next_low, fit.next_high])).tolist()
    row |= dict(zip(("estimate", "low", "high", "next_low", "next_high"), figures, strict=True))
    row |= {
        "se": fit.se * (figures[0] * (1 - figures[0]) if is_share else 1),
        # Intervals at other levels take their degrees of freedom from this.
        "effective_n": float(len(usable)),
        "scale": "log odds" if is_share else "plain",
        "tau": fit.tau,
        "i_squared": fit.i_squared,
        "q": fit.q,
        "p_heterogeneity": fit.p,
        "p": None if is_share else fit.p_zero,
        "note": "; ".join(sorted({member["note"] for member in usable} - {None})) or None,
    }
    shown = ("estimate", "low", "high", "n", "positives")
    sites = [
        {"site": member["dataset"], **{name: member.get(name) for name in shown}}
        | {"yi": float(value), "vi": float(variance), "weight": float(share)}
        for member, value, variance, share in zip(
            usable, values, variances, fit.shares, strict=True
        )
    ]
    return Analysis(row, sites)


def _size(row: dict[str, Any], is_share: bool) -> float:
    """Give a share's effective count, or any other estimate's precision; 0 if it has none.

    Where there is no standard error, as for a PPV at a stated prevalence, the interval implies it.
    """
    value, low, high, se = (
        math.nan if row[name] is None else row[name] for name in ("estimate", "low", "high", "se")
    )
    if not math.isfinite(value):
        return 0.0
    width = 2 * normal_quantile(row["level"])
    if not is_share:
        se = se if se > _NO_ERROR else (high - low) / width
        return 1 / se**2 if se > _NO_ERROR else 0.0
    if 0 < value < 1 and se > _NO_ERROR:
        return float(value * (1 - value) / se**2)
    if row["effective_n"]:
        return float(row["effective_n"])
    if 0 < low < value < high < 1:
        return float((width / (logit(high) - logit(low))) ** 2 / (value * (1 - value)))
    # The count whose exact interval, with no hit or no miss, would be as wide.
    return math.log((1 - row["level"]) / 2) / math.log1p(low - high) if 0 < high - low < 1 else 0.0


def _comparisons(paired: Sequence[Analysis]) -> pl.DataFrame:
    """Correct the pooled differences for their number, within each metric."""
    rows = ({**analysis.row, "difference": analysis.row.get("estimate")} for analysis in paired)
    frame = conform(COMPARISONS, rows)
    adjusted = pl.col("p").map_batches(lambda p: pl.Series(holm(p.to_numpy())), pl.Float64)
    family = "metric", pl.col("model").is_null()
    return frame.with_columns(p_adjusted=adjusted.over(family).fill_nan(None)) if paired else frame
