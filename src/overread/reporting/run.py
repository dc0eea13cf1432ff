"""`overread report`: the page again from saved results, and everything that a paper needs."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import cast

import polars as pl

from overread.arguments import PathLike, several
from overread.errors import InputError
from overread.reporting import bundle, document
from overread.reporting.blocks import Chart, Section, Table
from overread.reporting.csv_files import csv_bytes
from overread.reporting.exports import figures, gather
from overread.reporting.folder import EXPORTS, check_writable
from overread.reporting.owned_files import recover, refuse_others, replace_files, written
from overread.reporting.sections import methods
from overread.results import stored
from overread.results.results import Results
from overread.words import listed, plural

Source = PathLike | Results
Names = str | Sequence[str] | None

FORMATS = (*figures.FORMATS, "xlsx", "docx", "tex")
MOST_FIGURES = 400
MOST_TYPESET_ROWS = 1000


@dataclass(frozen=True)
class Report:
    """Where the page and the exports are, how many there are, and anything left out."""

    page: Path
    exports: Path
    figures: int
    tables: int
    notes: tuple[str, ...] = ()


def report(
    *results: Source | Sequence[Source],
    out: PathLike | None = None,
    format: Names = None,
    dataset: Names = None,
    finding: Names = None,
    model: Names = None,
    subgroup: Names = None,
    metric: Names = None,
    every_figure: bool = False,
) -> Report:
    """Rebuild the report from saved results, and export its figures, tables and methods.

    Parameters
    ----------
    results
        Results folders, results.json files or `Results`. Several combine into one report.
    out
        Where to write. One folder of results is its own default.
    format
        Any of svg, pdf, png, xlsx, docx and tex, or `html` for the page alone. By default, all.
    dataset, finding, model, subgroup, metric
        Export the views for these entries of the page's menus. The page itself stays whole.
    every_figure
        Go through the menus even where that gives more than 400 figures.
    """
    sources = cast(list[Source], [source for item in results for source in several(item)])
    formats = _formats(format)
    folder, in_place = _target(sources, out)
    runs = [s if isinstance(s, Results) else stored.load(s) for s in sources]
    check_writable(folder)
    refuse_others(folder, (name for name in written(folder) if name.startswith(EXPORTS)))
    bundle.prepare()

    page, sections = document.page_and_sections(runs)
    pages = {document.REPORT: page, **document.further_pages(runs)}
    menus = {"dataset": dataset, "finding": finding, "model": model}
    menus |= {"subgroup": subgroup, "metric": metric}
    wanted = gather.spelled({menu: several(names) for menu, names in menus.items()}, sections)
    charts, notes = _charts(sections, wanted, formats, every_figure)
    tables = gather.tables(sections, wanted) if formats - set(figures.FORMATS) else []
    typeset = [table for table in tables if table.frame.height <= MOST_TYPESET_ROWS]
    if len(typeset) < len(tables) and formats & {"docx", "tex"}:
        notes.append(
            f"Word and LaTeX leave out {plural(len(tables) - len(typeset), 'table')} of more than "
            f"{MOST_TYPESET_ROWS:,} rows. Excel has them; --dataset and --finding shorten them."
        )
    exports = _figure_files(charts, formats) | _text_files(runs, tables, typeset, formats)
    files = {name: text.encode() for name, text in pages.items()}
    files |= {EXPORTS + name: content for name, content in exports.items()}
    # The results stay, and so do their earlier exports if only the page was asked for.
    replace_files(
        folder, files, keep=lambda n: in_place and not (formats and n.startswith(EXPORTS))
    )
    return Report(
        folder / document.REPORT, folder / EXPORTS, len(charts), len(tables), tuple(notes)
    )


def _formats(asked: Names) -> set[str]:
    given: tuple[str, ...] = several(asked)
    names = {part.strip(" .").lower() for name in given for part in name.split(",")}
    if unknown := sorted(names - {*FORMATS, "html"}):
        raise InputError(
            f"--format {unknown[0]} is not known. Choose from html, {listed(FORMATS)}."
        )
    return names - {"html"} if names else set(FORMATS)


def _target(sources: Sequence[Source], out: PathLike | None) -> tuple[Path, bool]:
    """Give the folder to write in, and whether it is the one that holds the results."""
    if not sources:
        raise InputError("Name at least one results folder.")
    own = None
    if len(sources) == 1 and not isinstance(sources[0], Results):
        path = Path(sources[0])
        own = path.parent if path.name == stored.FILE_NAME else path
        if out is None and own.is_file():
            own = None
    folder = own if out is None else Path(out)
    if folder is None:
        raise InputError("Name a folder for the report with --out.")
    in_place = own is not None and own.resolve() == folder.resolve()
    if not in_place and (folder / stored.FILE_NAME).exists():
        raise InputError(
            f"{folder} holds results of its own, and their report would be replaced. "
            "Choose another folder with --out."
        )
    recover(folder)
    return folder, in_place


def _charts(
    sections: Sequence[Section], wanted: gather.Wanted, formats: set[str], every: bool
) -> tuple[list[Chart], list[str]]:
    if not formats & set(figures.FORMATS):
        return [], []
    total = gather.figure_count(sections, wanted)
    if every or total <= MOST_FIGURES:
        return gather.figures(sections, wanted, every=True), []
    note = (
        f"The menus lead to about {total:,} figures, so each was exported at one setting only. "
        "Choose others with --dataset, --finding and --model, or all with --every-figure."
    )
    return gather.figures(sections, wanted, every=False), [note]


def _figure_files(charts: Sequence[Chart], formats: set[str]) -> dict[str, bytes]:
    if not charts:
        return {}
    drawn = figures.draw_all([c.spec for c in charts], [f for f in figures.FORMATS if f in formats])
    files = {
        f"figures/{chart.name}.{suffix}": content
        for chart, contents in zip(charts, drawn, strict=True)
        for suffix, content in contents.items()
    }
    legends = [(chart.name, chart.title, chart.caption) for chart in charts]
    index = pl.DataFrame(legends, ["figure", "title", "caption"], orient="row")
    return files | {"figures.csv": csv_bytes(index)}


def _text_files(
    runs: Sequence[Results], tables: Sequence[Table], typeset: Sequence[Table], formats: set[str]
) -> dict[str, bytes]:
    if not formats:
        return {}
    from overread.reporting.exports import excel, latex, word

    created = datetime.fromisoformat(runs[0].provenance.created).replace(tzinfo=None)
    draft, cited = methods.paragraphs(runs), methods.references(runs)
    items = methods.reporting_items(runs)
    files = {
        "methods.txt": "\n\n".join((*draft, *cited)).encode() + b"\n",
        "reporting-items.csv": csv_bytes(items.frame),
    }
    if "xlsx" in formats:
        files["tables.xlsx"] = excel.workbook(tables, created)
    if "docx" in formats:
        files["tables.docx"] = word.tables_document(typeset, created)
        files["methods.docx"] = word.methods_document(draft, cited, items, created)
    if "tex" in formats:
        files["tables.tex"] = latex.main_source(typeset).encode()
        files |= {
            f"tables/{table.name}.tex": latex.table_source(table).encode() for table in typeset
        }
    return files
