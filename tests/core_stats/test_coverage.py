"""Intervals hold the truth as often as promised, in simulated studies."""

import pytest

from benchmarks.coverage import GRID, Design, simulate


def test_default_intervals_hold_where_delong_fails():
    found, _ = simulate(Design(10, 0.95, 2, 4), 300)
    assert found.pop("DeLong") < 0.75
    assert min(found.values()) >= 0.93


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(len(GRID)))
def test_every_cell_of_the_grid(seed):
    found, width = simulate(GRID[seed], 2000, seed)
    del found["DeLong"]
    assert min(found.values()) >= 0.93
    assert GRID[seed].positives < 100 or width <= 1.25
