"""A withheld subgroup's counts must not be the whole dataset's less the shown subgroups'."""

import numpy as np
import polars as pl
import pytest

import overread

CASES = 300
# Ward a has 50 cases, but only its first three are left where `rare` is applied.
WARDS = np.repeat(["a", "b", "c"], [50, 100, 150])
ROW = ["model", "finding", "operating_point", "prevalence", "metric"]


def rare(*columns):
    gone = pl.col("id").is_between(3, 49)
    return [pl.when(gone).then(None).otherwise(name).alias(name) for name in columns]


def study():
    rng = np.random.default_rng(0)
    labels = dict(zip(("edema", "mass"), rng.integers(0, 2, (2, CASES)), strict=True))
    scores = {name: (y + 2 * rng.random(CASES)) / 3 for name, y in labels.items()}
    ids = {"id": np.arange(CASES)}
    return pl.DataFrame(ids | scores), pl.DataFrame(ids | labels | {"ward": WARDS})


def given_away(results):
    """List the figures for which subtraction gives the count of one to nine cases."""
    rows = results.metrics.filter(pl.col("subgroup") != "all")
    parts = rows.group_by(ROW).agg(shown=pl.col("n").sum())
    both = parts.join(results.metrics.filter(subgroup="all"), on=ROW, nulls_equal=True)
    left = (pl.col("n") - pl.col("shown")).is_between(1, 9)
    return both.filter(left).select(ROW).rows()


def counts(results, finding, metric="auroc", column="positives"):
    rows = results.metrics.filter(model="m", finding=finding, metric=metric).sort("subgroup")
    return [value is not None for value in rows[column]]


@pytest.mark.parametrize("lacking", ["labels", "scores"])
def test_a_subgroup_that_is_small_for_one_finding_is_covered_for_it_alone(lacking):
    scores, truth = study()
    if lacking == "labels":
        truth = truth.with_columns(rare("mass"))
    else:
        scores = scores.with_columns(rare("mass"))
    results = overread.evaluate({"m": scores}, truth=truth, by="ward", threshold=0.5)
    assert given_away(results) == []
    assert counts(results, "mass") == [True, False, False, True]
    assert counts(results, "mass", column="estimate") == [True, False, True, True]
    assert counts(results, "edema") == [True] * 4
    covered = results.metrics.filter(finding="mass", subgroup="ward=b", metric="tp")
    assert covered["estimate"].to_list() == [None] * covered.height != []
    assert results.comparisons.filter(finding="mass", a="ward=b")["n"].count() == 0
    assert results.tables["characteristics"]["n"].to_list() == [300, 50, 100, 150]
    assert any("ward=b for mass: counts withheld" in note for note in results.notes)
    assert "covers" not in results.tables


def test_patients_without_any_label_do_not_make_a_subgroup_large():
    scores, truth = study()
    truth = truth.with_columns(rare("mass", "edema"))
    results = overread.evaluate({"m": scores}, truth=truth, by="ward")
    assert given_away(results) == []
    assert results.tables["characteristics"]["n"].to_list() == [253, None, None, 150]


def test_predicted_classes_are_covered_too():
    rng = np.random.default_rng(1)
    label, predicted = rng.choice(["x", "y", "z"], (2, CASES))
    cases = pl.DataFrame(
        {"id": range(CASES), "ward": WARDS, "label": label, "prediction": predicted}
    )
    results = overread.evaluate(cases.with_columns(rare("prediction")), by="ward")
    assert results.metrics.filter(subgroup="ward=c", metric="accuracy")["n"].min() == 150
    assert given_away(results) == []


def test_a_subgroup_with_no_labels_for_a_finding_needs_no_cover():
    scores, truth = study()
    truth = truth.with_columns(mass=pl.when(pl.col("ward") != "a").then("mass"))
    results = overread.evaluate({"m": scores}, truth=truth, by="ward")
    assert counts(results, "mass") == [True, False, True, True]
