"""Saving, loading, `report` and opening the page. No peer does these."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from playwright.sync_api import Browser, sync_playwright

import overread
from benchmarks.cases.evaluate import big_study
from benchmarks.harness import Case, command
from overread.demos.study import write_study

# Models, findings and hospitals. A report's work grows with their product, not with the images.
SHAPES = {"small": (2, 3, 1), "usual": (4, 14, 4)}
USABLE = "() => document.querySelector('select:enabled') && document.querySelector('.plot svg')"


def _study(size: str, inputs: Path) -> Path:
    if size == "large":
        return big_study(inputs, 100_000)
    models, findings, hospitals = SHAPES[size]
    names = [f"Finding {chr(65 + place)}" for place in range(findings)]
    sites = {f"site{place}": 2_000 for place in range(hospitals)}
    inputs.mkdir()
    return write_study(inputs, sites, {f"model{place}": names for place in range(models)})


def _open(browser: Browser, report: Path) -> None:
    """Open the page in a new tab, and wait until a menu answers and a chart is drawn."""
    with browser.new_page() as page:
        page.goto(report.as_uri(), wait_until="commit")
        page.wait_for_function(USABLE)


def cases(size: str, scratch: Path, data: Path) -> Iterator[Case]:
    out = scratch / "report"
    results = overread.evaluate(_study(size, scratch / "report-inputs"), out=out)
    curves = results.metrics.filter(metric="auroc", subgroup="all").height
    work = f"{curves:,} curves, {results.metrics.height:,} figures"
    yield Case("save, with the report", work, lambda: results.save(out))
    yield Case("load", work, lambda: overread.load(out))
    page = out / "report.html"
    with sync_playwright() as playwright:
        program = os.environ.get("OVERREAD_TEST_CHROMIUM") or shutil.which("chromium")
        with playwright.chromium.launch(executable_path=program) as browser:
            yield Case(
                "page in Chromium, to menus and first chart",
                f"{curves:,} curves, {page.stat().st_size / 1e6:.1f} MB",
                lambda: _open(browser, page),
            )
    yield Case("report(), the page alone", work, lambda: overread.report(out, format="html"))
    yield Case("overread report, the page alone", work, command("report", out, "--format", "html"))
    yield Case("overread report, all exports", work, command("report", out), warm_up=False)
