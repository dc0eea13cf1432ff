"""The leaderboard: a ranking, and heat maps by finding and by dataset."""

from collections.abc import Iterator

import polars as pl

from overread.reporting import charts
from overread.reporting.blocks import Block, Bullets, Chart, Explorer, Section, Text, View
from overread.reporting.formats import EMPTY, EVERYONE
from overread.reporting.sections.evaluation_parts.study import (
    POOLED,
    SHARED_MEAN,
    Study,
    daggered,
    distinct,
    measure_forest,
    position,
)
from overread.reporting.shown import with_shown
from overread.reporting.views import offered, table_view

_MENUS = ("dataset", "finding", "subgroup", "metric")
_VIEWS = {
    "shared": SHARED_MEAN,
    "unseen": f"{SHARED_MEAN}, on unseen data",
    "attempted": "Mean of all attempted (no rank)",
}
_MEANS = {
    "auroc": None,
    "auprc": None,
    "specificity": "sensitivity=0.95",
    "ppv": "sensitivity=0.95",
}


def section(study: Study) -> Section:
    """Rank the models, if there are several."""
    if len(study.models) < 2 or study.measures.is_empty():
        return Section("Leaderboard", ())
    board = _board(study)
    long = _long(board)
    means = _means(study, long)
    choices = offered(pl.concat([rows.select(_MENUS) for rows in (means, study.measures)]), *_MENUS)
    choices = choices.sort(
        position("dataset", [POOLED, *study.datasets]),
        position("finding", distinct(choices, "finding")),
        pl.col("subgroup") != EVERYONE,
        maintain_order=True,
    )
    views = (_standings(study, board, long), *_forests(study, means), *_heat_maps(study, means))
    blocks: list[Block] = [
        Text(
            "Models are ranked on the findings that all of them can score, and on the cases that "
            "they share. Where their plausible ranks overlap, the data cannot put them in order."
        )
    ]
    notes = study.results.details.get("leaderboard_notes", ())
    if notes := tuple(note for note in notes if note not in study.results.summary):
        blocks.append(Bullets(notes))
    return Section("Leaderboard", (*blocks, Explorer(choices, views, exported=("dataset",))))


def _board(study: Study) -> pl.DataFrame:
    board = study.named(study.results.leaderboard)
    if len(study.datasets) == 1 and study.datasets[0] in board["dataset"]:
        board = board.filter(pl.col("dataset") != POOLED)
    trained = study.overlaps.with_columns(trained=True)
    return (
        board.with_columns(finding=pl.col("view").replace(_VIEWS))
        .join(trained, on=["dataset", "model"], how="left", maintain_order="left")
        .with_columns(trained=pl.col("trained") & (pl.col("view") != "unseen"))
        .sort(position("view", list(_VIEWS)), "rank", nulls_last=True, maintain_order=True)
    )


def _long(board: pl.DataFrame) -> pl.DataFrame:
    """Give a row for each of the board's means, metric after metric."""
    parts = (
        board.select(
            *("view", "model", "findings", "trained", *_MENUS[:3]),
            estimate=f"mean_{metric}",
            low=f"mean_{metric}_low",
            high=f"mean_{metric}_high",
            metric=pl.lit(metric),
            operating_point=pl.lit(point, pl.String),
        )
        for metric, point in _MEANS.items()
    )
    return with_shown(pl.concat(parts))


def _means(study: Study, long: pl.DataFrame) -> pl.DataFrame:
    rows = long.drop_nulls("estimate")
    counted = pl.format("{} ({})", "model", "findings")
    label = pl.when(pl.col("view") == "attempted").then(counted).otherwise("model")
    return study.ready(study.with_measure(rows).with_columns(label=label), "label")


def _standings(study: Study, board: pl.DataFrame, long: pl.DataFrame) -> View:
    low, high = pl.col("rank_low"), pl.col("rank_high")
    span = (
        pl.when(low == high).then(low.cast(pl.String)).otherwise(pl.format("{} to {}", low, high))
    )
    rows = board.select(
        *_MENUS[:3],
        "rank",
        "findings",
        "wins",
        note=pl.when(pl.col("view") != "attempted").then("note"),
        span=span,
        model=daggered("model"),
    ).with_columns(
        long.filter(metric=metric)["shown"].replace(EMPTY, None).alias(metric) for metric in _MEANS
    )
    columns = {
        "Model": "model",
        "Rank": "rank",
        "Plausible ranks": "span",
        "Findings": "findings",
        "Wins": "wins",
        "Mean AUROC": "auroc",
        "Mean AUPRC": "auprc",
        study.measure_name("specificity", _MEANS["specificity"]): "specificity",
        study.measure_name("ppv", _MEANS["ppv"]): "ppv",
        "Note": "note",
    }
    if len(study.findings) == 1:
        del columns["Findings"]
    caption = f"A model wins a finding by the highest AUROC + AUPRC. {study.footnote}"
    return table_view("leaderboard", "Standings", rows, _MENUS[:3], columns, caption)


def _forests(study: Study, means: pl.DataFrame) -> Iterator[View]:
    caption = (
        f"Overlapping intervals do not prove a tie; see the paired comparisons. {study.footnote}"
    )
    spec = measure_forest(means, "label", title="'Mean ' + data('rows')[0].metric")
    yield View(Chart("ranking", "The models side by side", spec, caption), means, _MENUS)
    spec = measure_forest(study.measures, "model")
    for layer in spec["layer"]:
        layer["encoding"]["y"]["sort"] = {"field": "estimate", "op": "max", "order": "descending"}
    chart = Chart("ranking-by-finding", "The models side by side", spec, caption)
    yield View(chart, study.measures, _MENUS)
    columns = {"Model": "model", "Estimate": "shown", "Cases": "n", "Positives": "positives"}
    title = "Each model's figure, with its counts"
    columns |= {"Note": "note"}
    yield table_view("finding", title, study.measures, _MENUS, columns, study.footnote, folded=True)


def _heat_maps(study: Study, means: pl.DataFrame) -> Iterator[View]:
    def view(name: str, title: str, rows: pl.DataFrame, y: str, order: list[str]) -> View:
        spec = charts.heat_map(
            rows.clear(),
            x="model",
            y=y,
            value="estimate",
            text="brief",
            tooltip=("metric", "shown"),
            x_order=study.models,
            y_order=order,
        )
        spec["transform"] = [{"calculate": r"replace(datum.shown, / \(.*\)/, '')", "as": "brief"}]
        caption = "Darker is higher. A blank was not attempted, and a dash cannot be estimated."
        caption += study.overlap
        keys = tuple(menu for menu in _MENUS if menu != y)
        return View(Chart(name, title, spec, caption), rows, keys)

    if len(study.findings) > 1:
        yield view(
            "heat-map-findings", "Finding by finding", study.measures, "finding", study.findings
        )
    if len(study.datasets) > 1:
        order = [POOLED, *study.datasets]
        yield view("heat-map-datasets", "Dataset by dataset", means, "dataset", order)
        yield view("heat-map-finding", "Dataset by dataset", study.measures, "dataset", order)
