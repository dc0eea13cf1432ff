"""The model of Dawid and Skene (1979): true classes, and each reader's habits, from ratings alone.

Ratings are integer codes with a row a case and a column a reader; -1 marks a gap.
"""

import math
from dataclasses import dataclass

import numpy as np

from overread.arrays import Floats, Ints
from overread.stats.compiling import compiled

# Keeps a slip that a reader has not made yet from counting as impossible.
_PSEUDO_COUNT = 0.01
_MOST_LEAPS = 1_000
_SETTLED = 1e-7
# Until beliefs move less than this in a step, a leap could land on another peak.
_STEADY = 3e-3


@compiled
def _tally(codes: Ints, copies: Floats, belief: Floats, counts: Floats) -> None:
    """Count, by reader, rating given and true class, the cases that the beliefs imply."""
    classes = belief.shape[1]
    for case in range(codes.shape[0]):
        for reader in range(codes.shape[1]):
            given = codes[case, reader]
            if given >= 0:
                for true in range(classes):
                    counts[reader, given, true] += copies[case] * belief[case, true]


@compiled
def _believe(codes: Ints, prior: Floats, habit: Floats, belief: Floats, chance: Floats) -> None:
    """Fill in each case's belief by Bayes' rule, and the chance of its ratings.

    A chance too small to store is scaled up; the count of factors of 1e100 follows it.
    """
    classes = belief.shape[1]
    for case in range(codes.shape[0]):
        for true in range(classes):
            belief[case, true] = prior[true]
        total, scaled = 1.0, 0
        for reader in range(codes.shape[1]):
            given = codes[case, reader]
            if given >= 0:
                rescale = 1e100 if total < 1e-100 else 1.0
                total, scaled = 0.0, scaled + (rescale > 1)
                for true in range(classes):
                    belief[case, true] *= rescale * habit[reader, given, true]
                    total += belief[case, true]
        for true in range(classes):
            belief[case, true] /= total
        chance[0, case], chance[1, case] = total, scaled


@dataclass(frozen=True)
class _Patterns:
    """The different rows of ratings, and how many cases have each.

    Parameters are logarithms, a column a true class: a row for each reader and rating given,
    and last the classes' shares.
    """

    codes: Ints
    copies: Floats

    def learn(self, belief: Floats) -> Floats:
        """Give the parameters that best fit these beliefs, before they are scaled to add to 1."""
        classes = belief.shape[1]
        counts = np.zeros((self.codes.shape[1], classes, classes))
        _tally(self.codes, self.copies, belief, counts)
        shares = np.einsum("c,ct->t", self.copies, belief)
        return np.asarray(np.log(np.vstack([counts.reshape(-1, classes), shares]) + _PSEUDO_COUNT))

    def believe(self, parameters: Floats) -> tuple[Floats, float]:
        """Give the beliefs that follow from parameters, and their penalised log likelihood."""
        classes = parameters.shape[1]
        counts = np.exp(parameters)
        habit, prior = counts[:-1].reshape(-1, classes, classes), counts[-1] / counts[-1].sum()
        habit = habit / habit.sum(axis=1, keepdims=True)
        belief, chance = np.empty((len(self.codes), classes)), np.empty((2, len(self.codes)))
        _believe(self.codes, prior, habit, belief, chance)
        fit = np.einsum("c,c->", self.copies, np.log(chance[0]) - chance[1] * math.log(1e100))
        return belief, float(fit + _PSEUDO_COUNT * (np.log(habit).sum() + np.log(prior).sum()))


def _settled(patterns: _Patterns, belief: Floats) -> Floats:
    """Run expectation-maximisation, leaping ahead along each two steps (SQUAREM).

    Plain steps can take thousands of rounds when classes overlap, as neighbouring grades do.
    A leap that lowers the likelihood is not taken, and the next may be less long.
    """
    longest, start = 1.0, patterns.learn(belief)
    for _ in range(_MOST_LEAPS):
        before = patterns.believe(start)[0]
        first = patterns.learn(before)
        belief, fit = patterns.believe(first)
        change, second = np.abs(belief - before).max(), patterns.learn(belief)
        if change < _SETTLED:
            break
        if change > _STEADY:
            start = second
            continue
        step, bend = first - start, second - 2 * first + start
        length = math.sqrt(np.square(step).sum() / max(np.square(bend).sum(), 1e-300))
        length = min(max(length, 1.0), longest)
        leap = start + 2 * length * step + length**2 * bend
        # No count can be below the pseudo-count, or far above the number of cases.
        leap = leap.clip(math.log(_PSEUDO_COUNT), math.log(patterns.copies.sum()) + 1)
        landed, better = patterns.believe(leap)
        if better >= fit:
            start, longest = patterns.learn(landed), max(longest, 2 * length)
        else:
            start, longest = second, max(length / 2, 1.0)
    return belief


def dawid_skene(codes: Ints, categories: int) -> Floats:
    """Give each case's probability of each true class, learning each reader's habits.

    The fit starts from the shares of votes. It assumes that readers err independently given the
    truth. A case that nobody read gets NaN.
    """
    codes = np.asarray(codes, np.int32)
    rated = (codes >= 0).any(axis=1)
    probability = np.full((len(codes), categories), np.nan)
    if not rated.any():
        return probability
    # Cases with the same ratings share a belief. Sorting them also fixes the order of sums.
    rows = np.ascontiguousarray(codes[rated], ">i2").view(f"V{2 * codes.shape[1]}").ravel()
    _, first, index, copies = np.unique(rows, True, True, True)
    patterns = _Patterns(np.ascontiguousarray(codes[rated][first]), copies.astype(np.float64))
    votes = np.column_stack([(patterns.codes == code).sum(axis=1) for code in range(categories)])
    probability[rated] = _settled(patterns, votes / votes.sum(axis=1, keepdims=True))[index]
    return probability
