"""Saving replaces Overread's own files together, and no one else's."""

import itertools
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import polars as pl
import pytest

import overread
from overread import InputError
from overread.reporting import bundle
from overread.reporting.folder import check_folder
from overread.reporting.owned_files import recover, replace_files


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != "lock")
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def test_the_folder_has_the_documented_files(tiny, tmp_path):
    private = {"cases.csv": pl.DataFrame({"id": ["MRN-4471"]}), "a/page.html": "MRN-4471"}
    assert tiny(private=private).save(tmp_path) == tmp_path / "report.html"
    saved = contents(tmp_path)
    assert set(saved) == {
        *("report.html", "results.json", "metrics.csv", "comparisons.csv", "leaderboard.csv"),
        *("checks.csv", "tables/extra.csv", "private/cases.csv", "private/a/page.html"),
        ".overread/files.json",
    }
    assert all((b"MRN-4471" in saved[name]) == name.startswith("private/") for name in saved)


def test_a_new_run_removes_stale_files_and_keeps_the_users(tiny, tmp_path):
    tiny(private={"old.csv": "x", "filled.csv": "x", "deep/old.csv": "x"}).save(tmp_path)
    (tmp_path / "notes.txt").write_text("mine")
    (tmp_path / "private/filled.csv").write_text("my reads")
    tiny(0.9, tables={}).save(tmp_path)
    assert overread.load(tmp_path).metrics["estimate"][0] == 0.9
    assert (tmp_path / "notes.txt").read_text() == "mine"
    assert contents(tmp_path / "private") == {"filled.csv": b"my reads"}
    assert not (tmp_path / "tables").exists() and not (tmp_path / "private/deep").exists()


@pytest.mark.parametrize("name", ["metrics.csv", "report.html", "results.json"])
def test_anothers_file_is_refused_early_and_on_saving(tiny, tmp_path, name):
    (tmp_path / name).write_text("mine")
    for attempt in (check_folder, tiny().save):
        with pytest.raises(InputError, match=f"{name} was not written by Overread"):
            attempt(tmp_path)
    assert contents(tmp_path) == {name: b"mine"}


def test_an_edited_file_is_refused(tiny, tmp_path):
    tiny().save(tmp_path)
    (tmp_path / "metrics.csv").write_text("with my comments")
    before = contents(tmp_path)
    for attempt in (check_folder, tiny(0.9).save):
        with pytest.raises(InputError, match="has been changed since"):
            attempt(tmp_path)
    assert contents(tmp_path) == before


def test_a_link_is_not_written_through(tiny, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/metrics.csv").symlink_to(tmp_path / "elsewhere.csv")
    with pytest.raises(InputError, match="not written by Overread"):
        tiny().save(tmp_path / "out")
    assert not (tmp_path / "elsewhere.csv").exists()


def test_a_file_in_the_place_of_a_folder_is_named(tiny, tmp_path):
    (tmp_path / "tables").write_text("mine")
    with pytest.raises(InputError, match="tables is a file where Overread needs a folder"):
        tiny().save(tmp_path)
    with pytest.raises(InputError, match="tables is a file, not a folder"):
        check_folder(tmp_path / "tables" / "out")


def test_the_early_check_creates_nothing_and_protects_inputs(tiny, tmp_path):
    check_folder(tmp_path / "a" / "b")
    assert not list(tmp_path.iterdir())
    tiny().save(tmp_path)
    with pytest.raises(InputError, match="holds results that this run reads"):
        check_folder(tmp_path, inputs=[tmp_path / "results.json"])


def test_a_failure_at_any_rename_leaves_the_earlier_files(tmp_path, monkeypatch):
    replace_files(tmp_path, {"a": b"old", "same": b"=", "sub/gone": b"old"})
    before, rename = contents(tmp_path), Path.replace
    for fatal in itertools.count():
        calls = itertools.count()

        def failing(source, target, calls=calls, fatal=fatal):
            if next(calls) == fatal:
                raise KeyboardInterrupt
            return rename(source, target)

        monkeypatch.setattr(Path, "replace", failing)
        try:
            replace_files(tmp_path, {"a": b"new", "same": b"=", "more/b": b"new"})
            break
        except KeyboardInterrupt:
            assert contents(tmp_path) == before
    assert fatal == 8
    assert (tmp_path / "a").read_bytes() == b"new" and not (tmp_path / "sub").exists()


KILLED = """
import itertools, os, pathlib, sys
from overread.reporting.owned_files import replace_files
calls, rename = itertools.count(), pathlib.Path.replace
pathlib.Path.replace = lambda a, b: os._exit(9) if next(calls) == int(sys.argv[2]) else rename(a, b)
replace_files(pathlib.Path(sys.argv[1]), {"a": b"new", "b": b"new", "c": b"new"})
"""


@pytest.mark.parametrize("rename", [2, 4, 6])
def test_a_run_killed_in_the_swap_is_undone(tmp_path, rename):
    replace_files(tmp_path, {"a": b"old", "b": b"old"})
    before = contents(tmp_path)
    assert subprocess.run([sys.executable, "-c", KILLED, tmp_path, str(rename)]).returncode == 9
    recover(tmp_path)
    assert contents(tmp_path) == before


def test_runs_at_the_same_time_do_not_mix(tmp_path):
    def write(run):
        replace_files(tmp_path, dict.fromkeys("abcdef", str(run).encode()))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write, range(4)))
    assert len({(tmp_path / name).read_bytes() for name in "abcdef"}) == 1


def test_a_name_cannot_leave_the_folder(tiny, tmp_path):
    with pytest.raises(ValueError, match="not a name within the folder"):
        tiny(private={"../../x.csv": "x"}).save(tmp_path / "out")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("cache", "second"), [("cache", "first"), ("file/cache", "second")])
def test_the_chart_script_is_kept_where_it_can_be(tmp_path, monkeypatch, cache, second):
    (tmp_path / "file").touch()
    monkeypatch.setenv("OVERREAD_CACHE", str(tmp_path / cache))
    scripts = []
    for text in ("first", "second"):
        monkeypatch.setattr(bundle, "_BUILD", f"print('{text}', end='')")
        scripts.append(bundle._fetch())
    assert scripts == ["first", second]


def test_another_jobs_files_and_the_results_leave_each_other_alone(tiny, tmp_path):
    replace_files(tmp_path, {"sample.csv": b"first", "extra.csv": b"first"}, job="review")
    tiny().save(tmp_path)
    assert (tmp_path / "sample.csv").read_bytes() == b"first"
    replace_files(tmp_path, {"sample.csv": b"second"}, job="review")
    assert overread.load(tmp_path).summary == tiny().summary
    assert not (tmp_path / "extra.csv").exists()
