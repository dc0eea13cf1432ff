"""`overread readers`: agreement, consensus, and models against readers."""

from typing import Annotated, Literal

from typer import Argument, Option

from overread.cli import options
from overread.cli.rate import Ordered, Scale


def command(
    ratings: Annotated[
        str, Argument(metavar="RATINGS", help="A database of `overread rate`, or a table.")
    ],
    out: options.Out,
    predictions: Annotated[
        list[str] | None,
        Option(metavar="[NAME=]FILE", help="A model's outputs. Repeat for several."),
    ] = None,
    truth: options.Truth = None,
    id: options.Id = None,
    reader: Annotated[
        list[str] | None,
        Option(metavar="COL", help="Column of readers' names; or each reader's, such as 'Rad*'."),
    ] = None,
    rating: Annotated[
        list[str] | None,
        Option(metavar="COL", help="Column of ratings in a long table. Repeat for findings."),
    ] = None,
    scale: Scale = None,
    ordered: Ordered = None,
    finding: Annotated[
        str | None, Option(metavar="NAME", help="The finding that the readers rated.")
    ] = None,
    patient: options.Patient = None,
    patient_pattern: options.PatientPattern = None,
    label: options.Label = None,
    positive: options.Positive = None,
    positive_from: Annotated[
        str | None,
        Option(metavar="RATING", help="Lowest rating that is positive. Default: mid-scale."),
    ] = None,
    score: options.Score = None,
    layout: options.Layout = None,
    blank: options.Blank = None,
    match_ids: options.MatchIds = None,
    kappa_weights: Annotated[
        Literal["quadratic", "linear", "unweighted"], Option(help="Kappa's weights for grades.")
    ] = "quadratic",
    consensus: Annotated[
        Literal["majority", "unanimity", "dawid-skene"], Option(help="Rule for the consensus.")
    ] = "majority",
    independent: Annotated[
        bool, Option("--independent", help="The reference was made without these readers.")
    ] = False,
    margin: Annotated[
        float, Option(metavar="M", help="Non-inferiority margin. Fix it before you look.")
    ] = 0.05,
    confidence_level: options.ConfidenceLevel = 0.95,
    hide_names: Annotated[
        bool, Option("--hide-names", help="Number the readers in everything but private/.")
    ] = False,
) -> None:
    """Measure readers' agreement, and compare models with them."""
    given = dict(locals())
    from overread.reader_study.run import readers
    from overread.reporting.terminal import show

    show(readers(**given), out)
