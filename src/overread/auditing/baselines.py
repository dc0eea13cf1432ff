"""Fitting a baseline so that it never learns from a tested case's patient, source or copies."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from overread.arrays import Array, Bools, Floats
from overread.auditing.learners import Learner
from overread.auditing.study import IMAGES, Guesses, Study
from overread.stats.folds import grouped_folds
from overread.threads import thread_map
from overread.words import plural

FOLDS = 5
FEWEST_GROUPS = 10
_REFERENCE = 2000


@dataclass(frozen=True)
class Plan:
    """Pairs of the cases to learn from and the cases to answer for, and that in words."""

    study: Study
    parts: list[tuple[Bools, Bools]]
    described: str

    def fit(self, name: str, learner: Learner, inputs: Floats) -> Guesses:
        """Give a learner's answers for the tested cases."""
        labels = self.study.labels
        rates, scores = np.full((2, *labels.truth.shape), np.nan)
        learnt = np.flatnonzero(np.any([learning for learning, _ in self.parts], axis=0))
        folded, seed = len(self.parts) > 1, self.study.settings.seed
        reference = inputs[learnt[:: 1 + len(learnt) // _REFERENCE] if folded else []]

        def answer(work: tuple[Bools, Bools, Array]) -> None:
            learning, asked, columns = work
            learning = learning & (labels.truth[:, columns[0]] >= 0)
            cells = np.ix_(asked, columns)
            if not learning.any():
                rates[cells] = scores[cells] = 0.5
                return
            targets = labels.truth[np.ix_(learning, columns)].astype(float)
            new = np.vstack([reference, inputs[asked]])
            found = learner(inputs[learning], targets, new, labels.exclusive, seed)
            fixed, rates[cells] = np.split(found, [len(reference)])
            scores[cells] = _places(rates[cells], fixed) if folded else rates[cells]

        alike = _alike_columns(labels.truth)
        thread_map(answer, [(*part, columns) for part in self.parts for columns in alike])
        return Guesses(name, scores, decide(rates, labels.exclusive, 0.5))

    def majority(self) -> Guesses:
        """Give every case the commonest answer among the cases learnt from."""
        labels = self.study.labels
        truth = labels.truth[np.any([learning for learning, _ in self.parts], axis=0)]
        rates = (truth == 1).sum(axis=0) / np.maximum(1, (truth >= 0).sum(axis=0))
        scores = np.broadcast_to(rates, labels.truth.shape)
        return Guesses("majority", scores, decide(scores, labels.exclusive, 0.5))


def plan(study: Study) -> Plan | None:
    """Use the training split if most of it is unrelated to the tested cases, else folds.

    None if there are too few independent cases to learn from.
    """
    truth, group = study.labels.truth, study.group
    usable = study.mask((pl.col("set") == IMAGES) & pl.col("error").is_null())
    usable = usable & (truth >= 0).any(axis=1)
    tested, trained = study.tested & usable, study.mask(pl.col("trained")) & usable
    clean = trained & ~np.isin(group, group[tested])
    if 2 * clean.sum() >= trained.sum() and len(np.unique(group[clean])) >= FEWEST_GROUPS:
        described = f"Baselines were fitted on {plural(int(clean.sum()), 'training image')}"
        if related := int(trained.sum() - clean.sum()):
            described += f", leaving out {related:,} related to a tested image"
        return Plan(study, [(clean, tested)], f"{described}.")
    if len(np.unique(group[usable])) < FEWEST_GROUPS:
        return None
    fold = np.full(len(group), -1)
    rarest = ((truth == 1) / (1 + (truth == 1).sum(axis=0))).argmax(axis=1)
    kinds = np.where((truth == 1).any(axis=1), rarest, -1)
    fold[usable] = grouped_folds(group[usable], FOLDS, study.settings.seed, kinds[usable])
    parts = [(usable & (fold != each), tested & (fold == each)) for each in range(FOLDS)]
    described = (
        f"Baselines were fitted in {FOLDS} folds that keep patients, source images and "
        "duplicates together."
    )
    return Plan(study, [part for part in parts if part[1].any()], described)


def decide(scores: Floats, exclusive: bool, threshold: float) -> Floats:
    """Turn scores into 1 and 0, by the top class or else by the threshold."""
    if exclusive:
        top = np.nan_to_num(scores, nan=-np.inf).argmax(axis=1)
        decided = top[:, None] == np.arange(scores.shape[1])
        return np.where(np.isnan(scores).all(axis=1, keepdims=True), np.nan, decided)
    return np.where(np.isnan(scores), np.nan, scores >= threshold)


def _alike_columns(truth: Array) -> list[Array]:
    """Gather the findings that are known for the same cases, so that one fit serves them."""
    alike: dict[bytes, list[int]] = {}
    for column, known in enumerate((truth >= 0).T):
        alike.setdefault(known.tobytes(), []).append(column)
    return [np.array(columns) for columns in alike.values()]


def _places(rates: Floats, reference: Floats) -> Floats:
    """Rank each rate among those that the same fit gives to fixed reference cases.

    Raw rates differ a little between folds, always against the fold's own cases, which would
    drag an AUROC pooled over the folds down.
    """
    places = np.zeros(rates.shape)
    for column, ordered in enumerate(np.sort(reference, axis=0).T):
        places[:, column] += ordered.searchsorted(rates[:, column], "left")
        places[:, column] += ordered.searchsorted(rates[:, column], "right")
    return places
