"""One rating a case from several readers. A tie stays open: it is never broken by a rule.

Ratings are integer codes with a row a case and a column a reader; -1 marks a gap.
"""

from typing import Literal, get_args

import numpy as np
from numba import njit

from overread.arrays import Array, Floats, Ints

Rule = Literal["majority", "unanimity", "dawid-skene"]
RULES: tuple[Rule, ...] = get_args(Rule)
OPEN = -1

# Keeps a slip that a reader has not made yet from counting as impossible.
_PSEUDO_COUNT = 0.01
_ROUNDS = 500
_SETTLED = 1e-7
_TIED = 1e-6


def votes(codes: Array, categories: int) -> Ints:
    """Count each case's ratings in each category."""
    cells = np.arange(len(codes))[:, None] * (categories + 1) + (np.asarray(codes) + 1)
    counts = np.bincount(cells.ravel(), minlength=len(codes) * (categories + 1))
    return counts.reshape(len(codes), categories + 1)[:, 1:]


@njit(cache=True, nogil=True)
def _reestimate(codes: Ints, belief: Floats, pseudo_count: float) -> Floats:
    """Run one round of expectation-maximisation, and give the new log beliefs, unnormalised."""
    cases, readers = codes.shape
    classes = belief.shape[1]
    # habit[reader, given, true] becomes the log chance of that rating for that true class.
    habit = np.zeros((readers, classes, classes))
    prior = np.zeros(classes)
    for case in range(cases):
        for true in range(classes):
            prior[true] += belief[case, true]
            for reader in range(readers):
                if codes[case, reader] >= 0:
                    habit[reader, codes[case, reader], true] += belief[case, true]
    for true in range(classes):
        prior[true] = np.log(prior[true] + pseudo_count)
        for reader in range(readers):
            total = classes * pseudo_count
            for given in range(classes):
                total += habit[reader, given, true]
            for given in range(classes):
                share = (habit[reader, given, true] + pseudo_count) / total
                habit[reader, given, true] = np.log(share)
    evidence = np.zeros((cases, classes))
    for case in range(cases):
        for true in range(classes):
            total = prior[true]
            for reader in range(readers):
                if codes[case, reader] >= 0:
                    total += habit[reader, codes[case, reader], true]
            evidence[case, true] = total
    return evidence


def dawid_skene(codes: Array, categories: int) -> Floats:
    """Give each case's probability of each true class, learning each reader's habits.

    This is the model of Dawid and Skene (1979), started from the shares of votes. It assumes
    that readers err independently given the truth. A case that nobody read gets NaN.
    """
    codes = np.asarray(codes, np.int32)
    rated = (codes >= 0).any(axis=1)
    probability = np.full((len(codes), categories), np.nan)
    if not rated.any():
        return probability
    # Cases with the same ratings share a belief. Sorting them also fixes the order of sums.
    rows = np.ascontiguousarray(codes[rated], ">i2").view(f"V{2 * codes.shape[1]}").ravel()
    _, first, index, copies = np.unique(rows, True, True, True)
    patterns = np.ascontiguousarray(codes[rated][first])
    counts = votes(patterns, categories)
    belief = counts / counts.sum(axis=1, keepdims=True)
    for _ in range(_ROUNDS):
        evidence = _reestimate(patterns, belief * copies[:, None], _PSEUDO_COUNT)
        odds = np.exp(evidence - evidence.max(axis=1, keepdims=True))
        previous, belief = belief, odds / odds.sum(axis=1, keepdims=True)
        if np.abs(belief - previous).max() < _SETTLED:
            break
    probability[rated] = belief[index]
    return probability


def consensus(codes: Array, categories: int, rule: Rule = "majority") -> Ints:
    """Give each case's agreed code, or `OPEN`.

    A majority is more than half of the case's ratings, and unanimity is all of them.
    Dawid-Skene takes the likeliest class. It needs cases with three ratings to tell which
    of two readers is the better one; without any, it leaves every disagreement open.

    Examples
    --------
    >>> consensus([[0, 0, 1], [0, 1, -1]], 2).tolist()
    [0, -1]
    """
    counts = votes(codes, categories)
    reads, most = counts.sum(axis=1), counts.max(axis=1)
    if rule != "dawid-skene":
        agreed = 2 * most > reads if rule == "majority" else (most == reads) & (reads > 0)
        return np.where(agreed, counts.argmax(axis=1), OPEN)
    if reads.max(initial=0) < 3:
        return consensus(codes, categories, "unanimity")
    probability = np.nan_to_num(dawid_skene(codes, categories))
    leaders = (probability > probability.max(axis=1, keepdims=True) - _TIED).sum(axis=1)
    return np.where((leaders == 1) & (reads > 0), probability.argmax(axis=1), OPEN)


def consensus_of_others(codes: Array, categories: int, rule: Rule = "majority") -> Ints:
    """Give, in each reader's column, the consensus reached without that reader."""
    readers = range(np.shape(codes)[1])
    return np.column_stack([consensus(np.delete(codes, r, 1), categories, rule) for r in readers])
