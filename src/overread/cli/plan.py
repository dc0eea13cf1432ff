"""`overread plan`: how many cases, and which ones to read."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from overread.cli import options
from overread.cli.claims import Claims, Folders

command = typer.Typer(
    help="Find how many cases a claim needs, and draw cases for chart review.",
    no_args_is_help=True,
)

Power = Annotated[float, Option(metavar="P", help="Wanted chance that a true claim stands.")]
Margin = Annotated[float, Option(metavar="MARGIN", help="Margin of the comparison.")]
Family = Annotated[int, Option(metavar="N", help="Primary claims that share the error rate.")]
Size = Annotated[
    int | None,
    Option(metavar="N", help="Give the power with N positives (negatives, for specificity)."),
]


def _show(what: Any, *inputs: Any, **chosen: Any) -> None:
    from overread.planning.run import plan

    as_json = chosen.pop("as_json", False)
    planned = plan(what, *inputs, **chosen)
    typer.echo(json.dumps(asdict(planned), indent=2) if as_json else planned)


def _cases(
    context: typer.Context,
    expected: Annotated[float, Option(metavar="VALUE", help="The model's expected true value.")],
    at_least: Annotated[float | None, Option(metavar="VALUE", help="The claim's floor.")] = None,
    beats: Annotated[
        float | None, Option(metavar="VALUE", help="Expected value of a rival to beat.")
    ] = None,
    not_worse_than: Annotated[
        float | None, Option(metavar="VALUE", help="Expected value of a rival to keep up with.")
    ] = None,
    margin: Margin = 0.0,
    prevalence: Annotated[
        float | None, Option(metavar="P", help="Share of patients with the finding.")
    ] = None,
    images_per_patient: Annotated[float, Option(metavar="N", help="Images a patient has.")] = 1.0,
    image_correlation: Annotated[
        float, Option(metavar="R", help="Correlation between the results of a patient's images.")
    ] = 0.5,
    model_correlation: Annotated[
        float, Option(metavar="R", help="Correlation between two models' scores within a class.")
    ] = 0.5,
    spread: Annotated[
        float, Option(metavar="RATIO", help="For AUROC: SD of positives' scores over negatives'.")
    ] = 1.0,
    power: Power = 0.8,
    confidence_level: options.ConfidenceLevel = 0.95,
    primary_claims: Family = 1,
    size: Size = None,
    as_json: options.Json = False,
) -> None:
    _show(context.info_name, **context.params)


for _metric, _named in (("sensitivity",) * 2, ("specificity",) * 2, ("auroc", "AUROC")):
    command.command(_metric, help=f"Find the patients needed for a claim on {_named}.")(_cases)


@command.command()
def pilot(
    context: typer.Context,
    results: Annotated[Path, Argument(metavar="DIR", help="The pilot's results.")],
    model: Annotated[str, Option(metavar="NAME", help="The model that the claim is about.")],
    beats: Annotated[str | None, Option(metavar="NAME", help="A rival to beat.")] = None,
    not_worse_than: Annotated[
        str | None, Option(metavar="NAME", help="A rival to keep up with.")
    ] = None,
    margin: Margin = 0.0,
    dataset: Annotated[str | None, Option(metavar="NAME", help="If there are several.")] = None,
    finding: Annotated[str | None, Option(metavar="NAME", help="If there are several.")] = None,
    power: Power = 0.8,
    confidence_level: options.ConfidenceLevel = 0.95,
    primary_claims: Family = 1,
    size: Size = None,
    as_json: options.Json = False,
) -> None:
    """Size a comparison of two AUROCs from a pilot's results."""
    _show("pilot", context.params.pop("results"), **context.params)


@command.command()
def more(
    claims: Claims,
    results: Folders,
    claim: Annotated[str | None, Option(metavar="ID", help="Plan for this claim only.")] = None,
    expected: Annotated[
        float | None, Option(metavar="VALUE", help="Its true value, in place of the observed.")
    ] = None,
    power: Power = 0.8,
    as_json: options.Json = False,
) -> None:
    """Find how many more cases would settle each inconclusive claim."""
    _show("more", claims, *results, claim=claim, expected=expected, power=power, as_json=as_json)


@command.command()
def review(
    context: typer.Context,
    exams: Annotated[Path, Argument(metavar="FILE", help="The model's output for every exam.")],
    reads: Annotated[int, Option(metavar="N", help="How many exams can be read.")],
    out: Annotated[Path, Option(metavar="DIR", help="Folder for the lists.")],
    id: options.Id = None,
    score: Annotated[
        str | None, Option(metavar="COL", help="Column of the model's decisions or scores.")
    ] = None,
    positive: options.Positive = None,
    threshold: Annotated[
        float | None, Option(metavar="T", help="With scores: flagged means at or above T.")
    ] = None,
    by: options.By = None,
    repeats: options.Repeats = None,
    labels: Annotated[
        list[Path] | None,
        Option(metavar="FILE", help="A list that readers filled in. Repeat for several."),
    ] = None,
    seed: options.Seed = 0,
) -> None:
    """Draw a stratified list of exams for chart review, with sampling weights."""
    chosen = {**context.params, "labels": labels}
    _show("review", chosen.pop("exams"), **chosen)
