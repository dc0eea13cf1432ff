import json
from pathlib import Path

import polars as pl
import pytest

from overread import InputError
from overread.tables.joining import read_cohort
from overread.tables.options import OPTION_NAMES
from overread.tables.study import Study, read_study
from overread.tables.study_cohorts import study_cohorts
from overread.tables.study_writing import write_study
from overread.tables.vocabulary_file import VocabularyFile

ROOT = Path(__file__).parents[2]
STORED = (ROOT / "tests/stored/study-1.yaml").read_text()


@pytest.fixture
def study(write):
    write(
        "north.csv",
        "id,mrn,Patient Age,Gender,Pleural Effusion / a,1,058Y,Female,1 / b,1,058Y,Female,0",
    )
    write("south.csv", "id,sex,Effusion,Mass / c,F,1,0 / d,M,-1,1")
    write("net.csv", "id,Effusion,Mass / a,2,0 / b,-2,0 / c,1,-1 / d,0,1")
    return lambda old="", new="": write("study.yaml", STORED.replace(old, new))


def test_a_study_of_format_1_gives_cohorts_under_common_names(study):
    read = read_study(study())
    found = study_cohorts(read, None)
    north, south = found.cohorts
    assert [(p.rule, p.target, p.chosen_on) for p in read.operating_points] == [
        ("sensitivity", 0.95, "north"),
        ("youden", None, None),
    ]
    assert (list(north.truth), list(south.truth)) == (["Effusion"], ["Effusion", "Mass"])
    assert north.models["net"].outputs["Effusion"].probability.round(3).tolist() == [0.881, 0.119]
    assert north.groups["age:18,65"].labels == ("age=18 to <65",)
    assert south.groups["sex"].labels[0] == north.groups["sex"].labels[0]
    assert "No subgroups by 'age:18,65'" in " ".join(south.notes)
    assert found.uncertain == {"north": "drop", "south": "negative"}
    assert (found.seen, found.declared) == ({("net", "north")}, {"net"})


@pytest.mark.parametrize(
    "typed", ["[age:18,65, sex]", "\n  - age: 18,65\n  - sex", "[{age: [18, 65]}, sex]"]
)
def test_cuts_need_no_quotes(study, typed):
    assert read_study(study('["age:18,65", sex]', typed)).by == ("age:18,65", "sex")


@pytest.mark.parametrize("value", ["no", "007", "1:30", "true"])
def test_text_stays_as_typed(study, value):
    assert read_study(study("prevalence: 0.02", f"positive: {value}")).positive == value


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            "trained_on",
            "trainedon",
            "line 8: 'trainedon' is not a known key. Did you mean 'trained_on'",
        ),
        ("negative", "maybe", "line 4: 'uncertain' should be 'drop', 'positive' or 'negative'"),
        ("south.csv", "suth.csv", r"line 4: .*does not exist. Did you mean 'south\.csv'"),
        ("south: net", "sud: net", "line 7: 'sud' is not one of the datasets"),
        ("chosen_on: north", "chosen_on: nort", "line 11: .*Did you mean 'north'"),
        ("0.95,", "0.95, threshold: 1,", "line 11: An operating point takes exactly one"),
        ("0.02", "2", "line 12: 'prevalence' should be less than 1"),
        ("18,65", "65,18", "line 10: The cuts"),
        ("  south:", "  north:", "line 4: 'north' is given twice"),
        ("    scale", "\tscale", "line 9: .*Indent with spaces"),
        ("    scale", "    seed: 1\n    scale", "line 9: 'seed' does not belong here"),
        ("format_version: 1", "format_version: 2\nnew_key: 1", "version 2.*Upgrade"),
        ("prevalence: 0.02", "prevalence: &a [*a]", "limit of 200,000 values"),
    ],
)
def test_an_error_names_its_line(study, old, new, message):
    with pytest.raises(InputError, match=message):
        read_study(study(old, new))


def test_a_grouping_that_no_dataset_has_is_an_error(study):
    with pytest.raises(InputError, match="No dataset has the columns that 'by: scanner' needs"):
        study_cohorts(read_study(study("sex]", "scanner]")), None)


def test_models_run_on_images_and_one_with_other_findings_is_left_out(write):
    images = write("scans/labels.csv", "file,Mass / a.png,1 / b.png,0")
    write("scans/edema.csv", "file,Edema / a.png,1 / b.png,0")
    text = (
        "datasets: {pc: {images: scans/labels.csv}, b: {images: scans/edema.csv}} / "
        "models: {one: {model: both}, two: {model: edema}}"
    )

    def run(entry, listing):
        assert Path(listing).parent == Path(images).parent
        scores = pl.DataFrame({"file": ["a.png", "b.png"], "Edema": [0.9, 0.1], "Mass": [0.8, 0.2]})
        return (scores, ["PadChest"]) if entry.model == "both" else (scores.drop("Mass"), [])

    found = study_cohorts(read_study(write("s.yaml", text)), run)
    assert [list(cohort.models) for cohort in found.cohorts] == [["one"], ["one", "two"]]
    assert "two scores none of these findings" in " ".join(found.cohorts[0].notes)
    assert found.seen == {("one", "pc")}


def test_a_written_study_repeats_the_run(write, tmp_path):
    truth = write("in/t.csv", "nr,mrn,y / 01,a,no / 02,a,007 / 03,b,007")
    files = [
        write("in/p.csv", "nr,u,v / 1,.1,.2 / 2,.8,.7"),
        "B=" + write("in/q.csv", "nr,u / 3,5"),
    ]
    options = {"id": ["nr"], "positive": "007", "score": ["u", "v"], "match_ids": "loose", "by": []}
    path = tmp_path / "elsewhere/study.yaml"
    for _ in range(2):
        write_study(path, files, truth, dataset="site", options={**options, "seed": 3})
    (again,) = study_cohorts(read_study(path), None).cohorts
    first = read_cohort(files, truth, dataset="site", **options)
    assert read_study(path).seed == 3 and str(tmp_path) not in path.read_text()
    assert repr((again.truth, again.models, again.notes, again.inputs)) == repr(
        (first.truth, first.models, first.notes, first.inputs)
    )
    with pytest.raises(InputError, match="did not write it"):
        write_study(truth, files, truth, dataset="site", options={})


def test_every_reading_option_is_a_key():
    assert set(OPTION_NAMES) <= set(Study.model_fields)


@pytest.mark.parametrize(("name", "model"), [("study", Study), ("vocabulary", VocabularyFile)])
def test_the_published_schema_is_current(name, model):
    published = json.loads((ROOT / f"docs/schemas/{name}.schema.json").read_text())
    assert published == json.loads(json.dumps(model.model_json_schema()))
