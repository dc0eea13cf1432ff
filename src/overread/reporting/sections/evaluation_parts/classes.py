"""Mutually exclusive classes: overall agreement, the confusion matrix, and each class."""

from collections.abc import Iterator

import polars as pl

from overread.reporting import charts
from overread.reporting.blocks import Chart, Explorer, Section, Table, View
from overread.reporting.formats import count
from overread.reporting.glossary import labels_name
from overread.reporting.sections.evaluation_parts.study import ALL_CLASSES, Study, distinct
from overread.reporting.shown import written
from overread.reporting.views import offered, table_view

_MENUS = ("dataset", "model")
_MOST_CLASSES_DRAWN = 40
_BY_CLASS = ("sensitivity", "specificity", "ppv", "npv", "predicted_share")


def section(study: Study) -> Section:
    """Show how cases were sorted into classes."""
    overall = study.whole.filter(finding=ALL_CLASSES)
    by_class = study.whole.filter(
        pl.col("prevalence").is_null(), pl.col("metric").is_in(_BY_CLASS), operating_point="argmax"
    )
    if overall.is_empty() or by_class.is_empty():
        return Section("Classes", ())
    wide, columns = _by_metric(study, overall, _MENUS)
    about = {"Dataset": "dataset"} if len(study.datasets) > 1 else {}
    frame = wide.select(**about, Model="model", **columns)
    caption = f"The majority baseline always names the commonest class. {study.intervals}"
    rows, columns = _by_metric(study, by_class, (*_MENUS, "finding"))
    columns = {"Class": "finding", "Cases": "positives", **columns}
    each = table_view("each-class", "Class by class", rows, _MENUS, columns, study.intervals)
    explorer = Explorer(offered(rows, *_MENUS), (*_confusion(study), each), exported=_MENUS)
    return Section("Classes", (Table("classes", "All classes together", frame, caption), explorer))


def _by_metric(
    study: Study, rows: pl.DataFrame, keys: tuple[str, ...]
) -> tuple[pl.DataFrame, dict[str, str]]:
    metrics = distinct(rows, "metric")
    wide = rows.group_by(keys, maintain_order=True).agg(
        pl.col("positives").filter(pl.col("metric") == "sensitivity").first(),
        *(pl.col("shown").filter(pl.col("metric") == m).first().alias(m) for m in metrics),
    )
    return wide, {study.measure_name(metric): metric for metric in metrics}


def _confusion(study: Study) -> Iterator[View]:
    rows = study.table("confusion")
    if rows is None or len(study.findings) > _MOST_CLASSES_DRAWN:
        return
    share = pl.col("count") / pl.col("count").sum().over(*_MENUS, "truth")
    rows = rows.with_columns(share=share.fill_nan(0).round(4), cases=written(rows["count"], count))
    classes = distinct(rows, "truth")
    spec = charts.heat_map(
        rows.clear(),
        x="predicted",
        y="truth",
        value="share",
        text="cases",
        x_title="The model's class",
        y_title=labels_name(study.results).capitalize(),
        domain=(0, 1),
        x_order=classes,
        y_order=classes,
    )
    spec["height"] = {"step": 34}
    caption = "Counts of cases. Darker cells hold more of their row; on the diagonal they agree."
    yield View(Chart("confusion", "Confusion matrix", spec, caption), rows, _MENUS)
