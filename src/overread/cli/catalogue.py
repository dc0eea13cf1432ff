"""`overread catalogue`."""

import textwrap
from typing import Annotated, Any

import typer

_WIDTH = 100


def command(
    model: Annotated[
        str | None, typer.Argument(metavar="[MODEL]", help="A catalogue name or a card.")
    ] = None,
) -> None:
    """List the published models that `predict` knows, or show one's files, findings and terms."""
    from overread.models.catalogue.listing import catalogue

    rows = catalogue(model).rows(named=True)
    if model:
        _show(rows[0])
        return
    for row in rows:
        typer.echo(f"{row['name']:<10}{len(row['findings']):>3} findings  {row['description']}")
    typer.echo("\nFor one model's files, findings and licence: overread catalogue MODEL")


def _show(row: dict[str, Any]) -> None:
    typer.echo(": ".join(filter(None, (row["name"], row["description"]))))
    any_other = "; or any other, with --finding" if row["backend"] == "zero-shot" else ""
    parts = {
        "Source": [row["source"]],
        "Licence": [row["licence"]],
        "Trained on": [", ".join(row["trained_on"])],
        "Files": row["files"],
        "Findings": [", ".join(row["findings"]) + any_other],
        "Notes": row["notes"],
    }
    for title, texts in parts.items():
        lines = [line for text in texts if text for line in _wrapped(text)]
        for position, line in enumerate(lines):
            typer.echo(f"{'' if position else title:<12}{line}")


def _wrapped(text: str) -> list[str]:
    # An address must stay whole, so that it can be copied.
    return textwrap.wrap(text, _WIDTH - 12, break_long_words=False, break_on_hyphens=False)
