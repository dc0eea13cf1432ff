"""A test must name exactly one row."""

import numpy as np
import polars as pl
import pytest

import overread
from overread import InputError
from overread.claims import check


@pytest.fixture
def found(write):
    def estimate(test, *results, top=""):
        path = write({"a": f"test: {{at_least: 0.5, {test}}}"}, top)
        return check(path, *results).tables["verdicts"].row(0, named=True)

    return estimate


@pytest.fixture
def study(made, share):
    point = {"operating_point": "threshold=0.5", "finding": "Pleural Effusion"}
    return made(
        share(91, 100, model="net-a", **point),
        share(92, 100, model="net-b", **point),
        share(93, 100, model="net-b", subgroup="age=<18", **point),
        share(94, 100, "ppv", model="net-b", **point),
        share(15, 100, "ppv", model="net-b", prevalence=0.02, **point),
    )


@pytest.mark.parametrize(
    ("test", "estimate"),
    [
        ("metric: sensitivity, model: net-b", 0.92),
        ("metric: sensitivity, subgroup: age=<18", 0.93),
        ("metric: PPV", 0.94),
        ("metric: ppv, prevalence: 2%", 0.15),
        ("metric: sensitivity, model: Net_A, finding: pleural_effusion", 0.91),
        ("metric: sensitivity, model: net-a, operating_point: Threshold = .50", 0.91),
    ],
)
def test_a_row_is_found_however_its_names_are_typed(found, study, test, estimate):
    assert found(test, study)["estimate"] == estimate


@pytest.mark.parametrize(
    ("test", "message"),
    [
        ("metric: sensitivity", r"2 rows match.*\n  model: net-a\n  model: net-b"),
        ("metric: sensitivty", r"candidates for metric are:\n  sensitivity\n  ppv"),
        ("metric: ppv, model: net-a", r"metric: ppv, model: net-a.*\n  net-b"),
        ("metric: ppv, operating_point: threshold=-0.5", r"are:\n  threshold=0.5"),
        ("metric: ppv, prevalence: 0.1", r"\n  0.02\n  \(none\)"),
    ],
)
def test_no_row_or_several_is_an_error_that_lists_candidates(found, study, test, message):
    with pytest.raises(InputError, match=f"claims.yaml, claim 'a': .*{message}"):
        found(test, study)


def test_results_made_with_other_settings_are_refused(found, made, share):
    results = made(share(9, 10), options={"uncertain": "positive", "threshold": [0.5]})
    with pytest.raises(InputError, match='uncertain was "positive", not "drop"'):
        found("metric: sensitivity", results, top="analysis: {uncertain: drop, threshold: 0.5}")
    with pytest.raises(InputError, match="'treshold', which these results do not record"):
        found("metric: sensitivity", results, top="analysis: {treshold: 0.5}")


@pytest.mark.parametrize("unweighted", [{"weight": None}, {}])
def test_settings_choose_between_folders(found, made, share, unweighted):
    both = made(share(9, 10), options=unweighted), made(share(8, 10), options={"weight": "w"})
    assert found("metric: sensitivity", *both, top="analysis: {weight: w}")["estimate"] == 0.8
    with pytest.raises(InputError, match="their names are alike"):
        found("metric: sensitivity", *both)


def test_agreement_with_reports_is_not_called_sensitivity(found, made, share):
    reports, review = made(share(9, 10), details={"comparator": True}), made(share(8, 10))
    assert found("metric: sensitivity", reports, review)["estimate"] == 0.8
    assert found("metric: positive_percent_agreement", reports, review)["estimate"] == 0.9
    words = found("metric: sensitivity", reports)["found"]
    assert words.startswith("Positive percent agreement is 90.0%")
    assert "not a reference standard" in words
    with pytest.raises(InputError, match="count as a reference standard"):
        found("metric: positive_percent_agreement", review)


def test_verdicts_are_not_evidence(write, made, share):
    path = write({"a": "test: {metric: sensitivity, at_least: 0.5}"})
    with pytest.raises(InputError, match="not evidence"):
        check(path, check(path, made(share(9, 10))))


def test_the_same_figure_in_two_folders_is_one_row(found, made, share):
    both = (made(share(9, 10), data=data) for data in "ab")
    assert found("metric: sensitivity", *both)["estimate"] == 0.9


def test_claims_reach_every_kind_of_row_in_a_real_evaluation(write):
    rng = np.random.default_rng(0)
    table = {"id": np.arange(3000), "sex": rng.choice(["F", "M"], 3000)}
    table |= {name: rng.integers(0, 2, 3000) for name in ("edema", "mass")}
    models = {
        model: {"id": table["id"]}
        | {name: gain * table[name] + rng.normal(size=3000) for name in ("edema", "mass")}
        for model, gain in (("new", 2), ("old", 1))
    }
    frames = {name: pl.DataFrame(columns) for name, columns in models.items()}
    results = overread.evaluate(frames, pl.DataFrame(table), by="sex", threshold=1, resamples=200)
    tests = {
        "mean": "metric: mean_auroc, model: new, at_least: 0.85",
        "mean-lead": "metric: mean_auroc, model: new, beats: old, by: 0.1",
        "fair": "metric: auroc, model: new, finding: mass, between: [sex=F, sex=M], within: 0.06",
        "keeps-up": "metric: sensitivity, finding: edema, not_worse_than: new, by: 0.1",
        "sane": "check: below-chance, every: true",
    }
    path = write({name: f"test: {{{test}}}" for name, test in tests.items()}, "analysis: {by: sex}")
    verdicts = check(path, results).tables["verdicts"]
    assert verdicts["status"].to_list() == ["stands"] * 3 + ["withdrawn", "stands"]
    assert verdicts["estimate"][0] == pytest.approx(0.921, abs=0.01)


def test_a_subgroup_is_not_taken_for_one_that_reads_as_the_same_number(found, made, share):
    with pytest.raises(InputError, match=r"are:\n  version=3.1"):
        found(
            "metric: sensitivity, subgroup: version=3.10",
            made(share(9, 10, subgroup="version=3.1")),
        )


@pytest.mark.parametrize("interval", ["delong", "percentile"])
def test_an_interval_of_no_width_settles_nothing(found, interval):
    table = {"id": range(8), "label": [0] * 4 + [1] * 4, "score": np.linspace(0.1, 0.9, 8)}
    results = overread.evaluate(pl.DataFrame(table), interval=interval, resamples=50)
    assert found("metric: auroc", results)["status"] == "inconclusive"


def test_settings_are_compared_as_the_commands_read_them(found, made, share):
    results = made(share(9, 10), options={"uncertain": "drop", "threshold": [0.5]})
    top = "analysis: {uncertain: Drop, threshold: '0.50'}"
    assert found("metric: sensitivity", results, top=top)["estimate"] == 0.9
