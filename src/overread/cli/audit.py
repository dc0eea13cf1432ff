"""`overread audit`."""

from typing import Annotated

import typer
from typer import Argument, Option

from overread.cli import options, predict


def command(
    images: Annotated[
        str, Argument(metavar="IMAGES", help="A folder of images, or a table of files or labels.")
    ],
    out: options.Out,
    model: Annotated[
        str | None,
        Option(metavar="[NAME=]MODEL", help="A catalogue name, a card, or file.py:function."),
    ] = None,
    predictions: Annotated[
        str | None, Option(metavar="[NAME=]FILE", help="The model's scores, in place of --model.")
    ] = None,
    unaltered: Annotated[
        str | None, Option(metavar="IMAGES", help="Real images that nobody edited or selected.")
    ] = None,
    training: Annotated[
        str | None, Option(metavar="IMAGES", help="The model's training images, if held apart.")
    ] = None,
    only: Annotated[
        list[str] | None, Option(metavar="CODE", help="Run just this check. Repeat for several.")
    ] = None,
    id: options.Id = None,
    label: options.Label = None,
    positive: options.Positive = None,
    score: options.Score = None,
    scale: Annotated[
        str | None,
        Option(metavar="KIND", help="What the scores are, such as probability or logit."),
    ] = None,
    blank: options.Blank = None,
    repeats: options.Repeats = None,
    match_ids: options.MatchIds = None,
    patient: options.Patient = None,
    patient_pattern: options.PatientPattern = None,
    source: Annotated[
        str | None, Option(metavar="COL", help="Column of the image that each was made from.")
    ] = None,
    split: Annotated[
        str | None, Option(metavar="COL", help="Column that says train, val or test.")
    ] = None,
    by: options.By = None,
    quality: Annotated[
        str | None,
        Option(metavar="BEST,...,WORST", help="The model grades image quality, in these classes."),
    ] = None,
    threshold: Annotated[
        float | None, Option(metavar="T", help="Score at which a finding fires.  [default: 0.5]")
    ] = None,
    sample: Annotated[int, Option(metavar="N", help="Number of images to degrade.")] = 100,
    min_patients: options.MinPatients = 10,
    confidence_level: options.ConfidenceLevel = 0.95,
    seed: options.Seed = 0,
    weights: predict.Weights = None,
    finding: predict.Finding = None,
    clone: predict.Clone = None,
    python: predict.Python = None,
    device: predict.Device = "auto",
    scheduler: options.Scheduler = None,
    cache: options.Cache = True,
) -> None:
    """Is the score real? Look for shortcuts, silent classes, fragility and leaks."""
    given = dict(locals())
    from overread.auditing.run import audit
    from overread.reporting.terminal import show

    results = audit(**given)
    show(results, out)
    raise typer.Exit(4 if results.details["unprocessed"] else 0)
