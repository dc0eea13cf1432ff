"""Where an export of simulated ratings goes, and what it leaves alone."""

import shutil
from pathlib import Path

import pytest

import overread

SAMPLE = Path(__file__).parents[1] / "stored" / "ratings-v1.db"


@pytest.fixture
def study(tmp_path):
    return shutil.copyfile(SAMPLE, tmp_path / "study.db")


def test_everything_goes_under_private_with_a_warning(study, cli, tmp_path):
    run = cli("rate", "--db", study, "--export", tmp_path / "out")
    assert run.status == 0
    assert "Do not share" in run.out
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["private"]
    assert "patient ids" in (tmp_path / "out/private/DO-NOT-SHARE.txt").read_text()


@pytest.mark.parametrize("edited", [False, True])
def test_a_file_of_the_users_is_never_overwritten(study, cli, tmp_path, edited):
    private = tmp_path / "out/private"
    private.mkdir(parents=True)
    if edited:
        overread.rate(db=study, export=private.parent)
    (private / "history.csv").write_text("mine")
    before = {path: path.read_bytes() for path in private.glob("*.*") if path.is_file()}
    run = cli("rate", "--db", study, "--export", private.parent)
    assert run.status == 2
    assert "history.csv" in run.err
    assert "--export" in run.err
    assert {path: path.read_bytes() for path in private.glob("*.*") if path.is_file()} == before


def test_an_export_and_results_in_one_folder_never_replace_each_other(study, tmp_path):
    exported = {path: path.read_bytes() for path in overread.rate(db=study, export=tmp_path / "a")}
    with pytest.raises(overread.InputError, match="will not be overwritten"):
        overread.readers(study, out=tmp_path / "a")
    assert {path: path.read_bytes() for path in exported} == exported
    overread.readers(study, out=tmp_path / "b")
    with pytest.raises(overread.InputError, match="will not be overwritten"):
        overread.rate(db=study, export=tmp_path / "b")
