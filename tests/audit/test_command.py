import inspect

import polars as pl
import pytest

import overread
from overread.auditing.settings import CODES
from overread.demos import phantom_model
from overread.demos.audit import run
from overread.demos.phantoms import phantom


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    results = run(folder)
    results.save(folder / "results")
    return folder, results


def test_the_demo_finds_what_was_planted(demo, verdict):
    _, results = demo
    assert results.checks.filter(status="passed")["code"].to_list() == ["shortcut-metadata"]
    assert results.checks.filter(status="flagged").height == 5
    assert "RED fires on 0 of 775" in verdict(results, "silent-class")[1]
    assert results.private["patient_overlap.csv"]["patient"].to_list() == ["pt12", "pt3"]
    assert results.private["duplicates.csv"]["how"][0] == "mirrored"
    assert not any("has no row" in note for note in results.notes)  # Only the test split needs any.


def test_the_quality_claim_selects_one_row_and_is_withdrawn(demo, cli):
    folder, results = demo
    named = {"metric": "accuracy", "a": "quality-net", "b": "pixels-forest"}
    assert results.comparisons.filter(**named).height == 1
    assert cli("claims", "check", folder / "claims.yaml", folder / "results").status == 1


def test_only_private_files_hold_names_or_pictures(demo):
    folder, _ = demo
    for file in (folder / "results").rglob("*.*"):
        if file.is_file() and "private" not in file.relative_to(folder).parts:
            text = file.read_text(encoding="utf-8")
            assert not any(
                s in text for s in ("_clip1_", "scan_0", str(folder), "image/jpeg;base64")
            )
    assert "pt97_clip1" in (folder / "results/private/evidence.html").read_text(encoding="utf-8")


def test_every_chart_of_the_report_is_drawn(demo, browser):
    page, errors = browser.new_page(), []
    page.on("pageerror", lambda error: errors.append(error))
    page.goto((demo[0] / "results" / "report.html").as_uri())
    charts = page.locator("figure.chart").all()
    for chart in charts:
        chart.scroll_into_view_if_needed()
        chart.locator(".plot svg").wait_for()
    assert len(charts) >= 15
    assert not errors


def test_checks_that_cannot_run_say_why(write, cli, tmp_path):
    done = cli("audit", write({"1.png": phantom(1)}), "--out", tmp_path / "out")
    checks = pl.read_csv(tmp_path / "out" / "checks.csv")
    assert done.status == 0
    assert tuple(checks["code"]) == CODES
    assert checks.filter(pl.col("status") != "skipped")["code"].to_list() == ["duplicates"]
    assert "--model" in checks.filter(code="degradation")["message"].item()


def test_an_unreadable_image_is_listed_and_the_rest_are_audited(write, cli, tmp_path):
    images = write({f"{'ab'[n % 2]}/{n}.png": phantom(n) for n in range(24)})
    (images / "a" / "broken.png").write_text("not an image")
    assert cli("audit", images, "--out", tmp_path / "out").status == 4
    excluded = pl.read_csv(tmp_path / "out" / "private" / "excluded.csv")
    assert excluded["id"].to_list() == ["a/broken.png"]
    assert set(overread.load(tmp_path / "out").metrics["n"]) == {24}


def test_an_image_that_the_model_fails_on_gets_no_score(write):
    def predict(batch):
        return {"a": [1 / int(image.any()) - 0.2 for image in batch], "b": [0.2] * len(batch)}

    images = {f"{'ab'[n % 2]}/{n}.png": phantom(n) * (n > 0) for n in range(6)}
    results = overread.audit(write(images), model=predict, only="duplicates")
    assert results.details["unprocessed"] == 1
    assert set(results.metrics["n"]) == {5}
    assert "ZeroDivisionError" in results.private["excluded.csv"]["reason"].item()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--only", "duplicate"], "Did you mean 'duplicates'"),
        (["--model", "m.py:f", "--predictions", "p.csv"], "not both"),
        (["--label", "lable"], "Did you mean 'label'"),
        (["--by", "ward"], "no column 'ward'"),
        (["--quality", "a,b,x"], "the classes are 'a', 'b', 'c'"),
        (["--quality", "a"], "best first"),
        (["--patient-pattern", "pt(\\d+)"], "finds no patient"),
        (["--sample", "0"], "at least 1"),
    ],
)
def test_bad_options_get_a_message_and_write_nothing(options, words, write, cli, tmp_path):
    images = write({f"{name}/{name}.png": phantom(1) for name in "abc"})
    done = cli("audit", images, "--out", tmp_path / "out", *options)
    assert done.status == 2
    assert words in done.err
    assert not (tmp_path / "out").exists()


def test_percentages_are_never_cut_at_one_half(write):
    def predict(batch):
        return {"score": [80 if image.mean() > 0.1 else 20 for image in batch]}

    images = {f"{('no', 'yes')[n % 2]}/{n}.png": phantom(n) * (0.1 + n % 2) for n in range(6)}
    results = overread.audit(write(images), model=predict, scale="percent", only="duplicates")
    assert results.metrics.filter(metric="accuracy")["estimate"].item() == 1


@pytest.mark.slow
def test_a_cluster_gives_the_local_audit(write, need, tmp_path):
    (tmp_path / "model.py").write_text(inspect.getsource(phantom_model), encoding="utf-8")
    grades = ["GREEN", "YELLOW", "RED"]
    images = write({f"{grades[n % 3]}/{n}.png": phantom(n % 11) for n in range(12)})
    options = {"model": f"{tmp_path / 'model.py'}:predict", "sample": 2, "cache": False}
    local = overread.audit(images, **options)
    apart = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with need("distributed").LocalCluster(n_workers=1, **apart) as cluster:
        remote = overread.audit(images, scheduler=cluster.scheduler_address, **options)
    assert remote.metrics.equals(local.metrics)
    assert remote.checks.equals(local.checks)
    assert remote.tables["degradation"].equals(local.tables["degradation"])
    assert remote.private["duplicates.csv"].height == 1


def test_research_options_reach_the_model_as_in_predict(write, cli, tmp_path):
    (tmp_path / "model.py").write_text("def f(batch): ...")
    line = write({"1.png": phantom(1)}), "--model", f"{tmp_path / 'model.py'}:f"
    done = cli("audit", *line, "--out", tmp_path / "out", "--clone", tmp_path)
    assert "--clone and --python are for research code" in done.err
