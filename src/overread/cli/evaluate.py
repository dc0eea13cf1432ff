"""`overread evaluate`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from overread.cli import options
from overread.cli.options import valued

Numbers = list[float] | None
Texts = list[str] | None


def command(
    context: typer.Context,
    predictions: Annotated[
        list[str], Argument(metavar="PREDICTIONS...", help="FILE or NAME=FILE; or one study.yaml.")
    ],
    out: options.Out,
    truth: options.Truth = None,
    id: options.Id = None,
    patient: options.Patient = None,
    patient_pattern: options.PatientPattern = None,
    label: options.Label = None,
    positive: options.Positive = None,
    score: options.Score = None,
    weight: options.Weight = None,
    by: options.By = None,
    threshold: Annotated[Numbers, valued("T", "Flag scores of at least T. Repeatable.")] = None,
    sensitivity: Annotated[Numbers, valued("S", "Target sensitivity. Repeatable.")] = None,
    specificity: Annotated[Numbers, valued("S", "Target specificity. Repeatable.")] = None,
    alerts: Annotated[Numbers, valued("N", "Alert budget per 1,000 cases. Repeatable.")] = None,
    youden: Annotated[bool, Option("--youden", help="Add the Youden point.")] = False,
    target_confidence: Annotated[
        float | None, valued("C", "Meet targets on new cases with this probability.")
    ] = None,
    prevalence: Annotated[
        Numbers, valued("P", "Restate results at this prevalence. Repeatable.")
    ] = None,
    per_week: Annotated[float | None, valued("N", "Exams a week, to count by the week.")] = None,
    uncertain: Annotated[
        str, valued("drop|positive|negative", "What labels of -1 become.")
    ] = "drop",
    blank: options.Blank = None,
    comparator: options.Comparator = False,
    scale: Annotated[
        Texts,
        valued("[MODEL=]SCALE", "probability, percent, logit, log-probability, score or decision."),
    ] = None,
    where: Annotated[Texts, valued("COL=VALUE", "Keep only these rows. Repeatable.")] = None,
    finding: Annotated[Texts, valued("NAME", "Keep only this finding. Repeatable.")] = None,
    rename: Annotated[
        Texts, valued("NEW=OLD", "Read a column under another name. Repeatable.")
    ] = None,
    order: Annotated[str | None, valued("A,B,C", "The classes from lowest to highest.")] = None,
    repeats: options.Repeats = None,
    match_ids: options.MatchIds = None,
    layout: options.Layout = None,
    votes: Annotated[int | None, valued("N", "Readers who must mark a finding.")] = None,
    vocabulary: Annotated[Texts, valued("FILE", "More findings and synonyms. Repeatable.")] = None,
    merge: Annotated[
        Texts, valued("NAME", "Apply a contested merge of findings. Repeatable.")
    ] = None,
    ensemble: Annotated[Texts, valued("mean|rank|stacked", "Add an ensemble. Repeatable.")] = None,
    recalibrate: Annotated[
        bool, Option("--recalibrate", help="Add each model recalibrated to this data.")
    ] = False,
    partial_specificity: Annotated[float, valued("S", "Where the partial AUROC starts.")] = 0.9,
    interval: Annotated[
        str, valued("default|delong|percentile", "The kind of interval.")
    ] = "default",
    confidence_level: options.ConfidenceLevel = 0.95,
    resamples: options.Resamples = 2000,
    seed: options.Seed = 0,
    min_patients: options.MinPatients = 10,
    dataset: Annotated[str | None, valued("NAME", "The dataset's name in the results.")] = None,
    write_study: Annotated[
        Path | None, valued("FILE", "Write the study file that repeats this run.")
    ] = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Evaluate predictions against a reference standard and write a report."""
    # An option that was not typed leaves the choice to a study file.
    given = {
        name: value
        for name, value in dict(locals()).items()
        if (source := context.get_parameter_source(name)) and source.name != "DEFAULT"
    }

    from overread.evaluation.run import evaluate
    from overread.reporting.terminal import show

    results = evaluate(**given)
    show(results, out)
    if "unreadable_images.csv" in results.private:
        raise typer.Exit(4)
