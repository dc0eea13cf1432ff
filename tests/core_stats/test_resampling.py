"""The resampling engine against plain loops and the multinomial distribution."""

import numpy as np
import pytest
from scipy.stats import binom
from sklearn.metrics import average_precision_score, roc_auc_score, roc_curve

import overread
from overread.stats import kernels
from overread.stats.curve import Curve
from overread.stats.resampling import Resampler, resample_curves, resample_sums
from overread.stats.sample import Sample


def all_counts(resampler):
    return resampler.each_block(lambda counts: [counts[:-1]])[0].astype(np.int64)


@pytest.mark.parametrize("patients", [1, 2, 7, 500])
def test_counts_are_multinomial(patients):
    counts = all_counts(Resampler(patients, 12_800, seed=3))
    assert (counts.sum(axis=0) == patients).all()
    if patients > 1:
        seen = np.bincount(counts.ravel(), minlength=6)[:6] / counts.size
        expected = binom.pmf(range(6), patients, 1 / patients)
        assert seen == pytest.approx(expected, abs=2.5 / np.sqrt(counts.size))
        assert counts.var() == pytest.approx(1 - 1 / patients, rel=0.03)
        assert np.cov(counts[0], counts[-1])[0, 1] == pytest.approx(-1 / patients, abs=0.03)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("digits", [0, 1, 8])
def test_every_resample_matches_scikit_learn(weighted, digits):
    rng = np.random.default_rng(digits)
    truth, patient = rng.random(400) < 0.25, rng.permutation(400).astype(np.int32) // 3
    score = (rng.normal(size=400) + 1.5 * truth).round(digits)
    weight = rng.integers(1, 9, 400).astype(float) if weighted else None
    resampler, curve = Resampler(134, 140), Curve(Sample.of(truth, patient, weight), score)
    rules = [kernels.SENSITIVITY, kernels.SPECIFICITY, kernels.ALERTS, kernels.YOUDEN]
    drawn = resample_curves(resampler, [curve, curve], rules, np.array([[0.9, 0.8, 0.3, 0]] * 2))
    counts = all_counts(resampler)
    for r in (0, 1, 77, 127, 128, 139):
        w = counts[patient, r] * (1 if weight is None else weight)
        given = {"y_true": truth, "y_score": score, "sample_weight": w}
        assert drawn.auroc[1, r] == pytest.approx(roc_auc_score(**given), abs=1e-6)
        assert drawn.auprc[1, r] == pytest.approx(average_precision_score(**given), abs=1e-6)
        fpr, tpr, _ = roc_curve(**given, drop_intermediate=False)
        found, false = drawn.tp[1, :, r] / w[truth].sum(), drawn.fp[1, :, r] / w[~truth].sum()
        alerts = (tpr * w[truth].sum() + fpr * w[~truth].sum()) / w.sum()
        assert false[0] == pytest.approx(fpr[tpr >= 0.9 - 1e-12].min())
        assert found[1] == pytest.approx(tpr[fpr <= 0.2 + 1e-12].max())
        assert found[2] == pytest.approx(tpr[alerts <= 0.3 + 1e-12].max())
        assert found[3] - false[3] == pytest.approx((tpr - fpr).max())
    sums = resample_sums(resampler, np.arange(134), np.arange(134.0)[None])
    assert sums[0] == pytest.approx(np.arange(134) @ counts)


@pytest.mark.parametrize(("columns", "by_patient"), [(1, False), (1, True), (3, False), (3, True)])
def test_row_order_threads_and_scale_change_nothing(columns, by_patient, monkeypatch):
    rng = np.random.default_rng(0)
    truth = rng.random((300, columns)) < 0.3
    scores = (rng.normal(size=truth.shape) + truth).round(1)
    patient, order = rng.integers(0, 90, 300).astype(str), rng.permutation(300)
    first = overread.bootstrap(truth, scores, patient if by_patient else None, 300)
    monkeypatch.setenv("OVERREAD_THREADS", "1")
    shuffled = patient[order] if by_patient else None
    second = overread.bootstrap(truth[order], np.exp(scores[order]), shuffled, 300)
    for metric in first:
        assert first[metric].shape == (300, columns)
        assert (first[metric] == second[metric]).all()


def test_curves_share_their_resamples_and_seeds_differ():
    rng = np.random.default_rng(1)
    truth, score = rng.random(2000) < 0.2, rng.normal(size=2000)
    both = overread.bootstrap(truth, np.column_stack([score, -score]))["auroc"]
    assert both.sum(axis=1) == pytest.approx(1, abs=1e-6)
    assert both[:, 0].std() == pytest.approx(overread.auroc(truth, score).se, rel=0.06)
    assert (overread.bootstrap(truth, score, seed=1)["auroc"][:, 0] != both[:, 0]).any()


def test_a_resample_without_an_outcome_is_nan():
    areas = overread.bootstrap([1, 0, 0, 0], [4, 3, 2, 1], resamples=4000)["auroc"]
    assert np.isnan(areas).mean() == pytest.approx(0.75**4 + 0.25**4, abs=0.03)
    assert np.nanmin(areas) == 1


def test_shapes_and_counts_are_checked():
    with pytest.raises(overread.InputError, match="same n and k"):
        overread.bootstrap(np.ones((4, 2)), np.ones((4, 3)))
    with pytest.raises(overread.InputError, match="resamples"):
        overread.bootstrap([0, 1], [0, 1], resamples=10**9)


def test_rounded_weights_do_not_move_a_chosen_point():
    rng = np.random.default_rng(0)
    # The last positive lies just past a step at which the walk rounds its running sums.
    truth = np.arange(1000) < 32 * 12 + 1
    score, weight = rng.normal(size=1000) + truth, rng.choice([1.37, 9.1, 25.3], 1000)
    resampler, curve = Resampler(1000, 256), Curve(Sample.of(truth, None, weight), score)
    rules = [kernels.SENSITIVITY, kernels.SPECIFICITY]
    drawn = resample_curves(resampler, [curve], rules, np.array([[1, 0.9]]))
    chosen = curve.thresholds[drawn.step[0].astype(int) - 1]
    for counts, (sensitive, specific) in zip(all_counts(resampler).T, chosen.T, strict=True):
        fpr, tpr, cuts = roc_curve(
            truth, score, sample_weight=counts * weight, drop_intermediate=False
        )
        assert sensitive == cuts[tpr.argmax()]
        assert specific == cuts[tpr[fpr <= 0.1].argmax()]
