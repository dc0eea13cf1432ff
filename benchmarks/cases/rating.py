"""The rating server on loopback, with scripted raters. No peer does this job."""

import itertools
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from pathlib import Path

import httpx

import overread
from benchmarks.harness import Case, command

IMAGES = {"small": 300, "usual": 3000, "large": 30_000}
RATINGS = 25
RATERS = [f"simulated {letter}" for letter in "ABCDE"]

# Every rater answers every image that they have not been sent, and they often differ.
FINISH = """
INSERT OR IGNORE INTO tasks (handle, person_id, case_id, repeat)
    SELECT people.id || '-' || cases.id, people.id, cases.id, 0 FROM people, cases
    WHERE role = 'rater';
INSERT INTO ratings (task_id, request, action, answers, comment, seconds, time)
    SELECT id, 'simulated', 'rated', json_array((case_id + (id % 7 = 0)) % 2), '', 2.5, '2025-01-06'
    FROM tasks WHERE rating_id IS NULL;
UPDATE tasks SET rating_id = (SELECT max(id) FROM ratings WHERE task_id = tasks.id);
"""


def cases(size: str, scratch: Path, data: Path) -> Iterator[Case]:
    count, folder = IMAGES[size], scratch / "images"
    folder.mkdir()
    copied = shutil.copytree(data / "fetal-heart/images", scratch / "originals")
    for number, source in zip(range(count), itertools.cycle(sorted(copied.iterdir()))):
        (folder / f"{number}.jpg").hardlink_to(source)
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

    with closing(sqlite3.connect(study)) as database:
        database.executescript(f"BEGIN; {FINISH} COMMIT;")
    work = f"{count:,} images, each rated 5 times"
    with overread.rate(db=study, port=0) as server, httpx.Client(trust_env=False) as client:

        def overview() -> None:
            client.get(server.organiser + "overview", timeout=60).raise_for_status()

        yield Case("rate: the organiser's overview", work, overview)
    export = command("rate", "--db", study, "--export", scratch / "export")
    yield Case("rate --export, command", work, export)
