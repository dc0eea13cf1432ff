"""What else was tried: ensembles, recalibration, and other readings of uncertain labels."""

import polars as pl

from overread.reporting.blocks import Explorer, Section, Text
from overread.reporting.formats import metric_name, number, p_value
from overread.reporting.sections.evaluation_parts.study import Study
from overread.reporting.shown import with_shown, written
from overread.reporting.views import offered, table_view

_MENUS = ("dataset", "finding")


def adjustments(study: Study) -> Section:
    """Compare each combined or recalibrated model with the one that it set out to improve."""
    title = "Combining and adjusting"
    if (table := study.table("adjustments")) is None:
        return Section(title, ())
    rows = with_shown(table, "difference").select(
        *_MENUS,
        "model",
        "against",
        "shown",
        metric=written(table["metric"], metric_name),
        estimate=written(table["estimate"], number),
        p=written(table["p"], p_value),
    )
    columns = {"Model": "model", "Against": "against", "Measure": "metric"}
    columns |= {"Estimate": "estimate", "Difference": "shown", "p": "p"}
    caption = f"A lower Brier score is better. {study.intervals}"
    view = table_view("adjustments", "Does it help?", rows, _MENUS, columns, caption)
    intro = Text("Anything fitted here was fitted on some patients and judged on the others.")
    return Section(title, (intro, Explorer(offered(rows, *_MENUS), (view,), exported=_MENUS)))


def uncertain(study: Study) -> Section:
    """Show how far AUROC depends on what is done with uncertain labels."""
    title = "Uncertain labels"
    if (table := study.table("uncertain")) is None:
        return Section(title, ())
    policies = {
        "Left out": "drop",
        "Taken as positive": "positive",
        "Taken as negative": "negative",
    }
    shown, policy = pl.col("shown"), pl.col("policy")
    rows = (
        with_shown(table, "auroc", "auroc")
        .group_by(*_MENUS, "model", maintain_order=True)
        .agg(shown.filter(policy == name).first().alias(name) for name in policies.values())
    )
    columns = {"Finding": "finding", "Model": "model", **policies}
    heading = "AUROC under each reading"
    view = table_view(
        "uncertain", heading, rows, _MENUS[:1], columns, study.intervals, folded=rows.height > 20
    )
    intro = Text("A result that changes from column to column rests on a choice, not on the model.")
    return Section(title, (intro, Explorer(offered(rows, "dataset"), (view,), ("dataset",))))
