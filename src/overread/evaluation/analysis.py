"""From cohorts to results."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain

import polars as pl

from overread.errors import InputError
from overread.evaluation.adjustments import adjustments_table, with_adjustments
from overread.evaluation.classes import analyse_classes
from overread.evaluation.dataset import Dataset
from overread.evaluation.drops import drop_rows
from overread.evaluation.failures import failure_rows
from overread.evaluation.families import adjusted, gap_checks
from overread.evaluation.findings import Part, analyse_findings, curve_count, named
from overread.evaluation.leaderboard import leaderboard_rows, pooled_findings
from overread.evaluation.leaders import leader_notes
from overread.evaluation.methods import describe
from overread.evaluation.rows import Block, stacked
from overread.evaluation.settings import POOLED, Settings, is_comparator
from overread.evaluation.small_cells import cover_small_cells
from overread.evaluation.subgroups import characteristics
from overread.evaluation.summary import summarise
from overread.evaluation.transfer import frozen_thresholds, overlap_checks, transfer_checks
from overread.evaluation.uncertain import policy_rows, resolve
from overread.results.check import Check
from overread.results.frames import COMPARISONS, LEADERBOARD, METRICS, checks_frame, conform
from overread.results.provenance import Provenance
from overread.results.results import Results
from overread.tables.cohort import Cohort

_STANDARD = {"metrics": METRICS, "comparisons": COMPARISONS, "leaderboard": LEADERBOARD}
_PRIVATE = ("excluded", "worst_errors")


def _datasets(cohorts: Sequence[Cohort], settings: Settings) -> list[Dataset]:
    names = sorted(cohort.dataset for cohort in cohorts)
    if len(names) > 1 and (clash := [name for name in names if name == POOLED or "=" in name]):
        raise InputError(f"A dataset may not be named {POOLED!r} or hold '='. Rename {clash[0]!r}.")
    ranked = sum(map(curve_count, cohorts)) > 1
    datasets = []
    for cohort in cohorts:
        resolved = resolve(cohort, settings.uncertain.get(cohort.dataset, "drop"))
        datasets.append(
            with_adjustments(Dataset(resolved, settings, names.index(cohort.dataset), ranked))
        )
    frozen = frozen_thresholds(datasets, settings)
    return [replace(dataset, frozen=frozen) for dataset in datasets]


def _origins(dataset: Dataset) -> Iterator[Block]:
    for point in dataset.settings.points:
        yield {
            "dataset": dataset.name,
            "operating_point": point.label,
            "origin": point.origin(dataset.name),
        }


def _dataset_part(dataset: Dataset, original: Cohort) -> Part:
    """Give what concerns a dataset and no one finding."""
    rows = [
        *failure_rows(dataset),
        *characteristics(dataset),
        *named("operating_points", _origins(dataset)),
        *named("uncertain", policy_rows(dataset, original)),
    ]
    return Part(rows, list(overlap_checks(dataset)))


def _across_findings(
    datasets: Sequence[Dataset], parts: Sequence[Part], settings: Settings
) -> Part:
    contests = [contest for part in parts for contest in part.contests]
    models = list(dict.fromkeys(model for dataset in datasets for model in dataset.cohort.models))
    rows = list(leaderboard_rows(contests, models, settings))
    rows += drop_rows(datasets, contests, settings)
    if len(datasets) > 1:
        rows += named("by_finding", pooled_findings(contests))
    return Part(rows)


def _frames(datasets: Sequence[Dataset], parts: Sequence[Part]) -> dict[str, pl.DataFrame]:
    blocks: dict[str, list[Block]] = defaultdict(list)
    for table, block in chain.from_iterable(part.rows for part in parts):
        blocks[table].append(block)
    frames = {"leaderboard": conform(LEADERBOARD, blocks.pop("leaderboard", []))}
    frames |= {table: stacked(own) for table, own in blocks.items()}
    for name in ("flow", "mapping", "excluded"):
        if own := [
            frame.select(pl.lit(dataset.name).alias("dataset"), pl.all())
            for dataset in datasets
            if (frame := getattr(dataset.cohort, name)).height
        ]:
            frames[name] = pl.concat(own, how="vertical_relaxed")
    return frames | {
        name: conform(schema, frames.get(name, ())) for name, schema in _STANDARD.items()
    }


def _placed(check: Check) -> Check:
    """Have a check's message name its dataset."""
    if check.dataset in (None, POOLED) or str(check.dataset) in check.message:
        return check
    return replace(check, message=f"[{check.dataset}] {check.message}")


def _notes(datasets: Sequence[Dataset]) -> tuple[str, ...]:
    """Give each note once, with its datasets unless it holds for them all."""
    holders: dict[str, list[str]] = defaultdict(list)
    for dataset in datasets:
        for note in dataset.cohort.notes:
            holders[note].append(dataset.name)
    return tuple(
        note if len(names) >= len(datasets) else f"{', '.join(names)}: {note}"
        for note, names in holders.items()
    )


def analyse(cohorts: Sequence[Cohort], settings: Settings, provenance: Provenance) -> Results:
    """Evaluate every model on every cohort."""
    if all(is_comparator(cohort.label_column) for cohort in cohorts):
        settings = replace(settings, comparator=True)
    datasets = _datasets(cohorts, settings)
    parts = analyse_findings(datasets)
    parts.append(_across_findings(datasets, parts, settings))
    for dataset, original in zip(datasets, cohorts, strict=True):
        contests = [c for part in parts for c in part.contests if c.dataset == dataset.name]
        parts += [analyse_classes(dataset, contests), _dataset_part(dataset, original)]
    frames = _frames(datasets, parts)
    covers = cover_small_cells(frames)
    comparisons = frames["comparisons"] = adjusted(frames["comparisons"])
    if derived := {model for dataset in datasets for model in dataset.derived}:
        frames["adjustments"] = adjustments_table(frames["metrics"], comparisons, derived)
    submitted = comparisons.filter(~pl.col("a").is_in(derived)) if derived else comparisons
    leaders = list(leader_notes(frames["leaderboard"], submitted, settings.alpha))
    summary = summarise(
        frames,
        leaders,
        settings,
        patients_known=all(cohort.patient is not None for cohort in cohorts),
        classes=all(cohort.classes for cohort in cohorts),
    )
    checks = chain(
        *(part.checks for part in parts),
        gap_checks(comparisons, settings),
        transfer_checks(frames["metrics"], settings),
    )
    details = {"leaderboard_notes": leaders, "comparator": settings.comparator}
    return Results(
        "evaluation",
        summary=tuple(summary),
        metrics=frames["metrics"],
        comparisons=comparisons,
        leaderboard=frames["leaderboard"],
        checks=checks_frame(_placed(check) if len(datasets) > 1 else check for check in checks),
        tables={name: one for name, one in frames.items() if name not in (*_STANDARD, *_PRIVATE)},
        details=describe(datasets, settings, frames) | details,
        notes=(*_notes(datasets), *covers),
        provenance=provenance,
        private={f"{name}.csv": frames[name] for name in _PRIVATE if name in frames},
    )
