"""The check that every request passes before anything else looks at it."""

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from overread.rating import people
from overread.rating.database import Database

_LARGEST_BODY = 64 * 1024
_HEADERS = [
    (b"cache-control", b"no-store"),
    (b"referrer-policy", b"no-referrer"),
    (b"x-content-type-options", b"nosniff"),
    (
        b"content-security-policy",
        b"default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self';"
        b" img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    ),
]


class Gate:
    """Admits a request only if its path starts with a valid token, and notes whose it is.

    Pages and scripts are behind it too, so without a token nothing shows what the server is for.
    """

    def __init__(self, app: ASGIApp, database: Database) -> None:
        self.app = app
        self.database = database

    def _holder(self, token: str) -> people.Person | None:
        with self.database.transaction() as sql:
            return people.holder(sql, token)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_HEADERS]
            await send(message)

        token = scope["path"].removeprefix("/").partition("/")[0]
        person = await run_in_threadpool(self._holder, token)
        headers = Headers(scope=scope)
        app = self.app
        if person is None:
            app = PlainTextResponse("This link is not valid. Ask the organiser for one.", 403)
        elif (
            "transfer-encoding" in headers or int(headers.get("content-length", 0)) > _LARGEST_BODY
        ):
            app = PlainTextResponse(f"Send a stated length of {_LARGEST_BODY} bytes at most.", 413)
        await app({**scope, "user": person}, receive, send_guarded)
