"""The rating server on loopback, with scripted raters. No peer does this job."""

import itertools
import shutil
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import httpx

import overread
from benchmarks.harness import Case, command

IMAGES = {"small": 300, "usual": 3000, "large": 30_000}
RATINGS = 25
RATERS = [f"simulated {letter}" for letter in "ABCDE"]


def cases(size: str, scratch: Path, data: Path) -> Iterator[Case]:
    count, folder = IMAGES[size], scratch / "images"
    folder.mkdir()
    real = itertools.cycle(sorted((data / "fetal-heart/images").iterdir()))
    for number, source in zip(range(count), real, strict=False):
        shutil.copyfile(source, folder / f"{number}.jpg")
    serial = itertools.count()
    start = partial(overread.rate, folder, scale="no,yes", rater=RATERS, reads=4, port=0)

    def begin() -> None:
        with start(db=scratch / f"{next(serial)}.db") as server:
            httpx.get(server.links[RATERS[0]] + "state", trust_env=False, verify=False)

    yield Case("rate: start and stop a new study", f"{count:,} images, 5 raters", begin)

    study = scratch / "study.db"
    with start(db=study) as server, httpx.Client(trust_env=False) as client:
        link = server.links[RATERS[0]]

        def rate_some() -> None:
            queue = client.get(link + "state").json()["queue"]
            for step in range(RATINGS):
                client.get(f"{link}images/{queue[0]}").raise_for_status()
                answer = {"request": str(next(serial)), "task": queue[0], "answers": [step % 2]}
                queue = client.post(link + "ratings", json=answer).json()["queue"]

        yield Case("rate: fetch and rate images", f"{RATINGS} of {count:,}, each synced", rate_some)
    export = command("rate", "--db", study, "--export", scratch / "export")
    yield Case("rate --export, command", f"{count:,} images", export)
