"""Consensus rules, with ties left open."""

import numpy as np
import pytest

from overread.stats.consensus import OPEN, RULES, consensus, consensus_of_others
from overread.stats.dawid_skene import dawid_skene

VOTES = np.array([[1, 1, 1], [1, 1, 0], [0, 1, 2], [0, 1, -1], [2, -1, -1], [-1, -1, -1]])


def test_majority_and_unanimity():
    assert consensus(VOTES, 3, "majority").tolist() == [1, 1, OPEN, OPEN, 2, OPEN]
    assert consensus(VOTES, 3, "unanimity").tolist() == [1, OPEN, OPEN, OPEN, 2, OPEN]


@pytest.mark.parametrize("rule", RULES)
def test_two_readers_who_differ_are_a_tie(rule):
    codes = np.array([[0, 0]] * 9 + [[1, 1]] * 5 + [[0, 1]] * 3 + [[1, 0]])
    assert consensus(codes, 2, rule).tolist() == [0] * 9 + [1] * 5 + [OPEN] * 4


@pytest.mark.parametrize("rule", RULES)
def test_a_readers_own_vote_never_reaches_their_reference(rule):
    rng = np.random.default_rng(0)
    codes = rng.integers(-1, 2, (80, 5))
    changed = codes.copy()
    changed[:, 2] = rng.integers(-1, 2, 80)
    before, after = (consensus_of_others(c, 2, rule) for c in (codes, changed))
    assert np.array_equal(before[:, 2], after[:, 2])
    assert not np.array_equal(before[:, 0], after[:, 0])


def uneven_readers(cases):
    rng = np.random.default_rng(1)
    truth = rng.choice(3, cases, p=[0.6, 0.3, 0.1])
    careful = rng.random((cases, 5)) < [0.95, 0.9, 0.3, 0.3, 0.3]
    codes = np.where(careful, truth[:, None], rng.integers(0, 3, (cases, 5)))
    codes[:, 1:][rng.random((cases, 4)) < 0.15] = -1
    return truth, codes


def textbook_step(said, belief):
    habit = np.einsum("ct,crg->rtg", belief, said) + 0.01
    habit /= habit.sum(axis=2, keepdims=True)
    belief = (belief.sum(axis=0) + 0.01) * np.exp(np.einsum("crg,rtg->ct", said, np.log(habit)))
    return belief / belief.sum(axis=1, keepdims=True)


def test_dawid_skene_matches_the_textbook_iteration():
    _, codes = uneven_readers(300)
    said = (codes[:, :, None] == np.arange(3)).astype(float)
    belief = said.sum(axis=1) / said.sum(axis=(1, 2))[:, None]
    for _ in range(600):
        belief = textbook_step(said, belief)
    assert dawid_skene(codes, 3) == pytest.approx(belief, abs=1e-4)
    assert np.array_equal(dawid_skene(codes[::-1], 3)[::-1], dawid_skene(codes, 3))


def test_dawid_skene_settles_where_grades_overlap():
    rng = np.random.default_rng(0)
    seen = rng.normal(size=(8000, 1)) + 0.7 * rng.normal(size=(8000, 4))
    codes = np.digitize(seen, [-0.6, -0.2, 0.2, 0.6])
    belief = dawid_skene(codes, 5)
    said = (codes[:, :, None] == np.arange(5)).astype(float)
    assert np.abs(textbook_step(said, belief) - belief).max() < 1e-6


def test_dawid_skene_beats_the_majority_when_readers_are_uneven():
    truth, codes = uneven_readers(3000)
    majority, learned = (consensus(codes, 3, rule) for rule in ("majority", "dawid-skene"))
    assert (learned == truth).mean() > 0.95 > 0.85 > (majority == truth).mean()
