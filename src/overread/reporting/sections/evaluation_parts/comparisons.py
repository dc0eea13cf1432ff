"""Model against model, on the same cases."""

import polars as pl

from overread.reporting import charts, theme
from overread.reporting.blocks import Chart, Explorer, Section, Text, View
from overread.reporting.formats import EVERYONE, p_value
from overread.reporting.sections.evaluation_parts.study import (
    POOLED,
    SHARED_MEAN,
    Study,
    daggered,
    measure_forest,
    position,
)
from overread.reporting.shown import with_shown, written
from overread.reporting.views import offered, table_view

_TITLE = "Model against model"
_VERDICTS = {"Higher": theme.BLUE, "Lower": theme.RED, "No clear difference": "#8a949f"}
POINTS = "Differences between percentages are in percentage points."


def section(study: Study) -> Section:
    """Show the paired differences between any two models."""
    pairs = study.comparisons.filter(pl.col("model").is_null(), subgroup=EVERYONE)
    if pairs.is_empty():
        return Section(_TITLE, ())
    rows = _both_ways(study, pairs)
    by_finding = rows["finding"].n_unique() > 1
    menus = ("dataset", "model", *(("against",) if by_finding else ()), "metric")
    label = "finding" if by_finding else "against"
    columns = {
        label.capitalize(): label,
        "Difference": "shown",
        "p": "p",
        "Corrected p": "p_adjusted",
        "Verdict": "verdict",
        "Note": "note",
    }
    caption = f"{study.intervals} They are not corrected for the number of tests. {POINTS}"
    caption += study.overlap
    views = [
        View(
            Chart("differences", "Paired differences", _forest(rows, label), caption), rows, menus
        ),
        table_view(
            "differences",
            "The differences and their tests",
            rows,
            menus,
            columns,
            caption,
            folded=True,
        ),
    ]
    if by_finding and len(study.models) > 2:
        views.append(_tally(study, rows))
    intro = Text(
        "Two models are compared on the cases that both scored. A difference counts as clear only "
        "if it survives the correction for the number of comparisons made."
    )
    return Section(
        _TITLE, (intro, Explorer(offered(rows, *menus), tuple(views), ("dataset", "against")))
    )


def tested(rows: pl.DataFrame) -> pl.DataFrame:
    """Write out comparisons' differences, p values and verdicts."""
    higher, lower, unclear = (pl.lit(verdict) for verdict in _VERDICTS)
    direction = pl.when(pl.col("difference") > 0).then(higher).otherwise(lower)
    return with_shown(rows, "difference").with_columns(
        p=written(rows["p"], p_value),
        p_adjusted=written(rows["p_adjusted"], p_value),
        verdict=pl.when("clear").then(direction).when(pl.col("p").is_not_null()).then(unclear),
    )


def _both_ways(study: Study, pairs: pl.DataFrame) -> pl.DataFrame:
    mirrored = pairs.with_columns(
        a="b", b="a", difference=-pl.col("difference"), low=-pl.col("high"), high=-pl.col("low")
    )
    rows = pl.concat([pairs, mirrored]).sort(
        position("dataset", [*study.datasets, POOLED]),
        position("a", study.models),
        position("b", study.models),
        position("finding", [SHARED_MEAN, *study.findings]),
        maintain_order=True,
    )
    rows = tested(rows).select(
        "dataset",
        "finding",
        pl.col("difference", "low", "high").round(4),
        *("shown", "p", "p_adjusted", "verdict", "note", "percent"),
        model="a",
        against="b",
        metric="measure",
    )
    return _marked(study, rows)


def _marked(study: Study, rows: pl.DataFrame) -> pl.DataFrame:
    """Put a dagger on `shown` where either of the two models was trained on the dataset."""
    seen = (
        (pl.col("dataset") == dataset) & pl.any_horizontal(pl.col("model", "against") == model)
        for dataset, model in study.overlaps.rows()
    )
    return rows.with_columns(shown=daggered("shown", pl.any_horizontal(False, *seen)))


def _forest(rows: pl.DataFrame, label: str) -> charts.Spec:
    first = "data('rows')[0]"
    other = f"{first}.against" if label == "finding" else "'each other model'"
    title = f"{first}.metric + ': ' + {first}.model + ' minus ' + {other}"
    spec = measure_forest(rows, label, "difference", title=title)
    colour, shape = (charts.colours("verdict", list(_VERDICTS)) for _ in range(2))
    colour["scale"]["range"] = list(_VERDICTS.values())
    shape["scale"]["range"] = ["triangle-right", "triangle-left", "circle"]
    whiskers, dots = spec["layer"][:2]
    whiskers["encoding"]["color"] = colour
    dots["encoding"] |= {"color": colour, "shape": shape}
    dots["mark"]["size"] = 100
    spec["layer"].append(charts.rule("x", 0))
    return spec


def _tally(study: Study, rows: pl.DataFrame) -> View:
    wins = (
        rows.filter(pl.col("finding") != SHARED_MEAN)
        .group_by("dataset", "metric", "model", "against", maintain_order=True)
        .agg(findings=(pl.col("verdict") == "Higher").sum(), compared=pl.col("verdict").count())
    )
    wins = _marked(study, wins.with_columns(shown=pl.format("{} of {}", "findings", "compared")))
    wins = wins.with_columns(share=(pl.col("findings") / pl.col("compared")).fill_nan(0).round(3))
    spec = charts.heat_map(
        wins.clear(),
        x="against",
        y="model",
        value="share",
        text="shown",
        domain=(0, 1),
        x_order=study.models,
        y_order=study.models,
    )
    caption = "The findings on which the row's model is clearly higher than the column's."
    caption += study.overlap
    return View(
        Chart("head-to-head", "Every pair at a glance", spec, caption), wins, ("dataset", "metric")
    )
