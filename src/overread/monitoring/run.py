"""Monitoring a deployed model."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from datetime import date
from typing import Any

import polars as pl

from overread.arguments import PathLike, several
from overread.errors import InputError
from overread.monitoring.accepted import Acceptance
from overread.monitoring.analysis import analyse
from overread.monitoring.charts import Policy
from overread.monitoring.exports import Sources, require_apart
from overread.monitoring.log import Finding
from overread.monitoring.reading import read_log
from overread.monitoring.settings import Settings, Thresholds, as_day, as_thresholds, at_least
from overread.reporting.folder import check_folder
from overread.results.provenance import Provenance
from overread.results.results import Results
from overread.results.stored import load
from overread.tables.options import MatchIds, Reading, StatedScale, choice
from overread.tables.vocabulary import Vocabulary, load_vocabulary

Names = str | Sequence[str] | None


def monitor(
    log: Sources,
    truth: "Sources | None" = None,
    *,
    time: str | None = None,
    baseline_until: date | str | None = None,
    baseline_from: date | str | None = None,
    baseline: Results | PathLike | None = None,
    select: Names = None,
    every: str = "week",
    id: Names = None,
    match_ids: MatchIds | None = None,
    patient: str | None = None,
    label: str | None = None,
    positive: str | None = None,
    comparator: bool = False,
    score: Names = None,
    scale: StatedScale | None = None,
    flag: str | None = None,
    threshold: Thresholds = None,
    weight: str | None = None,
    by: Names = None,
    version: str | None = None,
    images: PathLike | None = None,
    claims: PathLike | None = None,
    recent: int | None = None,
    label_delay: int = 0,
    reviewed_until: date | str | None = None,
    false_alarm_years: float = 5.0,
    min_change: float = 0.1,
    date_order: str | None = None,
    timezone: str | None = None,
    min_patients: int = 10,
    out: PathLike | None = None,
) -> Results:
    """Compare each period of a deployment log with a baseline, and say what changed.

    Parameters
    ----------
    log, truth
        A table, a list of tables or a folder of exports. `truth` holds labels that come apart
        from the log; they may be late, or for a sample only.
    time, date_order, timezone
        The column of times; `dmy`, `mdy` or `ymd`; and the hospital's zone.
    baseline_from, baseline_until
        The baseline's first and last day. Earlier exams are ignored.
    baseline, select
        Accepted results, whose threshold, sensitivity, specificity and AUROC are the standard,
        and the dataset, model or operating point to take from them.
    every
        `day`, `week` or `month`.
    id, match_ids, patient, label, positive, comparator, score, scale, weight, min_patients
        As in `evaluate`. Several scores are several findings or classes of one model.
    flag, threshold
        The column of the model's decision or class, or the frozen threshold (one, or by finding).
    by, version
        Columns to trace changes to. The mix of each `by` is watched too.
    images
        The folder that the log's `file` column is relative to.
    claims, recent
        A claims file to judge as a stop rule on the last `recent` periods (three months).
    label_delay
        Labels count only once their exam is this many days older than the log's last.
    reviewed_until
        Alarms that had ended by this day are listed, but flag no check.
    false_alarm_years, min_change
        The mean time between false alarms over all charts, and the change, in standard
        deviations, below which nothing alarms.

    Returns
    -------
    Results
        `checks` has `drift` and `performance-drop`; `tables["alarms"]` says what changed, when
        and where. `details["exit_status"]` is 1 if the stop rule withdrew a claim.
    """
    if baseline_until is None and baseline is None:
        raise InputError(
            "Say what to compare with: the baseline's last day, as in --baseline-until 2025-06-30, "
            "or accepted results, as in --baseline DIR."
        )
    at_least("--false-alarm-years", false_alarm_years, 0.1)
    at_least("--min-change", min_change, 0)
    at_least("--recent", 1 if recent is None else recent, 1)
    shared: dict[str, Any] = {"id": id, "score": score, "by": by}
    shared |= {"label": label, "positive": positive, "scale": scale}
    settings = Settings(
        reading=Reading(**shared, match_ids=match_ids, min_patients=min_patients),
        every=every.lower(),
        time=time,
        patient=patient,
        weight=weight,
        scale=choice(scale),
        comparator=comparator,
        flag=flag,
        version=version,
        thresholds=as_thresholds(threshold),
        baseline_from=as_day("--baseline-from", baseline_from, date_order),
        baseline_until=as_day("--baseline-until", baseline_until, date_order),
        label_delay=label_delay,
        date_order=date_order,
        timezone=timezone,
    )
    reviewed = as_day("--reviewed-until", reviewed_until, date_order)
    policy = Policy(false_alarm_years, min_change, min_patients)
    require_apart(out, log, truth)
    check_folder(
        out, inputs=[] if baseline is None or isinstance(baseline, Results) else [baseline]
    )
    chosen: tuple[str, ...] = several(select)
    acceptance = None
    if baseline is not None:
        evaluated = baseline if isinstance(baseline, Results) else load(baseline)
        acceptance = Acceptance.of(evaluated, chosen, settings.thresholds)

    def freeze(found: list[Finding], vocabulary: Vocabulary) -> Mapping[str | None, float]:
        stated = settings.thresholds
        return acceptance.thresholds(found, stated, vocabulary) if acceptance else stated

    read, account = read_log(log, truth, settings, freeze, images)
    accepted = acceptance.levels(read.findings, load_vocabulary()) if acceptance else {}
    if acceptance:
        account.notes += acceptance.notes
        account.inputs += acceptance.inputs
    recent = recent or read.calendar.periods_in(1 / 4)
    results = analyse(read, accepted, policy, recent=recent, reviewed_until=reviewed)
    options = _options(
        settings, policy, select=list(chosen), recent=recent, reviewed_until=reviewed
    )
    results = replace(
        results,
        tables={**results.tables, "flow": account.flow()},
        details={**results.details, "exit_status": 4 if account.unread_images else 0},
        notes=(*dict.fromkeys(account.notes), *results.notes),
        provenance=Provenance(tuple(account.inputs), options),
        private={"excluded.csv": pl.concat(account.excluded)} if account.excluded else {},
    )
    if claims is not None:
        from overread.monitoring.stop_rule import with_stop_rule

        results = with_stop_rule(results, claims, read)
    if out is not None:
        results.save(out)
    return results


def _options(settings: Settings, policy: Policy, **others: object) -> dict[str, Any]:
    options = {**vars(settings), **settings.reading.stated(), **asdict(policy), **others}
    del options["reading"]
    cuts = options.pop("thresholds").items()
    options["threshold"] = [f"{name}={cut}" if name else cut for name, cut in cuts]
    return {name: str(v) if isinstance(v, date) else v for name, v in options.items()}
