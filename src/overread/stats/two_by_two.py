"""2x2 tables, with what their patient-level intervals need."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from overread.arrays import Floats, Ints
from overread.stats.compiling import compiled
from overread.stats.curve import Curve
from overread.stats.proportions import Tally

TP, FP, FN, TN = range(4)
CELLS = ("tp", "fp", "fn", "tn")


@dataclass(frozen=True)
class TwoByTwo:
    """Many tables, one along the first axis.

    `cells` holds the weight in TP, FP, FN and TN, `squares` their summed squared case weights,
    and `products` the sums over patients of the products of their cells.
    """

    cells: Floats
    squares: Floats
    products: Floats

    @classmethod
    def at(cls, curve: Curve, thresholds: Floats) -> "TwoByTwo":
        """Flag the cases that score at least each threshold. A NaN threshold gives NaN."""
        sample, order = curve.sample, np.argsort(-thresholds)
        tables = np.zeros((thresholds.size + 1, 6, 4))
        tables[-1, 4:, 2:] = sample.totals
        _count_tables(
            tuple((r.key, r.unit, r.weights) for r in (curve.positive, curve.negative)),
            (sample.positive.mass, sample.negative.mass),
            -thresholds[order],
            order,
            np.empty((sample.members.size, 4)),
            tables,
        )
        np.maximum(tables, 0.0, out=tables)
        tables[:-1][np.isnan(thresholds), 4] = np.nan
        return cls(tables[:-1, 4], tables[:-1, 5], tables[:-1, :4])

    @classmethod
    def joined(cls, tables: Sequence["TwoByTwo"]) -> "TwoByTwo":
        """Put tables end to end."""
        parts = zip(*((one.cells, one.squares, one.products) for one in tables), strict=True)
        return cls(*map(np.concatenate, parts))

    def take(self, index: "slice | Sequence[int]") -> "TwoByTwo":
        """Select tables."""
        return TwoByTwo(self.cells[index], self.squares[index], self.products[index])

    @cached_property
    def _case_weights(self) -> Floats:
        """Give the typical weight of a case in each cell.

        A review that found no miss could have found one, at the weight of the cases sampled
        like it. That weight follows from the other three cells, whether sampling went by the
        model's decision or by the outcome.
        """
        seen = self.squares / self.cells
        same_outcome, same_decision = seen[:, [FN, TN, TP, FP]], seen[:, [FP, TP, TN, FN]]
        implied = same_outcome * same_decision / seen[:, ::-1]
        implied = np.where(np.isnan(implied), np.fmax(same_outcome, same_decision), implied)
        return np.where(self.cells > 0, seen, implied)

    def tally(self, hits: list[int], misses: list[int]) -> Tally:
        """Tally the share of `hits` among the cells `hits` and `misses`."""
        both = hits + misses

        def products(a: list[int], b: list[int]) -> Floats:
            return np.asarray(sum(self.products[:, i, j] for i in a for j in b))

        def next_weight(cells: list[int]) -> Floats:
            total = self.cells[:, cells].sum(axis=1)
            seen: Floats = self.squares[:, cells].sum(axis=1) / total
            if total.all():
                return seen
            unseen = np.fmax.reduce(self._case_weights[:, cells], axis=1)
            return np.asarray(np.where(total > 0, seen, unseen))

        with np.errstate(invalid="ignore", divide="ignore"):
            cases_a_patient = products(both, both) / self.squares[:, both].sum(axis=1)
            following = cases_a_patient * next_weight(hits), cases_a_patient * next_weight(misses)
        totals = self.cells[:, hits].sum(axis=1), self.cells[:, misses].sum(axis=1)
        squares = products(hits, hits), products(hits, misses), products(misses, misses)
        return Tally(*totals, *squares, *following)

    def linear_se(self, slopes: Floats) -> Floats:
        """Give the standard error of a scale-free function with these slopes in the four cells."""
        variance: Floats = np.einsum("ta,tab,tb->t", slopes, self.products, slopes)
        return np.sqrt(np.maximum(variance, 0.0))


@compiled
def _count_tables(
    sides: tuple[tuple[Floats, Ints, Floats], ...],
    mass: tuple[Floats, Floats],
    limits: Floats,
    places: Ints,
    own: Floats,
    tables: Floats,
) -> None:
    """Flag each side's sorted cases up to each rising limit, and store the table in its place.

    A table is four rows of products, a row of cells and a row of squares. The last one runs
    along, and comes with its cells and squares filled for flagging nothing. `own` is room for
    each patient's cells.
    """
    now = tables[-1]
    ill = both = well = 0.0
    for unit in range(own.shape[0]):
        a, b = mass[0][unit], mass[1][unit]
        own[unit, TP], own[unit, FP], own[unit, FN], own[unit, TN] = 0.0, 0.0, a, b
        ill, both, well = ill + a * a, both + a * b, well + b * b
    now[FN, FN], now[FN, TN], now[TN, FN], now[TN, TN] = ill, both, both, well
    case = other = 0
    for cut in range(limits.size):
        for side in range(2):
            keys, units, weights = sides[side]
            tp = fp = fn = tn = moved = squares = 0.0
            while case < keys.size and keys[case] <= limits[cut]:
                cells, w = own[units[case]], weights[case] if weights.size else 1.0
                tp, fp = tp + w * cells[TP], fp + w * cells[FP]
                fn, tn = fn + w * cells[FN], tn + w * cells[TN]
                cells[side] += w
                cells[side + 2] -= w
                moved, squares, case = moved + w, squares + w * w, case + 1
            change = tp, fp, fn, tn, moved, squares
            for cell in range(6):
                own_part = squares if cell == side else -squares if cell == side + 2 else 0.0
                now[cell, side] += change[cell] + own_part
                now[cell, side + 2] -= change[cell] + own_part
            for cell in range(4):
                now[side, cell] += change[cell]
                now[side + 2, cell] -= change[cell]
            # Running sums would leave a trace of rounding in a cell that has been emptied.
            for cell in range(6 if case == keys.size else 0):
                now[cell, side + 2] = now[side + 2, cell % 4] = 0.0
            case, other = other, case
        for row in range(6):
            for cell in range(4):
                tables[places[cut], row, cell] = now[row, cell]


def patient_cells(curve: Curve, threshold: float) -> Floats:
    """Give each patient's TP, FP, FN and TN at one threshold, a row for each."""
    cells = np.empty((4, curve.sample.members.size))
    for side, ranked in enumerate((curve.positive, curve.negative)):
        first = slice(int(ranked.at_least(np.array(threshold))))
        weight = None if ranked.weight is None else ranked.weight[first]
        cells[side] = np.bincount(ranked.unit[first], weight, cells.shape[1])
        cells[side + 2] = np.maximum(ranked.side.mass - cells[side], 0.0)
    return cells
