"""`overread demo`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option


def command(
    out: Annotated[Path, Option(metavar="DIR", help="Folder to write in.")] = Path("overread-demo"),
    only: Annotated[
        str | None,
        Option(metavar="NAME", help="Write just one: study, audit, monitor, hospital or paper."),
    ] = None,
) -> None:
    """Write simulated input files and analyse them."""
    from overread.demos.run import folders, run_one
    from overread.reporting.terminal import show

    for name, (inputs, saved) in folders(out, only).items():
        typer.echo(f"{name.capitalize()} demo, with input files in {inputs}\n")
        show(run_one(name, inputs, saved), saved)
        typer.echo()
