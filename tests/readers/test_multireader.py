"""The comparison of a model with readers: reference values, invariance and error rates."""

from dataclasses import dataclass

import numpy as np
import pytest
from scipy.special import ndtr
from scipy.stats import ttest_1samp

from overread.stats.curve import Curve
from overread.stats.multireader import Average, Figure, auroc_figure, matched_figure, rate_figure
from overread.stats.sample import Sample


def digits(text):
    return np.array([float(digit) for digit in text])


TRUTH = np.arange(28) >= 16
MODEL = digits("1213221431232152435546365846")
READERS = [
    digits("1121321231141232435254354531"),
    digits("2111232132221413345445253542"),
    digits("1232111322131224254534455343"),
    digits("1111212221311133323543144352"),
]


def differences(copies=1):
    patient = np.arange(28).repeat(copies)
    sample = Sample.of(TRUTH.repeat(copies), patient)
    model, *readers = (auroc_figure(Curve(sample, x.repeat(copies))) for x in (MODEL, *READERS))
    return Average.of([model - reader for reader in readers]), Average.of(readers)


def test_estimates_and_errors_match_mrmcaov():
    # MRMCaov 0.3.0, with the model entered as a second test that every reader shares:
    # summary(mrmc(empirical_auc(truth, rating), test, reader, case, data, cov = DeLong))
    difference, readers = differences()
    assert (difference.value, difference.se) == pytest.approx((0.0533854166667, 0.047822513368))
    assert readers.value == pytest.approx(0.87890625)
    assert readers.se == pytest.approx(0.5 / 12)  # Its 0.0358 is below our floor for 12 positives.
    found = difference.difference()
    assert found.low < -0.0406536232108
    assert found.high > 0.147424456544


def test_repeating_rows_within_patients_changes_nothing():
    once, often = differences()[0].difference(), differences(4)[0].difference()
    assert (often.low, often.high, often.p) == pytest.approx((once.low, once.high, once.p))


@pytest.mark.parametrize("level", [0.8, 0.95, 0.999])
def test_the_test_and_the_interval_agree(level):
    average = differences()[0]
    found = average.difference(level)
    assert average.p_above(found.low) == pytest.approx((1 - level) / 2)
    assert average.p_below(found.high) == pytest.approx((1 - level) / 2)


def test_the_model_at_a_readers_sensitivity():
    truth, score = np.arange(8) >= 4, digits("11232344")
    sample = Sample.of(truth)
    for calls, threshold, specificity in [
        ("00000111", 3, 0.75),
        ("00101111", 2, 0.5),
        ("00000001", 4, 1),
    ]:
        reader = rate_figure(sample, digits(calls) == 1, "sensitivity")
        figure, chosen = matched_figure(Curve(sample, score), score, reader)
        assert (chosen, figure.value) == (threshold, specificity)


def test_a_few_flawless_cases_prove_nothing():
    truth = np.arange(20) >= 10
    perfect = auroc_figure(Curve(Sample.of(truth), truth * 1.0))
    assert Average.of([perfect - perfect] * 3).p_above(-0.05) > 0.1
    assert Average.of([perfect] * 3).estimate().low < 0.75


def test_skewed_shares_make_fewer_false_claims_than_under_a_plain_t_test():
    sample, equal = Sample.of(np.arange(4) > 1), ndtr(1.2 / (1 + 0.4**2) ** 0.5)
    studies = ndtr(np.random.default_rng(0).normal(1.2, 0.4, (1000, 4)))

    def share(value):
        return Figure(sample, value, np.zeros(4), 10**6, 1e-6)

    averages = (Average.of([share(one) - share(equal) for one in study]) for study in studies)
    ours = np.array([average.p_above(0) for average in averages])
    plain = ttest_1samp(studies, equal, axis=1, alternative="greater").pvalue
    assert (ours >= np.minimum(plain, 0.5) - 1e-6).all()
    assert (ours < 0.025).mean() < 0.7 * (plain < 0.025).mean()


@dataclass
class Design:
    """Binormal readers who share case difficulty, and a model worse by exactly the margin."""

    readers: int
    positives: int
    negatives: int
    separation: float = 1.5
    spread: float = 0.3
    gaps: float = 0.0
    copies: int = 1
    split: bool = False
    call_from: float = 0.8

    def studies(self, shortfall, count):
        rng = np.random.default_rng(0)
        patient = np.arange(self.positives + self.negatives).repeat(self.copies)
        truth = patient < self.positives

        def noise():
            shared = rng.normal(size=patient[-1] + 1)[patient]
            return (0.7**0.5 * shared + 0.3**0.5 * rng.normal(size=len(patient))) * 0.5**0.5

        for _ in range(count):
            case = noise()
            model = (self.separation - shortfall) * truth + case + noise()
            reads = []
            for reader in range(self.readers):
                skill = self.separation + self.spread * rng.normal()
                read = rng.random(len(truth)) >= self.gaps
                read &= (patient % 2 == reader % 2) | (not self.split)
                sample = Sample.of(truth, patient, rows=np.flatnonzero(read))
                reads.append(
                    (sample, skill * truth + case + noise(), rng.normal(self.call_from, 0.2))
                )
            yield model, reads


DESIGNS = {
    "2 readers": Design(2, 50, 100),
    "4 readers, gaps": Design(4, 60, 240, gaps=0.2),
    "4 unlike readers": Design(4, 150, 150, spread=0.4),
    "3 unlike, specific readers": Design(3, 300, 600, separation=2.3, spread=0.4, call_from=1.4),
    "4 readers, 20 positives": Design(4, 20, 100, separation=2.3),
    "6 readers, split": Design(6, 80, 160, split=True),
    "6 readers, 3 images a patient": Design(6, 40, 80, copies=3),
    "8 unlike readers": Design(8, 300, 300, spread=0.5),
    "14 readers": Design(14, 60, 660),
}


def false_claims(design, count):
    """Give how often each test claims non-inferiority at the true difference."""
    shortfall, rng = 0.25, np.random.default_rng(1)
    area = ndtr((design.separation - shortfall) / 2**0.5)
    area -= ndtr(design.separation / (2 + design.spread**2) ** 0.5)
    cut = rng.normal(design.call_from, 0.2, 10**6)
    matched = (ndtr(cut - shortfall - design.spread * rng.normal(size=10**6)) - ndtr(cut)).mean()
    claims = []
    for model, reads in design.studies(shortfall, count):
        areas, rates = [], []
        for sample, rating, call_from in reads:
            curve, calls = Curve(sample, model), rating >= call_from
            areas.append(auroc_figure(curve) - auroc_figure(Curve(sample, rating)))
            at_reader, _ = matched_figure(curve, model, rate_figure(sample, calls, "sensitivity"))
            rates.append(at_reader - rate_figure(sample, calls, "specificity"))
        p = Average.of(areas).p_above(area), Average.of(rates).p_above(matched)
        claims.append(np.less(p, 0.025))
    return np.mean(claims, axis=0)


def test_false_claims_are_rare():
    assert false_claims(DESIGNS["4 readers, gaps"], 300).max() < 0.045


@pytest.mark.slow
@pytest.mark.parametrize("name", DESIGNS)
def test_the_error_rate_is_held(name):
    by_auroc, by_specificity = false_claims(DESIGNS[name], 4000)
    print(f"{name}: AUROC {by_auroc:.1%}, matched specificity {by_specificity:.1%}")
    assert by_auroc < 0.03
    assert by_specificity < 0.0325  # Three simulation errors above 2.5%.
