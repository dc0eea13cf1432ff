import pytest

from overread import InputError
from overread.tables.joining import read_cohort
from overread.tables.vocabulary import load_vocabulary

BENCHMARK = (
    "Atelectasis, Cardiomegaly, Consolidation, Edema, Emphysema, Fracture, Hernia, Lung Lesion, "
    "Lung Opacity, Pneumonia, Pneumothorax, Air Trapping, Aortic Atheromatosis, Aortic Elongation, "
    "Aortic enlargement, Bronchiectasis, Calcification, Calcified Granuloma, Costophrenic Angle "
    "Blunting, Effusion, Enlarged Cardiomediastinum, Fibrosis, Flattened Diaphragm, Granuloma, "
    "Hemidiaphragm Elevation, Hilar Enlargement, ILD, Infiltration, Mass, Nodule, Nodule/Mass, "
    "Pleural Other, Pleural_Thickening, Scoliosis, Support Devices, Tube, Tuberculosis"
)


def test_the_37_findings_are_known_and_distinct():
    found = set(map(load_vocabulary().finding, BENCHMARK.split(", ")))
    assert len(found - {None}) == 37


def test_synonyms_are_whole_terms():
    same = load_vocabulary().identity
    assert same("pleural_effusion") == same("Effusion") != same("pericardial effusion")
    assert same("infiltrates") == same("Infiltration") != same("Lung Opacity")
    assert same("subcutaneous emphysema") != same("Emphysema")
    assert same("pseudonodule") != same("Nodules") == same("nodule")


def test_a_listed_term_counts_for_its_parent():
    truth = {"id": list("abc"), "labels": ["rib fracture|Mass", "Fracture", "Mass"]}
    cohort = read_cohort({"id": list("abc"), "Fracture": [0.9, 0.8, 0.1]}, truth)
    assert cohort.truth["Fracture"].tolist() == [1, 1, 0]


def test_contested_merges_are_opt_in():
    ids = {"id": ["a", "b"]}
    apart = ids | {"Edema": [0, 1], "Nodule": [0, 1], "Mass": [0, 0]}
    together = ids | {"Edema": [0, 1], "Nodule/Mass": [0, 1]}
    scores = ids | {"Edema": [0.1, 0.9], "Nodule": [0.2, 0.3], "Mass": [0.1, 0.8]}
    assert list(read_cohort(scores, together).truth) == ["Edema"]
    merged = read_cohort(scores, together, merge="nodule-mass")
    assert merged.models["model"].outputs["Nodule/Mass"].values.tolist() == [0.2, 0.8]
    assert ("model", "Mass", "Nodule/Mass", "merge", None) in merged.mapping.rows()
    merged = read_cohort(ids | {"Nodule or mass": [0.1, 0.9]}, apart, merge="nodule-mass")
    assert merged.truth["Nodule/Mass"].tolist() == [0, 1]
    with pytest.raises(InputError, match=r"no merge 'all'.*nodule-mass"):
        load_vocabulary(merges=["all"])


def test_users_extend_it_for_another_specialty(write):
    text = "findings: /   Haemorrhage: {synonyms: [ICH, bleed]} /   SDH: {parents: ICH} /   Stroke:"
    truth = {"id": list("abc"), "labels": ["SDH|Stroke", "Haemorrhage", "Stroke"]}
    scores = {"id": list("abc"), "prob_ICH": [0.9, 0.8, 0.1]}
    cohort = read_cohort(scores, truth, vocabulary=write("head.yaml", text))
    assert cohort.truth["Haemorrhage"].tolist() == [1, 1, 0]
    with pytest.raises(InputError, match="line 2: 'synonym' is not a known key"):
        load_vocabulary([write("bad.yaml", text.replace("synonyms", "synonym"))])


def test_datasets_that_share_images():
    same = load_vocabulary().same_images
    assert same("NIH-Google", "nih") and same("ChestX-ray14", "rsna") and same("Oslo", "oslo")
    assert not same("chexpert", "mimic")
