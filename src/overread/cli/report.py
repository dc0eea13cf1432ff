"""`overread report`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

Entries = Annotated[
    list[str] | None,
    Option(metavar="NAME", help="Export the views for this entry of the menu. Repeat for several."),
]


def command(
    results: Annotated[
        list[Path], Argument(metavar="DIR...", help="Results folders. Several make one report.")
    ],
    out: Annotated[
        Path | None,
        Option(metavar="DIR", help="Where to write. One folder of results is its own default."),
    ] = None,
    format: Annotated[
        list[str] | None,
        Option(
            "--format",
            metavar="KIND",
            help="Only svg, pdf, png, xlsx, docx or tex (repeat for several), or html alone.",
        ),
    ] = None,
    dataset: Entries = None,
    finding: Entries = None,
    model: Entries = None,
    subgroup: Entries = None,
    metric: Entries = None,
    every_figure: Annotated[
        bool, Option("--every-figure", help="Export every figure, even past 400.")
    ] = False,
) -> None:
    """Rebuild a report, and export its figures, tables and methods for a paper."""
    from overread.reporting.run import report
    from overread.words import plural

    made = report(
        *results,
        out=out,
        format=format,
        dataset=dataset,
        finding=finding,
        model=model,
        subgroup=subgroup,
        metric=metric,
        every_figure=every_figure,
    )
    typer.echo(f"Report: {made.page}")
    if made.figures or made.tables:
        amounts = f"{plural(made.figures, 'figure')}, {plural(made.tables, 'table')}"
        typer.echo(f"Exports: {made.exports} ({amounts} and a draft of the methods)")
    for note in made.notes:
        typer.echo(note)
