"""Across all thresholds: ROC, precision-recall, calibration, score and decision curves."""

from collections.abc import Iterator

import polars as pl

from overread.reporting import charts, theme
from overread.reporting.blocks import Chart, Explorer, Section, View
from overread.reporting.charts import Spec
from overread.reporting.formats import percent
from overread.reporting.glossary import TERMS
from overread.reporting.sections.evaluation_parts.study import CELL, Study, position
from overread.reporting.shown import written
from overread.reporting.views import table_view

_FINDING = ("dataset", "finding")
_MOST_LINES = 10
# How far a decision curve's axis goes below zero, as a share of the best net benefit.
_BELOW_ZERO = 0.2
_GUIDE = {"color": theme.FAINT, "strokeDash": [4, 4], "strokeWidth": 1.2}


def section(study: Study) -> Section:
    """Draw the curves of the chosen finding."""
    views = [*_ranking(study), *_calibration(study), *_distribution(study), *_decision(study)]
    if not views:
        return Section("Across all thresholds", ())
    explorer = Explorer(study.cells, (*views, _figures(study)), exported=CELL)
    return Section("Across all thresholds", (explorer,))


def _keys(study: Study) -> tuple[str, ...]:
    """All models share a chart, unless they are too many to tell apart."""
    return _FINDING if len(study.models) <= _MOST_LINES else CELL


def _lines(
    study: Study, rows: pl.DataFrame, x: tuple[str, str], y: tuple[str, str], *, unit: bool = True
) -> Spec:
    spec = charts.lines(
        rows.clear(),
        x=x[0],
        y=y[0],
        x_title=x[1],
        y_title=y[1],
        colour="model" if 1 < len(study.models) <= _MOST_LINES else None,
        order=study.by_name,
        x_percent=True,
        percent=True,
        x_domain=(0, 1) if unit else None,
        domain=(0, 1) if unit else None,
    )
    for layer in spec["layer"]:
        layer["mark"]["clip"] = not unit
    return spec | {"width": 320, "height": 300}


def _diagonal(end: str = "1") -> Spec:
    """The dashed line on which both axes are equal, up to the largest value of `end`."""
    start = {"field": "start", "type": "quantitative"}
    return {
        "transform": [
            {"calculate": end, "as": "end"},
            {"aggregate": [{"op": "max", "field": "end", "as": "end"}]},
            {"calculate": "0", "as": "start"},
        ],
        "mark": {"type": "rule", **_GUIDE},
        "encoding": {"x": start, "y": start, "x2": {"field": "end"}, "y2": {"field": "end"}},
    }


def _rounded(rows: pl.DataFrame, *columns: str, digits: int = 4) -> pl.DataFrame:
    return rows.select(*CELL, pl.col(columns).cast(pl.Float64).round(digits))


def _ranking(study: Study) -> Iterator[View]:
    curve = study.table("curve")
    if curve is None:
        return
    # Flagging nothing is a point of every ROC curve.
    origin = curve.select(CELL).unique().with_columns(sensitivity=0.0, specificity=1.0)
    rows = pl.concat([origin, curve], how="diagonal_relaxed").sort(CELL, maintain_order=True)
    rows = _rounded(
        rows.with_columns(false=1 - pl.col("specificity")), "sensitivity", "false", "ppv"
    )
    rows = rows.with_columns(pl.col("ppv").backward_fill().over(CELL))
    chance = study.whole.filter(metric="prevalence").group_by(_FINDING)
    chance_level = chance.agg(chance=pl.col("estimate").max().round(4))
    rows = rows.join(chance_level, on=_FINDING, how="left", maintain_order="left")
    caught, cleared = map(study.measure_name, ("sensitivity", "specificity"))
    step = {"window": [{"op": "row_number", "as": "step"}]}

    roc = _lines(study, rows, ("false", f"100% minus {cleared.lower()}"), ("sensitivity", caught))
    roc["layer"][0] |= {"transform": [step]}
    roc["layer"][0]["encoding"]["order"] = {"field": "step"}
    roc["layer"].append(_diagonal())
    caption = "Nearer the top left corner is better. The grey line is a coin toss."
    yield View(Chart("roc", "ROC curve", roc, caption, half=True), rows, _keys(study))

    pr = _lines(study, rows, ("sensitivity", f"{caught} (recall)"), ("ppv", "PPV (precision)"))
    pr["layer"][0] |= {"transform": [step]}
    pr["layer"][0]["encoding"]["order"] = {"field": "step"}
    pr["layer"][0]["mark"]["interpolate"] = "step-before"
    level = {"y": {"aggregate": "max", "field": "chance", "title": "PPV (precision)"}}
    pr["layer"].append({"mark": {"type": "rule", **_GUIDE}, "encoding": level})
    caption = "How many alerts are right as more cases are caught. The grey line is guessing."
    chart = Chart("precision-recall", "Precision-recall curve", pr, caption, half=True)
    yield View(chart, rows, _keys(study))


def _calibration(study: Study) -> Iterator[View]:
    if (table := study.table("calibration")) is None:
        return
    rows = _rounded(table, "predicted", "observed", "low", "high")
    x, y = ("predicted", "Predicted probability"), ("observed", "Share with the finding")
    spec = _lines(study, rows, x, y, unit=False)
    dots = spec["layer"][1]
    dots["mark"] |= {"opacity": 1, "size": 26, "clip": False}
    span = {
        **dots["encoding"],
        "y": {**dots["encoding"]["y"], "field": "low"},
        "y2": {"field": "high"},
    }
    spec["layer"].append({"mark": {"type": "rule", "opacity": 0.4}, "encoding": span})
    spec["layer"].append(_diagonal("max(datum.predicted, datum.high)"))
    caption = "On the grey line, a score of 20% means 20 in 100. Below it, risk is overstated."
    yield View(Chart("calibration", "Calibration", spec, caption, half=True), rows, _keys(study))


def _distribution(study: Study) -> Iterator[View]:
    if (table := study.table("distribution")) is None:
        return
    names = ["With the finding", "Without it"]
    outcome = pl.when(pl.col("outcome") == 1).then(pl.lit(names[0])).otherwise(pl.lit(names[1]))
    rows = table.select(
        *CELL,
        pl.col("from", "to").round_sig_figs(7),
        share=(pl.col("share") * (2 * pl.col("outcome").cast(pl.Int8) - 1)).round(4),
        outcome=outcome,
    )
    share = charts.quantity("share", "Share of the group")
    share["axis"] = {"labelExpr": "format(abs(datum.value), '.1~%')"}
    colour = charts.colours("outcome", names)
    colour["scale"]["range"] = [theme.BLUE, theme.FAINT]
    spec = {
        "width": 320,
        "height": 300,
        "mark": {"type": "rect", "stroke": "white", "strokeWidth": 0.5},
        "encoding": {
            "x": charts.quantity("from", "Score") | {"axis": {"grid": False}},
            "x2": {"field": "to"},
            "y": share,
            "y2": {"datum": 0},
            "color": colour,
        },
    }
    caption = "The chosen model's scores: with the finding above the line, without it below."
    yield View(Chart("scores", "Scores by outcome", spec, caption, half=True), rows, CELL)


def _decision(study: Study) -> Iterator[View]:
    if (table := study.table("decision_curve")) is None:
        return
    for (prevalence,), part in table.group_by("prevalence", maintain_order=True):
        rows = _rounded(part, "threshold", "net_benefit", "low", "high", "treat_all", digits=5)
        # Far below the axis, acting on everyone is never seen and takes a second to draw as PNG.
        everyone = pl.col("treat_all")
        in_sight = (everyone.shift() > -_BELOW_ZERO * 2 * everyone.max()).fill_null(True)
        rows = rows.with_columns(treat_all=pl.when(in_sight.over(CELL)).then(everyone))
        at = "" if prevalence is None else f" at {percent(prevalence)} prevalence"
        caption = (
            "A model helps where its line is above both acting on everyone (grey) and on no one "
            "(zero). At 10%, one case found is worth nine false alerts."
        )
        if prevalence is not None:
            caption += " Scores are read as risks as they stand, not adjusted to this prevalence."
        name = "decision-curve" + ("" if prevalence is None else f"-{prevalence:g}")
        chart = Chart(name, f"Decision curve{at}", _decision_spec(study, rows), caption)
        if len(study.models) > 1:
            rows = rows.drop("low", "high")
        yield View(chart, rows, _keys(study))


def _decision_spec(study: Study, rows: pl.DataFrame) -> Spec:
    x, y = ("threshold", "Risk at which one would act"), ("net_benefit", "Net benefit per case")
    spec = _lines(study, rows, x, y, unit=False)
    place = spec["layer"][0]["encoding"]
    # Acting on everyone plunges without limit, so the axis follows the best result instead.
    best = "max(0.001, extent(pluck(data('rows'), 'net_benefit'))[1] || 0)"
    place["y"] |= {
        "axis": {},
        "scale": {"domain": {"expr": f"[-{_BELOW_ZERO} * {best}, 1.1 * {best}]"}, "nice": False},
    }
    everyone = {
        "x": place["x"],
        "y": {**place["y"], "field": "treat_all"},
        "detail": {"field": "model"},
    }
    spec["layer"].append({"mark": {"type": "line", "clip": True, **_GUIDE}, "encoding": everyone})
    nobody = charts.rule("y", 0)
    spec["layer"].append(nobody | {"mark": {"type": "rule", "color": theme.MUTED}})
    if len(study.models) == 1:
        band = {"x": place["x"], "y": {**place["y"], "field": "low"}, "y2": {"field": "high"}}
        spec["layer"].append(
            {"mark": {"type": "area", "opacity": 0.13, "clip": True}, "encoding": band}
        )
    return spec | {"width": 520, "height": 240}


def _figures(study: Study) -> View:
    rows = study.whole.filter(pl.col("operating_point").is_null(), pl.col("prevalence").is_null())
    rows = rows.sort(position("metric", list(TERMS)), maintain_order=True)
    meanings = {name: term.meaning for name, term in study.terms.items()}
    rows = rows.select(
        *CELL,
        "shown",
        "note",
        measure=written(rows["metric"], study.measure_name),
        meaning=pl.col("metric").replace_strict(meanings, default=None, return_dtype=pl.String),
    )
    columns = {
        "Measure": "measure",
        "Estimate": "shown",
        "What it means": "meaning",
        "Note": "note",
    }
    title = "Figures that need no threshold"
    return table_view("all-thresholds", title, rows, CELL, columns, study.intervals)
