"""What happens at the operating point: sliders, a picture of 1,000 cases, and the figures."""

import polars as pl

from overread.reporting.blocks import Chart, Explorer, Section, Sliders, Text, View
from overread.reporting.glossary import TERMS, has_comparator
from overread.reporting.sections.evaluation_parts import thousand_cases
from overread.reporting.sections.evaluation_parts.study import (
    CELL,
    Study,
    distinct,
    position,
)
from overread.reporting.shown import written
from overread.reporting.views import table_view

_TITLE = "At the operating point"
_MOST_POINTS_WITH_MEANINGS = 2


def section(study: Study) -> Section:
    """Show the counts that a threshold and a prevalence lead to."""
    rows = study.whole.drop_nulls("operating_point").join(study.cells, on=CELL, how="semi")
    if rows.is_empty():
        return Section(_TITLE, ())
    agreement = has_comparator(study.results)
    picture = Chart(
        "thousand-cases",
        "1,000 cases",
        thousand_cases.spec(agreement=agreement),
        "Expected counts, rounded to whole cases. Another prevalence assumes that sensitivity and "
        "specificity carry over, which a change in the kind of patient can break.",
    )
    tiles = {name: study.terms[name] for name in ("sensitivity", "specificity", "ppv", "npv")}
    views = (
        View(Sliders(picture, tiles, agreement), curve_points(study, rows), CELL),
        _figures(study, rows),
    )
    intro = Text(
        "A threshold turns scores into alerts. What the alerts are worth depends on how common "
        "the finding is where the model is used."
    )
    return Section(_TITLE, (intro, Explorer(study.cells, views, exported=CELL)))


def marked_points(rows: pl.DataFrame) -> pl.DataFrame:
    """Give each operating point's threshold, sensitivity, specificity and PPV in a row."""
    metrics = ("threshold", "sensitivity", "specificity", "ppv")
    return (
        rows.filter(pl.col("prevalence").is_null(), pl.col("operating_point").is_not_null())
        .group_by(*CELL, "operating_point", maintain_order=True)
        .agg(pl.col("estimate").filter(pl.col("metric") == m).first().alias(m) for m in metrics)
        .drop_nulls(["sensitivity", "specificity"])
    )


def curve_points(study: Study, rows: pl.DataFrame) -> pl.DataFrame:
    """Give the sliders' stops: each curve's points, and the operating points by name."""
    rates = pl.col("sensitivity", "specificity").round(8)
    marked = marked_points(rows)
    place = (*CELL, "sensitivity", "specificity")
    points = (
        marked.select(
            *CELL,
            "threshold",
            rates,
            names=written(marked["operating_point"], study.point_name),
            opening=pl.int_range(pl.len()).over(CELL) == 0,
        )
        .group_by(place, maintain_order=True)
        .agg(pl.col("threshold").first(), pl.col("names").str.join("\n"), pl.col("opening").any())
    )
    if (curve := study.table("curve")) is not None:
        stops = curve.filter(pl.col("threshold").is_finite())
        stops = stops.select(*CELL, "threshold", rates, opening=False)
        # An operating point stands in for the point of the curve that it hits.
        points = pl.concat([points, stops], how="diagonal_relaxed").unique(place, keep="first")
    observed = study.whole.filter(metric="prevalence").select(*CELL, observed="estimate")
    stated = " ".join(map(repr, rows["prevalence"].drop_nulls().unique(maintain_order=True)))
    points = points.join(observed.drop_nulls().unique(CELL), on=CELL).sort(
        *CELL, "specificity", -pl.col("sensitivity")
    )
    threshold = pl.col("threshold")
    return points.with_columns(
        threshold=pl.when(threshold.is_finite()).then(threshold),
        stated=pl.lit(stated or None, pl.String),
    )


def _figures(study: Study, rows: pl.DataFrame) -> View:
    points = distinct(rows, "operating_point")
    rows = rows.sort(
        pl.col("prevalence").fill_null(-1), position("metric", list(TERMS)), maintain_order=True
    )
    keys = ["metric", "prevalence"]
    names = [
        (metric, share, study.measure_name(metric, None, share), _meaning(study, metric, share))
        for metric, share in rows.select(keys).unique().rows()
    ]
    schema = pl.Schema({**rows.select(keys).schema, "measure": pl.String(), "meaning": pl.String()})
    labels = pl.DataFrame(names, schema, orient="row")
    long = rows.join(labels, on=keys, nulls_equal=True, maintain_order="left")
    kept = [*CELL, "operating_point", "measure", "meaning", "shown"]
    notes = (
        rows.filter(pl.col("note").is_not_null(), pl.col("estimate").is_null())
        .group_by(*CELL, "operating_point", maintain_order=True)
        .agg(shown=pl.col("note").unique(maintain_order=True).str.join("; "))
        .with_columns(measure=pl.lit("Why a figure is empty"))
    )
    parts = [long.select(kept), notes]
    if (origins := study.table("operating_points")) is not None:
        placed = rows.select(*CELL, "operating_point").unique(maintain_order=True)
        origin = placed.join(origins, on=["dataset", "operating_point"], maintain_order="left")
        origin = origin.select(*CELL, "operating_point", shown="origin")
        parts.insert(0, origin.with_columns(measure=pl.lit("Origin of the threshold")))
    shown, point = pl.col("shown"), pl.col("operating_point")
    wide = (
        pl.concat(parts, how="diagonal_relaxed")
        .group_by(*CELL, "measure", maintain_order=True)
        .agg(
            pl.col("meaning").first(), *(shown.filter(point == p).first().alias(p) for p in points)
        )
    )
    columns = {"Measure": "measure"} | {study.point_name(p): p for p in points}
    if len(points) <= _MOST_POINTS_WITH_MEANINGS:
        columns["What it means"] = "meaning"
    caption = (
        f"{study.intervals} A threshold chosen on this data is optimistic: "
        "expect a little less of it on new cases. Take a threshold for use from metrics.csv, "
        "which does not round it."
    )
    title = "The figures at each operating point"
    return table_view("operating-points", title, wide, CELL, columns, caption)


def _meaning(study: Study, metric: str, prevalence: float | None) -> str | None:
    return study.terms[metric].meaning if metric in study.terms and prevalence is None else None
