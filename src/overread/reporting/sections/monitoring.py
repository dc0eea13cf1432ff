"""The monitoring report: what changed, its charts, and what the charts could have shown."""

from collections.abc import Iterator
from datetime import date
from typing import Literal

import polars as pl

from overread.reporting import charts, formats, theme
from overread.reporting.blocks import (
    Block,
    Chart,
    Explorer,
    Notice,
    Section,
    Table,
    Text,
    View,
)
from overread.reporting.charts import Spec
from overread.reporting.glossary import terms_for
from overread.reporting.shown import with_shown
from overread.results.results import Results

_TONES: dict[str, Literal["good", "bad", "caution"]] = {
    "stands": "good",
    "withdrawn": "bad",
    "inconclusive": "caution",
}
_HEADLINE = ("sensitivity", "specificity", "alert_rate", "failed_share", "score_level")
_MOST_DRAWN = 6
# A letter's share of a chart's width.
_LETTER = 1 / 60
_CHART_KEY = (
    "Points are periods, with their 95% intervals; sparse periods are joined. The dashed line is "
    "the baseline's level. Grey marks the baseline, orange an alarm, and a vertical line a new "
    "version of the model."
)


def sections(results: Results) -> list[Section]:
    """Lay out a monitoring run."""
    parts = {
        "Stop rule": _stop_rule(results),
        "What changed": _alarms(results),
        "Main charts": _main_charts(results),
        "Baseline and since": _estimates(results),
        "Every chart": _every_chart(results),
        "What would be noticed": _reach(results),
    }
    filled = {title: tuple(blocks) for title, blocks in parts.items()}
    return [Section(title, blocks) for title, blocks in filled.items() if blocks]


def _stop_rule(results: Results) -> Iterator[Block]:
    for verdict in results.details.get("stop_rule", ()):
        status = verdict["status"]
        yield Notice(_TONES[status], status.capitalize(), verdict["says"], verdict["sentence"])


def _levels(frame: pl.DataFrame, column: str) -> list[str]:
    return [
        formats.number(value) if metric == "auroc" else formats.percent(value)
        for metric, value in frame.select("metric", column).rows()
    ]


def _day(column: str) -> pl.Expr:
    return pl.col(column).str.to_date().dt.to_string("%-d\N{NO-BREAK SPACE}%b\N{NO-BREAK SPACE}%Y")


def _alarms(results: Results) -> Iterator[Block]:
    alarms = results.tables["alarms"]
    if alarms.is_empty():
        return
    shown = alarms.select(
        Measure="chart",
        Baseline=pl.Series(_levels(alarms, "baseline")),
        Became=pl.Series(_levels(alarms, "level")),
        Since=_day("since"),
        Raised=_day("raised"),
        Until=pl.when(status="ongoing").then(pl.lit("ongoing")).otherwise(_day("until")),
        Where=pl.col("source").fill_null(formats.EMPTY),
    )
    caption = (
        "“Since” is the likeliest start, and “Raised” the end of the period in which the evidence "
        "reached its limit. “Where” is the group without which most of the change goes away."
    )
    yield Table("alarms", "Alarms", shown, caption)
    sources = results.tables["sources"].join(
        alarms.select("chart", "metric").unique(), on="chart", maintain_order="left"
    )
    if sources.height:
        shown = sources.select(
            Measure="chart",
            Since=_day("since"),
            Group="group",
            Exams=pl.Series([formats.percent(share, 0) for share in sources["share_during"]]),
            Baseline=pl.Series(_levels(sources, "before")),
            Became=pl.Series(_levels(sources, "during")),
            Elsewhere=pl.Series(_levels(sources, "elsewhere")),
        )
        caption = "A dash stands for no exams, or too few patients to show."
        yield Table("alarms-by-group", "Each alarm, group by group", shown, caption, folded=True)


def _versions(results: Results) -> pl.DataFrame:
    """Label each change by its value alone, but for one whose label the next would overprint."""
    periods, day = results.tables["periods"], pl.col("start").str.to_date()
    span = date.fromisoformat(periods["end"][-1]) - date.fromisoformat(periods["start"][0])
    value = pl.col("version").str.splitn("=", 2).struct.field("field_1")
    changes = results.tables["versions"].group_by("start", maintain_order=True)
    room = (day.shift(-1) - day).dt.total_days().fill_null(span.days) / max(span.days, 1)
    fits = room >= _LETTER * (pl.col("version").str.len_chars().clip(0, 18) + 1)
    return changes.agg(version=value.str.join(", ")).with_columns(
        label=pl.when(fits).then("version").otherwise(pl.lit(""))
    )


def _marks(results: Results) -> pl.DataFrame:
    """Gather all that is drawn on the charts, with a column `mark` that says what each row is."""
    tables = results.tables
    levels = tables["charts"].unique("chart", maintain_order=True).select("chart", "baseline")
    base = tables["periods"].filter(stage="baseline")
    base = base.group_by("stage").agg(pl.col("start").min(), pl.col("end").max()).drop("stage")
    marks = {
        "point": tables["points"].with_columns(pl.selectors.float().round(5)),
        "level": levels,
        "baseline": levels.select("chart").join(base, how="cross"),
        "alarm": tables["alarms"].select("chart", start="since", end="until"),
        "version": levels.select("chart").join(_versions(results), how="cross"),
    }
    parts = (frame.with_columns(mark=pl.lit(name)) for name, frame in marks.items())
    return pl.concat(parts, how="diagonal")


def _time(field: str) -> Spec:
    # One source for the axis, since a layer without rows has no extent to give.
    scale = {"type": "utc", "domain": {"expr": "[toDate(span[0]), toDate(span[1])]"}}
    axis = {"grid": False, "tickCount": 4, "format": "%-d %b %y", "labelOverlap": True}
    return {"field": field, "type": "temporal", "title": None, "scale": scale, "axis": axis}


def _whole_span(results: Results) -> list[Spec]:
    """Give every chart the same time axis."""
    periods = results.tables["periods"]
    return [{"name": "span", "value": [periods["start"][0], periods["end"][-1]]}]


def _measure_spec(results: Results, *, percent: bool, width: int) -> Spec:
    x = _time("start")
    middle = {**x, "field": "middle"}
    y = charts.quantity("estimate", None, percent=percent)
    span = {"x": x, "x2": {"field": "end"}}
    tooltip = [
        *({"field": name, "type": "temporal", "timeUnit": "utcyearmonthdate", "title": name}
          for name in ("start", "end")),
        *({"field": name, "format": ".3f"} for name in ("estimate", "low", "high")),
        {"field": "n", "title": "exams"},
    ]  # fmt: skip
    band = {"x": middle, "y": {**y, "field": "low"}, "y2": {"field": "high"}}
    label = {"type": "text", "align": "left", "dx": -2, "y": -7, "fontSize": 10.5, "limit": 110}
    dashed = {"type": "rule", "color": theme.MUTED, "strokeDash": [4, 4]}
    layers: list[tuple[str, Spec, Spec]] = [
        ("baseline", {"type": "rect", "color": theme.FAINT, "opacity": 0.14}, span),
        ("alarm", {"type": "rect", "color": theme.RED, "opacity": 0.13}, span),
        ("point", {"type": "area", "opacity": 0.14}, band),
        ("level", dashed, {"y": {**y, "field": "baseline"}}),
        ("point", {"type": "line", "strokeWidth": 1.4}, {"x": middle, "y": y}),
        ("point", {"type": "circle", "size": 18}, {"x": middle, "y": y, "tooltip": tooltip}),
        (
            "version",
            {"type": "rule", "color": theme.INK},
            {"x": x, "tooltip": {"field": "version"}},
        ),
        ("version", label, {"x": x, "text": {"field": "label"}}),
    ]
    centre = "(time(toDate(datum.start)) + time(toDate(datum.end))) / 2"
    return {
        "width": width,
        "height": 170,
        "transform": [{"calculate": centre, "as": "middle"}],
        "layer": [
            {
                "transform": [{"filter": {"field": "mark", "equal": name}}],
                "mark": mark,
                "encoding": by,
            }
            for name, mark, by in layers
        ],
        "params": _whole_span(results),
    }


def _cusum_spec(results: Results, width: int) -> Spec:
    """Evidence can reach thousands, so the axis is linear near the limit and logarithmic beyond."""
    scale = {"type": "symlog", "constant": 10}
    ticks = [0, 5, 10, 20, 50, 100, 300, 1_000, 10_000, 100_000]
    axis = {"values": ticks, "labelOverlap": "greedy"}
    y = {
        "field": "evidence",
        "type": "quantitative",
        "title": "Evidence",
        "scale": scale,
        "axis": axis,
    }
    sides = {"domain": ["fall", "rise"]}
    legend = {"symbolType": "stroke", "orient": "top-left", "labelExpr": "'for a ' + datum.label"}
    line = {
        "x": _time("end"),
        "y": y,
        "color": charts.category("direction", scale=sides, legend=legend),
        "strokeDash": charts.category("direction", scale=sides, legend=legend),
    }
    bar = {**y, "field": "limit", "aggregate": "max"}
    label = {"type": "text", "text": "alarm limit", "align": "left", "x": 4, "dy": -7}
    layers = [
        {
            "mark": {"type": "rule", "color": theme.INK, "strokeDash": [4, 4]},
            "encoding": {"y": bar},
        },
        {"mark": label, "encoding": {"y": bar}},
        {"mark": {"type": "line"}, "encoding": line},
    ]
    return {"width": width, "height": 170, "layer": layers, "params": _whole_span(results)}


def _main_charts(results: Results) -> Iterator[Block]:
    """Draw the foremost alarms, then the usual headline measures, each beside its CUSUM."""
    known = results.tables["charts"].drop_nulls("direction").unique("chart", maintain_order=True)
    headline = known.filter(pl.col("metric").is_in(_HEADLINE))["chart"]
    titles = list(dict.fromkeys([*results.tables["alarms"]["chart"], *headline]))[:_MOST_DRAWN]
    if titles:
        yield Text(_CHART_KEY, "small")
    marks, metrics = _marks(results), dict(known.select("chart", "metric").rows())
    for place, title in enumerate(titles, 1):
        spec = _measure_spec(results, percent=metrics[title] != "auroc", width=360)
        data = charts.values(marks.filter(chart=title).drop("chart"))
        yield Chart(f"chart-{place}", title, {**spec, "data": data}, half=True)
        data = charts.values(results.tables["cusum"].filter(chart=title).drop("chart"))
        spec = {**_cusum_spec(results, 360), "data": data}
        yield Chart(f"cusum-{place}", f"CUSUM: {title}", spec, half=True)


def _every_chart(results: Results) -> Iterator[Block]:
    choices = results.tables["charts"].select(Measure="chart").unique(maintain_order=True)
    if choices.is_empty():
        return
    marks = _marks(results).rename({"chart": "Measure"})
    paths = results.tables["cusum"].rename({"chart": "Measure"})
    paths = paths.with_columns(pl.selectors.float().round(2))
    level = Chart("measure", "Level", _measure_spec(results, percent=False, width=360), half=True)
    evidence = Chart("cusum", "CUSUM", _cusum_spec(results, 360), half=True)
    yield Explorer(choices, (View(level, marks, ("Measure",)), View(evidence, paths, ("Measure",))))


def _estimates(results: Results) -> Iterator[Block]:
    if results.metrics.is_empty():
        return
    names = {m: formats.metric_name(m, terms_for(results)) for m in results.metrics["metric"]}
    metrics = with_shown(results.metrics).with_columns(
        Finding="finding",
        Measure=pl.col("metric").replace(names),
        dataset=pl.col("dataset").str.to_titlecase(),
    )
    wide = metrics.pivot("dataset", index=["Finding", "Measure"], values="shown")
    wide = wide.select(c for c in wide if c.null_count() < len(c)).fill_null(formats.EMPTY)
    spans = "; ".join(
        f"{name.title()}: {a} to {b}" for name, (a, b) in results.details["spans"].items()
    )
    caption = f"{spans}. Intervals are for each span alone and raise no alarm."
    yield Table(
        "baseline-and-since", "Estimates with 95% intervals", wide, caption, wide.height > 30
    )


def _reach(results: Results) -> Iterator[Block]:
    watched = results.tables["charts"].drop_nulls("direction")
    if watched.is_empty():
        return
    yield Text(
        "A measure that moved to the level shown would raise an alarm within that time in half or "
        "more of cases, at the baseline's volume of exams and labels. A dash means that no change "
        "would. A longer baseline and more labels make smaller changes visible."
    )
    horizons = {f"In a {name}": f"noticed_in_{name}" for name in ("month", "quarter", "year")}
    levels = {
        heading: pl.Series(_levels(watched, column))
        for heading, column in {"Baseline": "baseline", **horizons}.items()
    }
    shown = watched.select(Measure="chart", Change="direction", **levels)
    yield Table("noticeable-changes", "Smallest noticeable change", shown, folded=shown.height > 30)
