"""`overread preview`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from overread.cli.predict import Frame, Images, Model
from overread.words import printable


def command(
    model: Model,
    images: Images,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Folder for pictures and the exact arrays.")
    ] = None,
    count: Annotated[int, Option(metavar="N", help="How many images to show.")] = 4,
    frame: Frame = "first",
) -> None:
    """Show what a model receives after each of its preprocessing steps."""
    from overread.images.image import parse_frame
    from overread.models.previewing import preview

    table = preview(model, images, out=out, count=count, frame=parse_frame(frame))
    for (file,), rows in table.group_by("file", maintain_order=True):
        typer.echo(printable(str(file)))
        for row in rows.iter_rows(named=True):
            line = "{step:<24}{shape:<18}from {minimum:.4g} to {maximum:.4g}, mean {mean:.4g}"
            typer.echo("  " + (printable(row["error"]) if row["error"] else line.format(**row)))
    if out is not None:
        typer.echo(f"Pictures: {out / 'private' / 'preview.html'}")
    if table["error"].is_not_null().any():
        raise typer.Exit(4)
