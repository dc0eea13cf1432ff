"""How far readers agree, with each other and with themselves, and the consensus that they reach."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np
import polars as pl

from overread.arrays import Ints
from overread.rating.export import DECIDED_BY, named
from overread.rating.panel import Agreement, Panel
from overread.rating.scale import ONE_QUESTION
from overread.reader_study.accuracy import Row
from overread.reader_study.calls import positive_calls
from overread.reader_study.ratings import Ratings
from overread.reader_study.settings import Settings
from overread.stats.consensus import OPEN, RULES, consensus, consensus_of_others
from overread.stats.proportions import proportion


def shown_finding(name: str) -> str | None:
    """Give a finding's name for results, in which a study's only question has none."""
    return None if name == ONE_QUESTION else name


def agreement_rows(
    ratings: Ratings, name: str, patient: Ints | None, settings: Settings
) -> tuple[list[Row], list[Row]]:
    """Give a finding's rows of `Results.metrics`, and a row for each pair who share a case."""
    panel, readers, finding = ratings.panels[name], ratings.readers, shown_finding(name)
    measure = Agreement(panel, patient, settings.kappa_weights, settings.confidence_level)
    metrics = [e.row(finding=finding, metric=metric) for metric, e in measure.overall().items()]
    read = (panel.codes >= 0).astype(np.float32)
    shared = read.T @ read
    pairs = [pair for pair in combinations(range(len(readers)), 2) if shared[pair]]
    between = [measure.between(*pair) for pair in pairs]
    pair_rows = [
        e.row(finding=finding, metric="cohen_kappa", a=readers[a], b=readers[b])
        for (a, b), e in zip(pairs, between, strict=True)
    ]
    metrics += [{**row, "model": f"{row['a']} & {row['b']}"} for row in pair_rows]
    for reader in np.flatnonzero((panel.repeats >= 0).any(axis=0)):
        found = measure.with_self(int(reader))
        metrics += [
            e.row(model=readers[reader], finding=finding, metric=m) for m, e in found.items()
        ]
    return [*metrics, *_with_the_others(ratings, name, patient, settings)], pair_rows


def _with_the_others(
    ratings: Ratings, name: str, patient: Ints | None, settings: Settings
) -> Iterator[Row]:
    """Say how often each reader matches the consensus that the others reach without them."""
    codes, options = _votes(ratings.panels[name], settings)
    if (codes >= 0).sum(axis=1).max() < 3:
        return
    others = consensus_of_others(codes, len(options), settings.consensus)
    for reader, own, theirs in zip(ratings.readers, codes.T, others.T, strict=True):
        both = (own >= 0) & (theirs != OPEN)
        patients = None if patient is None else patient[both]
        share = proportion(
            (own == theirs)[both], patients, confidence_level=settings.confidence_level
        )
        yield share.row(model=reader, finding=shown_finding(name), metric="consensus_agreement")


def usage_rows(ratings: Ratings, name: str) -> Iterator[Row]:
    """Count each reader's use of each option, which shows who is strict and who is lenient."""
    panel = ratings.panels[name]
    for reader, codes in zip(ratings.readers, panel.codes.T, strict=True):
        counts = np.bincount(codes + 1, minlength=len(panel.options) + 1)[1:]
        for option, count in zip(panel.options, counts.tolist(), strict=False):
            yield {"finding": shown_finding(name), "reader": reader, "rating": option, "n": count}


def _votes(panel: Panel, settings: Settings) -> tuple[Ints, tuple[str, ...]]:
    """Give what the consensus is about: the ratings, or the calls where a cut-off applies."""
    cut = panel.kind == "scores" or (panel.kind == "grades" and settings.positive_from is not None)
    calls = positive_calls(panel, settings) if cut else None
    return (panel.codes, panel.options) if calls is None else (calls.codes, ("0", "1"))


def consensus_tables(ratings: Ratings, settings: Settings) -> tuple[list[Row], pl.DataFrame]:
    """Count what each rule decides, and give the cases with the chosen rule's labels."""
    counts, labels = [], {}
    for name, panel in ratings.panels.items():
        codes, options = _votes(panel, settings)
        rated = int((codes >= 0).any(axis=1).sum())
        # Dawid-Skene is slow, and decides nearly every case, so it runs only when chosen.
        for rule in dict.fromkeys((*RULES[:2], settings.consensus)):
            agreed = consensus(codes, len(options), rule)
            decided = int((agreed != OPEN).sum())
            row = {"rule": rule, "decided": decided, "open": rated - decided}
            counts.append({"finding": shown_finding(name), **row})
            if rule == settings.consensus:
                labels[name] = named(agreed, options)
    columns = ratings.columns
    known = dict.fromkeys([*columns.case, *filter(None, [columns.patient])])
    cases = pl.DataFrame({**{column: ratings.cases.text(column) for column in known}, **labels})
    return counts, cases.with_columns(pl.lit(settings.consensus).alias(DECIDED_BY))
