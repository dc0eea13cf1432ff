"""Setting up, sharing out, rating, adjudicating and exporting. All ratings are simulated."""

import shutil
from collections import Counter
from itertools import combinations

import httpx
import polars as pl
import pytest

import overread
from overread import InputError


def test_each_rater_gets_their_own_order_and_spaced_repeats(serve, scans, visit):
    study = serve(scans(40), scale="no,yes", rater=["a", "b"], hidden_repeats=0.1)
    orders = [visit(link).rate_all(lambda case: 0) for link in study.links.values()]
    assert orders[0] != orders[1]
    for order in orders:
        assert len(order) == 44
        assert set(order) == set(range(40))
        assert order[:10] != sorted(order[:10])
        twice = [case for case, count in Counter(order).items() if count == 2]
        gaps = [order.index(case, order.index(case) + 1) - order.index(case) for case in twice]
        assert len(gaps) == 4
        assert min(gaps) >= 10


def test_reads_are_shared_evenly_and_every_pair_overlaps(serve, scans, visit):
    study = serve(scans(40), scale="no,yes", rater=list("abcd"), reads=2, hidden_repeats=0)
    seen = [visit(link).rate_all(lambda case: 0) for link in study.links.values()]
    assert [len(cases) for cases in seen] == [20] * 4
    assert Counter(case for cases in seen for case in cases) == dict.fromkeys(range(40), 2)
    assert all(set(a) & set(b) for a, b in combinations(seen, 2))


def test_others_take_over_from_a_revoked_rater(serve, scans, visit, exported):
    study = serve(scans(18), scale="no,yes", rater=list("abc"), reads=2, hidden_repeats=0)
    organiser = visit(study.organiser)
    visit(study.links["a"]).rate_all(lambda case: 0, most=3)
    organiser.delete(f"people/{organiser.read('overview')['people'][0]['id']}/link")
    token = organiser.post("people", json={"name": "d", "role": "rater"}).json()["token"]
    for link in (study.links["b"], study.links["c"], httpx.URL(study.organiser).join(f"/{token}/")):
        visit(link).rate_all(lambda case: 0)
    rows = exported()
    assert set(Counter(row["case"] for row in rows).values()) == {2}
    assert Counter(row["reader"] for row in rows) == {"a": 3, "b": 11, "c": 11, "d": 11}


def test_a_retry_counts_once_and_changes_keep_their_history(serve, scans, visit, exported):
    ann = visit(serve(scans(), scale="no,yes", rater="ann", hidden_repeats=0).links["ann"])
    task = ann.read("state")["queue"][0]
    assert [ann.rate(task, 0, request="first").json()["done"] for _ in range(2)] == [1, 1]
    undone = ann.rate(task, action="undone").json()
    assert (undone["done"], undone["queue"][0], undone["total"]) == (0, task, 12)
    assert exported() == []
    ann.rate(task, 1, comment="=second look")
    ann.rate(task, 0, request="first")  # A late copy must not bring the old answer back.
    assert [(row["rating"], row["comment"]) for row in exported()] == [("yes", "'=second look")]
    steps = [(row["action"], row["rating"]) for row in exported("history.csv")]
    assert steps == [("rated", "no"), ("undone", ""), ("rated", "yes")]


def test_resuming_keeps_links_order_and_totals(serve, scans, visit, tmp_path):
    options = {"scale": "no,yes", "rater": ["a", "b", "c"], "reads": 2, "hidden_repeats": 0.2}
    first = serve(scans(30), **options)
    seen = visit(first.links["a"]).rate_all(lambda case: 1, most=7)
    before = visit(first.links["a"]).read("state")
    first.stop()
    moved = shutil.move(tmp_path / "scans", tmp_path / "moved")
    with pytest.raises(InputError, match="If they have moved"):
        serve()
    second = serve(moved, **options, port=httpx.URL(first.organiser).port)
    assert second.links == {}
    assert visit(first.organiser).get("overview").status_code == 403
    assert visit(first.links["a"]).read("state") == before
    seen += visit(first.links["a"]).rate_all(lambda case: 1)
    assert (len(seen), len(set(seen))) == (24, 20)


def test_ties_stay_open_until_adjudicated(serve, scans, visit, exported):
    study = serve(
        scans(4), scale="low,mid,high", rater=list("abc"), adjudicator="z", hidden_repeats=0
    )
    votes = {"a": [0, 0, 0, 0], "b": [0, 0, 1, 1], "c": [0, 2, 2, 2]}
    for name, given in votes.items():
        visit(study.links[name]).rate_all(given.__getitem__)
    assert [row["label"] for row in exported("consensus.csv")] == ["low", "low", "", ""]

    judge = visit(study.links["z"])
    disputes = judge.read("disputes")
    assert [(d["votes"], d["tied"]) for d in disputes] == [
        ([1, 1, 1], True),
        ([1, 1, 1], True),
        ([2, 0, 1], False),
    ]
    for request, (at, answer) in enumerate([(0, 2), (1, 1), (1, None), (2, 2)]):
        ruling = {"request": str(request), "case": disputes[at]["case"], "answer": answer}
        judge.post("adjudications", json=ruling).raise_for_status()
        judge.post("adjudications", json=ruling).raise_for_status()
    assert [(row["label"], row["decided_by"]) for row in exported("consensus.csv")] == [
        ("low", "majority"),
        ("high", "adjudication"),
        ("high", "adjudication"),
        ("", "open"),
    ]
    assert sum(row["person"] == "z" for row in exported("history.csv")) == 4


def test_several_findings_cannot_rate_and_the_overview(serve, scans, visit, exported):
    study = serve(scans(8), finding=["effusion", "mass"], rater=["a", "b"], hidden_repeats=0.25)
    visit(study.links["a"]).rate_all(lambda case: [case % 2, case // 4])
    b = visit(study.links["b"])
    b.rate(b.read("state")["queue"][0], action="cannot rate", comment="blurred")
    b.rate_all(lambda case: [case % 2, 1 - case // 4])

    rows = exported()
    assert list(rows[0])[:4] == ["case", "reader", "finding", "rating"]
    assert Counter((row["status"], bool(row["rating"])) for row in rows) == {
        ("rated", True): 30,
        ("cannot rate", False): 2,
    }
    assert [row["effusion"] for row in exported("consensus.csv")] == ["absent", "present"] * 4
    organiser = visit(study.organiser)
    overview = organiser.read("overview")
    effusion, mass = (row["measures"]["Fleiss' kappa"][0] for row in overview["agreement"])
    assert (effusion, round(mass)) == (1, -1)
    assert [(p["done"], p["total"], p["cannot"]) for p in overview["people"]] == [
        (10, 10, 0),
        (10, 10, 1),
    ]
    assert (overview["people"][0]["matched"], overview["people"][0]["repeats"]) == (2, 2)
    assert overview["figures"]["ties to settle"] == "7"
    assert pl.read_csv(organiser.get("export/ratings.csv").content).height == 32


def test_an_empty_study_has_an_overview_and_exports(serve, scans, visit, exported):
    organiser = visit(serve(scans(3), scale="1,2,3").organiser)
    assert organiser.read("overview")["people"] == organiser.read("disputes") == []
    assert [row["decided_by"] for row in exported("consensus.csv")] == ["not rated"] * 3


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({}, "needs images and a scale"),
        ({"scale": "good"}, "two or more"),
        ({"scale": "a,A"}, "blank or repeated"),
        ({"scale": "a,b", "reads": 0}, "--reads is 0"),
        ({"scale": "a,b", "hidden_repeats": 10}, "share from 0 to 1"),
        ({"scale": "a,b", "mask": "0,0,640,40"}, "shares from 0 to 1"),
        ({"scale": "a,b", "rater": " "}, "A name needs"),
        ({"scale": "a,b", "url": "example.org"}, "https://"),
        ({"scale": "a,b", "patient": "mrn"}, "no column 'mrn'"),
    ],
)
def test_a_bad_design_leaves_no_file(serve, scans, tmp_path, options, words):
    with pytest.raises(InputError, match=words):
        serve(scans(2), **options)
    assert [path.name for path in tmp_path.iterdir()] == ["scans"]


def test_a_running_study_is_protected(serve, scans, visit, tmp_path):
    folder = scans(3)
    study = serve(folder, scale="no,yes")
    with pytest.raises(InputError, match="Cannot listen"):
        serve(port=httpx.URL(study.organiser).port)
    with pytest.raises(InputError, match="scale is no, yes, and it cannot change to yes, no"):
        serve(folder, scale="yes,no")
    with pytest.raises(InputError, match="none of these does"):
        serve(tmp_path)
    (folder / "secret_001.png").write_bytes((folder / "secret_001.png").read_bytes() + b"more")
    with pytest.raises(InputError, match="not the file that this study began with"):
        serve()
    assert visit(study.organiser).read("overview")["figures"]["images"] == "3"


def test_another_kind_of_file_is_never_overwritten(scans, tmp_path, cli):
    (tmp_path / "notes.db").write_text("my notes, not a database")
    run = cli("rate", scans(2), "--scale", "a,b", "--db", tmp_path / "notes.db", "--port", 0)
    assert run.status == 2
    assert "not a usable ratings database" in run.err
    assert (tmp_path / "notes.db").read_text() == "my notes, not a database"
    with pytest.raises(InputError, match="no ratings database"):
        overread.rate(db=tmp_path / "absent.db", export=tmp_path / "out")


def test_the_consensus_serves_audit_as_a_list_of_labelled_images(
    serve, scans, visit, exported, tmp_path
):
    study = serve(scans(40), scale="dark,bright", rater="ann", hidden_repeats=0)
    visit(study.links["ann"]).rate_all(lambda case: int(case >= 20))
    exported()
    results = overread.audit(tmp_path / "export/private/consensus.csv", only=["shortcut-pixels"])
    assert results.checks.filter(code="shortcut-pixels")["status"][0] == "flagged"


def test_a_link_works_without_its_last_slash(serve, scans, visit):
    link = serve(scans(1), scale="no,yes", rater="ann").links["ann"]
    assert visit(link).get(link.rstrip("/"), follow_redirects=True).url == link
