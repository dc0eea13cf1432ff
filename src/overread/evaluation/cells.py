"""The cells of one finding: a model's curve on some cases, each sorted once."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from overread.arrays import Array, Bools, Floats
from overread.evaluation.dataset import WHOLE, Dataset
from overread.evaluation.points import HIGH_SENSITIVITY, OperatingPoint
from overread.stats.curve import Curve
from overread.stats.influence import Influence, auprc_influence, auroc_influence
from overread.stats.resampling import Resampled, resample_curves
from overread.stats.sample import Sample
from overread.stats.thresholds import RULES, assured_target, choose_threshold
from overread.stats.two_by_two import TwoByTwo
from overread.tables.cohort import Output

# Outputs that differ by less than this share of their size are rounding noise.
_CONSTANT_WITHIN = 1e-5


@dataclass(eq=False)
class Cell:
    """One model's output for one finding, on one set of cases."""

    model: str
    subgroup: str
    output: Output
    sample: Sample
    withheld: bool
    _tables: dict[float, TwoByTwo] = field(default_factory=dict)
    _cuts: dict[OperatingPoint, float] = field(default_factory=dict)

    @cached_property
    def curve(self) -> Curve:
        """The sorted scores."""
        return Curve(self.sample, self.output.values)

    @property
    def has_ranks(self) -> bool:
        """Whether AUROC and its kin exist and may be shown."""
        return not (self.withheld or self.sample.lacking or self.output.scale == "decision")

    @cached_property
    def auroc(self) -> Influence | None:
        """The AUROC, where it exists."""
        return auroc_influence(self.curve) if self.has_ranks else None

    @cached_property
    def auprc(self) -> Influence | None:
        """The AUPRC, where it exists."""
        return auprc_influence(self.curve) if self.has_ranks else None

    @cached_property
    def constant(self) -> bool:
        """Whether the model gives every one of several cases the same output."""
        if self.sample.size < 2:
            return False
        low, high = self.curve.extent
        return low == high or high - low < _CONSTANT_WITHIN * max(abs(low), abs(high))

    def tables(self, cuts: Sequence[float]) -> list[TwoByTwo]:
        """Give the 2x2 table at each raw threshold, counting each only once."""
        if new := [cut for cut in dict.fromkeys(cuts) if cut not in self._tables]:
            made = TwoByTwo.at(self.curve, np.array(new))
            self._tables |= {cut: made.take(slice(i, i + 1)) for i, cut in enumerate(new)}
        return [self._tables[cut] for cut in cuts]

    def chosen_cut(self, point: OperatingPoint) -> float:
        """Give the raw threshold that a point's rule chooses on these cases; NaN if none."""
        if point not in self._cuts:
            self._cuts[point] = choose_threshold(self.curve, RULES[point.rule], self.target(point))
        return self._cuts[point]

    def target(self, point: OperatingPoint) -> float:
        """Give the number that a point's rule aims at in this sample."""
        target = point.target or 0.0
        if point.confidence is not None:
            side = self.sample.positive if point.rule == "sensitivity" else self.sample.negative
            return assured_target(target, point.confidence, side.independent)
        return target / 1000 if point.rule == "alerts" else target


class Finding:
    """All cells of one finding in one dataset, made on demand and shared by those who ask."""

    def __init__(self, dataset: Dataset, name: str) -> None:
        self.dataset, self.name = dataset, name
        truth = dataset.cohort.truth[name]
        self.outcome: Bools = truth == 1
        models = dataset.cohort.models
        self.outputs = {m: one.outputs[name] for m, one in models.items() if name in one.outputs}
        self._usable = {m: (truth >= 0) & ~np.isnan(o.values) for m, o in self.outputs.items()}
        self._keys: dict[frozenset[str], int] = {}
        self._cases: dict[bytes, int] = {}
        self._masks: list[Bools] = []
        self._samples: dict[tuple[int, str], Sample] = {}
        self._cells: dict[tuple[str, int, str], Cell] = {}
        self._resampled: Resampled | None = None
        self._places: dict[Cell, int] = {}
        chosen = [point for point in dataset.settings.points if point.is_chosen_on(dataset.name)]
        self._rules = list(dict.fromkeys(chosen + [HIGH_SENSITIVITY] * dataset.ranked))

    def shared_cases(self, models: Iterable[str]) -> int:
        """Give a key for the labelled cases that all these models scored."""
        together = frozenset(models)
        if together not in self._keys:
            mask = np.logical_and.reduce([self._usable[model] for model in together])
            self._keys[together] = self._cases.setdefault(
                np.packbits(mask).tobytes(), len(self._cases)
            )
            if len(self._masks) < len(self._cases):
                self._masks.append(mask)
        return self._keys[together]

    def cell(self, model: str, subgroup: str = WHOLE, cases: int | None = None) -> Cell:
        """Give a model's cell on shared cases, by default on all that it scored."""
        cases = self.shared_cases([model]) if cases is None else cases
        if (model, cases, subgroup) not in self._cells:
            if (cases, subgroup) not in self._samples:
                sample = self.dataset.sample(self.outcome, self._masks[cases], subgroup)
                self._samples[cases, subgroup] = sample
            sample = self._samples[cases, subgroup]
            withheld = self.dataset.withholds(subgroup, sample)
            cell = Cell(model, subgroup, self.outputs[model], sample, withheld)
            self._cells[model, cases, subgroup] = cell
        return self._cells[model, cases, subgroup]

    @cached_property
    def own(self) -> list[Cell]:
        """Every model's cell in every subgroup, on all the cases that it scored."""
        return [self.cell(m, subgroup) for m in self.outputs for subgroup in self.dataset.subgroups]

    @cached_property
    def whole(self) -> list[Cell]:
        """Every model's cell on the whole dataset."""
        return [self.cell(model) for model in self.outputs]

    @cached_property
    def covering(self) -> list[str]:
        """The submitted models whose output can be ranked."""
        ranked = [cell.model for cell in self.whole if cell.has_ranks and not cell.constant]
        return [model for model in ranked if model not in self.dataset.derived]

    def resample(self, cells: Iterable[Cell]) -> None:
        """Resample these cells together. Call it once, before asking for any draws."""
        ranked = [cell for cell in dict.fromkeys(cells) if cell.has_ranks]
        self._places = {cell: place for place, cell in enumerate(ranked)}
        if ranked:
            targets = np.array([[cell.target(point) for point in self._rules] for cell in ranked])
            # Subgroups use the whole dataset's thresholds, so they choose none.
            targets[[cell.subgroup != WHOLE for cell in ranked]] = np.nan
            rules = [RULES[point.rule] for point in self._rules]
            curves = [cell.curve for cell in ranked]
            self._resampled = resample_curves(self.dataset.resampler, curves, rules, targets)

    def draws(self, metric: str, cells: Sequence[Cell]) -> Floats:
        """Give `auroc` or `auprc` by cell and resample; NaN for a cell that has none."""
        drawn = np.full((len(cells), self.dataset.settings.resamples), np.nan)
        for row, cell in enumerate(cells):
            if cell in self._places:
                drawn[row] = getattr(self._resampled, metric)[self._places[cell]]
        return drawn

    def chosen_draws(self, cell: Cell, point: OperatingPoint) -> tuple[Array, Array]:
        """Give TP, FP, FN and TN in each resample, and the step that the point chose in it."""
        drawn, place, rule = self._resampled, self._places[cell], self._rules.index(point)
        assert drawn is not None
        tp, fp = drawn.tp[place, rule], drawn.fp[place, rule]
        totals = drawn.positives[place].astype(tp.dtype), drawn.negatives[place].astype(tp.dtype)
        table = np.array([tp, fp, totals[0] - tp, totals[1] - fp])
        table[:, np.isnan(drawn.auroc[place])] = np.nan
        return table, drawn.step[place, rule]
