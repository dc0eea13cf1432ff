"""`overread monitor`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument

from overread.cli import options
from overread.cli.options import valued


def command(
    log: Annotated[Path, Argument(metavar="LOG", help="A table, or a folder of exports.")],
    out: options.Out,
    time: Annotated[str | None, valued("COL", "Column of each exam's date or time.")] = None,
    baseline_until: Annotated[str | None, valued("DATE", "Last day of the baseline.")] = None,
    baseline_from: Annotated[str | None, valued("DATE", "Ignore exams before this day.")] = None,
    baseline: Annotated[
        Path | None, valued("DIR", "Accepted results to compare performance with.")
    ] = None,
    select: Annotated[
        list[str] | None,
        valued("NAME", "Dataset, model or operating point to take from --baseline. Repeatable."),
    ] = None,
    every: Annotated[str, valued("day|week|month", "Length of a period.")] = "week",
    truth: Annotated[
        Path | None, valued("FILE", "Labels, if they come separately: a table or a folder.")
    ] = None,
    id: options.Id = None,
    match_ids: options.MatchIds = None,
    patient: options.Patient = None,
    label: options.Label = None,
    positive: options.Positive = None,
    comparator: options.Comparator = False,
    score: options.Score = None,
    scale: Annotated[
        str | None, valued("SCALE", "probability, percent, logit, log-probability or score.")
    ] = None,
    flag: Annotated[str | None, valued("COL", "Column of the model's decision or class.")] = None,
    threshold: Annotated[
        list[str] | None, valued("[FINDING=]T", "The frozen threshold. Repeat by finding.")
    ] = None,
    weight: options.Weight = None,
    by: options.By = None,
    version: Annotated[str | None, valued("COL", "Column of the model's version.")] = None,
    images: Annotated[
        Path | None, valued("DIR", "Folder that the log's file column is relative to.")
    ] = None,
    claims: Annotated[Path | None, valued("FILE", "Claims to apply as a stop rule.")] = None,
    recent: Annotated[
        int | None, valued("N", "Periods that the stop rule judges.  [default: three months]")
    ] = None,
    label_delay: Annotated[
        int, valued("DAYS", "Leave labels out until their exams are this old.")
    ] = 0,
    reviewed_until: Annotated[
        str | None, valued("DATE", "Alarms that had ended by this day flag nothing.")
    ] = None,
    false_alarm_years: Annotated[
        float, valued("YEARS", "Years between false alarms, over all charts.")
    ] = 5.0,
    min_change: Annotated[float, valued("SD", "Smaller changes are ignored.")] = 0.1,
    date_order: Annotated[str | None, valued("dmy|mdy|ymd", "How to read 01/02/2025.")] = None,
    timezone: Annotated[str | None, valued("ZONE", "Local zone, such as Europe/Berlin.")] = None,
    min_patients: options.MinPatients = 10,
) -> None:
    """Compare each period of a deployment log with a baseline."""
    given = dict(locals())
    from overread.monitoring.run import monitor
    from overread.reporting.terminal import show

    results = monitor(**given)
    show(results, out)
    raise typer.Exit(results.details["exit_status"])
