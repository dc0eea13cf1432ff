"""Sentences on one model: a finding in full, or the range over many findings."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from overread.evaluation.settings import Settings
from overread.reporting.formats import interval, operating_point_name, percent, rate
from overread.stats.ranking import DECISIONS_ONLY
from overread.tables.names import USUAL, key

Row = dict[str, Any]


def shown(row: Row) -> str:
    """Write an estimate with its interval."""
    return interval(row["estimate"], row["low"], row["high"])


def shown_share(row: Row) -> str:
    """Write a share with its interval, as percentages."""
    if row["estimate"] is None:
        return "undefined"
    return interval(row["estimate"], row["low"], row["high"], percent)


def point_name(label: str, settings: Settings) -> str:
    """Name an operating point, and the dataset on which it was frozen."""
    source = next((point.chosen_on for point in settings.points if point.label == label), None)
    name = operating_point_name(label.partition("@")[0])
    return f"the threshold for {name} on {source}" if source else name


def _counts(found: dict[str, Row], period: str, settings: Settings) -> str:
    alerts, false, missed = (
        rate(found[f"{name}_per_{period}"]["estimate"])
        for name in ("alerts", "false_alerts", "misses")
    )
    if settings.comparator:
        return f"{alerts} alerts, {false} of them labelled negative; {missed} positives unflagged"
    return f"{alerts} alerts, {false} of them false; {missed} missed"


def _rates(found: dict[str, Row], settings: Settings) -> str:
    row = found["sensitivity"]
    names = "sensitivity", "specificity"
    if settings.comparator:
        names = "positive percent agreement", "negative percent agreement"
    chosen = " (chosen on this data, so optimistic)" * ("optimistic" in (row["note"] or ""))
    return (
        f"At {point_name(row['operating_point'], settings)}{chosen}, {names[0]} is "
        f"{shown_share(row)} and {names[1]} is {shown_share(found['specificity'])}."
    )


def _at_point(rows: pl.DataFrame, settings: Settings) -> Iterator[str]:
    """Describe one operating point, as observed and at each stated prevalence."""
    for (prevalence,), own in rows.group_by("prevalence", maintain_order=True):
        found = {row["metric"]: row for row in own.iter_rows(named=True)}
        alerts = found["alerts_per_1000"]
        if alerts["estimate"] is None:
            if not prevalence:
                yield f"At {point_name(alerts['operating_point'], settings)}: {alerts['note']}."
            continue
        if prevalence:
            ppv, npv = shown_share(found["ppv"]), shown_share(found["npv"])
            lead = f"At {100 * prevalence:g}% prevalence that gives PPV {ppv} and NPV {npv}."
        else:
            lead = _rates(found, settings)
        week = f" A week: {_counts(found, 'week', settings)}." if settings.per_week else ""
        yield f"{lead} Of 1,000 cases: {_counts(found, '1000', settings)}.{week}"


def _areas(rows: pl.DataFrame) -> str:
    found = {row["metric"]: row for row in rows.iter_rows(named=True)}
    area = found["auroc"]
    if area["estimate"] is None:
        return "" if area["note"] == DECISIONS_ONLY else f"no AUROC, as there are {area['note']}."
    caution = f" ({area['note'].replace('rests', 'this rests')})" if area["note"] else ""
    chance = found["auprc_chance"]["estimate"]
    return (
        f"AUROC {shown(area)}; AUPRC {shown(found['auprc'])}, where chance gives "
        f"{chance:.3f}{caution}."
    )


def in_full(whole: pl.DataFrame, settings: Settings) -> Iterator[str]:
    """Describe each model and finding of these rows: its areas, then its operating points."""
    keys = "model", "finding", "dataset"
    several = whole["dataset"].n_unique() > 1
    for (model, finding, dataset), own in whole.group_by(keys, maintain_order=True):
        points = own.filter(pl.col("operating_point").is_not_null())
        sentences = [_areas(own)]
        for _, rows in points.group_by("operating_point", maintain_order=True):
            sentences += _at_point(rows, settings)
        if sentences := list(filter(None, sentences)):
            # A finding that is named only by a column such as `label` needs no mention.
            said = [model, *[finding] * (key(finding) not in USUAL["label"]), *[dataset] * several]
            yield f"{', '.join(said)}: {sentences[0]}"
            yield from sentences[1:]


def in_ranges(own: pl.DataFrame, settings: Settings) -> Iterator[str]:
    """Describe the rows of one model by its best and worst findings."""
    model, several = own["model"][0], own["dataset"].n_unique() > 1
    own = own.filter(pl.col("estimate").is_not_null())

    def ends(rows: pl.DataFrame) -> list[tuple[Row, str]]:
        ordered = rows.sort("estimate", maintain_order=True)
        pair = [ordered.row(place, named=True) for place in (0, -1)]
        named = (f"class {r['finding']}" if r["finding"].isdigit() else r["finding"] for r in pair)
        return [(r, n + f" in {r['dataset']}" * several) for r, n in zip(pair, named, strict=True)]

    if (areas := own.filter(metric="auroc")).height > 1:
        (low, worst), (high, best) = ends(areas)
        yield f"For {model}, AUROC runs from {shown(low)} on {worst} to {shown(high)} on {best}."
    stated = settings.prevalence[0] if settings.prevalence else None
    own = own.filter(pl.col("prevalence").eq_missing(stated))
    mix = f" and {100 * stated:g}% prevalence" if stated else ""
    for (point,), rows in own.drop_nulls("operating_point").group_by(
        "operating_point", maintain_order=True
    ):
        # A fixed specificity fixes the false alerts, so there the misses tell the story.
        what = "misses" if point.startswith("specificity") else "false alerts"
        counts = rows.filter(metric=f"{what.replace(' ', '_')}_per_1000")
        if counts.height > 1 and point != "argmax":
            (low, best), (high, worst) = ends(counts)
            yield (
                f"At {point_name(point, settings)}{mix}, its {what} per 1,000 cases run from "
                f"{rate(low['estimate'])} on {best} to {rate(high['estimate'])} on {worst}."
            )
