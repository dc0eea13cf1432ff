"""Means over findings and datasets, with wins and ranks from paired resamples."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np

from overread.arrays import Floats
from overread.evaluation.contests import BOARD_METRICS, Contest
from overread.evaluation.dataset import WHOLE
from overread.evaluation.rows import Block, contrast_block
from overread.evaluation.settings import POOLED, Settings
from overread.stats.differences import Contrasts
from overread.stats.intervals import normal_quantile, percentile_interval
from overread.stats.means import Drawn, weighted_mean
from overread.words import plural

# Means closer than this differ only by rounding.
_TIED_WITHIN = 1e-9


def finding_weights(contests: Sequence[Contest]) -> Floats:
    """Weigh contests so as to average over datasets within a finding, then over findings."""
    datasets = Counter(contest.finding for contest in contests)
    return np.array([1 / (datasets[contest.finding] * len(datasets)) for contest in contests])


def _wins(contests: Sequence[Contest]) -> Counter[str]:
    """Count the findings on which each model has the best AUROC + AUPRC; a tie counts for both.

    Across datasets, a finding is judged on those where all of its entrants can be.
    """
    by_finding: dict[str, list[dict[str, Drawn]]] = defaultdict(list)
    for contest in contests:
        if contest.shared:
            by_finding[contest.finding].append(contest.shared)
    wins: Counter[str] = Counter()
    for fields in by_finding.values():
        fullest = max(fields, key=len)
        full = [field for field in fields if field.keys() >= fullest.keys()]
        sums = {m: sum(float(field[m].value[:2].sum()) for field in full) for m in fullest}
        wins.update(m for m, total in sums.items() if total >= max(sums.values()) - _TIED_WITHIN)
    return wins


def _row(model: str, contests: Sequence[Contest], mean: Drawn | None) -> dict[str, Any]:
    findings = list(dict.fromkeys(contest.finding for contest in contests))
    row: dict[str, Any] = {
        "model": model,
        "findings": len(findings),
        "members": "; ".join(findings),
    }
    if mean is not None:
        for metric, value, low, high in zip(
            BOARD_METRICS, mean.value, mean.low, mean.high, strict=False
        ):
            name = f"mean_{metric}"
            row |= {name: value, f"{name}_low": max(low, 0.0), f"{name}_high": min(high, 1.0)}
    return row


def _mean_differences(
    means: Mapping[str, Drawn], contests: Sequence[Contest], settings: Settings, **labels: Any
) -> Iterator[Block]:
    """Compare the means, widening each resampled error as much as the means' own intervals."""
    pairs, level = list(combinations(means, 2)), settings.confidence_level
    widths = np.array([mean.high - mean.low for mean in means.values()]).mean(axis=0)
    spreads = np.array([mean.spread for mean in means.values()]).mean(axis=0)
    implied = widths / (2 * normal_quantile(level))
    for row, metric in enumerate(BOARD_METRICS[:2]):
        value = np.array([means[a].value[row] - means[b].value[row] for a, b in pairs])
        se = np.array([(means[a].draws[row] - means[b].draws[row]).std() for a, b in pairs])
        se = (
            se * max(implied[row] / spreads[row], 1.0) if spreads[row] > 1e-7 else se + implied[row]
        )
        yield contrast_block(
            Contrasts(value, se, np.full(se.size, np.inf)),
            level,
            metric=f"mean_{metric}",
            a=[a for a, _ in pairs],
            b=[b for _, b in pairs],
            method="resampled",
            note=f"over {plural(len({contest.finding for contest in contests}), 'shared finding')}",
            **labels,
        )


def _ranked_rows(
    means: Mapping[str, Drawn], contests: Sequence[Contest], level: float
) -> list[dict[str, Any]]:
    values = np.array([mean.value[0] for mean in means.values()])
    draws = np.array([mean.draws[0] for mean in means.values()])
    wins, rows = _wins(contests), []
    for place, (model, mean) in enumerate(means.items()):
        rank = 1 + int((values > values[place] + _TIED_WITHIN).sum())
        best, _ = percentile_interval(1.0 + (draws > draws[place] + 1e-7).sum(axis=0), level)
        _, worst = percentile_interval(1.0 * (draws >= draws[place] - 1e-7).sum(axis=0), level)
        ranks = {"rank": rank, "rank_low": min(int(best), rank), "rank_high": max(int(worst), rank)}
        rows.append(_row(model, contests, mean) | ranks | {"wins": wins[model]})
    return sorted(rows, key=lambda row: row["rank"])


def _views(
    contests: Sequence[Contest], models: Sequence[str], settings: Settings, **where: str
) -> Iterator[tuple[str, Any]]:
    """Give rows of `leaderboard`, and blocks of `comparisons`, for one dataset and subgroup."""
    shared = [contest for contest in contests if contest.shared.keys() >= set(models)]
    views = {"shared": shared}
    seen = {dataset for model, dataset in settings.seen if model in models}
    if where["dataset"] == POOLED and seen & {contest.dataset for contest in contests}:
        views["unseen"] = [contest for contest in shared if contest.dataset not in seen]
    for view, own in views.items():
        if not own:
            note = (
                "no finding is shared" if view == "shared" else "no dataset is new to every model"
            )
            for model in models:
                yield "leaderboard", where | _row(model, [], None) | {"view": view, "note": note}
            continue
        weights = finding_weights(own)
        means = {m: weighted_mean([contest.shared[m] for contest in own], weights) for m in models}
        for row in _ranked_rows(means, own, settings.confidence_level):
            yield "leaderboard", where | row | {"view": view}
        if view == "shared" and len(models) > 1 and len(own) > 1:
            for block in _mean_differences(means, own, settings, **where):
                yield "comparisons", block
    wins = _wins(contests)
    for model in models:
        tried = [contest for contest in contests if model in contest.own]
        parts = [contest.own[model] for contest in tried]
        row = _row(model, tried, weighted_mean(parts, finding_weights(tried)) if tried else None)
        note = "not a rank: these means may cover different findings"
        yield "leaderboard", where | row | {"view": "attempted", "wins": wins[model], "note": note}


def leaderboard_rows(
    contests: Sequence[Contest], models: Sequence[str], settings: Settings
) -> Iterator[tuple[str, Any]]:
    """Give every view of each dataset and subgroup, and of the datasets pooled."""
    scopes: dict[tuple[str, str], list[Contest]] = defaultdict(list)
    pooled = len({contest.dataset for contest in contests}) > 1
    for contest in contests:
        for dataset in [POOLED] * pooled + [contest.dataset]:
            scopes[dataset, contest.subgroup].append(contest)
    for (dataset, subgroup), own in sorted(scopes.items(), key=lambda item: item[0][0] != POOLED):
        entered = {model for contest in scopes[dataset, WHOLE] for model in contest.own}
        entrants = [model for model in models if model in entered]
        yield from _views(own, entrants, settings, dataset=dataset, subgroup=subgroup)


def pooled_findings(contests: Sequence[Contest]) -> Iterator[Block]:
    """Give each model's mean over datasets for each finding and subgroup."""
    entries: dict[tuple[str, str, str], list[Drawn]] = defaultdict(list)
    for contest in contests:
        for model, entry in contest.own.items():
            entries[model, contest.finding, contest.subgroup].append(entry)
    for (model, finding, subgroup), parts in entries.items():
        mean = weighted_mean(parts, np.full(len(parts), 1 / len(parts)))
        yield {
            "model": model,
            "finding": finding,
            "subgroup": subgroup,
            "metric": list(BOARD_METRICS[:2]),
            "estimate": mean.value[:2],
            "low": np.maximum(mean.low[:2], 0.0),
            "high": np.minimum(mean.high[:2], 1.0),
            "datasets": len(parts),
        }
