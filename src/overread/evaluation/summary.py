"""The plain sentences that open an evaluation."""

from collections.abc import Iterator, Sequence
from typing import Any

import polars as pl

from overread.evaluation.families import found_gaps, gap_sentence
from overread.evaluation.settings import Settings
from overread.reporting.formats import (
    count,
    interval,
    listed,
    operating_point_name,
    percent,
    plural,
    rate,
)
from overread.stats.prevalence import ASSUMPTION

Row = dict[str, Any]

# Up to this many models and findings are described one by one.
_MOST_DESCRIBED = 3


def _shown(row: Row, share: bool = False) -> str:
    numbers = row["estimate"], row["low"], row["high"]
    return interval(*numbers, percent) if share else interval(*numbers)


def _scope(metrics: pl.DataFrame, people: pl.DataFrame, patients_known: bool) -> str:
    whole = people.filter(subgroup="all")
    cases = plural(int(whole["n"].sum()), "case")
    if patients_known:
        cases += f" from {plural(int(whole['patients'].sum()), 'patient')}"
    where = f" in {plural(whole.height, 'dataset')}" if whole.height > 1 else ""
    scored = metrics.filter(pl.col("finding").is_not_null())
    models, findings = scored["model"].n_unique(), scored["finding"].n_unique()
    noun = ("class", "classes") if "balanced_accuracy" in metrics["metric"] else ("finding",)
    what = f" and {plural(findings, *noun)}" if findings > 1 else ""
    return f"{plural(models, 'model')}{what} {'was' if models == findings == 1 else 'were'} evaluated on {cases}{where}."


def _counts(found: dict[str, Row], period: str = "1000") -> str:
    alerts, false, missed = (
        rate(found[f"{name}_per_{period}"]["estimate"])
        for name in ("alerts", "false_alerts", "misses")
    )
    return f"{alerts} alerts, {false} of them false; {missed} missed"


def _point_sentences(rows: pl.DataFrame, settings: Settings) -> Iterator[str]:
    """Describe one operating point of one model and finding, at each prevalence."""
    names = (
        ("positive percent agreement", "negative percent agreement")
        if settings.comparator
        else ("sensitivity", "specificity")
    )
    for (prevalence,), own in rows.group_by("prevalence", maintain_order=True):
        found = {row["metric"]: row for row in own.iter_rows(named=True)}
        first = found["alerts_per_1000"]
        point = operating_point_name(first["operating_point"])
        if first["estimate"] is None:
            yield from [] if prevalence else [f"At {point}, {first['note']}."]
            continue
        if prevalence:
            ppv, npv = (_shown(found[name], share=True) for name in ("ppv", "npv"))
            lead = f"At {100 * prevalence:g}% prevalence that gives PPV {ppv} and NPV {npv}."
        else:
            rates = [
                f"{name} is {_shown(row, share=True) if row['estimate'] is not None else 'undefined'}"
                for name, row in zip(
                    names, (found["sensitivity"], found["specificity"]), strict=True
                )
            ]
            chosen = (
                " (chosen on this data, so optimistic)"
                if "optimistic" in (first["note"] or "")
                else ""
            )
            lead = f"At {point}{chosen}, {listed(rates)}."
        week = f" A week: {_counts(found, 'week')}." if settings.per_week else ""
        yield f"{lead} Of 1,000 cases: {_counts(found)}.{week}"


def _one_by_one(whole: pl.DataFrame, settings: Settings) -> Iterator[str]:
    several = whole["dataset"].n_unique() > 1
    for (dataset, model, finding), own in whole.group_by(
        "dataset", "model", "finding", maintain_order=True
    ):
        area = own.filter(metric="auroc").row(0, named=True)
        who = f"{model}, {finding}" + (f", {dataset}" if several else "")
        if area["estimate"] is None:
            yield f"{who}: there is no AUROC, as {area['note']}."
        else:
            average, chance = (
                own.filter(metric=m).row(0, named=True) for m in ("auprc", "auprc_chance")
            )
            caution = f" ({area['note'].replace('rests', 'this rests')})" if area["note"] else ""
            yield (
                f"{who}: AUROC {_shown(area)}; AUPRC {_shown(average)}, where chance gives "
                f"{chance['estimate']:.3f}{caution}."
            )
        points = own.filter(pl.col("operating_point").is_not_null())
        for _, rows in points.group_by("operating_point", maintain_order=True):
            yield from _point_sentences(rows, settings)


def _ranges(whole: pl.DataFrame, model: str, settings: Settings) -> Iterator[str]:
    """Describe one model by its best and worst findings."""
    own = whole.filter(pl.col("estimate").is_not_null(), model=model)
    several = whole["dataset"].n_unique() > 1

    def ends(rows: pl.DataFrame) -> list[tuple[Row, str]]:
        ordered = rows.sort("estimate", maintain_order=True)
        pair = [ordered.row(place, named=True) for place in (0, -1)]
        return [
            (row, row["finding"] + (f" in {row['dataset']}" if several else "")) for row in pair
        ]

    if (areas := own.filter(metric="auroc")).height > 1:
        (low, worst), (high, best) = ends(areas)
        yield f"For {model}, AUROC runs from {_shown(low)} on {worst} to {_shown(high)} on {best}."
    alarms = own.filter(metric="false_alerts_per_1000")
    if settings.prevalence:
        alarms = alarms.filter(prevalence=settings.prevalence[0])
    for (point,), rows in alarms.group_by("operating_point", maintain_order=True):
        if rows.height > 1 and not point.startswith(("specificity", "argmax")):
            (low, best), (high, worst) = ends(rows)
            mix = f" and {100 * low['prevalence']:g}% prevalence" if low["prevalence"] else ""
            yield (
                f"At {operating_point_name(point)}{mix}, {model} raises from {rate(low['estimate'])} "
                f"false alerts per 1,000 cases on {best} to {rate(high['estimate'])} on {worst}."
            )


def _overall(metrics: pl.DataFrame) -> Iterator[str]:
    """Describe figures that belong to no one finding: accuracy over classes, and failed exams."""
    rows = metrics.filter(
        pl.col("finding").is_null(), pl.col("estimate").is_not_null(), subgroup="all"
    )
    found = {
        (row["dataset"], row["model"], row["metric"]): row for row in rows.iter_rows(named=True)
    }
    where = " in {}" if rows["dataset"].n_unique() > 1 else ""
    for (dataset, model, metric), row in list(found.items())[:24]:
        if metric == "balanced_accuracy":
            accuracy, baseline = (found[dataset, name, "accuracy"] for name in (model, "majority"))
            macro = found.get((dataset, model, "auroc"))
            yield (
                f"{model}{where.format(dataset)} picks the right class in {_shown(accuracy, share=True)} "
                f"of cases, against {percent(baseline['estimate'])} for always picking the commonest. "
                f"Balanced accuracy is {_shown(row, share=True)}"
                + (f" and mean AUROC {_shown(macro)}." if macro else ".")
            )
        elif metric == "failed_share" and row["positives"]:
            yield (
                f"{model}{where.format(dataset)} gave no answer for {count(row['positives'])} of "
                f"{plural(row['n'], 'exam')}, {_shown(row, share=True)}. They are in no other figure."
            )


def _uncertain(table: pl.DataFrame | None) -> Iterator[str]:
    if table is None or table["auroc"].null_count() == table.height:
        return
    swing = (pl.col("auroc").max() - pl.col("auroc").min()).over("dataset", "model", "finding")
    most = table.sort(swing, descending=True, nulls_last=True, maintain_order=True).head(3)
    words = {"drop": "left out", "positive": "as positive", "negative": "as negative"}
    areas = [
        f"{area:.3f} {words[policy]}"
        for policy, area in most.select("policy", "auroc").drop_nulls().rows()
    ]
    yield f"Uncertain labels matter most for {most['model'][0]}, {most['finding'][0]}: AUROC is {listed(areas)}."


def summarise(
    frames: dict[str, pl.DataFrame],
    leaders: Sequence[str],
    settings: Settings,
    patients_known: bool,
) -> Iterator[str]:
    """Give the answer in words, the most important first."""
    metrics, board = frames["metrics"], frames["leaderboard"]
    yield _scope(metrics, frames["characteristics"], patients_known)
    if settings.comparator:
        yield "The labels are a comparator and no reference standard, so these figures show agreement."
    yield from leaders
    yield from _overall(metrics)
    whole = metrics.filter(pl.col("finding").is_not_null(), subgroup="all")
    if (
        whole.select("dataset", "model", "finding").n_unique() <= _MOST_DESCRIBED
        and "kappa" not in metrics["metric"]
        or whole["finding"].n_unique() == whole["model"].n_unique() == 1
    ):
        yield from _one_by_one(whole, settings)
    elif whole.height:
        leader = board["model"][0] if board.height else whole["model"][0]
        own = whole.filter(model=leader)
        one = own.select("dataset", "finding").n_unique() == 1
        yield from _one_by_one(own, settings) if one else _ranges(whole, leader, settings)
    gaps = found_gaps(frames["comparisons"], settings)
    if gaps.height:
        more = (
            f" {plural(gaps.height - 1, 'other gap')} between subgroups also survived correction."
        )
        sentence = gap_sentence(gaps.row(0, named=True))
        yield sentence.replace("all models:", "Over all models,") + (
            more if gaps.height > 1 else ""
        )
    yield from _uncertain(frames.get("uncertain"))
    if settings.prevalence:
        yield ASSUMPTION
