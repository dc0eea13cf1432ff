"""Who can see and change what."""

import re
import sqlite3
from contextlib import closing

import httpx
import pytest

from overread.rating import server as routes


def requests_of(router):
    for route in router.routes:
        path = route.path.removeprefix("/{token}/").replace("pages/{name}", "pages/rater.js")
        yield min(route.methods), re.sub(r"\{\w+\}", "1", path.replace("{name}", "ratings.csv"))


@pytest.fixture
def study(serve, scans):
    return serve(scans(), scale="no,yes", rater=["ann", "bo"], adjudicator="cy", hidden_repeats=0)


def test_a_missing_wrong_or_revoked_token_gets_nothing(study, visit):
    organiser, ann = visit(study.organiser), visit(study.links["ann"])
    key = next(p["id"] for p in organiser.read("overview")["people"] if p["name"] == "ann")
    task = ann.read("state")["queue"][0]
    organiser.delete(f"people/{key}/link").raise_for_status()

    root = str(httpx.URL(study.organiser).copy_with(path="/"))
    routers = (routes._anyone, routes._raters, routes._adjudicators, routes._organiser)
    asked = [*(r for router in routers for r in requests_of(router)), ("GET", f"images/{task}")]
    replies = {
        (reply.status_code, reply.text)
        for visitor in (visit(root), visit(f"{root}{'0' * 40}/"), ann)
        for method, path in [*asked, ("GET", "docs"), ("GET", "openapi.json")]
        for reply in [visitor.request(method, path, json={})]
    }
    assert len(asked) > 15
    assert replies == {(403, "This link is not valid. Ask the organiser for one.")}


@pytest.mark.parametrize(
    ("name", "closed"),
    [("ann", ("_organiser", "_adjudicators")), ("cy", ("_organiser", "_raters"))],
)
def test_a_role_reaches_only_its_own_routes(study, visit, name, closed):
    visitor = visit(study.links[name])
    asked = [request for router in closed for request in requests_of(getattr(routes, router))]
    assert {visitor.request(*request, json={}).status_code for request in asked} == {404}


def test_a_rater_cannot_see_or_change_the_work_of_another(study, visit, exported):
    ann, bo = visit(study.links["ann"]), visit(study.links["bo"])
    task = ann.read("state")["queue"][0]
    ann.rate(task, 1, comment="only mine")
    assert bo.get(f"images/{task}").status_code == 404
    assert bo.rate(task, 0).status_code == 404
    assert bo.rate(task, action="undone").status_code == 404
    assert "only mine" not in bo.get("state").text
    assert [(row["reader"], row["rating"]) for row in exported()] == [("ann", "yes")]


def test_nothing_that_reaches_a_rater_names_a_file(study, visit):
    ann = visit(study.links["ann"])
    task = ann.read("state")["queue"][0]
    replies = [*map(ann.get, ("", "state", "study", f"images/{task}")), ann.rate(task, 0)]
    for reply in replies:
        assert b"secret" not in reply.content + str(reply.headers).encode()
        assert reply.headers["cache-control"] == "no-store"
        assert reply.headers["referrer-policy"] == "no-referrer"
    assert len(replies[3].content) == 24 * 32


def test_an_adjudicator_sees_only_disputed_images(study, visit):
    visit(study.links["ann"]).rate_all(lambda case: 0)
    visit(study.links["bo"]).rate_all(lambda case: int(case == 4))
    cy = visit(study.links["cy"])
    (dispute,) = cy.read("disputes")
    assert not re.search("secret|ann|bo", cy.get("disputes").text)
    statuses = [cy.get(f"disputes/{case}/image").status_code for case in range(1, 13)]
    assert statuses == [200 if case == dispute["case"] else 404 for case in range(1, 13)]


def test_a_new_link_ends_the_old_one_and_keeps_the_work(study, visit):
    organiser, ann = visit(study.organiser), visit(study.links["ann"])
    ann.rate_all(lambda case: 0, most=3)
    key = next(p["id"] for p in organiser.read("overview")["people"] if p["name"] == "ann")
    token = organiser.post(f"people/{key}/link").json()["token"]
    assert ann.get("state").status_code == 403
    assert visit(httpx.URL(study.organiser).join(f"../{token}/")).read("state")["done"] == 3


def test_it_listens_on_loopback_and_stores_no_token(study, tmp_path):
    assert httpx.URL(study.organiser).host == "127.0.0.1"
    with closing(sqlite3.connect(tmp_path / "study.db")) as database:
        dump = "".join(database.iterdump())
    for link in (study.organiser, *study.links.values()):
        token = link.split("/")[-2]
        assert len(token) == 40
        assert token not in dump


@pytest.mark.parametrize(
    ("change", "status"),
    [
        ({"answers": [2]}, 400),
        ({"answers": [-1]}, 400),
        ({"answers": [0, 0]}, 400),
        ({"answers": None}, 400),
        ({"action": "erase"}, 422),
        ({"comment": "x" * 2001}, 422),
        ({"comment": "x" * 70_000}, 413),
    ],
)
def test_a_bad_answer_is_refused_and_not_stored(study, visit, change, status):
    ann = visit(study.links["ann"])
    body = {"request": "r", "task": ann.read("state")["queue"][0], "answers": [0], **change}
    assert ann.post("ratings", json=body).status_code == status
    assert ann.read("state")["done"] == 0
