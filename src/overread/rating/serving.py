"""Running the server on a socket, in a thread of its own."""

import socket
import threading
from contextlib import suppress
from typing import Self

import uvicorn

from overread.errors import InputError
from overread.rating.desk import Desk
from overread.rating.server import build_app


def listen(host: str, port: int) -> socket.socket:
    """Claim the port. Connections queue on it until the server starts."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except (OSError, OverflowError) as error:
        raise InputError(
            f"Cannot listen on {host}, port {port}: {error}. Choose another with --port or --host."
        ) from None
    # Connections inherit this. Without it, each small reply waits 40 ms to be sent.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def address(listener: socket.socket) -> str:
    """Give the address at which a browser finds this socket."""
    host, port = listener.getsockname()[:2]
    host = socket.gethostname() if host in ("0.0.0.0", "::") else host
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


class RatingServer:
    """A running study. Use it in a `with` block, or call `stop`.

    Attributes
    ----------
    organiser
        The link to the organiser's page.
    links
        The private links made by this start, by name. Earlier links still work.
    notes
        What the organiser should know, such as how many images are held back.
    """

    def __init__(
        self,
        desk: Desk,
        listener: socket.socket,
        organiser: str,
        links: dict[str, str],
        notes: list[str],
    ) -> None:
        self.organiser, self.links, self.notes = organiser, links, notes
        self._database = desk.database
        config = uvicorn.Config(
            build_app(desk),
            access_log=False,  # Every path holds a token.
            log_config=None,
            log_level="warning",
            server_header=False,
            lifespan="off",
            ws="none",
            timeout_graceful_shutdown=5,
        )
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._server.run, args=([listener],), daemon=True)
        self._thread.start()

    def wait(self) -> None:
        """Serve until Ctrl+C, then stop."""
        with self, suppress(KeyboardInterrupt):
            while self._thread.is_alive():
                self._thread.join(0.5)  # On Windows an endless wait cannot be interrupted.

    def stop(self) -> None:
        """Finish the requests under way and close the database."""
        self._server.should_exit = True
        self._thread.join()
        self._database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
