"""Making an explorer's views, and filling them in Python as the page's script does."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import polars as pl

from overread.reporting.blocks import Chart, Explorer, Sliders, Table, View
from overread.reporting.charts import values
from overread.reporting.formats import percent
from overread.words import listed

Choice = Mapping[str, str]


def table_view(
    name: str,
    title: str,
    rows: pl.DataFrame,
    keys: tuple[str, ...],
    columns: Mapping[str, str],
    caption: str = "",
    *,
    folded: bool = False,
) -> View:
    """Make the view of a table; `columns` maps each heading to a column of `rows`."""
    return View(Table(name, title, pl.DataFrame(), caption, folded), rows, keys, columns)


def offered(rows: pl.DataFrame, *menus: str) -> pl.DataFrame:
    """Give the combinations of `menus` that `rows` has, as an explorer's `choices`."""
    return rows.select(menus).unique(maintain_order=True)


def headed(view: View, rows: pl.DataFrame) -> pl.DataFrame:
    """Put a table view's headings on some of its rows."""
    return pl.DataFrame({heading: rows[column] for heading, column in view.columns.items()})


def without_empty_columns(frame: pl.DataFrame) -> pl.DataFrame:
    """Leave out the columns that have nothing to show."""
    return pl.DataFrame([column for column in frame if column.null_count() < len(column)])


def filled(view: View, choice: Choice) -> Table | Chart | None:
    """Give the view's block for one setting of the menus, or None if it has no rows there."""
    rows = view.rows.filter(*(pl.col(key) == choice[key] for key in view.keys), True)
    block = view.block
    if rows.is_empty():
        return None
    if isinstance(block, Table):
        return replace(block, frame=without_empty_columns(headed(view, rows)))
    if isinstance(block, Sliders):
        block, rows = _as_opened(block.chart, rows)
    return replace(block, spec={**block.spec, "data": {"name": "rows", **values(rows)}})


def _as_opened(chart: Chart, points: pl.DataFrame) -> tuple[Chart, pl.DataFrame]:
    """Fix the sliders where the page opens them, and say where, as a figure has none to show."""
    stated = pl.col("stated").str.split(" ").list.first().cast(pl.Float64)
    point = points.sort("opening", descending=True, maintain_order=True)[:1]
    point = point.select("sensitivity", "specificity", prevalence=pl.coalesce(stated, "observed"))
    at = listed(f"{percent(column.item())} {column.name}" for column in point)
    return replace(chart, caption=f"At {at}. {chart.caption}"), point


def settings(
    explorer: Explorer, wanted: Mapping[str, Sequence[str]], *, every: bool = True
) -> pl.DataFrame:
    """Give the settings to export. `wanted` picks values for any menu that it names."""
    choices = explorer.choices
    named = [menu for menu in choices.columns if wanted.get(menu)]
    choices = choices.filter(*(pl.col(menu).is_in(list(wanted[menu])) for menu in named), True)
    varied = [m for m in choices.columns if m in named or (every and m in explorer.exported)]
    return choices.unique(varied, keep="first", maintain_order=True) if varied else choices[:1]


def each_filled(view: View, chosen: pl.DataFrame) -> Iterator[tuple[Choice, Table | Chart]]:
    """Fill a view once for each setting in `chosen` that makes a difference to it."""
    keys = list(view.keys)
    rows = view.rows.join(chosen.select(keys), on=keys, how="semi", maintain_order="left")
    for key, part in rows.group_by(keys, maintain_order=True):
        choice = dict(zip(keys, key, strict=True))
        if block := filled(replace(view, rows=part), choice):
            yield choice, block
