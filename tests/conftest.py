"""Fixtures that all tests share."""

import importlib
import os
import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

from overread.cli.app import main

settings.register_profile("seeded", derandomize=True, max_examples=30, deadline=None, database=None)
settings.load_profile("seeded")


def unavailable(reason):
    """Skip a test whose needs are not met. CI meets them all, so there it fails."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.fixture(scope="session", autouse=True)
def scratch_cache(tmp_path_factory):
    """Keep the tests out of the user's cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OVERREAD_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def data():
    """The folder of real data, which is not part of the repository."""
    beside = Path(__file__).resolve().parents[2] / "shared" / "data"
    folder = Path(os.environ.get("OVERREAD_TEST_DATA", beside))
    if not folder.is_dir():
        unavailable("needs the real data; set OVERREAD_TEST_DATA to its folder")
    return folder


@pytest.fixture(scope="session")
def need():
    """Import an optional package: `torch = need("torch")`."""

    def imported(name):
        try:
            return importlib.import_module(name)
        except ModuleNotFoundError:
            return unavailable(f"needs the package {name}")

    return imported


@pytest.fixture(scope="module")
def browser(need):
    """Headless Chromium, driven by Playwright."""
    program = os.environ.get("OVERREAD_TEST_CHROMIUM") or shutil.which("chromium")
    if not program:
        unavailable("needs chromium on PATH, or its path in OVERREAD_TEST_CHROMIUM")
    with need("playwright.sync_api").sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=program, args=["--disable-quic"])
        yield chromium
        chromium.close()


@dataclass
class Run:
    status: int
    out: str
    err: str


@pytest.fixture
def cli(capsys):
    """Run the command in this process: `cli("ppv", "--sensitivity", 0.9, ...)`."""

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return Run(stop.value.code or 0, *capsys.readouterr())

    return run
