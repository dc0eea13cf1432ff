"""The columns of the four tables that every analysis fills."""

from collections.abc import Iterable, Mapping
from typing import Any

import polars as pl

from overread.results.check import Check

Rows = pl.DataFrame | Iterable[Mapping[str, Any]]


def schema_of(*runs: tuple[str, type[pl.DataType]]) -> pl.Schema:
    """Build a schema from runs of space-separated column names and their type."""
    return pl.Schema({name: kind() for names, kind in runs for name in names.split()})


METRICS = schema_of(
    ("dataset model finding subgroup operating_point", pl.String),
    ("prevalence", pl.Float64),
    ("metric", pl.String),
    ("estimate low high", pl.Float64),
    ("n positives patients", pl.Int64),
    ("method note", pl.String),
    ("se effective_n", pl.Float64),
)
# `a` and `b` name two models. Where `model` is filled they name two subgroups or two datasets,
# and the row is that model's gap between them.
COMPARISONS = schema_of(
    ("dataset finding subgroup operating_point metric a b", pl.String),
    ("difference low high p p_adjusted", pl.Float64),
    ("model", pl.String),
    ("n", pl.Int64),
    ("se effective_n", pl.Float64),
    ("method note", pl.String),
)
LEADERBOARD = schema_of(
    ("view dataset model", pl.String),
    ("findings", pl.Int64),
    ("mean_auroc mean_auprc", pl.Float64),
    ("wins rank rank_low rank_high", pl.Int64),
    ("mean_auroc_low mean_auroc_high mean_auprc_low mean_auprc_high", pl.Float64),
    ("mean_specificity mean_specificity_low mean_specificity_high", pl.Float64),
    ("mean_ppv mean_ppv_low mean_ppv_high", pl.Float64),
    ("subgroup members note", pl.String),
)
CHECKS = schema_of(("code status dataset model finding message", pl.String))
FRAMES = {
    "metrics": METRICS,
    "comparisons": COMPARISONS,
    "leaderboard": LEADERBOARD,
    "checks": CHECKS,
}


def _from_rows(rows: list[Mapping[str, Any]], name: str, kind: pl.DataType) -> pl.Series:
    empty = "all" if name == "subgroup" else None
    values = (row.get(name) for row in rows)
    cleaned = [
        empty if value is None or value == "" or value != value else value for value in values
    ]
    return pl.Series(name, cleaned, kind, strict=False)


def conform(schema: pl.Schema, rows: Rows = ()) -> pl.DataFrame:
    """Give `rows` exactly the columns of `schema`.

    Absent columns, NaN and empty text become null, and a null `subgroup` becomes `all`.
    """
    if not isinstance(rows, pl.DataFrame):
        listed = list(rows)
        return pl.DataFrame([_from_rows(listed, *item) for item in schema.items()])
    if rows.is_empty():
        return pl.DataFrame(schema=schema)

    present = set(rows.columns)

    def column(name: str, kind: pl.DataType) -> pl.Expr:
        values = (pl.col(name) if name in present else pl.lit(None)).cast(kind)
        if kind == pl.String:
            values = pl.when(values != "").then(values)
        elif kind == pl.Float64:
            values = values.fill_nan(None)
        return (values.fill_null("all") if name == "subgroup" else values).alias(name)

    return rows.with_columns(column(*item) for item in schema.items()).select(schema.names())


def checks_frame(checks: Iterable[Check]) -> pl.DataFrame:
    """Lay checks out as `Results.checks`."""
    return conform(CHECKS, map(vars, checks))
