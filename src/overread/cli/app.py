"""The `overread` command: finds the sub-command and turns bad input into a message."""

import atexit
import gc
import sys
from importlib import import_module

import typer

from overread import __version__
from overread.errors import InputError
from overread.threads import collect_rarely

COMMANDS = (
    "demo",
    "evaluate",
    "ppv",
    "pool",
    "predict",
    "preview",
    "catalogue",
    "audit",
    "claims",
    "plan",
    "rate",
    "readers",
    "monitor",
    "report",
)


def _show_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"overread {__version__}")
        raise typer.Exit


def _root(
    version: bool = typer.Option(
        False, "--version", callback=_show_version, is_eager=True, help="Show the version."
    ),
) -> None:
    """Give a medical-imaging model's score a second reading."""


def build(names: tuple[str, ...] = COMMANDS) -> typer.Typer:
    """Assemble the command from modules whose `command` is a function or a group."""
    app = typer.Typer(
        callback=_root,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
    )
    for name in names:
        command = import_module(f"overread.cli.{name}").command
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name)(command)
    return app


def main(arguments: list[str] | None = None) -> None:
    """Run the command and exit with its status."""
    if arguments is None:
        arguments = sys.argv[1:]
        collect_rarely()
        # Python's last collections would visit every object of every library, for nothing.
        atexit.register(gc.freeze)
    named = tuple(name for name in arguments[:1] if name in COMMANDS)
    try:
        build(named or COMMANDS)(arguments, prog_name="overread")
    except (InputError, OSError) as error:
        typer.echo(f"Error: {error}", err=True)
        sys.exit(2)
