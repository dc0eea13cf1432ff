"""`overread predict`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from overread.cli import options
from overread.words import plural, printable

_LISTED_FAILURES = 20

Model = Annotated[
    str, Argument(metavar="MODEL", help="A catalogue name, a card (.yaml) or FILE.py:FUNCTION.")
]
Images = Annotated[
    Path, Argument(metavar="IMAGES", help="A folder, or a table with a column 'file'.")
]
Frame = Annotated[
    str,
    Option(metavar="WHICH", help="Frame of a multi-frame file: first, middle, last, or 0, 1..."),
]
Weights = Annotated[Path | None, Option(metavar="DIR", help="Folder that holds the model's files.")]
Finding = Annotated[
    list[str] | None,
    Option(metavar="NAME", help="Finding to keep, or to ask a zero-shot model. Repeatable."),
]
Clone = Annotated[
    Path | None, Option(metavar="DIR", help="Your clone of a research model's repository.")
]
Python = Annotated[
    str | None, Option(metavar="EXE", help="The interpreter that runs a research model.")
]
Device = Annotated[str, Option(metavar="NAME", help="auto, cpu, cuda, cuda:1 or mps.")]


def command(
    model: Model,
    images: Images,
    out: Annotated[Path, Option(metavar="FILE", help="The table to write (.csv or .parquet).")],
    weights: Weights = None,
    finding: Finding = None,
    clone: Clone = None,
    python: Python = None,
    device: Device = "auto",
    frame: Frame = "first",
    scheduler: options.Scheduler = None,
    cache: options.Cache = True,
) -> None:
    """Run a model on images and write the table that `evaluate` reads."""
    from overread.images.image import parse_frame
    from overread.models.loading import load_model
    from overread.models.run import predict_to

    which = parse_frame(frame)
    loaded = load_model(
        model, weights=weights, finding=finding, clone=clone, python=python, device=device
    )
    predictions = predict_to(out, loaded, images, frame=which, scheduler=scheduler, cache=cache)
    failures, total = predictions.failures, predictions.table.height
    reused = f" ({predictions.reused:,} from the cache)" if predictions.reused else ""
    typer.echo(
        f"{loaded.name} scored {total - failures.height:,} of {plural(total, 'image')}{reused} "
        f"for {plural(len(predictions.findings), 'finding')}. Wrote {out}."
    )
    for note in predictions.notes:
        typer.echo(f"Note: {note}")
    if failures.height:
        typer.echo(
            f"{plural(failures.height, 'image')} could not be scored; the column 'error' gives "
            "each reason.",
            err=True,
        )
        for file, reason in failures.head(_LISTED_FAILURES).iter_rows():
            typer.echo(printable(f"  {file}: {reason}"), err=True)
        raise typer.Exit(4)
