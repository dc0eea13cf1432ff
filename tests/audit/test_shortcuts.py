import cv2
import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GroupKFold, cross_val_predict

import overread
from overread.demos.phantoms import phantom
from overread.images.degradations import degrade

NIH_VIEW = "View Position"


def test_view_alone_gives_edema_its_published_figure(data, figure, verdict):
    folder = data / "nih-predictions"
    results = overread.audit(folder / "labels.csv", predictions=folder / "zech2022.csv.gz")
    labels = pl.read_csv(folder / "labels.csv")
    edema, portable = labels["Finding Labels"].str.contains("Edema"), labels[NIH_VIEW] == "AP"
    found = figure(results, "metadata", "auroc", finding="Edema")
    assert found["estimate"] == pytest.approx(roc_auc_score(edema, portable))
    assert round(found["estimate"], 3) == 0.728
    assert found["patients"] == 6187
    assert verdict(results, "shortcut-metadata", finding="Edema")[0] == "flagged"
    assert verdict(results, "shortcut-metadata", finding="Nodule")[0] == "passed"
    assert "no image files" in verdict(results, "shortcut-pixels")[1]

    scores = labels.join(pl.read_csv(folder / "zech2022.csv.gz"), on="Image Index").filter(
        pl.col(NIH_VIEW) == "AP"
    )
    within = figure(results, "zech2022", "auroc", f"{NIH_VIEW}=AP", finding="Edema")
    expected = roc_auc_score(scores["Finding Labels"].str.contains("Edema"), scores["prob_Edema"])
    assert within["estimate"] == pytest.approx(expected)


def test_image_size_that_gives_the_label_away_is_named(write, figure, verdict):
    random = np.random.default_rng(0)
    sides = {"positive": 512, "negative": 256}
    images = {f"{k}/{n}.png": random.random((s, s)) for k, s in sides.items() for n in range(15)}
    results = overread.audit(write(images), only="shortcut-metadata")
    assert figure(results, "metadata", "auroc")["estimate"] == 1.0
    status, message = verdict(results, "shortcut-metadata")
    assert status == "flagged"
    assert "most telling is image size" in message


def test_shuffled_labels_stay_at_chance_with_every_image_twice(data, tmp_path, figure, verdict):
    labels = pl.read_csv(data / "fetal-planes" / "labels.csv")
    rows = []
    for file, label in zip(labels["file"], labels["label"].shuffle(seed=0), strict=True):
        for _ in range(2):
            rows.append({"file": f"{len(rows)}.jpg", "label": label})
            (tmp_path / rows[-1]["file"]).write_bytes((data / "fetal-planes" / file).read_bytes())
    pl.DataFrame(rows).write_csv(tmp_path / "twice.csv")
    results = overread.audit(tmp_path / "twice.csv", only="shortcut-pixels")
    for baseline in ("pixels-logistic", "pixels-forest"):
        assert figure(results, baseline, "accuracy")["estimate"] == pytest.approx(0.25, abs=0.06)
    assert verdict(results, "shortcut-pixels")[0] == "passed"


def test_a_baseline_cannot_learn_a_patient_from_the_other_side_of_a_leaky_split(write, figure):
    """Each patient has a brightness of their own and a random label, and is in both splits."""
    random = np.random.default_rng(0)
    images = {
        f"{split}/{label}/pt{patient}_{n}.png": random.normal(0.1 + patient / 75, 0.02, (48, 48))
        for patient, label in enumerate(random.permutation(["yes", "no"] * 30))
        for n, split in enumerate(["train"] * 3 + ["test"])
    }
    results = overread.audit(write(images), only="shortcut-pixels")
    assert figure(results, "pixels-forest", "auroc")["estimate"] < 0.7
    assert "folds" in results.details["methods"][0]


@pytest.fixture
def blurred(write):
    """Findings in a table: `soft` shows in the blur, and `coin` in nothing."""
    soft, coin = np.arange(80) % 2, np.arange(80) // 2 % 2
    folder = write({f"{n}.png": degrade(phantom(n), "blur", 3 * soft[n]) for n in range(80)})
    files = [str(folder / f"{n}.png") for n in range(80)]
    return pl.DataFrame({"file": files, "soft": soft, "coin": coin})


def test_each_finding_gets_its_own_verdict_whatever_the_row_order(blurred, verdict):
    scores = blurred.with_columns(pl.col("soft", "coin") * 0.8 + 0.1)
    results = overread.audit(blurred, predictions=scores, only="shortcut-pixels")
    status, message = verdict(results, "shortcut-pixels", finding="soft")
    assert status == "flagged"
    assert "too easy to support the claim" in message
    assert verdict(results, "shortcut-pixels", finding="coin")[0] == "passed"
    again = overread.audit(blurred.reverse(), predictions=scores, only="shortcut-pixels")
    assert again.metrics.equals(results.metrics)


def table(cases, seed=0):
    random = np.random.default_rng(seed)
    label = random.integers(0, 2, cases)
    return pl.DataFrame(
        {
            "id": range(cases),
            "label": label,
            "score": (0.3 + 0.4 * label + random.normal(0, 0.1, cases)).clip(0.01, 0.99),
            "ward": np.where(random.random(cases) < 0.1 + 0.8 * label, "icu", "clinic"),
            "day": random.choice(["mon", "tue", "wed"], cases),
        }
    )


def test_one_table_with_scores_is_enough_and_the_telling_column_is_named(verdict):
    status, message = verdict(overread.audit(table(300), by=["day", "ward"]), "shortcut-metadata")
    assert status == "flagged"
    assert "most telling is ward" in message
    assert verdict(overread.audit(table(300), by="day"), "shortcut-metadata")[0] == "passed"


def test_a_sound_model_is_not_accused_by_chance(verdict):
    audits = (overread.audit(table(60, seed), by="day") for seed in range(20))
    assert "flagged" not in {verdict(results, "shortcut-metadata")[0] for results in audits}


def test_bare_decisions_get_accuracy_and_no_auroc(figure):
    cases = table(300)
    said = cases.select("id", result=pl.when(pl.col("score") > 0.5).then(1).otherwise(0))
    results = overread.audit(cases.drop("score"), predictions={"vendor": said}, by="ward")
    right = (said["result"] == cases["label"]).mean()
    assert figure(results, "vendor", "accuracy")["estimate"] == pytest.approx(right)
    assert results.metrics.filter(model="vendor", metric="auroc").is_empty()


def test_baselines_learn_from_training_rows_that_have_no_prediction(figure):
    cases = table(300).with_columns(split=pl.Series(["Train"] * 200 + ["Test"] * 100))
    tested = cases.tail(100)
    results = overread.audit(cases.drop("score"), predictions=tested["id", "score"], by="ward")
    assert "200 training images" in results.details["methods"][0]
    found = figure(results, "metadata", "auroc")
    assert found["n"] == 100
    assert found["estimate"] == pytest.approx(
        roc_auc_score(tested["label"], tested["ward"] == "icu")
    )


def test_small_strata_are_withheld(figure):
    cases = table(100).with_columns(site=pl.Series(["tiny"] * 6 + ["large"] * 94))
    results = overread.audit(cases)
    tiny, large = (figure(results, "model", "auroc", f"site={s}") for s in ("tiny", "large"))
    assert (tiny["estimate"], tiny["n"]) == (None, None)
    # Its counts would give those of the tiny one by subtraction.
    assert (large["n"], large["positives"], large["patients"]) == (None, None, None)
    assert large["estimate"] > 0.9


def test_a_patient_in_two_small_strata_counts_once(figure):
    cases = table(112).with_columns(
        patient=pl.Series([*range(6), *range(106)]),
        view=pl.Series(["LL"] * 6 + ["RL"] * 6 + ["PA"] * 100),
    )
    large = figure(overread.audit(cases), "model", "auroc", "view=PA")
    assert (large["n"], large["positives"]) == (None, None)
    assert large["estimate"] > 0.9


def test_uncertain_labels_are_left_out_and_counted(figure):
    cases = table(100).with_columns(label=pl.when(pl.col("id") < 7).then(-1).otherwise("label"))
    results = overread.audit(cases)
    assert figure(results, "model", "auroc")["n"] == 93
    assert "7 uncertain labels were left out." in results.notes


@pytest.mark.slow
def test_a_good_model_of_the_fetal_planes_is_not_accused(data, need, figure, verdict):
    timm, torch = need("timm"), need("torch")
    labels = pl.read_csv(data / "fetal-planes" / "labels.csv")
    network = timm.create_model("resnet18.a1_in1k", pretrained=True, num_classes=0).eval()
    images = (overread.read_image(data / "fetal-planes" / file) for file in labels["file"])
    small = torch.tensor(np.array([cv2.resize(i, (224, 224), interpolation=3) for i in images]))
    with torch.no_grad():
        batches = ((small - 0.45) / 0.225)[:, None].expand(-1, 3, -1, -1).split(16)
        embedded = torch.cat([network(batch) for batch in batches]).numpy()
    scores = cross_val_predict(
        LogisticRegression(max_iter=2000),
        embedded,
        labels["label"].to_list(),
        groups=labels["patient_id"].to_list(),
        cv=GroupKFold(5),
        method="predict_proba",
    )
    predictions = pl.DataFrame(scores, sorted(set(labels["label"]))).with_columns(labels["file"])
    results = overread.audit(data / "fetal-planes" / "labels.csv", predictions=predictions)
    print(*results.checks["message"], sep="\n")
    assert figure(results, "model", "accuracy")["estimate"] > 0.85
    assert verdict(results, "shortcut-pixels")[0] == "passed"


def test_unaltered_images_do_not_move_a_baseline(blurred, write):
    others = write({f"{n}.png": phantom(100 + n) * 0.3 for n in range(20)}, "unaltered")
    alone, beside = (
        overread.audit(blurred, unaltered=each, only="shortcut-pixels") for each in (None, others)
    )
    assert alone.tables["pixels_signals"].equals(beside.tables["pixels_signals"])
