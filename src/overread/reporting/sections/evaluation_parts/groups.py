"""The same model in different subgroups and at different sites."""

from collections.abc import Iterator

import polars as pl

from overread.reporting.blocks import Block, Chart, Explorer, Heading, Section, Table, Text, View
from overread.reporting.formats import EMPTY, EVERYONE, number, p_value, subgroup_name
from overread.reporting.sections.evaluation_parts.comparisons import POINTS, tested
from overread.reporting.sections.evaluation_parts.study import (
    CELL,
    POOLED,
    Study,
    distinct,
    measure_forest,
    position,
)
from overread.reporting.shown import with_shown, written
from overread.reporting.views import offered, table_view

_MOST_GAPS = 20
_MOST_CAUTIONS = 60
_COUNTS = {"Cases": "n", "Positives": "positives", "Patients": "patients", "Note": "note"}
_TESTS = {"Difference": "shown", "p": "p", "Corrected p": "p_adjusted"}
_TRANSFERRED = ("threshold", "sensitivity", "specificity", "ppv", "alerts_per_1000")


def subgroups(study: Study) -> Section:
    """Forest plots by subgroup, with the gaps and their tests."""
    if len(study.subgroups) < 2:
        return Section("Subgroups", ())
    menus = (*CELL, "metric")
    split = study.measures.filter(pl.col("subgroup") != EVERYONE)
    choices = offered(split.sort(pl.col("dataset") == POOLED, maintain_order=True), *menus)
    gaps = _gaps(study, between_datasets=False)
    views = (*_spread(study, "subgroup", menus), _gap_view(study, gaps, "subgroup", menus))
    intro = Text(
        "A small subgroup has a wide interval, so look at how many positives each figure rests on. "
        "A gap counts as clear only if it survives the correction for the number of tests."
    )
    return Section(
        "Subgroups",
        (
            intro,
            *_clear_gaps(study, gaps),
            Explorer(choices, views, exported=CELL),
            *_thin(study),
            *_drops(study, between_datasets=False),
        ),
    )


def sites(study: Study) -> Section:
    """Forest plots by dataset, and what a frozen threshold does elsewhere."""
    if len(study.datasets) < 2:
        return Section("From site to site", ())
    menus = ("finding", "model", "subgroup", "metric")
    rows = study.measures.filter(pl.col("dataset") != POOLED)
    widest = rows.sort(
        pl.col("dataset").n_unique().over("finding"), descending=True, maintain_order=True
    )
    gaps = _gaps(study, between_datasets=True)
    views = (*_spread(study, "dataset", menus), _gap_view(study, gaps, "dataset", menus))
    explorer = Explorer(offered(widest, *menus), views, exported=menus[:2])
    blocks = (explorer, *_transfer(study), *_drops(study, between_datasets=True))
    return Section("From site to site", blocks)


def _spread(study: Study, by: str, menus: tuple[str, ...]) -> Iterator[View]:
    spec = measure_forest(study.measures, "label")
    amount = "format(datum.positives, ',') + (datum.positives == 1 ? ' positive' : ' positives')"
    label = f"datum.{by} + (isValid(datum.positives) ? '  ·  ' + {amount} : '')"
    spec["transform"] = [{"calculate": label, "as": "label"}]
    for layer in spec["layer"]:
        layer["encoding"]["y"]["axis"]["labelLimit"] = 340
    yield View(Chart(f"by-{by}", f"By {by}", spec, study.footnote), study.measures, menus)
    columns = {by.capitalize(): by, "Estimate": "shown", **_COUNTS}
    title = f"The figures by {by}, with their counts"
    yield table_view(
        f"by-{by}", title, study.measures, menus, columns, study.footnote, folded=by == "dataset"
    )


def _gaps(study: Study, *, between_datasets: bool) -> pl.DataFrame:
    gaps = study.comparisons.filter(
        pl.col("model").is_not_null(), pl.col("a").is_in(study.datasets) == between_datasets
    )
    if not between_datasets:
        gaps = gaps.with_columns(written(gaps[side], subgroup_name).alias(side) for side in "ab")
    return tested(gaps).select(
        *CELL,
        *("subgroup", "a", "b", "clear", "note", *_TESTS.values()),
        metric="measure",
        size=pl.col("difference").abs().round(3),
    )


def _gap_view(study: Study, gaps: pl.DataFrame, by: str, menus: tuple[str, ...]) -> View:
    columns = {by.capitalize(): "a", "Against": "b", **_TESTS, "Note": "note"}
    caption = f"{study.intervals} {POINTS}"
    return table_view(f"gaps-by-{by}", "Gaps and their tests", gaps, menus, columns, caption)


def _clear_gaps(study: Study, gaps: pl.DataFrame) -> Iterator[Block]:
    clear = gaps.filter("clear").sort("size", descending=True, maintain_order=True)
    tests = (gaps["p"] != EMPTY).sum()
    if clear.is_empty():
        if tests:
            yield Text("No gap is clear after correction. That does not show that there is none.")
        return
    about = {name.capitalize(): name for name in CELL if gaps[name].n_unique() > 1}
    columns = {**about, "Measure": "metric", "Subgroup": "a", "Against": "b", "Difference": "shown"}
    frame = clear[:_MOST_GAPS].select(**columns, **{"Corrected p": pl.col("p_adjusted")})
    rest = f"The {_MOST_GAPS} largest are shown; comparisons.csv has all. "
    caption = f"{rest if clear.height > _MOST_GAPS else ''}{study.intervals} {POINTS}"
    title = f"Clear gaps ({clear.height:,} of {tests:,} tested)"
    yield Table("clear-gaps", title, frame, caption, folded=clear.height > 8)


def _thin(study: Study) -> Iterator[Block]:
    """List the subgroup figures to be wary of, which the menus would show only one at a time."""
    caution = pl.col("note").str.extract("(rests on [^;]+|withheld[^;]*)")
    rows = study.measures.filter(pl.col("subgroup") != EVERYONE).with_columns(caution=caution)
    about = {"Dataset": "dataset"} if len(study.datasets) > 1 else {}
    frame = (
        rows.drop_nulls("caution")
        .select(**about, Finding="finding", Subgroup="subgroup", Caution="caution")
        .unique(maintain_order=True)
    )
    rest = f"The first {_MOST_CAUTIONS} are shown; metrics.csv has every note."
    title = f"Subgroups with little evidence ({frame.height:,})"
    yield Table(
        "thin-subgroups",
        title,
        frame[:_MOST_CAUTIONS],
        rest * (frame.height > _MOST_CAUTIONS),
        frame.height > 6,
    )


def _drops(study: Study, *, between_datasets: bool) -> Iterator[Block]:
    if (drops := study.table("drops")) is None:
        return
    drops = drops.filter(pl.col("a").is_in(study.datasets) == between_datasets)
    if drops.is_empty():
        return
    rows = with_shown(drops, "difference", "auroc")
    rows = rows.sort(position("dataset", [POOLED, *study.datasets]), maintain_order=True)
    name = str if between_datasets else subgroup_name
    rows = rows.with_columns(
        *(written(rows[side], name).alias(side) for side in "ab"), p=written(rows["p"], p_value)
    )
    columns = {"Group": "a", "Against": "b", "Mean": "mean_a", "Other mean": "mean_b"}
    columns |= {"Resampling": "resampling", "Difference": "shown", "p": "p"}
    columns |= {"Models": "models", "Findings": "findings"}
    rows = rows.with_columns(written(rows[f"mean_{s}"], number).alias(f"mean_{s}") for s in "ab")
    by = "dataset" if between_datasets else "subgroup"
    yield Heading("The gap in mean AUROC over all models")
    yield Text(
        "Resampling patients asks whether these models would show the gap on new patients. "
        "Resampling models asks whether other models like them would show it on these patients."
    )
    folded = rows.height > _MOST_GAPS * rows["dataset"].n_unique()
    title = f"Mean AUROC, {by} against {by}"
    view = table_view(
        f"mean-gaps-by-{by}", title, rows, ("dataset",), columns, study.intervals, folded=folded
    )
    yield Explorer(offered(rows, "dataset"), (view,), exported=("dataset",))


def _transfer(study: Study) -> Iterator[Block]:
    point = pl.col("operating_point")
    frozen = study.whole.filter(point.str.contains("@"), pl.col("prevalence").is_null())
    if frozen.is_empty():
        return
    wide = frozen.group_by(*CELL, point, maintain_order=True).agg(
        pl.col("positives").max(),
        *(pl.col("shown").filter(pl.col("metric") == m).first().alias(m) for m in _TRANSFERRED),
    )
    source = pl.col("dataset") == point.str.extract("@(.*)")
    wide = wide.with_columns(
        site=pl.when(source).then(pl.col("dataset") + " (chosen here)").otherwise("dataset"),
        operating_point=written(wide["operating_point"], study.point_name),
    ).sort(pl.len().over("finding"), descending=True, maintain_order=True)
    menus = ("finding", "model", "operating_point")
    columns = {"Dataset": "site", "Positives": "positives"} | {
        study.measure_name(m): m for m in _TRANSFERRED
    }
    points = distinct(wide, "operating_point")
    caption = f"Operating point: {points[0]}. " * (len(points) == 1) + study.intervals
    view = table_view("threshold-transfer", "What each site gets", wide, menus, columns, caption)
    yield Heading("A threshold fixed on one dataset, used on the others")
    yield Explorer(offered(wide, *menus), (view,), exported=menus)
