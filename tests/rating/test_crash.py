"""Twenty scripted raters at once, while the server is killed and started again."""

import re
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import httpx

RATERS, CASES, KILLS = 20, 15, 2
PATIENCE = 300


def start(*arguments):
    """Run the command, and give its process and the links that it printed."""
    command = [sys.executable, "-m", "overread", "rate", *map(str, arguments)]
    process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
    links = {}
    with process.stdout as lines:
        for line in lines:
            links |= dict(re.findall(r"(\w+): (http\S+)", line))
            if line.startswith("Serving"):
                break
    return process, links


def test_no_acknowledged_rating_is_lost_or_doubled(scans, visit, exported, tmp_path):
    deadline = time.monotonic() + PATIENCE
    acknowledged, interrupted = [], []

    def persist(send, *arguments, **options):
        while time.monotonic() < deadline:
            try:
                return send(*arguments, **options).raise_for_status().json()
            except httpx.TransportError as error:
                if not isinstance(error, httpx.ConnectError):
                    interrupted.append(error)
                time.sleep(0.2)
        raise TimeoutError

    def work(name, rater):
        queue = persist(rater.get, "state")["queue"]
        for step in range(CASES):
            mark = f"{name} {step}"
            queue = persist(rater.rate, queue[0], step % 2, request=mark, comment=mark)["queue"]
            acknowledged.append(mark)
        return queue

    names = [part for number in range(RATERS) for part in ("--rater", f"r{number}")]
    study = ("--db", tmp_path / "study.db")
    process, links = start(
        scans(CASES), *study, "--scale", "a,b", "--hidden-repeats", 0, "--port", 0, *names
    )
    port = httpx.URL(links.pop("Organiser")).port
    try:
        with ThreadPoolExecutor(RATERS) as pool:
            jobs = [pool.submit(work, name, visit(link)) for name, link in links.items()]
            for kill in range(1, KILLS + 1):
                due = kill * RATERS * CASES // (KILLS + 1)
                while len(acknowledged) < due and time.monotonic() < deadline:
                    time.sleep(0.002)
                process.kill()
                process.wait()
                promised = set(acknowledged)
                assert promised <= {row["comment"] for row in exported()}
                process, _ = start(*study, "--port", port)
            assert [job.result() for job in jobs] == [[]] * RATERS
    finally:
        process.kill()
        process.wait()

    assert interrupted, "the kills should have caught requests under way"
    assert len(acknowledged) == RATERS * CASES
    assert Counter(row["comment"] for row in exported("history.csv")) == Counter(acknowledged)
    rows = exported()
    assert len({(row["case"], row["reader"]) for row in rows}) == RATERS * CASES
    assert all(row["rating"] == "ab"[int(row["comment"].split()[1]) % 2] for row in rows)
