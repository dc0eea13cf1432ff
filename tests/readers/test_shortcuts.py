"""The quick routes to consensus and kappa give what the plain ones give."""

from collections import Counter
from itertools import product

import numpy as np
import pytest

from overread.stats.agreement import cohen_kappa
from overread.stats.consensus import OPEN, consensus, consensus_of_others


def by_hand(row, rule):
    given = [code for code in row if code >= 0]
    for code, count in Counter(given).items():
        if count == len(given) or (rule == "majority" and 2 * count > len(given)):
            return code
    return OPEN


@pytest.mark.parametrize("rule", ["majority", "unanimity"])
@pytest.mark.parametrize("readers", [1, 2, 3, 5])
def test_every_pattern_of_votes(rule, readers):
    rows = list(product(range(-1, 3), repeat=readers))
    assert consensus(rows, 3, rule).tolist() == [by_hand(row, rule) for row in rows]
    others = [[by_hand(row[:r] + row[r + 1 :], rule) for r in range(readers)] for row in rows]
    assert consensus_of_others(rows, 3, rule).tolist() == others


@pytest.mark.parametrize("weights", ["unweighted", "linear", "quadratic"])
def test_kappa_from_a_table_is_kappa_with_a_patient_a_case(weights):
    a, other = np.random.default_rng(0).integers(-1, 4, (2, 500))
    b = np.where(np.arange(500) % 3, a, other)
    quick = cohen_kappa(a, b, weights=weights)
    plain = cohen_kappa(a, b, np.arange(500), weights=weights)
    for field in ("value", "low", "high", "se", "n", "patients"):
        assert getattr(quick, field) == pytest.approx(getattr(plain, field), rel=1e-10)
