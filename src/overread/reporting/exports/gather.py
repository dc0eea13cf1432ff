"""Collecting a report's figures and tables, each under a file name of its own."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

import polars as pl

from overread.errors import InputError
from overread.reporting.blocks import Chart, Explorer, Section, Table, View
from overread.reporting.formats import sentence_case
from overread.reporting.views import each_filled, headed, settings, without_empty_columns
from overread.words import listed

Wanted = Mapping[str, Sequence[str]]
Named = TypeVar("Named", Chart, Table)


def explorers(sections: Iterable[Section]) -> list[Explorer]:
    """List the explorers that have something to show."""
    blocks = (block for section in sections for block in section.blocks)
    return [block for block in blocks if isinstance(block, Explorer) and block.choices.height]


def spelled(wanted: Wanted, sections: Sequence[Section]) -> dict[str, list[str]]:
    """Match the names that the user typed to the menus' own, or say what the menus offer."""
    found: dict[str, list[str]] = {}
    for menu, names in wanted.items():
        columns = [c for e in explorers(sections) for c in e.choices if c.name.lower() == menu]
        known = {slug(name): name for c in columns for name in c.unique(maintain_order=True)}
        for name in names:
            if slug(name) not in known:
                have = f"It has {listed(known.values(), 20)}." if known else "Leave the option out."
                raise InputError(f"--{menu} {name}: the report has no such {menu}. {have}")
        found |= {column.name: [known[slug(name)] for name in names] for column in columns}
    return found


def figure_count(sections: Iterable[Section], wanted: Wanted) -> int:
    """Count, without drawing them, the most figures that going through the menus would give."""
    return sum(
        settings(explorer, wanted).select(view.keys).n_unique()
        for explorer in explorers(sections)
        for view in _views(explorer, tables=False)
    )


def figures(sections: Iterable[Section], wanted: Wanted, *, every: bool) -> list[Chart]:
    """List each chart, once for each exported setting of its menus."""

    def found() -> Iterator[Chart]:
        for block in (block for section in sections for block in section.blocks):
            if isinstance(block, Chart):
                yield block
            elif isinstance(block, Explorer):
                chosen = settings(block, wanted, every=every)
                for view in _views(block, tables=False):
                    yield from _drawn(view, chosen, _varying(block))

    return _uniquely_named(found())


def tables(sections: Iterable[Section], wanted: Wanted) -> list[Table]:
    """List each table. One that follows menus has a column for each, and all its rows."""

    def found() -> Iterator[Table]:
        for section in sections:
            for block in section.blocks:
                if isinstance(block, Table):
                    yield replace(block, title=block.title or section.title)
                elif isinstance(block, Explorer):
                    chosen = settings(block, wanted)
                    yield from (_stacked(v, chosen, _varying(block)) for v in _views(block, True))

    return _uniquely_named(table for table in found() if table.frame.height)


def slug(text: str) -> str:
    """Reduce text to what every file system takes, keeping `<18` apart from `18+`."""
    for sign, word in (("<", " under "), (">", " over "), ("+", " plus ")):
        text = text.replace(sign, word)
    return re.sub(r"[\W_]+", "-", text.casefold()).strip("-")


def _views(explorer: Explorer, tables: bool) -> list[View]:
    views = (block for block in explorer.blocks if isinstance(block, View))
    return [view for view in views if isinstance(view.block, Table) == tables]


def _varying(explorer: Explorer) -> list[str]:
    return [menu.name for menu in explorer.choices if menu.n_unique() > 1]


def _drawn(view: View, chosen: pl.DataFrame, varying: list[str]) -> Iterator[Chart]:
    for choice, chart in each_filled(view, chosen):
        assert isinstance(chart, Chart)
        about = [value for menu, value in choice.items() if menu in varying]
        title = f"{chart.title}: {', '.join(about)}" if about else chart.title
        name = "_".join(slug(part)[:32] for part in (chart.name, *about))
        yield replace(chart, name=name, title=title)


def _stacked(view: View, chosen: pl.DataFrame, varying: list[str]) -> Table:
    assert isinstance(view.block, Table)
    keys = list(view.keys)
    order = chosen.select(keys).unique(maintain_order=True)
    rows = order.join(view.rows, on=keys, maintain_order="left_right")
    about = {sentence_case(key): key for key in keys if key in varying}
    constant = [heading for heading, key in about.items() if rows[key].n_unique() == 1]
    fixed = ", ".join(rows[about.pop(heading)][0] for heading in constant)
    title = f"{view.block.title}: {fixed}" if fixed else view.block.title
    frame = headed(replace(view, columns={**about, **view.columns}), rows)
    return replace(view.block, title=title, frame=without_empty_columns(frame))


def _uniquely_named(blocks: Iterable[Named]) -> list[Named]:
    named: dict[str, Named] = {}
    for block in blocks:
        # File systems count a name's bytes, and stop at 255.
        whole = "_".join(map(slug, block.name.split("_")))
        stem = whole.encode()[:150].decode(errors="ignore") or "untitled"
        name, repeat = stem, 1
        while name in named:
            repeat += 1
            name = f"{stem}-{repeat}"
        named[name] = replace(block, name=name)
    return list(named.values())
