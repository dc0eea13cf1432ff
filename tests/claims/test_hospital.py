"""A hospital's acceptance test, on files as untidy as hospitals have them."""

import re
from pathlib import Path

import polars as pl
import pytest
import yaml

import overread
from overread.demos import hospital

GUIDE = Path(__file__).parents[2] / "docs" / "guides" / "hospital.md"


@pytest.fixture(scope="module")
def trial(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trial")
    hospital.run(folder).save(folder / "verdict")
    return folder


def test_the_files_are_untidy(trial):
    vendor = pl.read_csv(trial / "vendor.csv", infer_schema=False)
    assert vendor["Accession"].str.starts_with("000").all()
    assert vendor["Accession"].is_duplicated().sum() > 100
    assert set(vendor["Result"]) == {"POSITIVE", "NEGATIVE", "NOT_PROCESSED"}
    assert re.search(rb"\r\n4\d{6};[\d.]+;CT S\xfcd;", (trial / "ris.csv").read_bytes())


def test_the_guide_shows_the_claims_that_it_runs():
    shown = GUIDE.read_text(encoding="utf-8").split("```yaml")[1].split("```")[0]
    assert yaml.safe_load(shown) == yaml.safe_load(hospital.CLAIMS)


def test_the_weighted_review_gives_79_8_and_97_9_percent(trial):
    judged = overread.load(trial / "verdict")
    verdicts = judged.tables["verdicts"]
    assert verdicts["estimate"][:3].to_list() == pytest.approx(
        [300 / 376, 9424 / 9624, 160 / 10160]
    )
    assert verdicts["status"].to_list() == ["inconclusive", "stands", "stands", "inconclusive"]
    assert not verdicts["exploratory"].any()
    assert judged.details["exit_status"] == 3


def test_27_of_30_is_inconclusive_and_needs_77_more(cli, trial):
    overread.evaluate(trial / "known-bleeds.csv", out=trial / "spot")
    assert cli("claims", "check", trial / "spot-check.yaml", trial / "spot").status == 3
    (needed,) = overread.plan("more", trial / "spot-check.yaml", trial / "spot").claims
    assert (needed.have, needed.more, needed.total) == (30, 77, 107)
    line = "plan", "more", trial / "spot-check.yaml", trial / "spot", "--expected", 0.7
    assert "Name it with --claim" in cli(*line).err
    assert "would withdraw it" in cli(*line, "--claim", "finds-known-bleeds").out


def test_the_statement_counts_failures_and_names_no_exam(trial):
    text = (trial / "verdict" / "statement.md").read_text(encoding="utf-8")
    assert "4.4% in scanner: CT Süd" in text
    assert "A week:" in text
    assert "percent agreement" in text
    assert "accuracy" not in text.lower()
    assert "CT Mobile" not in text
    shared = [*(trial / "verdict").glob("*.[mjc]*"), trial / "worked" / "claims.ledger.jsonl"]
    for path in [*shared, trial / "verdict" / "statement.html"]:
        assert not re.search(r"(?<![\w.])0*41\d{5}(?![\w.])", path.read_text(encoding="utf-8"))


def test_the_statement_prints_on_two_pages(browser, trial):
    page = browser.new_page()
    page.goto((trial / "verdict" / "statement.html").as_uri())
    for paper in ("A4", "Letter"):
        assert len(re.findall(rb"/Type /Page\b", page.pdf(format=paper))) <= 2


def test_the_monthly_run_marks_the_new_version_and_raises_no_alarm(trial):
    overread.claims.lock(trial / "stop-rule.yaml")
    watched = overread.monitor(
        trial / "monthly" / "vendor",
        truth=trial / "monthly" / "ris",
        match_ids="loose",
        baseline_until="2025-06-30",
        every="month",
        by=["scanner"],
        claims=trial / "stop-rule.yaml",
    )
    assert watched.checks.filter(status="flagged").is_empty()
    assert "3.2.0" in " ".join(watched.summary)
    assert watched.details["exit_status"] == 0
