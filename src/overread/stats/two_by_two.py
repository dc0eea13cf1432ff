"""2x2 tables, with what their patient-level intervals need."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from overread.arrays import Floats, Ints
from overread.stats import kernels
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
        sides = curve.positive, curve.negative
        order = np.argsort(-thresholds)
        flagged = [ranked.at_least(thresholds[order]) for ranked in sides]
        sums = np.empty((2, thresholds.size, 4))
        for side, ranked in enumerate(sides):
            ends = np.append(flagged[side], ranked.key.size)
            running = np.array([ends, ends], dtype=np.float64)
            if ranked.weight is not None:
                powers = np.array([ranked.weight, ranked.weight**2])
                running = np.pad(powers.cumsum(axis=1), ((0, 0), (1, 0)))[:, ends]
            sums[:, :, side] = running[:, :-1]
            sums[:, :, side + 2] = running[:, -1:] - running[:, :-1]
        products = sums[1][:, :, None] * np.eye(4)
        if curve.sample.clustered:
            products = _patient_products(curve, np.array(flagged).T)
            # Running sums leave a trace of rounding in a cell that has been emptied.
            products *= (sums[0][:, :, None] > 0) & (sums[0][:, None, :] > 0)
        place = order.argsort()
        cells = np.where(np.isnan(thresholds)[:, None], np.nan, sums[0][place])
        return cls(cells, sums[1][place], products[place])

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


def _patient_products(curve: Curve, flagged: Ints) -> Floats:
    positive, negative = curve.positive, curve.negative
    cells = np.zeros((curve.sample.members.size, 4))
    cells[:, FN], cells[:, TN] = positive.side.mass, negative.side.mass
    products = np.zeros((len(flagged) + 1, 4, 4))
    masses = np.array([positive.side.mass, negative.side.mass])
    products[0, 2:, 2:] = np.einsum("ap,bp->ab", masses, masses)
    ends = np.zeros((len(flagged) + 1, 2), dtype=np.int64)
    ends[1:] = flagged
    ends[:, 1] += positive.key.size
    units = np.concatenate((positive.unit, negative.unit)).astype(np.uint32)
    weights = np.concatenate(
        [[], *(r.weight for r in (positive, negative) if r.weight is not None)]
    )
    kernels.table_products(cells, units, weights, ends, products)
    return np.maximum(products[1:], 0.0)


def patient_cells(curve: Curve, threshold: float) -> Floats:
    """Give each patient's TP, FP, FN and TN at one threshold, a row for each."""
    cells = np.empty((4, curve.sample.members.size))
    for side, ranked in enumerate((curve.positive, curve.negative)):
        first = slice(int(ranked.at_least(np.array(threshold))))
        weight = None if ranked.weight is None else ranked.weight[first]
        cells[side] = np.bincount(ranked.unit[first], weight, cells.shape[1])
        cells[side + 2] = np.maximum(ranked.side.mass - cells[side], 0.0)
    return cells
