"""Claims against the results of `pool` and `readers`."""

import numpy as np
import polars as pl
import pytest

import overread
from overread import InputError
from overread.claims import check, lock

# Each file has four primary claims, so each is judged at this level.
LEVEL = 1 - 0.05 / 4


def site(number, cases=1500):
    rng = np.random.default_rng(number)
    label, shared = rng.random(cases) < 0.3, rng.normal(size=cases)
    gains = {"new": (2.0, 2.15, 2.3)[number], "old": 1.4}
    scores = {
        name: gain * label + shared + 0.5 * rng.normal(size=cases) for name, gain in gains.items()
    }
    sex = rng.choice(["F", "M"], cases)
    table = pl.DataFrame({"id": range(cases), "label": label, "sex": sex, **scores})
    return overread.evaluate(table, score=list(gains), by="sex", threshold=1, resamples=50)


@pytest.fixture(scope="module")
def sites():
    return {f"site {number}": site(number) for number in range(3)}


def panel(readers=3, cases=900, graded=True):
    rng = np.random.default_rng(readers)
    label, shared = rng.random(cases) < 0.4, rng.normal(size=cases)
    table = {"case": range(cases), "label": label.astype(int)}
    for reader, gain in enumerate(np.linspace(1.5, 1.9, readers)):
        seen = gain * label + 0.8 * shared + 0.6 * rng.normal(size=cases)
        table[f"reader{reader}"] = np.digitize(seen, [-0.3, 0.5, 1.2, 2] if graded else [0.8])
    table["model1"] = 1.9 * label + 0.8 * shared + 0.6 * rng.normal(size=cases)
    return pl.DataFrame(table)


def verdicts(write, results, **tests):
    path = write({name: f"test: {{{test}}}" for name, test in tests.items()})
    rows = check(path, results).tables["verdicts"]
    return {row["id"]: row for row in rows.iter_rows(named=True)}


def ends(row):
    return row["low"], row["high"]


def test_pooled_claims_get_the_interval_of_pooling_at_their_level(write, sites):
    fresh = overread.pool(sites, confidence_level=LEVEL)
    lead = fresh.comparisons.filter(metric="auroc", a="new", subgroup="all").row(0, named=True)
    found = verdicts(
        write,
        overread.pool(sites),
        area="metric: auroc, model: new, at_least: 0.5",
        lead=f"metric: auroc, model: new, beats: old, by: {lead['low'] + 0.005:.4f}",
        trails="metric: auroc, model: old, not_worse_than: new, by: 0.005",
        fair="metric: auroc, model: new, between: [sex=F, sex=M], within: 0.2",
    )
    area = fresh.metrics.filter(metric="auroc", model="new", subgroup="all").row(0, named=True)
    gap = fresh.comparisons.filter(metric="auroc", model="new").row(0, named=True)
    assert ends(found["area"]) == pytest.approx(ends(area))
    assert ends(found["lead"]) == pytest.approx(ends(lead))
    assert ends(found["trails"]) == pytest.approx((-lead["high"], -lead["low"]))
    assert ends(found["fair"]) == pytest.approx(ends(gap))
    statuses = [row["status"] for row in found.values()]
    assert statuses == ["stands", "inconclusive", "withdrawn", "stands"]
    assert "more site" in found["lead"]["to_settle"]


def test_pooling_again_does_not_make_a_late_lock_early(write, sites):
    path = write({"a": "test: {metric: auroc, model: new, at_least: 0.5}"})
    lock(path)
    assert check(path, overread.pool(sites)).tables["verdicts"]["exploratory"].item()
    later = overread.pool([site(0, 200), site(1, 200)])
    assert not check(path, later).tables["verdicts"]["exploratory"].item()


@pytest.mark.parametrize("readers", [2, 3, 8])
def test_claims_against_readers_get_the_interval_of_the_study_at_their_level(write, readers):
    fresh = overread.readers(panel(readers), confidence_level=LEVEL)
    found = verdicts(
        write,
        overread.readers(panel(readers)),
        auroc="metric: auroc, model: model1, not_worse_than: readers, by: 0.05",
        matched_specificity="metric: matched_specificity, not_worse_than: readers, by: 0.05",
        sensitivity="metric: sensitivity, model: readers, at_least: 0.5",
        fleiss_kappa="metric: fleiss_kappa, at_least: 0.2",
    )
    average = pl.col("model").fill_null("readers") == "readers"
    for metric, row in found.items():
        rows = fresh.comparisons if row["is_difference"] else fresh.metrics.filter(average)
        # Kappa's interval is stretched, and the others are computed again.
        near = 0.002 if metric == "fleiss_kappa" else 1e-9
        expected = ends(rows.filter(metric=metric).row(0, named=True))
        assert ends(row) == pytest.approx(expected, abs=near), metric


def test_more_cases_alone_are_not_said_to_settle_a_claim_about_readers(write):
    test = "metric: auroc, model: model1, beats: readers"
    (row,) = verdicts(write, overread.readers(panel()), a=test).values()
    assert row["status"] == "inconclusive"
    assert "more readers" in row["to_settle"]


def test_agreement_with_the_readers_consensus_is_not_called_accuracy(write):
    found = verdicts(
        write,
        overread.readers(panel(5, graded=False).drop("label")),
        finds="metric: sensitivity, model: readers, at_least: 0.5",
        agree="metric: fleiss_kappa, at_least: 0.2",
    )
    assert found["finds"]["found"].startswith("Positive percent agreement")
    assert "reference standard" not in found["agree"]["found"]


def test_a_pilot_must_be_one_study_of_models(sites):
    for results, names in (
        (overread.pool(sites), {"model": "new", "beats": "old"}),
        (overread.readers(panel()), {"model": "model1", "beats": "readers"}),
    ):
        with pytest.raises(InputError, match="overread evaluate"):
            overread.plan("pilot", results, **names)
