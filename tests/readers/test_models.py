"""Models against readers, from files to verdicts. Only nyu-readers is not simulated."""

import numpy as np
import polars as pl
import pytest
import vl_convert
from polars.testing import assert_frame_equal
from sklearn.metrics import roc_auc_score, roc_curve

import overread
from overread import InputError, readers
from overread.reporting.blocks import Chart
from overread.reporting.sections.readers import sections
from overread.stats.multireader import Average

PANEL = ["R1", "R2", "R3", "R4"]


@pytest.fixture(scope="module")
def study():
    """Four readers' 1 to 5 ratings of 300 cases with gaps, a reference, and three models."""
    rng = np.random.default_rng(0)
    truth = rng.random(300) < 0.35
    case = rng.normal(size=300)

    def seen(skill):
        return skill * truth + 0.7 * case + 0.7 * rng.normal(size=300)

    grades = {name: np.digitize(seen(1.7), [0, 0.6, 1.2, 1.8]) + 1.0 for name in PANEL}
    grades = {name: np.where(rng.random(300) < 0.2, np.nan, g) for name, g in grades.items()}
    paths = [f"valid/patient{i // 2:05}/study{i % 2}/view1.jpg" for i in range(300)]
    models = {"strong": seen(3.2), "level": seen(1.55), "weak": seen(0.5)}
    return pl.DataFrame({"Path": paths, "label": truth * 1, **grades, **models}).fill_nan(None)


def scores(study, *models):
    return {model: study.select("Path", score=model) for model in models}


def verdicts(results):
    return dict(results.tables["non_inferiority"].select("model", "verdict").rows())


def test_nyu_readers_needs_no_option(data, tmp_path, cli):
    file = data / "nyu-readers/results.csv"
    assert cli("readers", file, "--out", tmp_path).status == 0
    results, table = overread.load(tmp_path), pl.read_csv(file)
    areas = results.metrics.filter(pl.col("metric") == "auroc", pl.col("model") != "readers")
    assert areas.height == 21
    for model, area, patients in areas.select("model", "estimate", "patients").rows():
        assert area == pytest.approx(roc_auc_score(table["label"], table[model]), abs=1e-12)
        assert patients == 720
    theirs = areas.filter(pl.col("model").str.starts_with("Reader"))["estimate"]
    assert (len(theirs), round(theirs.min(), 3), round(theirs.max(), 3)) == (14, 0.705, 0.860)
    compared = results.comparisons.filter(metric="auroc").join(areas, left_on="a", right_on="model")
    assert compared.height == 7
    assert (compared["estimate"] - compared["difference"]).to_list() == pytest.approx(
        [theirs.mean()] * 7
    )


def test_the_validation_paper(study, tmp_path, cli):
    labels = study.select(
        "Path", pl.col("label").alias("Pleural Effusion"), Edema=1 - pl.col("label")
    )
    labels[0, "Pleural Effusion"] = -1
    labels.write_csv(tmp_path / "labels.csv")
    ratings = study.unpivot(PANEL, index="Path", variable_name="reader", value_name="rating")
    ratings.rename({"Path": "case"}).drop_nulls().write_csv(tmp_path / "ratings.csv")
    arguments = ["--truth", tmp_path / "labels.csv", "--out", tmp_path / "out"]
    for model, first in (("strong", 0), ("level", 0), ("weak", 41)):
        study.select("Path", Effusion=model, Edema="weak")[first:].reverse().write_csv(
            tmp_path / f"{model}.csv"
        )
        arguments += ["--predictions", tmp_path / f"{model}.csv"]

    assert "--finding" in cli("readers", tmp_path / "ratings.csv", *arguments).err
    assert cli("readers", tmp_path / "ratings.csv", *arguments, "--finding", "effusion").status == 0
    results = overread.load(tmp_path / "out")
    assert verdicts(results) == {"strong": "superior", "level": "non-inferior", "weak": "inferior"}
    assert results.metrics.filter(metric="fleiss_kappa")["patients"].item() == 150
    assert results.checks.filter(code="unscored-cases")["model"].to_list() == ["weak"]

    reads = [study[41:].drop_nulls(reader) for reader in PANEL]
    gaps = [
        roc_auc_score(t["label"], t["weak"]) - roc_auc_score(t["label"], t[r])
        for r, t in zip(PANEL, reads, strict=True)
    ]
    difference = results.comparisons.filter(a="weak", metric="auroc")["difference"].item()
    assert difference == pytest.approx(np.mean(gaps))

    read = study[1:].drop_nulls("R2")
    at_reader = results.tables["at_readers"].filter(model="level", reader="R2").row(0, named=True)
    fpr, tpr, _ = roc_curve(read["label"], read["level"], drop_intermediate=False)
    assert at_reader["sensitivity"] == pytest.approx((read.filter(label=1)["R2"] >= 3).mean())
    assert at_reader["model_specificity"] == pytest.approx(
        1 - fpr[tpr >= at_reader["sensitivity"]][0]
    )


def test_one_file_or_several_and_any_row_order(study):
    together = readers(study, score=["strong", "weak"])
    mixed = study.sample(fraction=1, shuffle=True, seed=0)
    apart = readers(
        mixed.select("Path", *PANEL),
        scores(mixed.reverse(), "strong", "weak"),
        mixed.select("Path", "label"),
    )
    assert_frame_equal(together.metrics, apart.metrics, check_exact=True)
    assert_frame_equal(together.comparisons, apart.comparisons, check_exact=True)


def others_majority(study, reader):
    calls = study.select(pl.col(name) >= 3 for name in PANEL if name != reader)
    share = calls.mean_horizontal()
    return study.with_columns(others=share > 0.5).filter(share != 0.5).drop_nulls(reader)


def test_without_a_reference_nobody_meets_their_own_vote(study):
    results = readers(study.select("Path", *PANEL), scores(study, "level"))
    gaps = []
    for reader in PANEL:
        read = others_majority(study, reader)
        own, model = (roc_auc_score(read["others"], read[column]) for column in (reader, "level"))
        row = results.metrics.filter(model=reader, metric="auroc").row(0, named=True)
        assert (row["estimate"], row["n"]) == (pytest.approx(own), read.height)
        gaps.append(model - own)
    assert results.comparisons.filter(metric="auroc")["difference"].item() == pytest.approx(
        np.mean(gaps)
    )


@pytest.mark.parametrize("marked", [True, False])
def test_the_readers_own_consensus_is_recognised_as_truth(study, marked):
    ratings, model = study.select("Path", *PANEL), scores(study, "level")
    voted = readers(ratings, positive_from=3).private["consensus.csv"]
    voted = voted if marked else voted.drop("decided_by")
    results = readers(ratings, model, voted)
    assert "circular-reference" in results.checks["code"]
    insisted = readers(ratings, model, voted, independent=True)
    fair, flattered = (
        r.metrics.filter(model="readers", metric="auroc")["estimate"].item()
        for r in (results, insisted)
    )
    assert flattered > fair + 0.04
    other_panel = study.select("Path", "label", decided_by=pl.lit("majority"))
    assert "circular-reference" not in readers(ratings, model, other_panel).checks["code"]


def test_a_long_table_may_carry_the_reference_and_a_model(study):
    kept = ["Path", "label", "level"]
    long = study.unpivot(PANEL, index=kept, variable_name="reader", value_name="rating")
    assert_frame_equal(readers(long, score="level").metrics, readers(study, score="level").metrics)
    long[400, "label"] = 1 - long[400, "label"]
    with pytest.raises(InputError, match=r"row 401.*unlike another row of its case"):
        readers(long)


def test_the_score_moves_with_the_reference(study):
    moved = readers(study, score="level").tables["references"]
    area = dict(moved.select("reference", "estimate").rows())
    assert list(area) == ["reference standard", "majority", "unanimity", "dawid-skene", *PANEL]
    calls = study.select(pl.col(PANEL) >= 3).mean_horizontal()
    clear = study.with_columns(calls=calls).filter(pl.col("calls").is_in([0.0, 1.0]))
    assert area["unanimity"] == pytest.approx(roc_auc_score(clear["calls"], clear["level"]))


def test_readers_who_only_say_yes_or_no(study):
    words = (pl.col(PANEL) >= 3).replace_strict({True: "Yes", False: "no"})
    results = readers(study.with_columns(words), score="strong")
    assert results.metrics.filter(metric="auroc")["model"].to_list() == ["strong"]
    tests = results.tables["non_inferiority"]
    assert tests.select("metric", "verdict").rows() == [("matched_specificity", "superior")]


def test_a_model_of_decisions_must_match_on_both_rates(study):
    results = readers(study.with_columns(eager=(pl.col("strong") > -0.5) * 1), score="eager")
    tests = results.tables["non_inferiority"]
    assert tests["metric"].to_list() == ["sensitivity", "specificity"]
    assert tests["low"][0] > 0
    assert verdicts(results) == {"eager": "inferior"}


def test_classes_are_compared_one_against_the_rest():
    rng = np.random.default_rng(1)
    classes = np.array(["abdomen", "brain", "femur"])
    truth = rng.integers(0, 3, 150)
    reads = {
        n: classes[np.where(rng.random(150) < 0.8, truth, rng.integers(0, 3, 150))] for n in PANEL
    }
    odds = np.exp(3 * np.eye(3)[truth] + rng.normal(size=(150, 3)))
    model = pl.DataFrame(odds / odds.sum(axis=1, keepdims=True), list(classes)).with_row_index("id")
    for reference in ({"id": range(150), "label": classes[truth]}, None):
        results = readers({"id": range(150), **reads}, model, reference and pl.DataFrame(reference))
        assert results.tables["non_inferiority"]["finding"].to_list() == list(classes)
    row = readers({"id": range(150), **reads, "label": classes[truth]}).metrics
    found = row.filter(model="R1", finding="brain", metric="sensitivity")["estimate"].item()
    assert found == pytest.approx((reads["R1"][truth == 1] == "brain").mean())


def test_checks_name_odd_readers_and_lost_cases(study):
    odd = study.select(
        "Path", R1=6 - pl.col("R1"), R2=pl.lit(3), R3=1 + 4 * pl.col("label"), R4="R4"
    )
    results = readers(odd, truth=study.select("Path", "label")[7:])
    assert set(results.checks.filter(status="flagged").select("code", "model").rows()) == {
        ("below-chance", "R1"),
        ("constant-output", "R2"),
        ("reader-is-reference", "R3"),
        ("unmatched-cases", None),
    }
    assert results.private["excluded.csv"].height == 7


def test_files_that_do_not_belong_together(study):
    with pytest.raises(InputError, match="No id of"):
        readers(
            study.select(pl.int_range(300).alias("case"), *PANEL),
            truth=study.select("Path", "label"),
        )
    with pytest.raises(InputError, match="cannot be joined"):
        readers(study.select(PANEL), scores(study, "weak"))


@pytest.mark.parametrize(
    ("options", "titles"),
    [
        ({"score": "level"}, ["Non-inferiority", "Readers in ROC space", "by the reference"]),
        ({"score": "eager"}, ["Sensitivity: model minus average reader"]),
        ({}, ["Readers in ROC space", "for each pair of readers", "uses the scale"]),
    ],
)
def test_every_chart_of_the_report_draws(study, options, titles):
    named = study.with_columns(eager=(pl.col("strong") > 1) * 1).rename({"R1": "R1 <b>"})
    blocks = [block for part in sections(readers(named, **options)) for block in part.blocks]
    charts = [block for block in blocks if isinstance(block, Chart)]
    drawn = " ".join(chart.title + vl_convert.vegalite_to_svg(chart.spec) for chart in charts)
    assert all(title in drawn for title in titles)
    assert "<b>" not in drawn


def test_saved_averages_give_the_intervals_of_any_level():
    rng = np.random.default_rng(0)
    label = rng.random(120) < 0.4
    table = {f"reader{n}": rng.normal(2 * label) > 0.5 * n for n in range(3)}
    table |= {"label": label, "model1": rng.normal(2 * label)}
    stored, strict = readers(table).tables["averages"], readers(table, confidence_level=0.99)
    assert stored["model"].to_list() == ["readers", "readers", "model1"]
    for row in stored.rows(named=True):
        average = Average.from_parts(row)
        if row["model"] == "readers":
            found, wanted = average.estimate(0.99), strict.metrics.filter(model="readers")
        else:
            found, wanted = average.difference(0.99), strict.comparisons
        assert (found.low, found.high) == wanted.filter(metric=row["metric"])["low", "high"].row(0)
