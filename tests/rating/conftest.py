"""Simulated images, studies served on loopback, and scripted raters for them."""

import csv
import itertools
from contextlib import ExitStack

import httpx
import numpy as np
import pytest
from PIL import Image, PngImagePlugin

import overread

_requests = itertools.count()


class Visitor(httpx.Client):
    """A script that holds one link."""

    def __init__(self, link):
        super().__init__(base_url=link, trust_env=False, verify=False, timeout=30)

    def read(self, path):
        return self.get(path).raise_for_status().json()

    def pixels(self, path):
        response = self.get(path).raise_for_status()
        height, width, channels, bits = map(int, response.headers["x-pixels"].split(","))
        values = np.frombuffer(response.content, f"<u{bits // 8}")
        return values.reshape(height, width, channels).squeeze()

    def case_of(self, task):
        """Recognise a simulated image by its shade."""
        return int(self.pixels(f"images/{task}")[-1, -1]) - 1

    def rate(self, task, *answers, **more):
        body = {"request": f"r{next(_requests)}", "task": task, "answers": answers or None, **more}
        return self.post("ratings", json=body)

    def rate_all(self, choose, most=500):
        """Rate until the list is empty, and give the cases in the order seen."""
        seen, queue = [], self.read("state")["queue"]
        while queue and len(seen) < most:
            seen.append(self.case_of(queue[0]))
            queue = self.rate(queue[0], *np.atleast_1d(choose(seen[-1])).tolist()).json()["queue"]
        return seen


@pytest.fixture
def visit():
    with ExitStack() as stack:
        yield lambda link: stack.enter_context(Visitor(link))


@pytest.fixture
def scans(tmp_path):
    """Write images whose shade is their number plus one, with secrets in names and metadata."""

    def write(count=12):
        folder = tmp_path / "scans"
        folder.mkdir(exist_ok=True)
        text = PngImagePlugin.PngInfo()
        text.add_text("Comment", "secret comment")
        for case in range(count):
            picture = Image.fromarray(np.full((24, 32), case + 1, np.uint8))
            picture.save(folder / f"secret_{case:03}.png", pnginfo=text)
        return folder

    return write


@pytest.fixture
def serve(tmp_path):
    with ExitStack() as stack:

        def start(images=None, **options):
            options = {"db": tmp_path / "study.db", "port": 0, **options}
            return stack.enter_context(overread.rate(images, **options))

        yield start


@pytest.fixture
def exported(tmp_path):
    def rows(name="ratings.csv"):
        overread.rate(db=tmp_path / "study.db", export=tmp_path / "export")
        with (tmp_path / "export/private" / name).open(encoding="utf-8-sig", newline="") as file:
            return list(csv.DictReader(file))

    return rows
