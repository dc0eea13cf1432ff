"""Tests of differences hold their error rates when there is no difference."""

import numpy as np
import pytest

from overread.stats.curve import Curve
from overread.stats.differences import auroc_difference
from overread.stats.gaps import auroc_gaps, share_gaps
from overread.stats.influence import auroc_influence, spread_of
from overread.stats.sample import Sample
from overread.stats.two_by_two import FN, FP, TN, TP, TwoByTwo

pytestmark = pytest.mark.slow
STUDIES = 2000


def group(rng, positives, images, shift):
    patient = np.arange(6 * positives, dtype=np.int32).repeat(images)
    truth = patient < positives
    noise = 0.7**0.5 * rng.normal(size=6 * positives)[patient]
    return truth, shift * truth + noise + 0.3**0.5 * rng.normal(size=truth.size), patient


@pytest.mark.parametrize("images", [1, 4])
@pytest.mark.parametrize("positives", [4, 15, 60])
def test_a_small_subgroup_invents_no_gap_even_far_in_the_tail(positives, images):
    rng, curves = np.random.default_rng(positives), []
    for size in (positives, 150) * STUDIES:
        truth, score, patient = group(rng, size, images, 2.3)
        curves.append(Curve(Sample.of(truth, patient), score))
    pairs = np.arange(2 * STUDIES).reshape(-1, 2).T
    spread = spread_of(map(auroc_influence, curves))
    tables = TwoByTwo.joined([TwoByTwo.at(curve, np.array([0.7])) for curve in curves])
    for contrasts in (
        auroc_gaps(spread, pairs, np.zeros(STUDIES)),
        share_gaps(tables.tally([TP], [FN]), pairs),
        share_gaps(tables.tally([TN], [FP]), pairs),
    ):
        p = contrasts.test(0.95)[2]
        print(f"{np.mean(p < 0.05):.3f} {np.mean(p < 0.001):.4f}", end="; ")
        assert np.mean(p < 0.05) <= 0.06
        assert np.mean(p < 0.001) <= 0.0025


@pytest.mark.parametrize("shift", [1, 2.3])
@pytest.mark.parametrize("positives", [10, 50])
def test_equal_models_are_seldom_told_apart(positives, shift):
    rng, found = np.random.default_rng(positives), 0
    for _ in range(STUDIES):
        truth, score, patient = group(rng, positives, 3, shift)
        a, b = (score + 0.4 * rng.normal(size=6 * positives)[patient] for _ in range(2))
        found += auroc_difference(truth, a, b, patient).p < 0.05
    print(f"{found / STUDIES:.3f}", end="; ")
    assert found / STUDIES <= 0.06
