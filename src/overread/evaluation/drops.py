"""The change in mean AUROC over all models between two subgroups or two datasets."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np

from overread.arrays import Floats
from overread.evaluation.contests import Contest
from overread.evaluation.dataset import WHOLE, Dataset
from overread.evaluation.leaderboard import finding_weights
from overread.evaluation.rows import Block, contrast_block
from overread.evaluation.settings import POOLED, Settings
from overread.stats.differences import Contrasts
from overread.stats.intervals import hull, normal_quantile, percentile_interval
from overread.stats.means import Drawn, weighted_mean
from overread.words import plural

ALL_MODELS = "all models"
MODEL_RESAMPLES = 10_000

Paired = list[tuple[Contest, Contest]]


def _auroc(entry: Drawn) -> Drawn:
    return Drawn(entry.value[:1], entry.low[:1], entry.high[:1], entry.draws[:1], entry.spread[:1])


def _model_means(paired: Paired) -> dict[str, tuple[Drawn, Drawn]]:
    """Give each model's mean on either side, over the findings that it has on both."""
    means = {}
    for model in dict.fromkeys(model for a, _ in paired for model in a.own):
        if own := [(a, b) for a, b in paired if model in a.own and model in b.own]:
            weights = finding_weights([a for a, _ in own])
            first, second = (
                weighted_mean([_auroc(contest.own[model]) for contest in side], weights)
                for side in zip(*own, strict=True)
            )
            means[model] = first, second
    return means


def _by_patients(a: Drawn, b: Drawn, level: float) -> Contrasts:
    """Take each side's error from its interval, and their correlation from the resamples."""
    errors = np.array([a.high - a.low, b.high - b.low])[:, 0] / (2 * normal_quantile(level))
    related = 0.0
    if min(a.spread[0], b.spread[0]) > 1e-7:
        related = float(np.corrcoef(a.draws[0], b.draws[0])[0, 1])
    se = np.sqrt(np.square(errors).sum() - 2 * related * errors.prod())
    return Contrasts(a.value - b.value, np.array([se]), np.array([np.inf]))


def _by_models(differences: Floats, settings: Settings) -> tuple[float, float, float]:
    """Resample the models. Percentiles of a few values are too sure, so Student's t widens them."""
    count, level = differences.size, settings.confidence_level
    drawn = np.random.default_rng(settings.seed).choice(differences, (MODEL_RESAMPLES, count))
    means = drawn.mean(axis=1)
    bounds = percentile_interval(means, level)
    beyond = min(np.count_nonzero(means <= 0), np.count_nonzero(means >= 0))
    p = min(1.0, 2 * (int(beyond) + 1) / (MODEL_RESAMPLES + 1))
    if settings.interval != "percentile":
        student = differences.mean(), differences.std(ddof=1) / count**0.5, count - 1
        low, high, own_p = Contrasts(*np.array(student)).test(level)
        bounds, p = hull(bounds, (low, high)), max(p, float(own_p))
    return float(bounds[0]), float(bounds[1]), p


def _drop(paired: Paired, settings: Settings, **where: str) -> Iterator[tuple[str, Block]]:
    if not (means := _model_means(paired)):
        return
    level, equal = settings.confidence_level, np.full(len(means), 1 / len(means))
    a, b = (weighted_mean(side, equal) for side in zip(*means.values(), strict=True))
    findings = len({one.finding for one, other in paired if one.own.keys() & other.own.keys()})
    note = f"over {plural(len(means), 'model')} and {plural(findings, 'finding')}"
    labels = {"metric": "mean_auroc", "method": "resampled", **where}
    block = contrast_block(_by_patients(a, b, level), level, model=ALL_MODELS, note=note, **labels)
    between_datasets = paired[0][0].dataset != paired[0][1].dataset
    if len(means) > 1:
        yield "comparisons", block
    if between_datasets or (len(means) == 1 and len(paired) > 1):
        for model, (first, second) in means.items():
            contrast = _by_patients(first, second, level)
            yield "comparisons", contrast_block(contrast, level, model=model, **labels)
    tests = {"patients": tuple(float(block[name][0]) for name in ("low", "high", "p"))}
    if len(means) > 1:
        differences = np.array([one.value[0] - other.value[0] for one, other in means.values()])
        tests["models"] = _by_models(differences, settings)
    for resampling, (low, high, p) in tests.items():
        mean_a, mean_b = float(a.value[0]), float(b.value[0])
        row = {"resampling": resampling, "mean_a": mean_a, "mean_b": mean_b}
        test = {"difference": mean_a - mean_b, "low": low, "high": high, "p": p}
        yield "drops", where | row | test | {"models": len(means), "findings": findings}


def drop_rows(
    datasets: Sequence[Dataset], contests: Sequence[Contest], settings: Settings
) -> Iterator[tuple[str, Block]]:
    """Give rows of `drops` and `comparisons` for every pair of subgroups and of datasets."""
    index: dict[tuple[str, str], dict[str, Contest]] = defaultdict(dict)
    for contest in contests:
        index[contest.dataset, contest.subgroup][contest.finding] = contest

    def pair_up(a: tuple[str, str], b: tuple[str, str]) -> Paired:
        return [(one, index[b][name]) for name, one in index[a].items() if name in index[b]]

    by_subgroups: dict[tuple[str, str], dict[str, Paired]] = defaultdict(dict)
    for dataset in datasets:
        for a, b in dataset.subgroup_pairs:
            if paired := pair_up((dataset.name, a), (dataset.name, b)):
                by_subgroups[a, b][dataset.name] = paired
    for (a, b), by_dataset in by_subgroups.items():
        if len(by_dataset) > 1:
            everywhere = [pair for paired in by_dataset.values() for pair in paired]
            yield from _drop(everywhere, settings, dataset=POOLED, a=a, b=b)
        for name, paired in by_dataset.items():
            yield from _drop(paired, settings, dataset=name, a=a, b=b)
    for a, b in settings.contrasts or combinations([dataset.name for dataset in datasets], 2):
        yield from _drop(pair_up((a, WHOLE), (b, WHOLE)), settings, dataset=POOLED, a=a, b=b)
