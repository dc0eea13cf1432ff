"""Wide and long tables, findings and classes, and the scales of scores."""

import numpy as np
import pytest
from scipy.special import expit, softmax

from overread import InputError
from overread.tables.cohort import UNKNOWN
from overread.tables.joining import read_cohort

WIDE = "id,Effusion,Mass / a,1,1 / b,0,1 / c,0,0"
SCORES = "id,Effusion,Mass / a,.9,.8 / b,.2,.7 / c,.1,.3"
LABELS = {"Effusion": [1, 0, 0], "Mass": [1, 1, 0]}
VALUES = {"Effusion": [0.9, 0.2, 0.1], "Mass": [0.8, 0.7, 0.3]}
LONG = [(i, f, LABELS[f][n], VALUES[f][n]) for f in LABELS for n, i in enumerate("abc")]


def truth_of(cohort):
    return {name: labels.tolist() for name, labels in cohort.truth.items()}


def values_of(cohort, model=None):
    outputs = cohort.models[model or next(iter(cohort.models))].outputs
    return {name: output.values.tolist() for name, output in outputs.items()}


def only(cohort):
    ((output,),) = [model.outputs.values() for model in cohort.models.values()]
    return output


@pytest.mark.parametrize(
    "truth",
    [
        WIDE,
        "id,label_Effusion,Mass_true / a,yes,TRUE / b,no,TRUE / c,no,FALSE",
        "id,Findings / a,Effusion|Mass / b,mass / c,No Finding / d,Mass",
        "id,labels / a,Effusion; Mass / b,Mass / c,none",
        "id,labels / a,\"['Effusion', ' Mass']\" / b,['Mass'] / c,[]",
        "id,finding,label / " + " / ".join(f"{i},{f},{y}" for i, f, y, _ in LONG),
        "id,finding / a,Effusion / a,Mass / b,Mass / c,No Finding",
    ],
)
def test_every_shape_of_reference_standard_gives_the_same_labels(write, truth):
    assert truth_of(read_cohort(write("m.csv", SCORES), write("t.csv", truth))) == LABELS


@pytest.mark.parametrize(
    "scores",
    [
        SCORES.replace("Effusion,Mass", "prob_effusion,MASS score"),
        SCORES.replace("Effusion,Mass", "Pleural Effusion,P(lung mass)"),
        "id,Effusion,prob_Effusion,prob_Mass / a,1,.9,.8 / b,0,.2,.7 / c,0,.1,.3",
        "id,finding,score / " + " / ".join(f"{i},{f},{s}" for i, f, _, s in LONG * 2),
        "id,label,prob / " + " / ".join(f"{i},{f},{s}" for i, f, _, s in LONG),
    ],
)
def test_every_shape_of_predictions_gives_the_same_scores(write, scores):
    assert values_of(read_cohort(write("m.csv", scores), write("t.csv", WIDE))) == VALUES


@pytest.mark.parametrize(
    "table",
    [
        "id,Effusion,Mass,prob_Effusion,prob_Mass / a,1,1,.9,.8 / b,0,1,.2,.7 / c,0,0,.1,.3",
        "id,gt_Effusion,gt_Mass,Effusion,Mass / a,1,1,.9,.8 / b,0,1,.2,.7 / c,0,0,.1,.3",
        "id,label,Effusion,Mass / a,Effusion|Mass,.9,.8 / b,Mass,.2,.7 / c,No Finding,.1,.3",
        "id,finding,label,score / " + " / ".join(",".join(map(str, row)) for row in LONG),
    ],
)
def test_truth_and_scores_in_one_file(write, table):
    cohort = read_cohort(write("a.csv", table))
    assert (truth_of(cohort), values_of(cohort)) == (LABELS, VALUES)


def test_several_models_in_one_file(write):
    rows = [f"{i},{m},{f},{y},{s / k}" for m, k in (("A", 1), ("B", 2)) for i, f, y, s in LONG]
    long = read_cohort(write("l.csv", "id,model,finding,label,score / " + " / ".join(rows)))
    header = "id,A_Effusion,A_Mass,B_Effusion,B_Mass"
    scores = write("w.csv", f"{header} / a,.9,.8,.45,.4 / b,.2,.7,.1,.35 / c,.1,.3,.05,.15")
    for cohort in (long, read_cohort(scores, write("t.csv", WIDE))):
        assert (truth_of(cohort), values_of(cohort, "A")) == (LABELS, VALUES)
        assert values_of(cohort, "B")["Mass"] == [0.4, 0.35, 0.15]


def test_models_are_named_as_stated_else_by_column_else_by_file(write):
    truth, text = write("t.csv", "id,label / a,0 / b,1"), "id,score / a,.1 / b,.9"
    files = [
        write("one/out.csv", text),
        write("two/out.csv", text),
        write("v1.2.csv", text),
        "mine=" + write("x.csv", text),
        write("y.csv", text.replace("score", "resnet")),
    ]
    assert list(read_cohort(files, truth).models) == [
        "one/out",
        "two/out",
        "v1.2",
        "mine",
        "resnet",
    ]
    with pytest.raises(InputError, match="used twice"):
        read_cohort([files[2], files[2]], truth)


def test_terms_match_whole_and_what_is_left_gets_its_nearest(write):
    truth = write("t.csv", "id,Effusion,Nodule,Cardiomegaly,Mass / a,1,1,1,1 / b,0,0,0,0")
    scores = write(
        "m.csv",
        "id,pericardial effusion,pseudonodule,Cardiomegally,Mass / a,.9,.9,.9,.9 / b,.1,.1,.1,.1",
    )
    cohort = read_cohort(scores, truth)
    assert list(cohort.truth) == ["Mass"]
    assert ("m", "Cardiomegally", None, "unmatched", "Cardiomegaly") in cohort.mapping.rows()
    assert ("truth", "Cardiomegaly", None, "unmatched", "Cardiomegally") in cohort.mapping.rows()
    assert "Cardiomegaly" in read_cohort(scores, truth, rename="Cardiomegaly=Cardiomegally").truth


def test_a_finding_that_no_cell_lists_is_unknown_and_not_absent(write):
    truth = write("t.csv", "id,labels / a,Mass|Nodule / b,No Finding / c,")
    assert truth_of(read_cohort(write("m.csv", SCORES), truth)) == {"Mass": [1, 0]}


@pytest.mark.parametrize(
    ("truth", "scores"),
    [("id,Pneumonia / a,1 / b,0", "id,Effusion / a,.9 / b,.1"), ("id,label / a,1 / b,0", SCORES)],
)
def test_a_score_for_another_finding_is_never_used(write, truth, scores):
    with pytest.raises(InputError, match=r"No column .* scores a finding"):
        read_cohort(write("m.csv", scores), write("t.csv", truth))


def test_blank_labels(write):
    truth = write("t.csv", "id,No Finding,Effusion,Mass / a,,1,0 / b,,,1 / c,1,,")
    scores = write("m.csv", SCORES)
    assert truth_of(read_cohort(scores, truth))["Effusion"] == [1, UNKNOWN]
    assert truth_of(read_cohort(scores, truth, blank="negative"))["Effusion"] == [1, 0, 0]
    assert truth_of(read_cohort(scores, truth, blank="no-finding"))["Effusion"] == [1, UNKNOWN, 0]
    with pytest.raises(InputError, match="--blank negative"):
        read_cohort(scores, write("ticks.csv", "id,Effusion,Mass / a,1, / b,,1"))


@pytest.mark.parametrize(
    ("labels", "positive", "finding"),
    [
        (("normal", "pneumonia"), None, "pneumonia"),
        (("Benign", "Malignant"), None, "Malignant"),
        (("no_bleed", "bleed"), None, "bleed"),
        (("Good", "Poor"), "poor", "Poor"),
        (("-1", "1"), 1, "label"),
        (("1", "2"), 2, "label"),
    ],
)
def test_the_positive_label(labels, positive, finding):
    table = {"id": ["a", "b"], "label": labels, "score": [0.1, 0.9]}
    assert truth_of(read_cohort(table, positive=positive)) == {finding: [0, 1]}
    if positive is not None:
        with pytest.raises(InputError, match="--positive"):
            read_cohort(table)


def test_a_class_name_picks_its_column_among_many_findings(write):
    cohort = read_cohort(write("m.csv", SCORES), write("t.csv", "id,label / a,mass / b,normal"))
    assert values_of(cohort) == {"mass": [0.8, 0.7]}


@pytest.mark.parametrize(
    ("column", "stated", "values", "scale", "probability"),
    [
        ("score", None, [0.8, 1.3], "score", None),
        ("prob", None, [20, 80], "score", None),
        ("score", None, [0.2, 0.8], "probability", [0.2, 0.8]),
        ("score", None, [0, 1], "decision", None),
        ("score", None, [-1, 1], "decision", None),
        ("score", "score", [0.2, 0.8], "score", None),
        ("score", "percent", [20, 80], "probability", [0.2, 0.8]),
        ("logit", None, [0.2, 0.8], "probability", expit([0.2, 0.8])),
        ("score", "model=logit", [-800, 3], "probability", expit([-800, 3])),
        ("log_prob", None, [-np.inf, -1], "probability", [0, np.exp(-1)]),
    ],
)
def test_a_scale_is_declared_or_within_0_to_1(column, stated, values, scale, probability):
    output = only(read_cohort({"label": [0, 1], column: np.array(values, float)}, scale=stated))
    assert output.scale == scale
    assert output.values[0] < output.values[1] and np.isfinite(output.values).all()
    assert (
        output.probability is None
        if probability is None
        else np.allclose(output.probability, probability)
    )


def test_a_failure_code_among_probabilities_is_not_ranked():
    with pytest.raises(InputError, match=r"row 31.*marks a failure"):
        read_cohort({"label": [0, 1] * 15 + [1], "score": [*np.linspace(0.1, 0.9, 30), -1]})


def test_confidence_in_a_decision_is_not_taken_for_a_score():
    table = {"label": [0, 1], "result": ["NEGATIVE", "POSITIVE"], "confidence": [0.99, 0.7]}
    assert only(read_cohort(table)).scale == "decision"


def test_class_logits_become_softmax_probabilities_and_unseen_classes_can_be_predicted():
    logits = np.random.default_rng(0).normal(size=(30, 4)) * 3
    ids, truth = [f"{i:02}" for i in range(30)], np.arange(30) % 3
    cohort = read_cohort(
        {"id": ids, "label": truth, **{f"logit_{i}": logits[:, i] for i in range(4)}}
    )
    model = cohort.models["model"]
    assert cohort.classes.names == ("0", "1", "2", "3")
    assert cohort.classes.index.tolist() == truth.tolist()
    assert model.predicted.tolist() == logits.argmax(axis=1).tolist()
    found = np.array([output.probability for output in model.outputs.values()]).T
    np.testing.assert_allclose(found, softmax(logits, axis=1))


def test_two_class_logits_rank_by_their_difference():
    cohort = read_cohort(
        {"id": ["a", "b"], "label": [0, 1], "logit_0": [9.0, -3], "logit_1": [5.0, 1]}
    )
    assert only(cohort).values.tolist() == [-4, 4]
    assert cohort.models["model"].predicted.tolist() == [0, 1]


def test_numbered_columns_are_classes_only_if_they_oppose_each_other():
    scores = np.array([[0.9, 0.1], [0.3, 0.7], [0.2, 0.8]])
    assert sorted(only(read_cohort(scores, [0, 1, 1])).values) == [0.1, 0.7, 0.8]
    assert len(read_cohort(scores[:, [1, 1]], [0, 1, 1]).models) == 2


def test_classes_numbered_from_0_and_from_1_are_refused():
    with pytest.raises(InputError, match="numbers its classes from 0"):
        read_cohort(np.full((3, 3), 1 / 3), [1, 2, 3])


def test_predicted_classes_by_name(write):
    table = "id,label,prediction / a,cat,Cat / b,dog,cat / c,fox,ERROR / d,fox,owl"
    cohort = read_cohort(write("m.csv", table))
    assert cohort.classes.names == ("cat", "dog", "fox", "owl")
    assert cohort.models["m"].predicted.tolist() == [0, 0, -1, 3]


def test_a_copy_of_the_labels_is_not_taken_for_predictions(write):
    truth = write("t.csv", "id,label / a,cat / b,dog / c,fox")
    scores = write("m.csv", "id,label,p0,p1,p2 / a,cat,.1,.2,.7 / b,dog,.7,.2,.1 / c,fox,.2,.7,.1")
    with pytest.raises(InputError, match="No column"):
        read_cohort(scores, truth)


def test_ordered_classes_with_one_score_give_a_finding_for_each_cut():
    table = {"id": list("abc"), "label": ["none", "severe", "mild"], "score": [0.1, 2.2, 0.9]}
    cohort = read_cohort(table, order="none,mild,severe")
    assert truth_of(cohort) == {"label>=mild": [0, 1, 1], "label>=severe": [0, 1, 0]}
    assert cohort.classes.ordered and cohort.classes.index.tolist() == [0, 2, 1]
    with pytest.raises(InputError, match=r"row 2.*not among the ordered classes"):
        read_cohort(table, order=["none", "mild"])


@pytest.mark.parametrize(
    ("labels", "decisions", "positive"),
    [
        (["no", "yes"], ["NEGATIVE", "POSITIVE"], None),
        (["normal", "pneumonia"], ["Normal", "Pneumonia"], None),
        (["normal", "pneumonia"], [0, 1], None),
        (["abnormal", "normal"], ["abnormal", "normal"], "normal"),
        ([0, 1], ["CLEAR", "BLEED"], "bleed"),
        ([1, 2], [1, 2], 2),
    ],
)
def test_decisions_in_any_words_and_no_slip_counts_as_negative(labels, decisions, positive):
    table = {"id": list("abcd"), "label": labels * 2, "result": decisions * 2}
    assert only(read_cohort(table, positive=positive)).values.tolist() == [0, 1, 0, 1]
    table["result"][2] = "POSITVE"
    with pytest.raises(InputError, match="column 'result' holds"):
        read_cohort(table, positive=positive)


def test_a_list_with_mixed_separators_and_a_slip(write):
    truth = "id,labels / a,Effusion; Mass / b,Mass|Efusion / c,No Finding / d,Effusion|Mass"
    cohort = read_cohort(write("m.csv", SCORES), write("t.csv", truth))
    assert truth_of(cohort) == LABELS
    assert "'Efusion' is not counted as 'Effusion'" in " ".join(cohort.notes)


def test_an_empty_column_is_a_finding_that_the_model_lacks(write):
    cohort = read_cohort(write("m.csv", "id,Effusion,Mass / a,.9, / b,.2,"), write("t.csv", WIDE))
    assert list(cohort.truth) == ["Effusion"]


def test_a_model_of_many_findings_gets_no_softmax_on_a_dataset_of_one():
    scores = {
        "id": ["a", "b"],
        "logit_No Finding": [1.0, 2],
        "logit_Mass": [-1.0, 3],
        "logit_Edema": [9.0, 0],
    }
    cohort = read_cohort(scores, {"id": ["a", "b"], "label": ["normal", "mass"]})
    assert only(cohort).values.tolist() == [-1, 3]


def test_normal_benign_and_malignant_are_three_classes():
    names = ["benign", "malignant", "normal"]
    table = {"id": list("abc"), "label": names, "prediction": names}
    assert read_cohort(table).classes.names == tuple(names)
    assert truth_of(read_cohort(table, positive="malignant")) == {"malignant": [0, 1, 0]}


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("a,0,0.2 / b,1,0.7", "Add a first row that names the columns"),
        ("id,label,p0,p1 / a,normal,.9,.1 / b,mass,.2,.8", "the column that scores 'mass'"),
        ("id,label,score / a,0,.1 / b,1,.9 / c,2,.5", "list them with --order"),
        ("model,label,score / A,0,.1 / B,0,.2", "no id to tell which rows are the same case"),
    ],
)
def test_a_table_that_could_mean_two_things_gets_the_remedy(write, table, message):
    with pytest.raises(InputError, match=message):
        read_cohort(write("a.csv", table))


def test_models_on_different_cases_are_not_pooled_and_passed_over_columns_are_named(write):
    cohort = read_cohort(write("a.csv", "id,model,label,score / a,A,0,.1 / b,B,1,.9"))
    assert list(cohort.models) == ["A", "B"]
    cohort = read_cohort(write("b.csv", "id,label,raw,unit / a,0,-1.1,.2 / b,1,1.9,.8"))
    assert list(cohort.models) == ["unit"] and "'raw'" in " ".join(cohort.notes)
