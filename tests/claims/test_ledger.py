"""The ledger loses no entry, and shows tampering."""

import json
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

import overread
from overread import InputError
from overread.claims import check, lock
from overread.claims.ledger import ledger_path, read_ledger, writing

STORED = Path(__file__).parents[1] / "stored" / "claims-1"
WRITER = """
import sys
from pathlib import Path
from overread.claims.ledger import writing

print("ready", flush=True)
sys.stdin.readline()
for number in range(int(sys.argv[3])):
    with writing(Path(sys.argv[1])) as ledger:
        ledger.append("check", name=f"{sys.argv[2]}{number}", padding="x" * 9000)
    print(f"{sys.argv[2]}{number}", flush=True)
"""


def add(path, *names):
    for name in names:
        with writing(path) as ledger:
            ledger.append("check", name=name)


def names(path):
    return [entry["name"] for entry in read_ledger(path).entries]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "claims.yaml"


def test_writers_at_once_and_writers_killed_lose_no_entry(path):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    counts = {"a": 25, "b": 25, "killed": 10_000}
    writers = [
        subprocess.Popen([sys.executable, "-c", WRITER, path, name, str(count)], **pipes)
        for name, count in counts.items()
    ]
    for writer in writers:
        writer.stdout.readline()
    for writer in writers:
        writer.stdin.write("go\n")
        writer.stdin.flush()
    acknowledged = [writers[-1].stdout.readline().strip()]
    time.sleep(0.05)
    writers[-1].kill()
    for writer in writers:
        with writer:
            acknowledged += writer.stdout.read().split()
    add(path, "after")
    entries = read_ledger(path).entries
    assert {*acknowledged, "a24", "b24", "after"} <= set(names(path))
    assert [entry["previous"] for entry in entries[1:]] == [e["sha256"] for e in entries[:-1]]


def test_a_write_cut_off_at_any_byte_loses_no_other_entry(path):
    add(path, "a")
    before = ledger_path(path).stat().st_size
    add(path, "cut")
    whole = ledger_path(path).read_bytes()
    for size in range(before, len(whole)):
        ledger_path(path).write_bytes(whole[:size])
        add(path, "b")
        assert names(path) == (["a", "cut", "b"] if size == len(whole) - 1 else ["a", "b"])
        assert ledger_path(path).read_bytes().startswith(whole[:size])


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda lines: [lines[0], lines[2]], "line 2: the entry before this one was removed"),
        (lambda lines: [lines[0][:40], *lines[1:]], "line 2: .* removed or damaged"),
        (lambda lines: [lines[0], lines[1].replace('"b"', '"z"')], "line 2: .* was changed"),
        (lambda lines: ["<<<<<<< HEAD", *lines], "line 1: .* conflict markers"),
        (lambda lines: [*lines, '{"format_version": 2}'], "line 4: .* Upgrade Overread"),
    ],
)
def test_a_damaged_or_newer_ledger_is_refused(path, edit, message):
    add(path, "a", "b", "c")
    ledger_path(path).write_text("\n".join(edit(ledger_path(path).read_text().splitlines())))
    with pytest.raises(InputError, match=f"claims.ledger.jsonl, {message}"):
        add(path, "d")


def test_two_branches_merge_by_keeping_both_sides(path):
    add(path, "a")
    base = ledger_path(path).read_text()
    add(path, "ours")
    ours = ledger_path(path).read_text().removeprefix(base)
    ledger_path(path).write_text(base)
    add(path, "theirs")
    merged = ledger_path(path).read_text() + ours
    ledger_path(path).write_bytes(merged.replace("\n", "\r\n").encode())
    add(path, "b")
    assert names(path) == ["a", "theirs", "ours", "b"]


def test_a_lock_ledger_and_verdict_of_format_1_open_whole(tmp_path, made, share):
    folder = shutil.copytree(STORED, tmp_path / "stored")
    path = folder / "claims.yaml"
    lines = [json.loads(line) for line in ledger_path(path).read_text().splitlines()]
    assert read_ledger(path).entries == lines
    assert [line["event"] for line in lines] == ["lock", "check", "lock", "check"]
    locked = lock(path)
    assert (locked.sha256, locked.amendments) == (lines[2]["claims_sha256"], 1)
    with pytest.raises(InputError, match="no row has"):
        check(path, made(options={"threshold": 0.5}))
    verdicts = overread.load(folder / "verdict")
    assert verdicts.tables["verdicts"]["status"].to_list() == ["stands", "withdrawn", "withdrawn"]
    verdicts.save(tmp_path / "again")
    assert "The contract says 75%" in (tmp_path / "again" / "statement.md").read_text("utf-8")
