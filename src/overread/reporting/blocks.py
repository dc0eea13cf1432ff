"""The parts that a report is made of. The page and every export draw the same parts."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import polars as pl

from overread.reporting.glossary import Term


@dataclass(frozen=True)
class Text:
    """A paragraph of plain text; it is escaped wherever it is shown."""

    text: str
    style: Literal["plain", "lead", "small"] = "plain"


@dataclass(frozen=True)
class Heading:
    """A heading within a section."""

    text: str


@dataclass(frozen=True)
class Bullets:
    """A list of sentences."""

    items: tuple[str, ...]
    style: Literal["plain", "small"] = "plain"


@dataclass(frozen=True)
class Notice:
    """A verdict in a box. `label` says it in a word, so that colour never stands alone."""

    tone: Literal["good", "bad", "caution", "neutral"]
    label: str
    title: str
    text: str = ""


@dataclass(frozen=True)
class Tile:
    """One headline figure, with a line under it such as its interval."""

    label: str
    value: str
    detail: str = ""


@dataclass(frozen=True)
class Tiles:
    """A row of headline figures."""

    items: tuple[Tile, ...]


@dataclass(frozen=True)
class Signatures:
    """Lines on which each of `roles` writes a name, a signature and a date."""

    roles: tuple[str, ...]


@dataclass(frozen=True)
class Picture:
    """An encoded image, for pages under `private/` only. Pictures in a run form a grid."""

    data: bytes
    caption: str = ""
    media_type: Literal["image/png", "image/jpeg"] = "image/png"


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
    """A Vega-Lite spec with its data inline. The report's theme is applied when it is drawn.

    Two `half` charts in a run stand side by side where there is room.
    """

    name: str
    title: str
    spec: dict[str, Any]
    caption: str = ""
    half: bool = False


@dataclass(frozen=True)
class Sliders:
    """Threshold and prevalence sliders over a `View`'s points, and the chart that they drive.

    `terms` names and explains the figures that they update. With `agreement`, their sentence calls
    no alert false, since the labels may be what is wrong.
    """

    chart: Chart
    terms: Mapping[str, Term]
    agreement: bool = False


@dataclass(frozen=True, eq=False)
class View:
    """A block that is filled with those `rows` whose `keys` match the reader's choices.

    A chart takes them as its data. A table maps each heading in `columns` to the column of
    `rows` that fills it, and leaves out any that is empty. Views that share one frame share one
    copy of it in the page.
    """

    block: Table | Chart | Sliders
    rows: pl.DataFrame
    keys: tuple[str, ...]
    columns: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Explorer:
    """Menus and the views that follow them, which keeps a page quick however large the study.

    `choices` has a text column for each menu and a row for each combination on offer, the
    opening one first. A menu offers what the menus before it leave. Exports go through every
    value of the menus in `exported`, and hold the others at their first. Explorers that share
    one `choices` frame move together.
    """

    choices: pl.DataFrame
    blocks: tuple[View | Heading | Text, ...]
    exported: tuple[str, ...] = ()


Block = Text | Heading | Bullets | Notice | Tiles | Signatures | Picture | Table | Chart | Explorer


@dataclass(frozen=True)
class Section:
    """A titled run of blocks."""

    title: str
    blocks: tuple[Block, ...]
