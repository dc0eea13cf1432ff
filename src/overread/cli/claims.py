"""`overread claims`: fix a test and its consequence, then get a verdict."""

from pathlib import Path
from typing import Annotated

import typer

command = typer.Typer(
    help="Fix claims and their consequences first, then judge them.", no_args_is_help=True
)

Claims = Annotated[Path, typer.Argument(metavar="CLAIMS.yaml", help="The claims file.")]
Folders = Annotated[
    list[Path], typer.Argument(metavar="DIR...", help="Results folders, from any command.")
]


@command.command()
def lock(
    claims: Claims,
    amend: Annotated[
        str | None, typer.Option(metavar="REASON", help="Why claims that are locked have changed.")
    ] = None,
) -> None:
    """Record a hash of the claims and the time, in a ledger beside the file."""
    from overread.claims import locking

    typer.echo(locking.lock(claims, amend=amend))


@command.command()
def check(
    claims: Claims,
    results: Folders,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", help="Folder for the statement.  [default: CLAIMS-verdict, beside it]"
        ),
    ] = None,
) -> None:
    """Judge each claim by its interval, and write a statement to sign.

    Exits with 0 if all claims stand, 1 if one is withdrawn, and 3 if one is inconclusive and
    none is withdrawn.
    """
    from overread.claims import checking
    from overread.reporting.terminal import show

    out = out or claims.with_name(f"{claims.stem}-verdict")
    judged = checking.check(claims, *results, out=out)
    show(judged, out)
    typer.echo(f"Statement to sign: {out / 'statement.html'}")
    raise typer.Exit(judged.details["exit_status"])
