"""`overread pool`."""

from typing import Annotated

from typer import Argument

from overread.cli import options


def command(
    sites: Annotated[
        list[str],
        Argument(metavar="DIR...", help="Each site's results folder or results.json, or NAME=DIR."),
    ],
    out: options.Out,
    confidence_level: options.ConfidenceLevel = 0.95,
) -> None:
    """Pool the results of hospitals that cannot share rows."""
    from overread.evaluation.pooling import pool
    from overread.reporting.terminal import show

    show(pool(sites, out=out, confidence_level=confidence_level), out)
