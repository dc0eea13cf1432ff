"""The picture of 1,000 cases."""

from overread.reporting import theme
from overread.reporting.charts import Spec

_PERSON = (
    "M0,-1A.42,.42 0 1 1 0,-.16A.42,.42 0 1 1 0,-1Z"
    "M-.72,1L-.72,.6C-.72,.2 -.45,.02 0,.02C.45,.02 .72,.2 .72,.6L.72,1Z"
)
_CROSS = (
    "M-.85,-.5L-.5,-.85L0,-.35L.5,-.85L.85,-.5L.35,0L.85,.5L.5,.85L0,.35L-.5,.85L-.85,.5L-.35,0Z"
)
# Name, expected share of cases, shape, fill and outline.
_OUTCOMES = (
    ("Missed", "{0}.prevalence * (1 - {0}.sensitivity)", _CROSS, "#b3261e", "#b3261e"),
    ("Found", "{0}.prevalence * {0}.sensitivity", _PERSON, theme.BLUE, theme.BLUE),
    ("False alert", "(1 - {0}.prevalence) * (1 - {0}.specificity)", _PERSON, "#fdeccb", "#c98500"),
    ("Rightly cleared", "", _PERSON, "#dde2e7", "#dde2e7"),
)
_AS_AGREEMENT = ("Only the comparator", "Both positive", "Only the model", "Both negative")


def spec(*, agreement: bool) -> Spec:
    """Draw 1,000 cases by outcome from one row of sensitivity, specificity and prevalence."""
    names, shares, shapes, fills, outlines = (list(part) for part in zip(*_OUTCOMES, strict=True))
    names = list(_AS_AGREEMENT) if agreement else names

    def counts(row: str) -> list[str]:
        some = [f"round(1000 * {share.format(row)})" for share in shares[:3]]
        return [*some, f"max(0, 1000 - {' - '.join(some)})"]

    ends = [" + ".join(counts("datum")[: place + 1]) for place in range(3)]
    outcome = "".join(f"datum.case < {e} ? '{n}' : " for e, n in zip(ends, names, strict=False))
    totals = ", ".join(counts("data('rows')[0]"))
    legend = {
        "orient": "top",
        "columns": 4,
        "symbolSize": 170,
        "labelFontSize": 13,
        "labelExpr": f"datum.value + ': ' + (data('rows')[0] ? [{totals}][datum.index] : '')",
    }

    def look(options: list[str]) -> Spec:
        scale = {"domain": names, "range": options}
        return {"field": "outcome", "title": None, "scale": scale, "legend": legend}

    def place(field: str, last: int, **more: bool) -> Spec:
        scale = {"domain": [-0.5, last + 0.5], "nice": False, "zero": False, **more}
        return {"field": field, "type": "quantitative", "axis": None, "scale": scale}

    return {
        "width": 640,
        "height": 282,
        "usermeta": {"aspect": 0.44},
        "description": f"1,000 cases, drawn as one of: {', '.join(names)}.",
        "transform": [
            {"calculate": "sequence(1000)", "as": "case"},
            {"flatten": ["case"]},
            {"calculate": f"{outcome}'{names[3]}'", "as": "outcome"},
            {"calculate": "floor(datum.case / 20)", "as": "across"},
            {"calculate": "datum.case % 20", "as": "down"},
        ],
        "mark": {
            "type": "point",
            "opacity": 1,
            "strokeWidth": 0.8,
            "aria": False,
            "size": {"expr": "pow(width / 50 * 0.82, 2)"},
        },
        "encoding": {
            "x": place("across", 49),
            "y": place("down", 19, reverse=True),
            "shape": look(shapes),
            "fill": look(fills),
            "stroke": look(outlines),
        },
    }
