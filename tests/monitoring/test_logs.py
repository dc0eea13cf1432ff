"""Logs as hospitals export them, the command, and its report."""

from datetime import date

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import overread
from overread import InputError, monitor
from overread.demos import monitor as demo

UNTIL = "2024-03-31"


def same(ours, theirs):
    assert ours.summary == theirs.summary
    assert_frame_equal(ours.metrics, theirs.metrics, check_exact=True)
    for name in ("points", "cusum", "alarms"):
        assert_frame_equal(ours.tables[name], theirs.tables[name], check_exact=True)


def flow(results, source="log"):
    return dict(results.tables["flow"].filter(source=source).select("step", "rows").rows())


@pytest.fixture(scope="module")
def small(simulated):
    frame = simulated(0, exams=100, weeks=20, change=14, visits=1.5, sensitivity=0.4)
    return frame.with_columns(pl.col("scanner").cast(pl.String))


def run(log, truth=None, **options):
    return monitor(log, truth, **{"baseline_until": UNTIL, "threshold": 0.5, **options})


def test_row_order_and_threads_change_nothing(small, monkeypatch):
    plain = run(small, by="scanner")
    monkeypatch.setenv("OVERREAD_THREADS", "1")
    same(run(small.sample(fraction=1, shuffle=True, seed=0), by="scanner"), plain)


@pytest.mark.parametrize("with_ids", [True, False])
def test_overlapping_exports_count_once(small, tmp_path, with_ids):
    # Without ids, many exams of a day have equal rows, and all of them count.
    log = small if with_ids else small.select("time", pl.col("score").round(1), "label")
    log.filter(pl.col("time") < date(2024, 4, 15)).write_csv(tmp_path / "a.csv")
    later = log.filter(pl.col("time") >= date(2024, 3, 1)).rename(str.upper)
    later.write_csv(tmp_path / "b.csv", separator=";", date_format="%d.%m.%Y", decimal_comma=True)
    (tmp_path / "~$b.xlsx").write_text("a lock")
    results = run(tmp_path)
    assert flow(results)["used"] == small.height < flow(results)["read"]
    assert results.summary == run(log).summary
    assert_frame_equal(results.metrics, run(log).metrics)


def test_the_first_result_of_an_exam_counts_and_the_latest_label(tmp_path):
    (tmp_path / "1.csv").write_text(
        "accession,time,result,label\n"
        "a,2024-03-01 08:00,NOT_PROCESSED,\na,2024-03-01 09:00,POSITIVE,\n"
        "b,2024-03-02 08:00,NEGATIVE,0\nc,2024-03-02 09:00,NOT_PROCESSED,1\n"
        "d,,POSITIVE,1\n,2024-03-02 09:00,POSITIVE,1\n"
    )
    (tmp_path / "2.csv").write_text(
        "accession,time,result,label\n"
        "a,2024-03-01 09:00,POSITIVE,1\nb,2024-04-09 08:00,POSITIVE,1\n"
    )
    results = monitor(tmp_path, baseline_until=UNTIL, min_patients=1)
    assert flow(results) == {
        "read": 8,
        "no id": 1,
        "no time": 1,
        "repeated row": 1,
        "failed, but another send worked": 1,
        "sent again, with another result (the first counts)": 1,
        "used": 3,
    }
    found = dict(results.metrics.select("metric", "estimate").rows())
    assert (found["failed_share"], found["sensitivity"]) == (pytest.approx(1 / 3), 0.5)
    assert ("2.csv", 3, "b") in results.private["excluded.csv"].select("file", "row", "id").rows()
    assert set(results.checks["status"]) == {"skipped"}


def test_a_weighted_review_gives_the_weighted_figures():
    flagged = np.arange(10_000) < 500
    label = np.r_[np.arange(500) % 5 < 3, np.arange(500) < 4]
    log = {
        "id": np.arange(10_000),
        "flag": flagged,
        "time": np.datetime64("2024-01-01") + np.arange(10_000) % 60,
    }
    review = pl.DataFrame({"id": np.arange(1_000), "label": label, "w": np.repeat([1, 19], 500)})
    results = monitor(log, review, weight="w", baseline_until=UNTIL)
    found = dict(results.metrics.select("metric", "estimate").rows())
    assert (found["sensitivity"], found["specificity"]) == pytest.approx((0.798, 0.979), abs=5e-4)


def test_a_vendors_flags_with_late_labels_from_a_spreadsheet(simulated, tmp_path, cli):
    frame = simulated(1, exams=400, weeks=52, change=39, sensitivity=0.55)
    result = (
        pl.when(pl.col("score") >= 0.5)
        .then(pl.lit("POSITIVE"))
        .when(pl.col("score") < 0.5)
        .then(pl.lit("NEGATIVE"))
    )
    vendor = frame.select(
        accession=pl.col("id").cast(pl.String).str.zfill(8),
        result=result.otherwise(pl.lit("NOT_PROCESSED")),
        version=pl.when(pl.col("time") < date(2024, 9, 30))
        .then(pl.lit("4.1"))
        .otherwise(pl.lit("4.2")),
        time="time",
    )
    pl.concat([vendor, vendor[::50]]).write_csv(tmp_path / "vendor.csv")
    reports = frame.filter(pl.col("time") < date(2024, 12, 1)).select(
        Accession="id", Scanner=pl.format("Gerät {}", "scanner"), Label="label"
    )
    (tmp_path / "ris.csv").write_bytes(reports.write_csv(separator=";").encode("cp1252"))
    (tmp_path / "claims.yaml").write_text(
        "claims:\n- id: finds-bleeds\n  says: It finds 80% of bleeds.\n"
        "  test: {metric: sensitivity, at_least: 0.80}\n  otherwise: Switch it off.\n"
    )
    overread.claims.lock(tmp_path / "claims.yaml")
    line = ["monitor", tmp_path / "vendor.csv", "--truth", tmp_path / "ris.csv", "--by", "scanner"]
    line += ["--baseline-until", "2024-06-30", "--every", "month", "--out", tmp_path / "out"]
    assert "--match-ids loose" in cli(*line).err
    line += ["--match-ids", "loose", "--claims", tmp_path / "claims.yaml"]
    done = cli(*line)
    assert done.status == 1
    assert done.out.startswith("STOP.")
    assert "starting about October 2024" in done.out
    assert "Version 4.2 came into use" in done.out
    assert "new or rare" not in done.out
    assert "00000050" not in (tmp_path / "out/results.json").read_text()
    assert cli(*line, "--recent", 1).status == 0


def test_a_date_beside_a_time_of_day_is_found(small):
    same(run(small.with_columns(date="time", time=pl.lit("14:05"))), run(small))


def test_what_could_not_have_alarmed_is_not_called_passed(small):
    checks = run(small.filter(pl.col("id") % 1_500 == 0).drop("label"), threshold=2).checks
    assert dict(checks.select("code", "status").rows()) == {
        "performance-drop": "skipped",
        "drift": "skipped",
        "silent-class": "flagged",
    }


def test_agreement_with_reports_is_not_called_sensitivity(small):
    results = run(small.rename({"label": "Report label"}))
    assert results.summary[0].startswith("Performance drop: positive percent agreement fell")
    assert results.summary == run(small, comparator=True).summary
    accepted = overread.evaluate(small.drop("time"), threshold=0.5, resamples=100)
    with pytest.raises(InputError, match="would differ with no change"):
        run(small, comparator=True, baseline=accepted)


def test_labels_that_have_not_come_yet_skip_the_check(small):
    unread = small.select("id", label=pl.lit(None, pl.String))
    for results in (
        run(small.drop("label"), unread),
        run(small.update(unread, include_nulls=True)),
    ):
        assert results.checks.filter(code="performance-drop")["status"].item() == "skipped"


def test_labels_and_thresholds_go_by_finding(small):
    wide = small.select("id", "time", Effusion_prob="score", Mass_prob="score", Effusion="label")
    results = run(wide, threshold=["pleural effusion=0.5", "mass=0.9"])
    found = results.checks.filter(code="performance-drop").select("finding", "status").rows()
    assert found == [("Effusion", "flagged"), ("Mass", "skipped")]
    points = results.metrics.filter(dataset="recent", metric="alert_rate")["operating_point"]
    assert points.to_list() == ["threshold=0.5", "threshold=0.9"]


def test_small_cells_are_joined_or_withheld(simulated):
    frame = simulated(2, exams=40, weeks=20)
    frame = frame.with_columns(
        site=pl.when(pl.col("id") % 200 == 0).then(pl.lit("Tiny")).otherwise(pl.lit("Main"))
    )
    results = run(frame, by="site", recent=1)
    assert results.tables["points"]["n"].min() >= 10
    assert (
        "withheld" in results.metrics.filter(dataset="recent", metric="sensitivity")["note"].item()
    )
    assert all("Tiny" not in table.write_csv() for table in results.tables.values())


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({}, {"baseline_until": None}, "Say what to compare with"),
        ({}, {"baseline_until": "2023-01-01"}, "baseline would be empty"),
        ({}, {"baseline_until": "01/02/2024"}, "--baseline-until.*--date-order"),
        ({}, {"baseline_until": "soon"}, "which is no date"),
        ({}, {"baseline_from": "2024-05-01"}, "Swap them"),
        ({"score": pl.lit(None, pl.Float64)}, {}, "no result for any exam"),
        ({}, {"every": "year"}, "day, week or month"),
        ({}, {"time": "tme"}, "Did you mean 'time'"),
        ({}, {"by": "patient"}, "identifies cases or patients"),
        ({}, {"by": "scaner"}, "Did you mean 'scanner'"),
        ({}, {"weight": "w"}, "no column 'w'"),
        ({}, {"threshold": "high"}, "Give a number"),
        ({}, {"threshold": [0.4, 0.5]}, "one threshold"),
        ({}, {"false_alarm_years": 0}, "at least 0.1"),
        ({"id": pl.col("id") % 100}, {}, "too many for exams sent twice"),
        ({"time": pl.lit("03/04/2024")}, {}, "--date-order dmy"),
        ({"time": pl.lit(None, pl.String)}, {}, "no row with both an id and a time"),
        ({"time": pl.when(id=5).then(date(1975, 1, 1)).otherwise("time")}, {}, "row 6.*1975"),
        ({"time": pl.when(id=5).then(date(2042, 1, 1)).otherwise("time")}, {}, "row 6.*2042"),
        ({"time": pl.date(2000 + pl.col("id") % 25, 1, 1)}, {"every": "day"}, "limit is 5,000"),
    ],
)
def test_bad_input_is_explained(small, change, options, message):
    with pytest.raises(InputError, match=message):
        run(small.with_columns(**change), **options)


def test_an_error_names_the_export_and_its_row(tmp_path):
    (tmp_path / "a.csv").write_text("id,time,score\n1,2024-01-05,0.2\n")
    (tmp_path / "b.csv").write_text("id,time,score\n2,2024-01-06,0.3\n3,2024-01-36,0.4\n")
    with pytest.raises(InputError, match=r"b\.csv, row 3"):
        run(tmp_path)
    with pytest.raises(InputError, match="also an input"):
        run(tmp_path, out=tmp_path)
    (tmp_path / "b.csv").write_text("id,time,risk\n2,2024-01-06,0.3\n")
    with pytest.raises(InputError, match=r"b\.csv has no column 'score'"):
        run(tmp_path)
    (tmp_path / "b.csv").write_text("id,time,score\n")
    assert "Passed over 1 log file with no rows." in run(tmp_path).notes


def test_the_demo_leads_with_the_new_scanner_and_its_page_draws(tmp_path, browser):
    results = demo.run(tmp_path)
    assert results.summary[0].startswith("Performance drop: sensitivity fell")
    assert "29 Sep 2025. It comes from scanner=CT-4, which is new" in results.summary[0]
    page, problems = browser.new_page(), []
    page.on("pageerror", problems.append)
    page.goto(results.save(tmp_path / "out").as_uri())
    page.get_by_role("heading", name="Main charts").scroll_into_view_if_needed()
    page.locator("svg text", has_text="2.4").first.wait_for()
    assert not problems
