"""The rating server's routes. Each path starts with a token, which the gate has checked."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Body, Depends, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, PlainTextResponse, RedirectResponse, Response

from overread.errors import InputError
from overread.rating import adjudication, export, masks, overview, people, pixels
from overread.rating.database import Key, settings
from overread.rating.desk import Answer, Desk, NotYoursError, own_task
from overread.rating.gate import Gate
from overread.rating.people import Person, Role

_PAGES = {path.name: path for path in (Path(__file__).parent / "pages").iterdir()}
# Windows takes these from its registry, where they can be wrong enough to stop a script.
_TYPES = {".js": "text/javascript", ".css": "text/css", ".html": "text/html"}


async def _desk(request: Request) -> Desk:
    desk: Desk = request.app.state.desk
    return desk


async def _person(request: Request) -> Person:
    person: Person = request.user
    return person


Study = Annotated[Desk, Depends(_desk)]
Caller = Annotated[Person, Depends(_person)]
Json = dict[str, Any]


def _routes_for(*roles: Role) -> APIRouter:
    async def permitted(caller: Caller) -> None:
        if caller.role not in roles:
            raise NotYoursError

    return APIRouter(prefix="/{token}", dependencies=[Depends(permitted)])


_anyone = _routes_for("organiser", "adjudicator", "rater")
_raters = _routes_for("rater")
_adjudicators = _routes_for("organiser", "adjudicator")
_organiser = _routes_for("organiser")


def _image(desk: Desk, case: int, *, held_too: bool = False) -> Response:
    body, headers = pixels.for_browser(desk, case, held_too=held_too)
    return Response(body, headers=headers, media_type="application/octet-stream")


@_anyone.get("")
def _without_slash(token: str) -> Response:
    return RedirectResponse(f"{token}/")  # Relative, so that it also works behind a proxy.


@_anyone.get("/")
def _home(caller: Caller) -> Response:
    return _page("rater.html" if caller.role == "rater" else "organiser.html")


@_anyone.get("/pages/{name}")
def _page(name: str) -> Response:
    if name not in _PAGES:
        raise NotYoursError
    return FileResponse(_PAGES[name], media_type=_TYPES[_PAGES[name].suffix])


@_anyone.get("/study")
def _study(desk: Study, caller: Caller) -> Json:
    with desk.database.transaction() as sql:
        chosen = settings(sql)
    shown = {name: chosen[name] for name in ("options", "findings", "instructions")}
    # `owner` names the browser's store of unsent answers, which outlives a change of link.
    owner = f"{chosen['study_id']}-{caller.id}"
    return {**shown, "name": caller.name, "role": caller.role, "owner": owner}


@_raters.get("/state")
def _state(desk: Study, caller: Caller) -> Json:
    return {**desk.state(caller.id), "study": _study(desk, caller)}


@_raters.post("/ratings")
def _rate(desk: Study, caller: Caller, answer: Answer) -> Json:
    return desk.record(caller.id, answer)


@_raters.get("/images/{handle}")
def _task_image(desk: Study, caller: Caller, handle: str) -> Response:
    with desk.database.transaction() as sql:
        _, case = own_task(sql, caller.id, handle)
    return _image(desk, case)


@_adjudicators.get("/disputes")
def _disputes(desk: Study) -> Response:
    # The list can be long, and FastAPI's own encoder takes many times longer.
    return Response(json.dumps(adjudication.disputes(desk)), media_type="application/json")


@_adjudicators.get("/disputes/{case}/image")
def _disputed_image(desk: Study, case: Key) -> Response:
    adjudication.require_dispute(desk, case)
    return _image(desk, case)


@_adjudicators.post("/adjudications")
def _adjudicate(desk: Study, caller: Caller, ruling: adjudication.Ruling) -> None:
    adjudication.settle(desk, caller.id, ruling)


@_organiser.get("/overview")
def _overview(desk: Study) -> Json:
    return overview.overview(desk)


@_organiser.post("/people")
def _add_person(
    desk: Study,
    name: Annotated[str, Body()],
    role: Annotated[Literal["rater", "adjudicator"], Body()],
) -> Json:
    with desk.rearranging() as sql:
        person = people.add(sql, name, role)
        return {"id": person, "token": people.issue(sql, person)}


@_organiser.post("/people/{person}/link")
def _new_link(desk: Study, person: Key) -> Json:
    with desk.rearranging() as sql:
        return {"token": people.issue(sql, person)}


@_organiser.delete("/people/{person}/link")
def _revoke(desk: Study, person: Key) -> None:
    with desk.rearranging() as sql:
        people.revoke(sql, person)


@_organiser.get("/cases")
def _case(desk: Study, position: int = 0, state: str | None = None) -> Json:
    with desk.database.transaction() as sql:
        return masks.browse(sql, position, state)


@_organiser.get("/cases/{case}/image")
def _preview(desk: Study, case: Key) -> Response:
    return _image(desk, case, held_too=True)


@_organiser.post("/masks")
def _add_mask(desk: Study, mask: masks.Mask) -> None:
    with desk.rearranging() as sql:
        masks.add(sql, mask)


@_organiser.delete("/masks/{mask}")
def _remove_mask(desk: Study, mask: Key) -> None:
    with desk.rearranging() as sql:
        masks.remove(sql, mask)


@_organiser.post("/release")
def _release(desk: Study, release: masks.Release) -> None:
    with desk.rearranging() as sql:
        masks.release(sql, release.case)


@_organiser.get("/export/{name}")
def _export(desk: Study, name: Literal["ratings.csv", "consensus.csv", "history.csv"]) -> Response:
    return Response(export.download(desk.database, name), media_type="text/csv")


def _refusal(status: int, words: str | None = None) -> Callable[[Request, Exception], Response]:
    return lambda _, error: PlainTextResponse(words or str(error), status)


def build_app(desk: Desk) -> Gate:
    """Put the routes of one study behind the gate."""
    app = FastAPI(openapi_url=None, redirect_slashes=False)
    app.state.desk = desk
    for routes in (_raters, _anyone, _adjudicators, _organiser):
        app.include_router(routes)
    app.add_exception_handler(InputError, _refusal(400))
    app.add_exception_handler(NotYoursError, _refusal(404, "Not found."))
    app.add_exception_handler(pixels.WithdrawnError, _refusal(410))
    app.add_exception_handler(RequestValidationError, _refusal(422, "The request is malformed."))
    return Gate(app, desk.database)
