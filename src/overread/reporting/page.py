"""Blocks as one self-contained HTML page."""

import base64
import gzip
import json
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from itertools import groupby
from typing import Any

import polars as pl
from jinja2 import Environment, FileSystemBytecodeCache, FunctionLoader, StrictUndefined
from markupsafe import Markup

from overread import __version__
from overread.files import cache_folder
from overread.reporting import bundle, theme
from overread.reporting.blocks import Chart, Explorer, Picture, Section, View
from overread.reporting.formats import EMPTY, number, sentence_case
from overread.reporting.views import filled, headed
from overread.results.columns import frame_pieces
from overread.threads import thread_map

_SCRIPTS = ("queue.js", "charts.js", "sliders.js", "explorer.js", "main.js")
_FIGURE = re.compile(rf"[-+<>≥≤\N{{MINUS SIGN}}]?[\d.∞][\d.,%e+-]*(\s?[(*†].*| to .*)?|{EMPTY}")


@dataclass(frozen=True)
class Part:
    """The sections on one set of results."""

    title: str
    sections: Sequence[Section]


def render(
    title: str, sections: Sequence[Section], *, subtitle: str = "", compact: bool = False
) -> str:
    """Give a stand-alone page. A `compact` one is a form to print: no contents, smaller type."""
    return render_parts(title, [Part("", sections)], subtitle=subtitle, compact=compact)


def render_parts(
    title: str, parts: Sequence[Part], *, subtitle: str = "", compact: bool = False
) -> str:
    """Give a stand-alone page of one or several parts."""
    parts = [Part(part.title, [s for s in part.sections if s.blocks]) for part in parts]
    return (
        _environment()
        .get_template("page.html")
        .render(title=title, subtitle=subtitle, parts=parts, compact=compact, store=_Store())
    )


def cells(frame: pl.DataFrame) -> Iterator[list[str]]:
    """Give a table's rows as text. Most are text already."""
    return ([_cell(value) for value in row] for row in frame.iter_rows())


def figure_columns(frame: pl.DataFrame) -> list[bool]:
    """Say which columns hold figures, and so are set flush right."""

    def figures(column: pl.Series) -> bool:
        known = column.drop_nulls()
        sample = [
            text for value in known.gather_every(len(known) // 41 + 1) if (text := _cell(value))
        ]
        return 2 * sum(bool(_FIGURE.fullmatch(text)) for text in sample) > len(sample)

    return [place > 0 and figures(column) for place, column in enumerate(frame)]


def _cell(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int | float):
        return number(value, 0 if isinstance(value, int) else 3)
    return "" if value is None else str(value)


@dataclass
class _Store:
    """What the page's script needs, gathered while the blocks are written."""

    specs: list[dict[str, Any]] = field(default_factory=list)
    frames: dict[int, pl.DataFrame] = field(default_factory=dict)

    def spec(self, chart: Chart) -> int:
        self.specs.append(chart.spec)
        return len(self.specs) - 1

    def frame(self, frame: pl.DataFrame) -> int:
        self.frames.setdefault(id(frame), frame)
        return list(self.frames).index(id(frame))

    def settings(self) -> Markup:
        content = json.dumps({"specs": self.specs, "config": theme.CONFIG}, separators=(",", ":"))
        # Others' specs may hold NaN, which a script accepts and JSON.parse does not.
        return Markup(content.replace("<", "\\u003c"))

    def packed(self) -> list[str]:
        """Give each frame by columns, compressed; the script unpacks one when it is needed."""

        def pack(frame: pl.DataFrame) -> str:
            packed = gzip.compress(b"".join(frame_pieces(frame)), 1, mtime=0)
            return base64.b64encode(packed).decode()

        return thread_map(pack, self.frames.values())


def _runs(blocks: Iterable[Any]) -> Iterator[tuple[str, list[Any]]]:
    """Gather neighbouring pictures, and neighbouring half-width charts, into grids."""

    def grid(block: Any) -> str:
        block = block.block if isinstance(block, View) else block
        if isinstance(block, Chart) and block.half:
            return "pair"
        return "gallery" if isinstance(block, Picture) else ""

    return ((name, list(run)) for name, run in groupby(blocks, grid))


def _opening(explorer: Explorer) -> dict[str, str]:
    return explorer.choices.row(0, named=True)


def _view_figures(view: View) -> list[bool]:
    return figure_columns(headed(view, view.rows))


def asset(name: str) -> str:
    """Read a template, style sheet or script that ships with the package."""
    return (files("overread.reporting") / "assets" / name).read_text(encoding="utf-8")


def _compiled_templates() -> FileSystemBytecodeCache | None:
    """Compiling takes longer than filling, so keep the outcome where the cache can be written."""
    folder = cache_folder() / f"templates-{__version__}"
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    return FileSystemBytecodeCache(str(folder)) if os.access(folder, os.W_OK) else None


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FunctionLoader(asset),
        bytecode_cache=_compiled_templates(),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "base64": lambda data: base64.b64encode(data).decode(),
        "kind": lambda block: type(block).__name__,
        "sentence_case": sentence_case,
    }
    environment.globals |= {
        "version": __version__,
        "cells": cells,
        "figure_columns": figure_columns,
        "view_figures": _view_figures,
        "filled": filled,
        "opening": _opening,
        "runs": _runs,
        "styles": lambda: Markup(asset("page.css") + asset("print.css")),
        "scripts": lambda: Markup("\n".join(map(asset, _SCRIPTS))),
        "vega": lambda: Markup(bundle.script()),
    }
    return environment
