"""How often each 95% interval holds the truth, in simulated binormal studies.

A design's number of positive patients is its average; it varies between studies as in a
consecutive series. Run `python -m benchmarks.coverage` for the table in docs/methods.md.
"""

import argparse
from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy.special import ndtr, ndtri

from overread.stats import kernels
from overread.stats.curve import Curve
from overread.stats.influence import auprc_influence, auroc_influence, summary
from overread.stats.rank_intervals import Spread, area_interval, auroc_interval, delong_interval
from overread.stats.sample import Sample
from overread.stats.table_metrics import prevalence_figures, table_figures, table_value
from overread.stats.thresholds import choose_threshold
from overread.stats.two_by_two import TwoByTwo

CORRELATION, STATED_PREVALENCE, LEVEL = 0.7, 0.02, 0.95


@dataclass(frozen=True)
class Design:
    positives: int
    auroc: float
    spread: float
    images: int
    negatives_each: int = 4

    @property
    def shift(self):
        return ndtri(self.auroc) * np.hypot(1, self.spread)

    def cells(self, threshold):
        """The true TP, FP, FN and TN, per positive case."""
        found, false = ndtr((self.shift - threshold) / self.spread), ndtr(-threshold)
        others = self.negatives_each
        return np.array([found, others * false, 1 - found, others * (1 - false)])

    @property
    def auprc(self):
        recalls = (np.arange(20_000) + 0.5) / 20_000
        return table_value("ppv", self.cells(self.shift - self.spread * ndtri(recalls))).mean()


GRID = [Design(*cell) for cell in product((10, 30, 100), (0.75, 0.95), (1, 2), (1, 4))]


def _held(bounds, truth):
    """An undefined interval claims nothing, so it is not counted."""
    low, high = bounds
    return float(((low <= truth) & (truth <= high))[~np.isnan(low)].mean())


def simulate(design, studies, seed=0):
    """Give each interval's coverage, and the AUROC's width relative to the clustered Wald's."""
    rng = np.random.default_rng(seed)
    patients = design.positives * (1 + design.negatives_each)
    patient = np.arange(patients, dtype=np.int32).repeat(design.images)
    fixed = design.shift - design.spread * ndtri(0.9)
    areas, naive, precisions, tables, chosen = [], [], [], [], []
    for ill in np.maximum(rng.binomial(patients, design.positives / patients, studies), 1):
        truth = patient < ill
        sample, unclustered = Sample.of(truth, patient), Sample.of(truth)
        noise = CORRELATION**0.5 * rng.normal(size=patients)[patient]
        noise += (1 - CORRELATION) ** 0.5 * rng.normal(size=patient.size)
        score = np.where(truth, design.shift + design.spread * noise, noise)
        curve = Curve(sample, score)
        areas.append(summary(auroc_influence(curve)))
        naive.append(summary(auroc_influence(Curve(unclustered, score))))
        precisions.append(summary(auprc_influence(curve)))
        chosen.append(choose_threshold(curve, kernels.SENSITIVITY, 0.95))
        tables.append(TwoByTwo.at(curve, np.array([fixed, chosen[-1]])))
    spread, both = Spread.of(areas), TwoByTwo.joined(tables)
    ours, wald = auroc_interval(spread, LEVEL), delong_interval(spread, LEVEL)
    found = {
        "DeLong": _held(delong_interval(Spread.of(naive), LEVEL), design.auroc),
        "AUROC": _held(ours, design.auroc),
        "AUPRC": _held(area_interval(Spread.of(precisions), LEVEL), design.auprc),
    }
    at_fixed, at_chosen = both.take(slice(0, None, 2)), both.take(slice(1, None, 2))
    figures = table_figures(at_fixed, LEVEL, "exact")
    rates = "sensitivity", "specificity", "ppv"
    found |= {m: _held(figures[m].bounds, table_value(m, design.cells(fixed))) for m in rates}
    stated = prevalence_figures(at_fixed, figures, STATED_PREVALENCE)["ppv"].bounds
    found["ppv at 2%"] = _held(stated, table_value("ppv", design.cells(fixed), STATED_PREVALENCE))
    # A chosen threshold's interval also takes in percentiles, so this is a lower limit.
    figures, true = table_figures(at_chosen, LEVEL, "exact"), design.cells(np.array(chosen))
    found["chosen"] = min(_held(figures[m].bounds, table_value(m, true)) for m in rates)
    return found, float(np.mean(ours[1] - ours[0]) / np.mean(wald[1] - wald[0]))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=2000)
    parser.add_argument("--negatives-each", type=int, default=4)
    given = parser.parse_args()
    print(
        "| Positive patients | AUROC | Spread | Images | DeLong | AUROC | AUPRC | Sensitivity "
        "| Specificity | PPV | PPV at 2% | Chosen threshold | Width |\n" + "|--:" * 13 + "|"
    )
    for seed, cell in enumerate(GRID):
        shape = cell.positives, cell.auroc, cell.spread, cell.images
        found, width = simulate(Design(*shape, given.negatives_each), given.studies, seed)
        cells = [*map(str, shape), *(f"{100 * share:.1f}" for share in found.values())]
        print("| " + " | ".join(cells) + f" | {width:.2f} |", flush=True)


if __name__ == "__main__":
    main()
