"""Correcting comparisons for multiplicity, and the check on gaps between subgroups."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from overread.evaluation.drops import ALL_MODELS
from overread.evaluation.settings import POOLED, Settings
from overread.reporting.formats import (
    interval,
    operating_point_name,
    p_value,
    percent,
    subgroup_name,
)
from overread.results.check import Check
from overread.stats.multiplicity import holm
from overread.words import plural

IS_GAP = pl.col("model").is_not_null()
IS_SUBGROUP_GAP = IS_GAP & pl.col("a").str.contains("=", literal=True)


def family_sentences(comparisons: pl.DataFrame) -> Iterator[str]:
    """Say how those comparisons that were made were corrected."""
    if comparisons.height:
        yield "Holm's correction was applied within families."
    if (pairs := comparisons.filter(~IS_GAP)).height:
        apart = ", with those in subgroups apart" * (pairs["subgroup"].drop_nulls() != "all").any()
        yield (
            "Models were compared in pairs on the cases that both scored, and their differences "
            f"form one family for each dataset, metric and operating point{apart}."
        )
    for between, rows in ("subgroups", IS_SUBGROUP_GAP), ("datasets", IS_GAP & ~IS_SUBGROUP_GAP):
        if comparisons.filter(rows).height:
            yield f"All gaps between {between} form one family."


def adjusted(comparisons: pl.DataFrame) -> pl.DataFrame:
    """Fill `p_adjusted`, and say why any difference is empty."""
    between_models = pl.struct("dataset", "metric", "operating_point", pl.col("subgroup") == "all")
    families = comparisons.with_row_index().group_by(
        IS_SUBGROUP_GAP.alias("gap"), pl.when(~IS_GAP).then(between_models).alias("family")
    )
    p, corrected = comparisons["p"].to_numpy(), np.full(comparisons.height, np.nan)
    for members in families.agg("index")["index"]:
        corrected[members.to_numpy()] = holm(p[members.to_numpy()])
    empty = pl.col("difference").is_null()
    return comparisons.with_columns(
        p_adjusted=pl.Series(corrected).fill_nan(None),
        note=pl.when(empty).then(pl.lit("undefined on one side or both")).otherwise("note"),
        method=pl.when(~empty).then("method"),
    )


def found_gaps(comparisons: pl.DataFrame, settings: Settings) -> pl.DataFrame:
    """Give the gaps between subgroups that survive correction, the clearest first."""
    gaps = comparisons.filter(IS_SUBGROUP_GAP, pl.col("p_adjusted") < settings.alpha)
    return gaps.sort(pl.col("finding").is_not_null(), "p", maintain_order=True)


def gap_sentence(row: dict[str, Any]) -> str:
    """Say which of two groups does worse, and by how much."""
    worse, better, size = row["a"], row["b"], [-row[name] for name in ("difference", "high", "low")]
    if row["difference"] > 0:
        worse, better, size = better, worse, [row[name] for name in ("difference", "low", "high")]
    if point := row["operating_point"]:
        what = f"{row['metric']} at {operating_point_name(point)}"
        amount = f"{interval(size[0], size[1], size[2], _points)} percentage points"
    else:
        what, amount = row["metric"].replace("_", " ").replace("auroc", "AUROC"), interval(*size)
    who = "Over all models" if row["model"] == ALL_MODELS else row["model"]
    p = p_value(row["p_adjusted"])
    return (
        f"{', '.join(filter(None, (who, row['finding'])))}: {what} is {amount} lower for "
        f"{subgroup_name(worse)} than for {subgroup_name(better)} (corrected p {p})."
    )


def _points(share: float | None) -> str:
    return percent(share).removesuffix("%")


def gap_checks(comparisons: pl.DataFrame, settings: Settings) -> Iterator[Check]:
    """Flag the clearest surviving gap of each model and finding, or pass each dataset."""
    found = found_gaps(comparisons, settings)
    keys = ["dataset", "model", "finding"]
    for row in found.unique(keys, keep="first", maintain_order=True).iter_rows(named=True):
        yield Check("subgroup-gap", "flagged", gap_sentence(row), *(row[key] for key in keys))
    gaps = comparisons.filter(IS_SUBGROUP_GAP, pl.col("dataset") != POOLED)
    for dataset, tests in (
        gaps.group_by("dataset", maintain_order=True).agg(pl.col("p").count()).rows()
    ):
        if not tests:
            yield Check("subgroup-gap", "skipped", "No gap could be estimated.", dataset)
        elif dataset not in found["dataset"]:
            message = (
                f"None of {plural(tests, 'gap')} between subgroups survives correction. "
                "That does not show that there is none: see the intervals."
            )
            yield Check("subgroup-gap", "passed", message, dataset)
