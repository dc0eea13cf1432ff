"""A locked claim as the rule for taking a model out of service."""

from dataclasses import replace

import polars as pl

from overread.arguments import PathLike
from overread.claims.checking import judge
from overread.monitoring.estimates import RECENT
from overread.monitoring.log import Log
from overread.results.results import Results


def with_stop_rule(results: Results, claims: PathLike, log: Log) -> Results:
    """Judge claims on the recent periods and on the checks.

    A claim is judged again every period, so its error rate is spread over a year's looks. Only a
    withdrawn claim changes the exit status: with few labels, most looks are inconclusive.
    """
    # A lone finding has no name in the log, but a claim may call it by its label's.
    name = pl.col("finding").fill_null(pl.lit(log.findings[0].label, pl.String))
    name = name if len(log.findings) == 1 else pl.col("finding")
    evidence = replace(
        results,
        metrics=results.metrics.filter(dataset=RECENT).with_columns(name),
        checks=results.checks.with_columns(name),
    )
    verdicts = judge(claims, evidence, looks=log.calendar.periods_in(1))
    broken = [f"STOP. {one.sentence}" for one in verdicts if one.status == "withdrawn"]
    others = [f"Stop rule: {one.sentence}" for one in verdicts if one.status != "withdrawn"]
    rule = [
        {"id": one.id, "says": one.says, "status": one.status, "sentence": one.sentence}
        for one in verdicts
    ]
    status = 1 if broken else results.details["exit_status"]
    return replace(
        results,
        summary=(*broken, *results.summary, *others),
        details={**results.details, "stop_rule": rule, "exit_status": status},
    )
