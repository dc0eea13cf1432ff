"""Results and pages for the report's tests."""

from contextlib import contextmanager
from pathlib import Path

import polars as pl
import pytest

import overread
from overread.results.frames import METRICS, conform


@pytest.fixture(scope="session")
def stored():
    """A folder saved in format 1: a simulated study of 3 models, 2 sites and 2 findings."""
    return Path(__file__).parents[1] / "stored" / "results-v1"


@pytest.fixture(scope="session")
def study(stored):
    return overread.load(stored)


@pytest.fixture
def tiny():
    """Make results of one AUROC."""

    def make(auroc=0.8, name="net", **more):
        row = {"dataset": "d", "model": name, "finding": name, "metric": "auroc", "estimate": auroc}
        more.setdefault("tables", {"extra": pl.DataFrame({"value": [auroc]})})
        return overread.Results(
            "evaluation", (f"{name}: {auroc}",), conform(METRICS, [row]), **more
        )

    return make


@pytest.fixture(scope="module")
def opened(browser):
    """Open a page, and fail if it complains in the console or asks for anything."""

    @contextmanager
    def open_page(path, **options):
        page = browser.new_page(**options)
        faults = []
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on(
            "request", lambda r: r.url.startswith((path.as_uri(), "blob:")) or faults.append(r.url)
        )
        page.goto(path.as_uri())
        page.settle = lambda: page.wait_for_selector("body[data-ready]:not([aria-busy=true])")
        if options.get("java_script_enabled", True):
            page.settle()
        yield page
        page.close()
        assert faults == []

    return open_page
