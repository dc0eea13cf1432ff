"""The plain sentences that open an evaluation."""

from collections.abc import Iterator, Mapping, Sequence

import polars as pl

from overread.evaluation.classes import MAJORITY
from overread.evaluation.families import found_gaps, gap_sentence
from overread.evaluation.labels import FEW_PATIENTS
from overread.evaluation.sentences import Row, in_full, in_ranges, shown, shown_share
from overread.evaluation.settings import Settings
from overread.evaluation.transfer import transfer_sentences
from overread.reporting.formats import count, percent, subgroup_name
from overread.stats.prevalence import ASSUMPTION
from overread.words import listed, plural

# Up to this many models and findings are described one by one.
_MOST_DESCRIBED = 3
_WHOLE = pl.col("subgroup") == "all"
_KNOWN = pl.col("estimate").is_not_null()


def _scope(frames: Mapping[str, pl.DataFrame], patients_known: bool, classes: bool) -> str:
    people = frames["characteristics"].filter(_WHOLE)
    cases = plural(int(people["n"].sum()), "case")
    if patients_known:
        cases += f" from {plural(int(people['patients'].sum()), 'patient')}"
    if people.height > 1:
        cases += f" in {plural(people.height, 'dataset')}"
    models, findings = (frames["coverage"][name].n_unique() for name in ("model", "finding"))
    what = plural(findings, *(("class", "classes") if classes else ("finding",)))
    subject = f"{plural(models, 'model')} {'was' if models == 1 else 'were'} evaluated"
    return f"{subject}{f' for {what}' * (findings > 1)} on {cases}."


def _name(row: Row, metrics: pl.DataFrame) -> str:
    return str(row["model"]) + f" in {row['dataset']}" * (metrics["dataset"].n_unique() > 1)


def _accuracies(metrics: pl.DataFrame) -> Iterator[str]:
    overall = metrics.filter(pl.col("finding").is_null(), _KNOWN, _WHOLE)
    best = overall.filter(metric="balanced_accuracy").sort("estimate", descending=True)
    for row in best.head(_MOST_DESCRIBED).iter_rows(named=True):
        own = overall.filter(dataset=row["dataset"], model=row["model"])
        found = {other["metric"]: other for other in own.iter_rows(named=True)}
        baseline = overall.filter(dataset=row["dataset"], model=MAJORITY)["estimate"][0]
        macro = f" and mean AUROC {shown(found['auroc'])}" if "auroc" in found else ""
        yield (
            f"{_name(row, metrics)} picks the labelled class in {shown_share(found['accuracy'])} "
            f"of cases, against {percent(baseline)} for always picking the commonest. Averaged "
            f"over classes it is {shown_share(row)}{macro}."
        )


def _failures(metrics: pl.DataFrame) -> Iterator[str]:
    failed = metrics.filter(pl.col("positives") > 0, metric="failed_share")
    worst = failed.filter(_WHOLE).sort("estimate", descending=True).head(_MOST_DESCRIBED)
    for row in worst.iter_rows(named=True):
        own = failed.filter(pl.col("low") > row["high"], dataset=row["dataset"], model=row["model"])
        gathered = [
            f" They gather in {subgroup_name(part['subgroup'])}, at {shown_share(part)}."
            for part in own.sort("low").tail(1).iter_rows(named=True)
        ]
        yield (
            f"{_name(row, metrics)} gave no answer for {count(row['positives'])} of "
            f"{plural(row['n'], 'exam')}, {shown_share(row)}; these are in no other figure."
            + "".join(gathered)
        )


def _findings(frames: Mapping[str, pl.DataFrame], settings: Settings) -> Iterator[str]:
    """Describe everything where there is little, and otherwise the leading model."""
    whole = frames["metrics"].filter(pl.col("finding").is_not_null(), _WHOLE)
    curves = whole.filter(metric="auroc")
    if curves.height > _MOST_DESCRIBED:
        board = frames["leaderboard"]
        whole = whole.filter(model=(board if board.height else curves)["model"][0])
    few = whole.filter(metric="auroc").height <= _MOST_DESCRIBED
    if few and not ("kappa" in frames["metrics"]["metric"] and whole["finding"].n_unique() > 1):
        yield from in_full(whole, settings)
    elif whole.height:
        yield from in_ranges(whole.filter(model=whole["model"][0]), settings)


def _subgroups(frames: Mapping[str, pl.DataFrame], settings: Settings) -> Iterator[str]:
    if (gaps := found_gaps(frames["comparisons"], settings)).height:
        others = f" {plural(gaps.height - 1, 'other gap')} also survived correction."
        yield gap_sentence(gaps.row(0, named=True)) + others * (gaps.height > 1)
    areas = frames["metrics"].filter(~_WHOLE, _KNOWN, metric="auroc")
    if thin := areas.filter(pl.col("note").str.contains("rests on")).height:
        yield (
            f"{thin:,} of the {plural(areas.height, 'AUROC')} in subgroups rest on fewer than "
            f"{FEW_PATIENTS} patients with one outcome; each says how few."
        )


def _uncertain(table: pl.DataFrame | None) -> Iterator[str]:
    if table is None or table["auroc"].null_count() == table.height:
        return
    swing = (pl.col("auroc").max() - pl.col("auroc").min()).over("dataset", "model", "finding")
    most = table.sort(swing, descending=True, nulls_last=True, maintain_order=True).head(3)
    words = {"drop": "left out", "positive": "as positive", "negative": "as negative"}
    known = most.select("policy", "auroc").drop_nulls().rows()
    areas = listed(f"{area:.3f} with them {words[policy]}" for policy, area in known)
    who = f"{most['model'][0]}, {most['finding'][0]}"
    yield f"Uncertain labels matter most for {who}: AUROC is {areas}."


def summarise(
    frames: Mapping[str, pl.DataFrame],
    leaders: Sequence[str],
    settings: Settings,
    *,
    patients_known: bool,
    classes: bool,
) -> Iterator[str]:
    """Give the answer in words, the most important first."""
    yield _scope(frames, patients_known, classes)
    if settings.comparator:
        yield "The labels are a comparator, not a reference standard: the figures show agreement."
    yield from leaders
    yield from _accuracies(frames["metrics"])
    yield from _findings(frames, settings)
    yield from transfer_sentences(frames["metrics"], settings)
    yield from _failures(frames["metrics"])
    yield from _subgroups(frames, settings)
    yield from _uncertain(frames.get("uncertain"))
    if settings.prevalence:
        yield ASSUMPTION
