"""Locks, amendments, and what makes a claim exploratory."""

import subprocess

import pytest

from overread import InputError
from overread.claims import check, lock
from overread.claims.ledger import read_ledger

FLOOR = "test: {metric: sensitivity, at_least: 0.8}"
LOWER = FLOOR.replace("0.8", "0.7")


def exploratory(judged):
    return judged.tables["verdicts"].filter("exploratory")["id"].to_list()


def test_locking_says_what_a_hash_proves_and_is_done_once(cli, write):
    path = write({"a": FLOOR})
    first, second = cli("claims", "lock", path), cli("claims", "lock", path)
    assert (first.status, second.status) == (0, 0)
    assert "proves only that nothing has changed" in first.out
    assert "public commit" in first.out
    assert second.out.startswith("Unchanged")
    assert len(read_ledger(path).entries) == 1


def test_an_edit_is_refused_by_name(cli, write, made, share):
    lock(write({"a": FLOOR, "b": FLOOR}, "analysis: {threshold: 0.5}"))
    path = write({"a": LOWER, "c": FLOOR}, "analysis: {threshold: 0.4}")
    with pytest.raises(InputError) as refusal:
        check(path, made(share(90, 100)))
    assert str(refusal.value).splitlines()[1:5] == [
        "  analysis.threshold was 0.5 and is now 0.4",
        "  claim 'a': test.at_least was 0.8 and is now 0.7",
        "  claim 'b' was removed",
        "  claim 'c' was added",
    ]
    assert cli("claims", "lock", path).status == 2
    assert cli("claims", "lock", path, "--amend", " ").status == 2
    assert len(read_ledger(path).entries) == 1


def test_an_amendment_stays_visible(write, made, share, tmp_path):
    lock(write({"a": FLOOR}))
    lock(write({"a": LOWER}), amend="The contract says 70%")
    path = write({"a": FLOOR})
    assert lock(path, amend="It does not").amendments == 2
    judged = check(path, made(share(90, 100)), out=tmp_path / "out")
    assert exploratory(judged) == []
    for name in ("statement.md", "statement.html", "report.html"):
        text = (tmp_path / "out" / name).read_text(encoding="utf-8")
        assert "The contract says 70%" in text
        assert "was 0.8 and is now 0.7" in text


def test_claims_locked_late_or_never_are_exploratory_everywhere(write, made, share, tmp_path):
    path, early = write({"a": FLOOR}), made(share(90, 100))
    assert "Exploratory, as it was never locked: a." in check(path, early).summary
    lock(path)
    judged = check(path, early, out=tmp_path / "out")
    assert judged.summary[0].startswith("Accepted (exploratory)")
    assert "In an exploratory analysis" in judged.tables["verdicts"]["wording"][0]
    for name in ("statement.md", "statement.html", "report.html", "tables/verdicts.csv"):
        text = (tmp_path / "out" / name).read_text(encoding="utf-8")
        assert "Stands (exploratory)" in text
        assert "locked after the results were made" in text
    assert exploratory(check(path, made(share(90, 100), data="b"))) == []


def test_running_the_analysis_again_does_not_launder_an_amendment(write, made, share):
    lock(path := write({"a": FLOOR, "b": FLOOR, "c": "rests_on: a"}))
    check(path, made(share(85, 100)))
    lock(write({"a": LOWER, "b": FLOOR, "c": "rests_on: a"}), amend="It just missed")
    assert exploratory(check(path, made(share(85, 100)))) == ["a", "c"]


def test_dropping_a_primary_claim_afterwards_taints_the_rest(write, made, share):
    lock(path := write({"a": FLOOR, "b": FLOOR}))
    results = made(share(89, 100))
    lock(write({"a": FLOOR, "b": FLOOR, "c": FLOOR}), amend="One more")
    assert exploratory(check(path, results)) == ["c"]
    lock(write({"a": FLOOR}), amend="Fewer")
    assert exploratory(check(path, results)) == ["a"]


def test_repeated_tries_on_the_same_data_are_shown(write, made, share):
    lock(path := write({"a": FLOOR}))
    first = check(path, made(share(80, 100), options={"threshold": 0.5}))
    assert "This is the first check on these data." in first.summary
    check(path, made(share(80, 100), data="b"))
    again = check(path, made(share(95, 100), options={"threshold": 0.2}))
    assert "1 earlier check on these data, 1 with other claims, files or" in again.summary[-1]
    (earlier,) = again.details["tries"]
    assert earlier["differs"] == "threshold was 0.5 and is now 0.2"
    assert earlier["verdicts"] == "a: inconclusive"
    assert len(read_ledger(path).checks) == 3


def test_the_commit_that_holds_the_lock_is_found(write, made, share, tmp_path):
    def git(*arguments):
        person = ["-c", "user.name=Test", "-c", "user.email=test@example.org"]
        line = ["git", *person, "-c", "commit.gpgsign=false", *arguments]
        return subprocess.run(line, cwd=tmp_path, check=True, capture_output=True, text=True).stdout

    def commit():
        git("add", "claims.yaml", "claims.ledger.jsonl")
        git("commit", "-m", "Record the ledger")
        return git("rev-parse", "HEAD").strip()

    git("init")
    path = write({"a": FLOOR})
    assert lock(path).commit is None
    holding = commit()
    check(path, made(share(90, 100)))
    commit()
    assert lock(path).commit.id == holding
    assert check(path, made(share(90, 100))).details["lock"]["commit"]["id"] == holding
    assert lock(write({"a": LOWER}), amend="Lower").commit is None
