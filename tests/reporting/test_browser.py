"""The report in Chromium. `opened` fails a test on any request or console message."""

import re
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import overread
from overread.reporting.formats import percent

SCRIPT = "</script><img src=x onerror=console.log(1)>'\"\\ a.b[0]"


@pytest.fixture(scope="module")
def cases():
    random = np.random.default_rng(5)
    label = (random.random(600) < 0.3).astype(int)
    score = 1 / (1 + np.exp(1 - 1.5 * label - random.normal(size=600)))
    return pl.DataFrame({"id": range(600), "label": label, "score": score.round(3)})


@pytest.fixture(scope="module")
def report(study, tmp_path_factory):
    return study.save(tmp_path_factory.mktemp("study"))


def section(page, title):
    return page.locator("section", has=page.locator(f"h2:text-is('{title}')"))


def choose(page, within, **menus):
    for menu, value in menus.items():
        within.locator(f"select[name={menu}]").first.select_option(value)
    page.settle()


def shown(page, name):
    return float(page.get_attribute(f"[data-show={name}]", "data-value"))


def test_the_sliders_give_pythons_numbers(opened, cases, tmp_path):
    with opened(overread.evaluate(cases).save(tmp_path)) as page:
        seen = set()
        for threshold_stop, prevalence_stop in ((10, 8), (45, 20), (70, 28)):
            page.locator("input[name=threshold]").fill(str(threshold_stop))
            page.locator("input[name=prevalence]").fill(str(prevalence_stop))
            threshold = float(page.inner_text("[data-show=threshold]"))
            prevalence = shown(page, "prevalence")
            seen |= {threshold, prevalence}
            rows = overread.evaluate(cases, threshold=threshold, prevalence=prevalence).metrics
            rows = rows.drop_nulls("operating_point").sort("prevalence")
            python = dict(rows.select("metric", "estimate").rows())
            assert python["sensitivity"] == (cases.filter(label=1)["score"] >= threshold).mean()
            for name in ("sensitivity", "specificity", "ppv", "npv"):
                assert shown(page, name) == pytest.approx(python[name], abs=1e-6)
                assert page.inner_text(f"[data-show={name}]") == percent(python[name])
            false, missed = (round(python[f"{n}_per_1000"]) for n in ("false_alerts", "misses"))
            picture = page.locator("[data-name=thousand-cases]")
            picture.get_by_text(f"False alert: {false}", exact=True).wait_for(timeout=5000)
            picture.get_by_text(f"Missed: {missed}", exact=True).wait_for(timeout=5000)
            assert picture.locator(".role-mark path").count() == 1000
            assert f"{round(python['alerts_per_1000'])} alerts" in page.inner_text(
                "[data-show=sentence]"
            )
        assert len(seen) == 6
        page.fill("input[name=typed-prevalence]", "3.7")
        assert shown(page, "prevalence") == pytest.approx(0.037)


def test_menus_lead_to_the_saved_figures(opened, report, study):
    with opened(report) as page:
        board = section(page, "Leaderboard")
        measure = "Specificity at 90% sensitivity, fixed on north"
        choose(
            page, board, dataset="south", finding="Pneumothorax", subgroup="sex: F", metric=measure
        )
        rows = study.metrics.filter(
            dataset="south",
            finding="Pneumothorax",
            subgroup="sex=F",
            metric="specificity",
            operating_point="sensitivity=0.9",
        )
        assert rows.height == 2
        for value, low, high in rows.select("estimate", "low", "high").rows():
            text = f"{value:.1%} ({low:.1%} to {high:.1%})"
            assert text in board.locator("[data-name=ranking-by-finding]").text_content()
            assert f"{value:.1%}" in board.locator("[data-name=heat-map-findings]").text_content()
        assert board.locator("[data-name=leaderboard]").is_hidden()

        pairs = section(page, "Model against model")
        pair = study.comparisons.filter(
            dataset="south", finding="Effusion", metric="auroc", a="alder", b="birch"
        ).row(0, named=True)
        choose(page, pairs, dataset="south", model="birch", against="alder")
        mirrored = f"{-pair['difference']:+.3f} ({-pair['high']:+.3f} to {-pair['low']:+.3f})"
        assert mirrored in pairs.locator(".chart[data-name=differences]").text_content()

        choose(page, section(page, "At the operating point"), finding="Pneumothorax")
        follower = section(page, "Across all thresholds").locator("select[name=finding]")
        assert follower.input_value() == "Pneumothorax"
        with page.expect_download() as download:
            page.click("[data-name=roc] .download")
        assert download.value.path().read_text().startswith("<svg")


def test_a_phone_needs_no_sideways_scrolling_and_print_unfolds(opened, report):
    with opened(report, viewport={"width": 375, "height": 700}) as page:
        assert page.evaluate("document.documentElement.scrollWidth") == 375
        assert (
            page.locator(".chart:visible").count() == page.locator(".plot svg:visible").count() > 10
        )
        folded = page.locator("details:not([open])")
        before = folded.count()
        page.evaluate("dispatchEvent(new Event('beforeprint'))")
        assert before > folded.count() == 0
        page.evaluate("dispatchEvent(new Event('afterprint'))")
        assert folded.count() == before


def test_text_and_tables_read_without_javascript(opened, report, study):
    with opened(report, java_script_enabled=False) as page:
        text = page.inner_text("main")
    best = study.leaderboard.filter(view="shared", dataset="all", subgroup="all", rank=1)
    assert study.summary[0] in text and f"{best['mean_auroc'].item():.3f}" in text
    assert "Of the alerts, the share that are right" in text


def test_names_stay_text(opened, study, tmp_path):
    def renamed(frame):
        return frame.with_columns(
            pl.col(pl.String).replace({"alder": SCRIPT, "Effusion": SCRIPT + "2"})
        )

    frames = {
        name: renamed(getattr(study, name)) for name in ("metrics", "comparisons", "leaderboard")
    }
    tables = {name: renamed(table) for name, table in study.tables.items()}
    with opened(replace(study, summary=(SCRIPT,), tables=tables, **frames).save(tmp_path)) as page:
        assert page.locator("img").count() == 0
        assert page.inner_text(".lead") == SCRIPT
        assert SCRIPT in page.inner_text("[data-name=leaderboard]")


def test_decisions_against_a_comparator_are_called_agreement(opened, cases, tmp_path):
    decisions = cases.with_columns(score=(pl.col("score") > 0.5).cast(pl.Int8))
    results = overread.evaluate(
        decisions.with_columns(arm=pl.col("id") % 2), comparator=True, by="arm"
    )
    with opened(results.save(tmp_path)) as page:
        text = section(page, "At the operating point").inner_text()
        assert page.locator("input[name=threshold]").is_hidden()
        opening = section(page, "Subgroups").locator("select[name=metric]").input_value()
        assert opening == "Positive percent agreement"
        assert "reference standard" not in section(page, "The cases").inner_text()
        assert shown(page, "ppv") == pytest.approx(decisions.filter(score=1)["label"].mean())
    assert "Positive percent agreement" in text
    assert not re.search("Sensitivity|Accuracy|(?i:false|true|miss)", text)


def test_cases_without_a_result_are_shown_by_subgroup(cases, tmp_path):
    answer = pl.when(pl.col("id") % 20 == 0).then(pl.lit("error")).otherwise(pl.col("score"))
    results = overread.evaluate(cases.with_columns(score=answer, arm=pl.col("id") % 2), by="arm")
    table = results.save(tmp_path).read_text().partition('data-name="not-processed"')[2]
    cells = re.sub("<[^>]+>", " ", table.partition("</table>")[0]).split()
    assert "arm: 0 300 30 10.0%" in " ".join(cells) and "arm: 1 300 0 0.0%" in " ".join(cells)
