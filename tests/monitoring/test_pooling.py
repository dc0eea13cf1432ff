"""Pooling, against R's metafor 3.8-1 and by simulated coverage."""

import numpy as np
import polars as pl
import pytest
from scipy.special import expit, logit

import overread
from overread import InputError
from overread.demos.study import write_study
from overread.stats.meta_analysis import log_odds, random_effects

FIELDS = ("mean", "se", "low", "high", "tau", "i_squared", "q", "p", "next_low", "next_high")


# m <- rma(y, v, method = "REML", test = "adhoc", level = 100 * level,
#          control = list(threshold = 1e-12, maxiter = 10000, stepadj = 0.5))
# p <- predict(m, pi.type = "riley")
# c(m$b, m$se, m$ci.lb, m$ci.ub, sqrt(m$tau2), m$I2 / 100, m$QE, m$QEp, p$pi.lb, p$pi.ub)
@pytest.mark.parametrize(
    ("y", "v", "level", "metafor"),
    [
        (
            [2.1, 1.4, 2.6, 1.9, 0.8, 2.3],
            [0.04, 0.09, 0.16, 0.02, 0.06, 0.25],
            0.95,
            "1.804665683 0.2634082474 1.127553227 2.481778139 0.5685556788 0.8402273683 "
            "26.17147948 8.265543174e-05 0.06491880551 3.54441256",
        ),
        (
            [1.0, 1.1, 0.95, 1.05],
            [0.1, 0.2, 0.05, 0.3],
            0.95,
            "0.9913043478 0.1615145706 0.4772928993 1.505315796 0 0 "
            "0.1054347826 0.9911773472 0.2963632397 1.686245456",
        ),
        (
            [-0.5, 3, 0.4],
            [0.001, 2, 0.3],
            0.90,
            "0.4952093837 0.902893636 -2.141227014 3.131645781 1.225159423 0.8515089576 "
            "8.802523659 0.01226185776 -9.113798819 10.10421759",
        ),
    ],
)
def test_random_effects_match_metafor(y, v, level, metafor):
    fit = random_effects(y, v, confidence_level=level)
    expected = [float(number) for number in metafor.split()]
    assert [getattr(fit, name) for name in FIELDS] == pytest.approx(expected, rel=1e-6, abs=1e-6)


@pytest.mark.parametrize(("sites", "positives"), [(5, 30), (20, 30), (10, 300)])
def test_intervals_hold_the_mean_and_the_next_site(sites, positives):
    rng, held = np.random.default_rng(0), []
    for _ in range(500):
        sizes = np.ceil(positives * rng.lognormal(0, 0.5, sites)).astype(int)
        truths = rng.normal(logit(0.9), 0.5, sites + 1)
        fit = random_effects(*log_odds(rng.binomial(sizes, expit(truths[1:])) / sizes, sizes))
        held.append((fit.low < logit(0.9) < fit.high, fit.next_low < truths[0] < fit.next_high))
    mean, ahead = np.mean(held, axis=0)
    print(sites, positives, mean, ahead)
    assert mean > 0.92
    assert ahead > 0.85


def flags(hits, positives, column="result", label="label"):
    found = np.r_[np.arange(positives) < hits, np.arange(400) < 30]
    frame = pl.DataFrame({label: np.arange(positives + 400) < positives, column: found})
    return overread.evaluate(frame, score=column, label=label, prevalence=0.02, resamples=100)


@pytest.fixture(scope="module")
def sent(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sites")
    for name, counts in zip("abcd", [(150, 170), (88, 107), (240, 300), (61, 95)], strict=True):
        flags(*counts).save(folder / name)
    return folder


# e <- escalc("PLO", xi = c(150, 88, 240, 61), ni = c(170, 107, 300, 95))
# predict(rma(yi, vi, data = e, test = "adhoc", control = list(threshold = 1e-12)),
#         pi.type = "riley", transf = plogis)
def test_the_command_matches_metafor_from_results_files_alone(sent, tmp_path, cli):
    sites = [sent / "a", sent / "b" / "results.json", f"North={sent / 'c'}", sent / "d"]
    done = cli("pool", *sites, "--out", tmp_path)
    assert done.status == 0
    results = overread.load(tmp_path)
    row = results.tables["pooled"].filter(metric="sensitivity").row(0, named=True)
    found = [row[name] for name in ("estimate", "low", "high", "next_low", "next_high")]
    assert found == pytest.approx(
        [0.797864979, 0.606656698, 0.909925588, 0.214158033, 0.982809332], rel=1e-6
    )
    assert set(results.tables["sites"]["site"]) == {"a", "b", "North", "d"}
    assert "The next site can expect" in done.out
    assert results.checks.filter(code="heterogeneity")["status"].to_list() == ["flagged"]
    assert overread.pool(sites[::-1]).metrics.equals(results.metrics)


def test_a_perfect_site_counts_and_names_need_not_match():
    sites = {"a": flags(40, 40, "ai", "Pleural Effusion"), "b": flags(27, 30, "vendor", "effusion")}
    results = overread.pool(sites)
    pooled = results.tables["pooled"]
    assert set(pooled.filter(pl.col("metric").is_in(["sensitivity", "npv"]))["sites"]) == {2}
    assert pooled["next_low"].is_null().all()
    assert "taken to be the same" in results.notes[0]


def test_differences_between_models_are_pooled_whichever_came_first(tmp_path):
    rng, sites = np.random.default_rng(0), []
    for order in (["good", "poor"], ["poor", "good"]) * 2:
        label = rng.random(600) < 0.3
        scores = {"good": rng.normal(2 * label), "poor": rng.normal(label)}
        sites.append(overread.evaluate({"label": label, **scores}, score=order, resamples=100))
    results = overread.pool(sites, out=tmp_path)
    gap = results.comparisons.filter(metric="auroc").row(0, named=True)
    assert (gap["a"], gap["n"]) == ("good", 2400)
    assert 0 < gap["low"] < 0.921 - 0.760 < gap["high"]
    assert "its own threshold" in " ".join(results.notes)


def test_a_site_that_is_also_in_a_study_is_not_counted_twice(tmp_path):
    study = write_study(tmp_path, hospitals={"north": 200, "south": 200})
    whole = overread.evaluate(study, resamples=100)
    north = tmp_path / "north"
    model = next(path for path in sorted(north.iterdir()) if path.name != "labels.csv")
    alone = overread.evaluate(model, north / "labels.csv", resamples=100)
    assert set(overread.pool(whole).tables["sites"]["site"]) == {
        "simulated-north",
        "simulated-south",
    }
    with pytest.raises(InputError, match="count twice"):
        overread.pool([whole, alone])


def test_partial_areas_are_pooled_only_over_one_range():
    def site(seed, start):
        label = np.arange(300) < 100
        table = {"label": label, "score": np.random.default_rng(seed).normal(label)}
        return overread.evaluate(table, threshold=0.5, partial_specificity=start, resamples=100)

    first = site(0, 0.8)
    alike, unlike = (overread.pool([first, site(1, start)]) for start in (0.8, 0.9))
    assert "partial_auroc" in alike.metrics["metric"]
    assert alike.provenance.options["partial_specificity"] == 0.8
    assert "its own threshold" not in " ".join(alike.notes)
    assert "partial_auroc" not in unlike.metrics["metric"]
    assert "--partial-specificity" in " ".join(unlike.notes)


def test_subgroups_are_matched_by_meaning_and_keep_their_signs():
    rng, sites = np.random.default_rng(0), []
    for sexes in (["F", "M"], ["female", "male"]):
        label = rng.random(400) < 0.4
        groups = {"sex": rng.choice(sexes, 400), "tilt": rng.choice([-1, 1], 400)}
        table = {"label": label, "score": rng.normal(label), **groups}
        sites.append(overread.evaluate(table, by=["sex", "tilt"], resamples=100))
    results = overread.pool(sites)
    areas = results.metrics.filter(metric="auroc").drop_nulls("estimate")
    assert set(areas["subgroup"]) == {"all", "sex=F", "sex=M", "tilt=-1", "tilt=1"}
    assert results.details["first_made"] == sites[0].provenance.created


def test_what_cannot_be_pooled_is_refused(sent):
    for sites, message in [
        ([sent / "a"], "two or more sites"),
        ([sent / "a", sent / "a"], "both called 'a'"),
        ({"x": sent / "a", "y": sent / "a"}, "count twice"),
        ([sent / "a", sent / "nowhere"], "does not exist"),
        ([flags(9, 10, label="edema"), flags(8, 10, label="mass")], "same model and finding"),
        ([sent / "a", overread.pool([sent / "b", sent / "c"])], "holds pool results"),
    ]:
        with pytest.raises(InputError, match=message):
            overread.pool(sites)
    with pytest.raises(InputError, match="would replace them"):
        overread.pool([sent / "a", sent / "b"], out=sent / "a")
