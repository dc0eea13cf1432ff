"""The look that every chart shares, in the page and in exported figures."""

from typing import Any

INK = "#1d2733"
MUTED = "#5b6775"
FAINT = "#9aa4af"
GRID = "#e6e9ed"
BLUE = "#0b6aa2"
RED = "#c4500a"
# After Okabe and Ito, darkened where a thin line would be faint on white.
PALETTE = (
    BLUE,
    RED,
    "#00875f",
    "#b5609a",
    "#c99400",
    "#4aa8dc",
    INK,
    "#8a8f98",
    "#5d3a9b",
    "#7a5230",
)
DASHES = ((1, 0), (7, 3), (2, 2), (9, 3, 2, 3))
SHAPES = ("circle", "square", "diamond", "triangle-up", "triangle-down", "cross")
# It stops short of dark, so that every cell of a heat map takes the same dark text.
LIGHT_TO_DARK = ("#f6f9fb", "#d3e5f2", "#a3cae5", "#62a5d2")

_TITLES = {"titleColor": MUTED, "titleFontSize": 12, "titleFontWeight": "normal"}

CONFIG: dict[str, Any] = {
    "font": "Helvetica, Arial, Liberation Sans, sans-serif",
    "background": "white",
    "padding": 6,
    "view": {"stroke": None, "continuousWidth": 560, "continuousHeight": 260},
    "axis": {
        **_TITLES,
        "titlePadding": 8,
        "labelColor": MUTED,
        "labelFontSize": 11.5,
        "labelPadding": 5,
        "labelLimit": 240,
        "gridColor": GRID,
        "domainColor": FAINT,
        "tickColor": FAINT,
        "tickSize": 4,
    },
    "axisXQuantitative": {"tickCount": {"expr": "clamp(width / 60, 2, 7)"}, "labelSeparation": 6},
    "axisYQuantitative": {"tickCount": 6},
    "axisDiscrete": {
        "labelColor": INK,
        "labelFontSize": 12,
        "labelPadding": 8,
        "ticks": False,
        "domain": False,
    },
    "legend": {
        **_TITLES,
        "orient": "bottom",
        "labelColor": INK,
        "labelFontSize": 12,
        "labelLimit": 220,
        "columnPadding": 16,
        "rowPadding": 4,
        "offset": 12,
        "symbolOpacity": 1,
    },
    "header": {**_TITLES, "labelColor": INK, "labelFontSize": 12},
    "title": {"color": INK, "fontSize": 13, "anchor": "start"},
    "mark": {"color": BLUE},
    "rule": {"color": BLUE},
    "text": {"color": INK, "fontSize": 11.5},
    "line": {"strokeWidth": 2, "strokeJoin": "round"},
    "range": {
        "category": PALETTE,
        "heatmap": LIGHT_TO_DARK,
        "ramp": LIGHT_TO_DARK,
        "symbol": SHAPES,
    },
}
