"""Every finding at a glance, and which model covers which."""

from collections.abc import Iterator

import polars as pl

from overread.reporting import charts
from overread.reporting.blocks import Chart, Explorer, Section, View
from overread.reporting.formats import count
from overread.reporting.sections.evaluation_parts.study import (
    ALL_CLASSES,
    CELL,
    Study,
    daggered,
    distinct,
    position,
)
from overread.reporting.shown import written
from overread.reporting.views import offered, table_view

_MOST_INTERVALS = 60
_MOST_OPEN_ROWS = 20
_COVERAGE = {
    "covered": ("✓", "#c9dfee"),
    "constant": ("constant", "#efb78e"),
    "not estimable": ("too few", "#f6e7bf"),
    "not attempted": ("", "#f3f4f6"),
}


def section(study: Study) -> Section:
    """Set the findings and models side by side, if there is more than one of either."""
    rows = study.whole.filter(pl.col("finding") != ALL_CLASSES, pl.col("prevalence").is_null())
    if study.cells.height < 2:
        return Section("Results by finding", ())
    rows = study.with_measure(rows).sort(
        position("finding", study.findings), position("model", study.models), maintain_order=True
    )
    views = (*_forest(study, rows), _table(study, rows), *_coverage(study))
    explorer = Explorer(offered(study.cells, "dataset"), views, exported=("dataset",))
    return Section("Results by finding", (explorer,))


def _largest(rows: pl.DataFrame) -> int:
    return int(rows.group_by("dataset").len().select(pl.col("len").max().fill_null(0)).item())


def _forest(study: Study, rows: pl.DataFrame) -> Iterator[View]:
    rows = study.ready(rows.filter(metric="auroc").drop_nulls("estimate"))
    if len(study.findings) < 2 or not 1 < _largest(rows) <= _MOST_INTERVALS:
        return
    several = len(study.models) > 1
    spec = charts.forest(
        rows.clear(),
        label="finding",
        title="AUROC",
        text=None if several else "shown",
        colour="model" if several else None,
        order=study.by_name,
        dodge=several,
        reference=0.5,
    )
    caption = f"The dashed line is a coin toss. {study.footnote}"
    yield View(Chart("auroc", "AUROC by finding", spec, caption), rows, ("dataset",))


def _table(study: Study, rows: pl.DataFrame) -> View:
    metric, point = pl.col("metric"), pl.col("operating_point")
    first = point == point.drop_nulls().first().over("dataset")
    target = point.str.extract(r"^(\w+)=[^@]*$")
    at_first = (
        first & metric.is_in(["sensitivity", "specificity", "ppv"]) & target.ne_missing(metric)
    )
    rows = rows.filter(metric.is_in(["prevalence", "auroc", "auprc"]) | at_first)
    measures = distinct(rows.sort(point.is_not_null(), maintain_order=True), "measure")
    bare = pl.col("shown").str.replace(r" \(.*", "")
    rows = rows.with_columns(shown=pl.when(metric == "prevalence").then(bare).otherwise("shown"))
    wide = rows.group_by(CELL, maintain_order=True).agg(
        pl.col("positives").max(),
        pl.col("trained").any(),
        *(
            pl.col("shown").filter(pl.col("measure") == name).first().alias(name)
            for name in measures
        ),
    )
    wide = wide.with_columns(
        positives=written(wide["positives"], count),
        model=daggered("model"),
    )
    columns = {"Finding": "finding", "Model": "model", "Positives": "positives"}
    columns |= {name: name for name in measures}
    if len(study.models) == 1 and not wide["trained"].any():
        del columns["Model"]
    caption = f"Read each AUPRC against the prevalence, its chance level. {study.footnote}"
    folded = len(study.findings) > 1 and _largest(wide) > _MOST_OPEN_ROWS
    title = "Main figures for every finding"
    return table_view("findings", title, wide, ("dataset",), columns, caption, folded=folded)


def _coverage(study: Study) -> Iterator[View]:
    rows = study.table("coverage")
    if rows is None or (rows["status"] == "covered").all():
        return
    signs = {status: sign for status, (sign, _) in _COVERAGE.items()}
    rows = rows.select(*CELL, "status", sign=pl.col("status").replace(signs))
    spec = charts.heat_map(
        rows.clear(),
        x="model",
        y="finding",
        value="status",
        text="sign",
        tooltip=("status",),
        x_order=study.models,
        y_order=study.findings,
    )
    cells = spec["layer"][0]
    scale = {"domain": list(_COVERAGE), "range": [colour for _, colour in _COVERAGE.values()]}
    cells["encoding"]["color"] = charts.category("status", scale=scale, legend={"columns": 4})
    caption = "A constant output tells no two cases apart, so it counts as not covered."
    yield View(
        Chart("coverage", "Which model covers which finding", spec, caption), rows, ("dataset",)
    )
