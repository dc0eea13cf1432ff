"""`overread report`: the page again, figures, tables, methods, and combined reports."""

import io
import re
import shutil
from datetime import datetime
from xml.etree import ElementTree

import docx
import fastexcel
import polars as pl
import pytest
from PIL import Image

import overread
from overread import Check
from overread.reporting import charts, run
from overread.reporting.blocks import Chart, Section, Table
from overread.reporting.document import page_and_sections
from overread.reporting.exports import excel, figures, gather, latex, word
from overread.reporting.sections import methods
from overread.results.frames import checks_frame

AWKWARD = ["=1+1", "a_b & 50% <c> {d} \\e", "[x]\x07", "http://example.org"]


@pytest.fixture(scope="module")
def exported(stored, tmp_path_factory):
    folder = tmp_path_factory.mktemp("exported")
    shutil.copy(stored / "results.json", folder)
    formats = ["svg", "xlsx", "docx", "tex"]
    made = overread.report(
        folder, format=formats, dataset="north", finding="EFFUSION", model="alder"
    )
    return made.exports


@pytest.fixture
def saved(tiny, tmp_path):
    tiny().save(tmp_path / "out")
    return tmp_path / "out"


def words(svg):
    return " ".join(ElementTree.parse(svg).getroot().itertext())


def test_each_kind_of_figure_is_exported_with_a_caption(exported):
    names = {path.stem for path in (exported / "figures").iterdir()}
    assert names == set(pl.read_csv(exported / "figures.csv")["figure"])
    assert {name.split("_")[0] for name in names} >= {
        *("roc", "precision-recall", "calibration", "decision-curve", "scores", "thousand-cases"),
        *(
            "flow",
            "ranking-by-finding",
            "heat-map-findings",
            "differences",
            "by-subgroup",
            "by-dataset",
        ),
    }


def test_the_picture_of_a_thousand_cases_has_the_saved_counts(exported, study):
    text = words(exported / "figures/thousand-cases_north_effusion_alder.svg")
    rows = study.metrics.filter(
        dataset="north",
        finding="Effusion",
        model="alder",
        subgroup="all",
        operating_point="sensitivity=0.9",
        prevalence=0.05,
    )
    figure = dict(rows.select("metric", "estimate").rows())
    assert f"Missed: {round(figure['misses_per_1000'])} " in text
    assert f"False alert: {round(figure['false_alerts_per_1000'])} " in text
    assert sum(map(int, re.findall(r": (\d+)", text))) == 1000


def test_word_excel_and_latex_hold_the_same_figure(exported, study):
    row = study.metrics.filter(
        dataset="north", finding="Effusion", model="birch", subgroup="all", metric="auroc"
    ).row(0, named=True)
    cell = "{estimate:.3f} ({low:.3f} to {high:.3f})".format(**row)
    book = fastexcel.read_excel(exported / "tables.xlsx")
    sheet = next(name for name in book.sheet_names if name.endswith(" findings"))
    assert cell in book.load_sheet(sheet, header_row=None).to_polars().write_csv()
    tables = docx.Document(exported / "tables.docx").tables
    assert any(
        cell.split() == c.text.split()
        for table in tables
        for line in table.rows
        for c in line.cells
    )
    assert cell in (exported / "tables/findings.tex").read_text().replace("~", " ")


def test_the_methods_are_those_that_ran(exported, study):
    text = (exported / "methods.txt").read_text()
    assert all(part in text for part in (*study.details["methods"], *study.details["references"]))
    assert f"Overread {study.provenance.versions['overread']}" in text
    status = dict(pl.read_csv(exported / "reporting-items.csv").select("Item", "Status").rows())
    assert status["The 2x2 table"] == status["Variation between sites"] == "Supplied"
    assert status["Variability between raters"] == "Not in this run"
    assert status["Intended use"] == "For the author"


def test_a_skipped_check_supplies_no_item(tiny):
    def status(outcome):
        results = tiny(checks=checks_frame([Check("patient-overlap", outcome, "")]))
        items = methods.reporting_items([results]).frame
        return items.filter(pl.col("Item").str.contains("splits"))["Status"].item()

    assert (status("passed"), status("skipped")) == ("Supplied", "Not in this run")


def test_figures_come_in_three_formats_and_in_order(monkeypatch):
    monkeypatch.setenv("OVERREAD_THREADS", "2")
    monkeypatch.setattr(figures, "_FIGURES_A_WORKER", 1)
    frames = [pl.DataFrame({"name": [f"bar{n}"], "value": [1.0]}) for n in range(3)]
    specs = [charts.bars(frame, label="name", value="value", title=None) for frame in frames]
    for place, files in enumerate(figures.draw_all(specs, figures.FORMATS)):
        assert f"bar{place}".encode() in files["svg"] and files["pdf"].startswith(b"%PDF")
        assert Image.open(io.BytesIO(files["png"])).info["dpi"][0] == pytest.approx(300, abs=0.1)


def test_users_text_stays_text_in_every_format():
    table, now = (
        Table("t", "T", pl.DataFrame({"Name": AWKWARD, "Share": "12.5%"})),
        datetime(2027, 1, 1),
    )
    sheet = (
        fastexcel.read_excel(excel.workbook([table], now)).load_sheet(1, header_row=3).to_polars()
    )
    assert sheet["Name"].gather([0, 1, 3]).to_list() == [AWKWARD[0], AWKWARD[1], AWKWARD[3]]
    assert sheet["Share"][0] == 0.125
    (written,) = docx.Document(io.BytesIO(word.tables_document([table], now))).tables
    assert [row.cells[0].text for row in written.rows[1:]] == [
        t.replace("\x07", " ") for t in AWKWARD
    ]
    source = latex.table_source(table)
    assert r"a\_b \& 50\% \textless{}c\textgreater{} \{d\} \textbackslash{}e & 12.5\%" in source
    assert "\n{[}x]  &" in source


def test_names_become_distinct_safe_file_names():
    names = ["Nodule/Mass", "nodule mass", "../..", "<18", "18+", "肺" * 200]
    section = Section("", tuple(Chart(name, name, {}) for name in names))
    assert [chart.name for chart in gather.figures([section], {}, every=True)] == [
        *("nodule-mass", "nodule-mass-2", "untitled", "under-18", "18-plus", "肺" * 50)
    ]


def test_a_study_of_too_many_figures_says_what_it_left_out(study, tmp_path, monkeypatch):
    monkeypatch.setattr(run, "MOST_FIGURES", 20)
    monkeypatch.setattr(figures, "draw_all", lambda specs, formats: [{} for _ in specs])
    few = overread.report(study, out=tmp_path, format="svg")
    every = overread.report(study, out=tmp_path, format="svg", every_figure=True)
    assert few.figures < 20 < every.figures
    assert "--every-figure" in few.notes[0] and not every.notes


def test_rebuilding_keeps_the_results_and_replaces_earlier_exports(cli, tiny, saved):
    page = (saved / "report.html").read_bytes()
    (saved / "report.html").unlink()
    assert cli("report", saved, "--format", "tex").status == 0
    assert (saved / "report.html").read_bytes() == page and (saved / "metrics.csv").exists()
    assert cli("report", saved / "results.json", "--format", "html").status == 0
    assert (saved / "exports/tables.tex").exists()
    assert cli("report", saved, "--format", "xlsx").status == 0
    assert not (saved / "exports/tables.tex").exists()
    tiny(0.9).save(saved)
    assert not (saved / "exports").exists()


def test_several_folders_make_one_report(cli, tiny, saved, tmp_path):
    flagged = checks_frame([Check("below-chance", "flagged", "It ranks backwards.")])
    tiny(0.3, "other", checks=flagged, details={"methods": ["We did this."]}).save(tmp_path / "b")
    done = cli("report", saved, tmp_path / "b", "--out", tmp_path / "both", "--format", "tex")
    page = (tmp_path / "both/report.html").read_text()
    assert done.status == 0 and page.count("We did this.") == 1
    assert page.index("other: 0.3") < page.index("Below chance") < page.index("<h2>Summary")


@pytest.mark.parametrize(
    ("more", "message"),
    [
        (["{out}"], "Name a folder for the report with --out"),
        (["{out}", "--out", "{out}"], "holds results of its own"),
        (["--format", "gif"], "--format gif is not known"),
        (["--finding", "hernia"], "the report has no such finding"),
    ],
)
def test_bad_usage_is_explained(cli, saved, more, message):
    done = cli("report", saved, *(word.format(out=saved) for word in more))
    assert done.status == 2 and message in done.err and not (saved / "exports").exists()


def test_excel_takes_a_comma_for_thousands_only_where_it_is_one():
    table = Table("t", "T", pl.DataFrame({"Name": "a", "Grades": ["1,2", "1,234", "5"]}))
    book = fastexcel.read_excel(excel.workbook([table], datetime(2027, 1, 1)))
    assert book.load_sheet(1, header_row=3).to_polars()["Grades"].to_list() == ["1,2", "1234", "5"]


def test_the_thousand_cases_say_where_they_were_taken(study):
    drawn = gather.figures(page_and_sections([study])[1], {}, every=False)
    (picture,) = (chart for chart in drawn if chart.name.startswith("thousand-cases"))
    row = picture.spec["data"]["values"][0]
    said = (
        f"At {row['sensitivity']:.1%} sensitivity, {row['specificity']:.1%} specificity and 5.0% "
    )
    assert picture.caption.startswith(said)
