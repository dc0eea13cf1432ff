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
_SETTLED = 1e-6
_TIED = 1e-5


def votes(codes: Array, categories: int) -> Ints:
    """Count each case's ratings in each category."""
    cells = np.arange(len(codes))[:, None] * (categories + 1) + (np.asarray(codes) + 1)
    counts = np.bincount(cells.ravel(), minlength=len(codes) * (categories + 1))
    return counts.reshape(len(codes), categories + 1)[:, 1:]


@njit(cache=True, nogil=True)
def _count_out(codes: Ints, categories: int, unanimous: bool, without: Ints) -> Ints:
    """Give a row of agreed codes for each reader in `without`, left out in turn; -1 is nobody."""
    agreed = np.empty((len(without), codes.shape[0]), np.int64)
    counts = np.zeros(categories + 1, np.int64)  # Gaps, being -1, fall in the last place.
    for case in range(codes.shape[0]):
        for reader in range(codes.shape[1]):
            counts[codes[case, reader]] += 1
        reads = codes.shape[1] - counts[-1]
        # With one vote gone, only the two commonest codes can hold a majority.
        first, second, most, next_most = OPEN, OPEN, 0, 0
        for reader in range(codes.shape[1]):
            code = codes[case, reader]
            count = counts[code] * (code >= 0)
            counts[code] = 0
            if count > most:
                first, second, most, next_most = code, first, count, most
            elif count > next_most:
                second, next_most = code, count
        for row in range(len(without)):
            own = codes[case, without[row]] if without[row] >= 0 else OPEN
            left = reads - (own >= 0)
            needed = max(left, 1) if unanimous else left // 2 + 1
            runner_up = second if next_most - (own == second) >= needed else OPEN
            agreed[row, case] = first if most - (own == first) >= needed else runner_up
    return agreed


def _by_votes(codes: Array, categories: int, rule: Rule, without: Ints) -> Ints:
    codes = np.ascontiguousarray(codes, np.int32)
    if codes.min(initial=0) < -1 or codes.max(initial=-1) >= categories:
        raise ValueError(f"Ratings must have codes from -1 to {categories - 1}.")
    return _count_out(codes, categories, rule == "unanimity", without)


@njit(cache=True, nogil=True)
def _tally(codes: Ints, copies: Floats, belief: Floats) -> Floats:
    """Count, by reader, rating given and true class, the cases that the beliefs imply."""
    classes = belief.shape[1]
    counts = np.zeros((codes.shape[1], classes, classes))
    for case in range(codes.shape[0]):
        for reader in range(codes.shape[1]):
            given = codes[case, reader]
            if given >= 0:
                for true in range(classes):
                    counts[reader, given, true] += copies[case] * belief[case, true]
    return counts


@njit(cache=True, nogil=True)
def _revise(codes: Ints, prior: Floats, habit: Floats, belief: Floats) -> float:
    """Apply Bayes' rule to every case's belief in place, and give the largest change."""
    classes = belief.shape[1]
    odds, change = np.zeros(classes), 0.0
    for case in range(codes.shape[0]):
        for true in range(classes):
            odds[true] = prior[true]
        total = 1.0
        for reader in range(codes.shape[1]):
            given = codes[case, reader]
            if given >= 0:
                # Many small factors would otherwise round to zero.
                rescale, total = 1e100 if total < 1e-100 else 1.0, 0.0
                for true in range(classes):
                    odds[true] *= rescale * habit[reader, given, true]
                    total += odds[true]
        for true in range(classes):
            revised = odds[true] / total
            change = max(change, abs(revised - belief[case, true]))
            belief[case, true] = revised
    return change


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
    belief = np.ascontiguousarray(counts / counts.sum(axis=1, keepdims=True))
    weight = copies.astype(np.float64)
    for _ in range(_ROUNDS):
        habit = _tally(patterns, weight, belief) + _PSEUDO_COUNT
        habit /= habit.sum(axis=1, keepdims=True)
        prior = np.einsum("c,ct->t", weight, belief) + _PSEUDO_COUNT
        if _revise(patterns, prior, habit, belief) < _SETTLED:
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
    if rule != "dawid-skene":
        return _by_votes(codes, categories, rule, np.array([-1])).ravel()
    reads = (np.asarray(codes) >= 0).sum(axis=1)
    if reads.max(initial=0) < 3:
        return consensus(codes, categories, "unanimity")
    probability = np.nan_to_num(dawid_skene(codes, categories))
    leaders = (probability > probability.max(axis=1, keepdims=True) - _TIED).sum(axis=1)
    return np.where((leaders == 1) & (reads > 0), probability.argmax(axis=1), OPEN)


def consensus_of_others(codes: Array, categories: int, rule: Rule = "majority") -> Ints:
    """Give, in each reader's column, the consensus reached without that reader."""
    readers = np.arange(np.shape(codes)[1])
    if rule != "dawid-skene":
        return _by_votes(codes, categories, rule, readers).T
    return np.column_stack([consensus(np.delete(codes, r, 1), categories, rule) for r in readers])
