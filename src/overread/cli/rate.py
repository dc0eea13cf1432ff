"""`overread rate`: collect blind ratings in a browser."""

from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

from overread.cli import options

Scale = Annotated[
    str | None, Option(metavar="A,B,C", help="The ratings on offer, from lowest to highest.")
]
Ordered = Annotated[
    bool | None,
    Option("--ordered/--unordered", help="Whether they are grades. Default: if they are numbers."),
]


def command(
    db: Annotated[Path, Option(metavar="FILE", help="The study's SQLite file, new or to resume.")],
    images: Annotated[
        Path | None,
        Argument(metavar="IMAGES", help="Folder, or table of files. Not needed to resume."),
    ] = None,
    scale: Scale = None,
    ordered: Ordered = None,
    finding: Annotated[
        list[str] | None,
        Option(
            metavar="NAME",
            help="Rate this on each image, by default as absent or present. Repeat for several.",
        ),
    ] = None,
    instructions: Annotated[
        str | None, Option(metavar="TEXT", help="What raters read before they start.")
    ] = None,
    rater: Annotated[
        list[str] | None, Option(metavar="NAME", help="Make a rater's link. Repeat for several.")
    ] = None,
    adjudicator: Annotated[
        list[str] | None, Option(metavar="NAME", help="Make a link for settling disagreements.")
    ] = None,
    reads: Annotated[
        int | None, Option(metavar="N", help="Raters for each image. Default: all of them.")
    ] = None,
    hidden_repeats: Annotated[
        float | None, Option(metavar="SHARE", help="Share of images shown twice. Default: 0.05.")
    ] = None,
    mask: Annotated[
        list[str] | None,
        Option(metavar="L,T,R,B", help="Region to black out, in shares: 0,0,1,0.1 is the top."),
    ] = None,
    patient: options.Patient = None,
    frame: Annotated[
        Literal["first", "middle", "last"] | None, Option(help="Frame shown of a multi-frame file.")
    ] = None,
    seed: Annotated[int | None, Option(metavar="N", help="Seed of the raters' orders.")] = None,
    host: Annotated[str, Option(metavar="ADDRESS", help="Address to listen on.")] = "127.0.0.1",
    port: Annotated[int, Option(metavar="N", help="Port; 0 takes a free one.")] = 8750,
    url: Annotated[
        str | None, Option(metavar="ADDRESS", help="Start links with this, behind a TLS proxy.")
    ] = None,
    export: Annotated[
        Path | None,
        Option(metavar="DIR", help="Write the ratings and consensus in DIR/private, and stop."),
    ] = None,
) -> None:
    """Collect blind ratings of images in a browser."""
    given = dict(locals())
    from overread.rating.run import rate

    outcome = rate(**given)
    if isinstance(outcome, list):
        typer.echo("\n".join(f"Wrote {path}" for path in outcome))
        typer.echo("Do not share these files: they hold file names, patient ids and raters' names.")
        return
    lines = [*outcome.notes, f"Organiser: {outcome.organiser}"]
    if outcome.links:
        lines.append("Send each person their own link. It is shown only this once.")
        lines += [f"  {name}: {link}" for name, link in outcome.links.items()]
    typer.echo("\n".join([*lines, "Serving. Ctrl+C stops; the same command resumes."]))
    outcome.wait()
