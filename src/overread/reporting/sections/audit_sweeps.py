"""The charts of the audit's degradation sweeps."""

from collections.abc import Iterator

import polars as pl

from overread.reporting import charts, formats
from overread.reporting.blocks import Block, Chart, Table
from overread.reporting.shown import with_shown
from overread.results.results import Results

_MOST_LINES = 8
# A class that is named after a colour must not be drawn in another.
_NAMED = {"green": "#00875a", "yellow": "#c99700", "amber": "#c99700", "red": "#c4320a"}
_HEADINGS = {"changed_share": "Decisions changed", "score_shift": "Mean score shift"}


def sweeps(results: Results) -> Iterator[Block]:
    """Give a chart for each kind of damage, then every figure in tables."""
    if (table := results.tables.get("degradation")) is None:
        return
    shares = "predicted_share" in table["metric"]
    drawn = table.filter(metric="predicted_share" if shares else "score_shift")
    moved = drawn.group_by("finding", maintain_order=True).agg(pl.col("estimate").std())
    kept = moved.sort("estimate", descending=True, maintain_order=True)["finding"][:_MOST_LINES]
    order = [name for name in moved["finding"] if name in kept]
    graded = results.provenance.options.get("quality", [])
    order = graded if set(graded) == set(order) else order
    drawn = drawn.filter(pl.col("finding").is_in(order))
    for (damage, unit), rows in drawn.group_by("damage", "unit", maintain_order=True):
        spec = charts.lines(
            rows.select("level", "finding", "estimate", "low", "high"),
            x="level",
            y="estimate",
            x_title=str(unit),
            y_title="Share of images" if shares else _HEADINGS["score_shift"],
            colour="finding",
            order=order,
            low="low",
            high="high",
            points=True,
            percent=shares,
            domain=(0, 1) if shares else None,
        )
        if {name.lower() for name in order} <= _NAMED.keys():
            for layer in spec["layer"]:
                layer["encoding"]["color"]["scale"]["range"] = [_NAMED[n.lower()] for n in order]
        title = "JPEG" if damage == "jpeg" else str(damage).capitalize()
        yield Chart(f"sweep-{damage}", title, spec | {"width": 300, "height": 150}, half=True)
    for (metric,), rows in table.group_by("metric", maintain_order=True):
        yield _figures(str(metric), rows)


def _figures(metric: str, rows: pl.DataFrame) -> Table:
    title = _HEADINGS.get(metric) or formats.metric_name(metric)
    style = "predicted_share" if metric == "changed_share" else metric
    wide = (
        with_shown(rows, metric=style)
        .select(
            Damage=pl.format("{} {} ({})", "damage", "level", "unit"),
            heading=pl.col("finding").fill_null(title) + " ",
            shown="shown",
        )
        .pivot("heading", index="Damage", values="shown")
    )
    return Table(f"sweep-{metric}", f"{title} under damage", wide, folded=True)
