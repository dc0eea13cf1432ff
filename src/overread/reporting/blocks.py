"""The parts that a report is made of. The page and every export draw the same parts."""

from dataclasses import dataclass
from typing import Any

import polars as pl


@dataclass(frozen=True)
class Text:
    """A paragraph of plain text; it is escaped wherever it is shown."""

    text: str


@dataclass(frozen=True)
class Table:
    """A table whose column names are its headings and whose cells are ready to show.

    `name` is the stem of its exported files. A folded table opens on a click and in print.
    """

    name: str
    title: str
    frame: pl.DataFrame
    caption: str = ""
    folded: bool = False


@dataclass(frozen=True)
class Chart:
    """A Vega-Lite spec with its data inline. The report's theme is applied when it is drawn."""

    name: str
    title: str
    spec: dict[str, Any]
    caption: str = ""


Block = Text | Table | Chart


@dataclass(frozen=True)
class Section:
    """A titled run of blocks."""

    title: str
    blocks: tuple[Block, ...]
