"""Real processes, killed part-way: a local run, and a worker of a Dask cluster on loopback."""

import json
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

from overread.images import workers

COUNT = 160
# The model stalls once `gate` exists and 48 images are done, so a kill always lands mid-run.
MODEL = """
    import os, pathlib, time

    HERE = pathlib.Path(__file__).parent

    def f(images):
        with (HERE / "calls").open("a") as calls:
            calls.write(f"{os.getpid()}\\n" * len(images))
        while (HERE / "gate").exists() and (HERE / "calls").read_text().count("\\n") > 48:
            (HERE / f"stalled-{os.getpid()}").touch()
            time.sleep(0.02)
        return {"mass": [i.mean() for i in images], "edge": [i.std() for i in images]}
"""


@pytest.fixture
def start():
    started = []

    def process(*arguments):
        line = [sys.executable, "-m", *map(str, arguments)]
        started.append(subprocess.Popen(line, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL))
        return started[-1]

    yield process
    for each in started:
        each.kill()
        each.wait()


@pytest.fixture
def expected(cli, images, write):
    images(COUNT)
    Path("images/077.png").write_bytes(b"broken")
    cli("predict", write("m.py", MODEL) + ":f", "images", "--out", "local.csv", "--no-cache")
    Path("calls").unlink()
    Path("gate").touch()
    return Path("local.csv").read_bytes()


def wait_for(condition):
    deadline = time.monotonic() + 180
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_a_killed_run_resumes_to_the_same_table(cli, start, expected):
    line = ("predict", "m.py:f", "images", "--out", "p.csv")
    run = start("overread", *line)
    wait_for(Path(f"stalled-{run.pid}").exists)
    time.sleep(0.5)
    run.kill()
    run.wait()
    assert not Path("p.csv").exists()
    Path("gate").unlink()
    Path("calls").unlink()
    assert cli(*line).status == 4
    assert Path("p.csv").read_bytes() == expected
    assert len(Path("calls").read_text().split()) <= COUNT - 32


@pytest.fixture
def cluster(need, start):
    """Start a scheduler and two workers; give its address, its process and theirs."""
    need("distributed")
    local = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
    scheduler = start(
        "dask", "scheduler", "--port", 0, "--scheduler-file", "scheduler.json", *local
    )
    wait_for(lambda: Path("scheduler.json").exists() and "}" in Path("scheduler.json").read_text())
    address = json.loads(Path("scheduler.json").read_text())["address"]
    pair = [start("dask", "worker", address, "--nthreads", 1, "--no-nanny", *local) for _ in "ab"]
    return address, scheduler, pair


def test_a_cluster_that_loses_a_worker_gives_the_local_table(start, expected, cluster):
    address, _, pair = cluster
    run = start("overread", "predict", "m.py:f", "images", "--out", "p.csv", "--scheduler", address)

    def stalled():
        return [worker for worker in pair if Path(f"stalled-{worker.pid}").exists()]

    wait_for(stalled)
    victim = stalled()[0]
    victim.kill()
    victim.wait()
    Path("gate").unlink()
    assert run.wait(180) == 4
    assert Path("p.csv").read_bytes() == expected
    assert set(Path("calls").read_text().split()) == {str(worker.pid) for worker in pair}


@pytest.mark.slow
def test_a_run_that_loses_its_scheduler_stops_and_resumes_locally(cli, start, expected, cluster):
    address, scheduler, _ = cluster
    line = ("predict", "m.py:f", "images", "--out", "p.csv")
    run = start("overread", *line, "--scheduler", address)
    wait_for(lambda: any(Path().glob("stalled-*")))
    scheduler.kill()
    assert run.wait(120) == 2
    Path("gate").unlink()
    assert cli(*line).status == 4
    assert Path("p.csv").read_bytes() == expected


def test_an_absent_scheduler_is_named(need, cli, expected, monkeypatch):
    need("distributed")
    monkeypatch.setattr(workers, "_CONNECT_SECONDS", 0.2)
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unanswered.getsockname()[1]}"
        done = cli("predict", "m.py:f", "images", "--out", "p.csv", "--scheduler", address)
    assert done.status == 2 and f"No Dask scheduler answers at {address}" in done.err
