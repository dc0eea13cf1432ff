"""Filling an explorer's views in Python, as the page's script does in the browser."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import polars as pl

from overread.reporting.blocks import Chart, Explorer, Sliders, Table, View
from overread.reporting.charts import values


def filled(view: View, choice: Mapping[str, str]) -> Table | Chart | None:
    """Give the view's block for one setting of the menus, or None if it has no rows there."""
    rows = view.rows.filter(*(pl.col(key) == choice[key] for key in view.keys), True)
    block = view.block
    if rows.is_empty() or isinstance(block, Sliders):
        return None
    if isinstance(block, Table):
        cells = rows.select(pl.selectors.by_name(block.frame.columns))
        return replace(block, frame=cells.select(c for c in cells if c.null_count() < len(c)))
    return replace(block, spec={**block.spec, "data": values(rows)})


def settings(explorer: Explorer, wanted: Mapping[str, list[str]]) -> Iterator[dict[str, str]]:
    """Go through the settings to export. `wanted` picks values for any menu that it names."""
    choices = explorer.choices
    for menu in choices.columns:
        if wanted.get(menu):
            choices = choices.filter(pl.col(menu).is_in(wanted[menu]))
    varied = [menu for menu in choices.columns if menu in explorer.exported or wanted.get(menu)]
    distinct = choices.unique(varied, keep="first", maintain_order=True) if varied else choices[:1]
    return distinct.iter_rows(named=True)
