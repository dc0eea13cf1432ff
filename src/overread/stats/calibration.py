"""Whether probabilities mean what they say."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from overread.arrays import Bools, Floats, Ints
from overread.errors import InputError
from overread.results.estimate import Estimate
from overread.stats import validation
from overread.stats.intervals import t_quantile
from overread.stats.logistic import fit_logistic
from overread.stats.proportions import Tally, tally_estimate
from overread.stats.sample import Sample

METRICS = ("brier", "calibration_slope", "calibration_intercept")
# Probabilities of 0 and 1 have no log odds, so they are moved this far in.
_MARGIN = 1e-7


def log_odds(probability: Floats) -> Floats:
    """Give finite log odds."""
    inside = np.clip(probability, _MARGIN, 1 - _MARGIN)
    return np.log(inside / (1 - inside))


@dataclass(frozen=True)
class Forecasts:
    """A sample's probabilities, outcomes, patients and weights, case by case."""

    sample: Sample
    probability: Floats
    outcome: Bools
    unit: Ints
    weight: Floats

    @classmethod
    def of(cls, sample: Sample, probability: Floats) -> "Forecasts":
        """Take the sample's cases from probabilities given for the whole dataset."""
        rows, outcome, unit, weight = sample.cases
        return cls(sample, probability[rows], outcome, unit, weight)

    def by_patient(self, values: Floats) -> Floats:
        """Sum values within each patient."""
        return np.asarray(np.bincount(self.unit, values, self.sample.members.size), np.float64)

    def squared_errors(self) -> Floats:
        """Give each patient's weighted sum of squared errors."""
        return self.by_patient(self.weight * (self.outcome - self.probability) ** 2)


def _first_guess(cases: Forecasts, terms: Floats) -> Floats:
    """Start Newton's method near its answer, which halves its steps."""
    positive, negative = cases.sample.positive, cases.sample.negative
    level = math.log(positive.total / negative.total)
    if len(terms) == 1:
        expected = np.array([np.average(cases.probability, weights=cases.weight)])
        return np.array([level - log_odds(expected)[0]])
    # Discriminant analysis, held back from slopes so steep that the fit would saturate.
    ill, well = terms[1, : positive.rows.size].mean(), terms[1, positive.rows.size :].mean()
    spread = max(float(terms[1].std()), 1e-9)
    slope = np.clip((ill - well) / spread, -2, 2) / spread
    return np.array([level - slope * (ill + well) / 2, slope])


def _coefficient(cases: Forecasts, terms: Floats, offset: Floats | float, level: float) -> Estimate:
    """Estimate the last term's coefficient, with a patient-level sandwich interval."""
    sample = cases.sample
    counts = sample.size, sample.positive.rows.size, sample.members.size
    fit = None
    if not sample.lacking:
        start = _first_guess(cases, terms)
        fit = fit_logistic(terms, cases.outcome, cases.weight, offset=offset, start=start)
    if fit is None:
        why = sample.lacking or "the scores are constant or separate the outcomes completely"
        return Estimate(math.nan, math.nan, math.nan, "sandwich", level, *counts, note=why)
    coefficients, inverse, residual = fit
    influence = cases.by_patient(np.einsum("t,tn->n", inverse[-1], terms) * residual)
    se = math.sqrt(np.square(influence).sum() * influence.size / max(influence.size - 1, 1))
    value, reach = float(coefficients[-1]), float(t_quantile(sample.rarer - 1, level)) * se
    return Estimate(value, value - reach, value + reach, "sandwich", level, *counts, se)


def calibration_estimates(cases: Forecasts, confidence_level: float) -> dict[str, Estimate]:
    """Give the Brier score, the slope, and the intercept with the slope held at 1."""
    sample, errors = cases.sample, cases.squared_errors()
    tally = Tally.of(errors, sample.positive.mass + sample.negative.mass - errors)
    odds = log_odds(cases.probability)
    centred = odds - odds.mean() if odds.size else odds
    varies = odds.size and np.ptp(odds) > 1e-9
    terms = np.array([np.ones(odds.size), centred if varies else np.zeros(odds.size)])
    estimates = (
        tally_estimate(tally, sample, "beta", confidence_level),
        _coefficient(cases, terms, 0.0, confidence_level),
        _coefficient(cases, terms[:1], odds, confidence_level),
    )
    return dict(zip(METRICS, estimates, strict=True))


def calibration_bins(cases: Forecasts, bins: int) -> tuple[Floats, Tally, Ints]:
    """Give the mean probability, the outcomes and the cases in up to 255 equally filled bins."""
    ordered = np.sort(cases.probability)
    edges = np.unique(ordered[np.arange(1, bins) * ordered.size // bins])
    edges = edges[edges > ordered[0]]
    place = (cases.probability >= edges[:, None]).sum(axis=0, dtype=np.uint8).astype(np.intp)
    # Each patient's misses and hits in a bin lie side by side.
    cell = (cases.unit * (edges.size + 1) + place) * 2 + cases.outcome
    mass = np.bincount(cell, cases.weight, 2 * (edges.size + 1) * cases.sample.members.size)
    group = place * 2 + cases.outcome
    (misses, hits), (misses_squared, hits_squared), (crossed, _) = (
        np.bincount(group, values, 2 * (edges.size + 1)).astype(np.float64).reshape(-1, 2).T
        for values in (cases.weight, cases.weight * mass[cell], cases.weight * mass[cell ^ 1])
    )
    tally = Tally.of_sums(hits, misses, hits_squared, crossed, misses_squared)
    predicted = np.bincount(place, cases.weight * cases.probability) / (hits + misses)
    return predicted, tally, np.bincount(place)


def calibration(
    truth: ArrayLike,
    probability: ArrayLike,
    patient: ArrayLike | None = None,
    *,
    weight: ArrayLike | None = None,
    confidence_level: float = 0.95,
) -> dict[str, Estimate]:
    """Give `brier`, `calibration_slope` (ideally 1) and `calibration_intercept` (ideally 0)."""
    sample = Sample.checked(truth, patient, weight)
    values = validation.numbers(probability, "probability")
    validation.one_each(values, sample.size, "probability")
    if ((values < 0) | (values > 1)).any():
        raise InputError("`probability` holds values outside 0 to 1. Convert logits first.")
    return calibration_estimates(Forecasts.of(sample, values), confidence_level)
