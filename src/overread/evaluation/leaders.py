"""Saying in words who leads, what changes that, and whom the data cannot separate."""

from collections import defaultdict
from collections.abc import Iterator

import polars as pl

from overread.evaluation.settings import POOLED
from overread.reporting.formats import interval
from overread.words import listed, plural

_OTHER_METRICS = {
    "mean_auprc": "mean AUPRC",
    "wins": "wins",
    "mean_specificity": "specificity at 95% sensitivity",
    "mean_ppv": "PPV at 95% sensitivity",
}


def _best(board: pl.DataFrame, column: str = "mean_auroc") -> list[str]:
    values = pl.col(column)
    return board.filter(values >= values.max() - 1e-9)["model"].to_list()


def _other_leaders(board: pl.DataFrame, by: str, leader: str) -> list[str]:
    """Name the leader of each part of a board in which `leader` takes part and does not lead.

    Those where chance cannot explain that come first.
    """
    found = [
        (part.filter(model=leader)["rank_low"].item() == 1, f"{listed(best)} on {name}")
        for (name,), part in board.group_by(by, maintain_order=True)
        if (best := _best(part)) and leader not in best and leader in part["model"]
    ]
    found.sort(key=lambda entry: entry[0])
    return [text + (" (within chance)" if unsure else " (clearly)") for unsure, text in found]


def _separation(leader: str, scope: str, comparisons: pl.DataFrame, alpha: float) -> str:
    tests = comparisons.filter(
        pl.col("model").is_null(),
        (pl.col("a") == leader) | (pl.col("b") == leader),
        dataset=scope,
        subgroup="all",
    )
    means = tests.filter(metric="mean_auroc")
    tests = means if means.height else tests.filter(metric="auroc")
    close = tests.filter(pl.col("p_adjusted").fill_null(1) >= alpha).select("a", "b").rows()
    if rivals := list(dict.fromkeys(b if a == leader else a for a, b in close)):
        return f"The data cannot separate {leader} from {listed(rivals, 6)}."
    return "Its lead over every other model survives correction." if tests.height else ""


def leader_notes(
    leaderboard: pl.DataFrame, comparisons: pl.DataFrame, alpha: float
) -> Iterator[str]:
    """Give the sentences that go with a leaderboard, the leader first."""
    if leaderboard["model"].n_unique() < 2:
        return
    scope = POOLED if POOLED in leaderboard["dataset"] else leaderboard["dataset"][0]
    whole = leaderboard.filter(subgroup="all")
    shared = whole.filter(dataset=scope, view="shared")
    if not (best := _best(shared)):
        yield "No finding was scored by every model on the same cases, so there is no ranking."
        return
    leader, top = best[0], shared.row(0, named=True)
    area = interval(top["mean_auroc"], top["mean_auroc_low"], top["mean_auroc_high"])
    over, mean = f" on the {plural(top['findings'], 'finding')} that every model scores", "mean "
    if top["findings"] == 1:
        over, mean = f" on {top['members']}" * (whole["findings"] > 1).any(), ""
    lead = f"{listed(best)} {'leads' if len(best) == 1 else 'tie'}{over}, with {mean}AUROC {area}."
    yield f"{lead} {_separation(leader, scope, comparisons, alpha)}".strip()
    metrics_led: dict[str, list[str]] = defaultdict(list)
    for column, name in _OTHER_METRICS.items():
        if (others := _best(shared, column)) and leader not in others:
            metrics_led[listed(others)].append(name if mean else name.removeprefix("mean "))
    by_metric = [f"{others} by {listed(names)}" for others, names in metrics_led.items()]
    boards = leaderboard.filter(view="shared")
    changes = {
        "the metric": by_metric,
        "the dataset": _other_leaders(boards.filter(subgroup="all"), "dataset", leader),
        "the patients": _other_leaders(boards.filter(dataset=scope), "subgroup", leader),
    }
    for cause, others in changes.items():
        if others:
            yield f"The leader changes with {cause}: {listed(others, 5)}."
    attempted = whole.filter(dataset=scope, view="attempted")
    if (others := _best(attempted)) and leader not in others:
        findings = attempted.filter(model=others[0])["findings"][0]
        yield (
            f"The leader changes with the findings counted: over all that each attempted, "
            f"{others[0]} has the highest mean, on {plural(findings, 'finding')}. That is no rank."
        )
    if (unseen := whole.filter(view="unseen")).height:
        others = _best(unseen)
        yield (
            f"Without the datasets that any model was trained on, {listed(others)} comes first."
            if others
            else "Every shared dataset was in some model's training, so no ranking is free of that."
        )
