"""Vega-Lite specs that several reports share.

Arguments such as `x` and `label` name columns of the frame, in plain words without dots or
brackets. Categories keep the frame's order. Every spec has `layer`, so a caller can add to it.
"""

from collections.abc import Sequence
from typing import Any

import polars as pl

from overread.reporting import theme

Spec = dict[str, Any]
Domain = tuple[float, float] | None

_GRID_WIDTH = 680


def values(frame: pl.DataFrame) -> Spec:
    """Give a frame as a spec's `data`. Values that cannot be drawn become null."""
    if frame.is_empty():
        return {"values": []}
    floats = pl.selectors.float()
    finite = frame.with_columns(pl.when(floats.is_finite()).then(floats).name.keep())
    return {"values": finite.with_columns(pl.selectors.temporal().cast(pl.String)).to_dicts()}


def quantity(
    field: str, title: str | None, *, percent: bool = False, domain: Domain = None
) -> Spec:
    """Encode a number on an axis."""
    scale = {"domain": list(domain), "nice": False} if domain else {"zero": False}
    axis = {"format": ".1~%"} if percent else {}
    return {"field": field, "type": "quantitative", "title": title, "scale": scale, "axis": axis}


def category(field: str, **more: Any) -> Spec:
    """Encode names in the order of the rows."""
    return {"field": field, "type": "nominal", "sort": None, "title": None, **more}


def colours(field: str, order: Sequence[str] = ()) -> Spec:
    """Colour by `field`. With `order`, a name keeps its colour in every chart."""
    return category(field, legend={"columns": 4}, scale={"domain": list(order)} if order else {})


def _order(frame: pl.DataFrame, colour: str | None, order: Sequence[str]) -> Sequence[str]:
    """Fix the series, without which Vega-Lite gives colour and shape a legend each."""
    return order if order or not colour else frame[colour].unique(maintain_order=True).to_list()


def rule(channel: str, at: float) -> Spec:
    """A dashed reference line across the chart, at `at` on axis `x` or `y`."""
    return {
        "data": {"values": [{"at": at}]},
        "mark": {"type": "rule", "color": theme.MUTED, "strokeDash": [4, 4]},
        "encoding": {channel: {"field": "at", "type": "quantitative"}},
    }


def _tooltip(frame: pl.DataFrame, *fields: str | None) -> list[Spec]:
    return [
        {"field": field, "format": ".4~r", "type": "quantitative"}
        if frame.schema[field].is_float()
        else {"field": field}
        for field in dict.fromkeys(fields)
        if field and field in frame.columns
    ]


def forest(
    frame: pl.DataFrame,
    *,
    label: str,
    title: str | None,
    value: str = "estimate",
    low: str = "low",
    high: str = "high",
    text: str | None = None,
    colour: str | None = None,
    order: Sequence[str] = (),
    dodge: bool = False,
    reference: float | None = None,
    percent: bool = False,
    domain: Domain = None,
) -> Spec:
    """A row for each `label`, with its estimate and interval, and `text` at the right.

    With `dodge`, a label has several rows, one for each `colour`.
    """
    x = quantity(value, title, percent=percent, domain=domain)
    order = _order(frame, colour, order)
    place = {"y": category(label, axis={"labelPadding": 10})}
    if colour and dodge:
        place["y"]["axis"] |= {"grid": True, "tickBand": "extent"}
        place["yOffset"] = category(colour, sort=list(order) or None)
    paint = {"color": colours(colour, order)} if colour else {}
    shape = {"shape": colours(colour, order)} if colour else {}
    tooltip = _tooltip(frame, label, colour, *((text,) if text else (value, low, high)))
    layers = [
        {
            "mark": {"type": "rule", "strokeWidth": 2, "clip": bool(domain), "opacity": 0.75},
            "encoding": {**place, **paint, "x": {**x, "field": low}, "x2": {"field": high}},
        },
        {
            "mark": {"type": "point", "filled": True, "size": 46 if dodge else 70, "opacity": 1},
            "encoding": {**place, **paint, **shape, "x": x, "tooltip": tooltip},
        },
    ]
    if text:
        mark = {"type": "text", "align": "left", "x": {"expr": "width + 14"}}
        layers.append({"mark": mark, "encoding": {**place, "text": {"field": text}}})
    if reference is not None:
        layers.append(rule("x", reference))
    height = {"step": 15 if text else 11, "for": "offset"} if colour and dodge else {"step": 26}
    return {"data": values(frame), "width": 420, "height": height, "layer": layers}


def _column_headings(names: Sequence[str]) -> tuple[int, Spec]:
    """Widen a heat map's columns to hold their names upright, or slant names that will not fit."""
    needed = max((7 * len(str(name)) + 12 for name in names), default=_GRID_WIDTH + 1)
    axis = {"orient": "top", "labelPadding": 8, "labelLimit": 170}
    if needed * max(len(names), 1) <= _GRID_WIDTH:
        return max(needed, min(90, _GRID_WIDTH // len(names))), axis | {"labelAngle": 0}
    return 62, axis | {"labelAngle": -35, "labelAlign": "left", "labelBaseline": "middle"}


def heat_map(
    frame: pl.DataFrame,
    *,
    x: str,
    y: str,
    value: str,
    text: str | None = None,
    x_title: str | None = None,
    y_title: str | None = None,
    domain: Domain = None,
    tooltip: Sequence[str] = (),
    x_order: Sequence[str] = (),
    y_order: Sequence[str] = (),
) -> Spec:
    """A grid shaded by `value`, each cell showing `text`, or the value to two places."""
    scale: Spec = {"domain": list(domain), "clamp": True} if domain else {}
    scale |= {"interpolate": "lab"}
    step, labels = _column_headings(_order(frame, x, x_order))
    place = {
        "x": category(x, title=x_title, axis=labels, sort=list(x_order) or None),
        "y": category(y, title=y_title, sort=list(y_order) or None),
        "tooltip": _tooltip(frame, y, x, *(tooltip or (text or value,))),
    }
    shade = {"field": value, "type": "quantitative", "scale": scale, "legend": None}
    words = {"field": text} if text else {"field": value, "format": ".2f"}
    layers = [
        {
            "mark": {"type": "rect", "stroke": "white", "strokeWidth": 2, "cornerRadius": 3},
            "encoding": {**place, "color": shade},
        },
        {"mark": {"type": "text"}, "encoding": {**place, "text": words}},
    ]
    return {"data": values(frame), "width": {"step": step}, "height": {"step": 25}, "layer": layers}


def lines(
    frame: pl.DataFrame,
    *,
    x: str,
    y: str,
    x_title: str | None,
    y_title: str | None,
    colour: str | None = None,
    order: Sequence[str] = (),
    low: str | None = None,
    high: str | None = None,
    points: bool = False,
    x_percent: bool = False,
    percent: bool = False,
    x_domain: Domain = None,
    domain: Domain = None,
) -> Spec:
    """A line for each `colour`, with a band from `low` to `high`.

    `x` holds numbers, or names in order. `percent` and `domain` concern the y axis.
    """
    if frame.schema[x].is_numeric():
        across = quantity(x, x_title, percent=x_percent, domain=x_domain)
    else:
        across = category(x, title=x_title, axis={"labelAngle": 0, "labelOverlap": True})
    order = _order(frame, colour, order)
    up = quantity(y, y_title, percent=percent, domain=domain)
    paint = {"color": colours(colour, order)} if colour else {}
    dash = {}
    if colour:
        scale = {**paint["color"]["scale"], "range": theme.DASHES}
        legend = {"columns": 4, "symbolType": "stroke", "symbolSize": 420}
        paint["color"]["legend"] = legend
        dash["strokeDash"] = category(colour, scale=scale, legend=legend)
    place = {"x": across, "y": up, **paint}
    layers: list[Spec] = [{"mark": {"type": "line", "clip": True}, "encoding": {**place, **dash}}]
    if low and high:
        band = {**place, "y": {**up, "field": low}, "y2": {"field": high}}
        layers.append({"mark": {"type": "area", "opacity": 0.13, "clip": True}, "encoding": band})
    # Unseen points still answer the pointer.
    dot = {"type": "circle", "size": 36, "opacity": int(points), "clip": not points}
    tooltip = _tooltip(frame, colour, x, y, low, high)
    layers.append({"mark": dot, "encoding": {**place, "tooltip": tooltip}})
    return {"data": values(frame), "width": 560, "height": 260, "layer": layers}


def bars(
    frame: pl.DataFrame,
    *,
    label: str,
    value: str,
    title: str | None,
    text: str | None = None,
    colour: str | None = None,
    stacked: bool = False,
) -> Spec:
    """A horizontal bar for each `label`; one for each `colour`, side by side or `stacked`."""
    x = quantity(value, title) | {"scale": {"zero": True}}
    place = {"x": x, "y": category(label)}
    apart = colour is not None and not stacked
    if colour and apart:
        place["yOffset"] = category(colour)
    paint = {"color": colours(colour)} if colour else {}
    tooltip = _tooltip(frame, label, colour, text or value)
    layers: list[Spec] = [
        {
            "mark": {"type": "bar", "height": {"band": 0.8}},
            "encoding": {**place, **paint, "tooltip": tooltip},
        }
    ]
    if text and not stacked:
        mark = {"type": "text", "align": "left", "dx": 5}
        layers.append({"mark": mark, "encoding": {**place, "text": {"field": text}}})
    height = {"step": 16, "for": "offset"} if apart else {"step": 26}
    return {"data": values(frame), "width": 480, "height": height, "layer": layers}
