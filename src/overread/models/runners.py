"""Loading a back end once, on first use, in whichever process ends up running it."""

import secrets
import threading
import time
import weakref
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from overread.arrays import Array
from overread.errors import InputError
from overread.models.backends.base import Backend, Outputs, Runner

_IDLE_SECONDS = 300
# On a cluster's worker: the runners that tasks have brought, so that each is loaded only once.
_ARRIVED: dict[str, "LazyRunner"] = {}
_ARRIVING = threading.Lock()


class LazyRunner:
    """Calls a back end from any thread. It pickles as the unloaded back end.

    `identity` is what the back end's method of that name gave when the model was set up.
    """

    def __init__(self, backend: Backend[Any], identity: tuple[str, ...], token: str = "") -> None:
        self.backend, self.identity = backend, identity
        self.last_used = time.monotonic()
        self._token = token or secrets.token_hex(8)
        self._lock = threading.Lock()
        self._runner: Runner | InputError | None = None
        # Settings such as torch.set_grad_enabled hold only in the thread that made them.
        self._thread = None if backend.concurrent else ThreadPoolExecutor(1)
        self._closer: Any = None

    def __call__(self, batch: list[Array]) -> Outputs:
        self.last_used = time.monotonic()
        if self._thread is None:
            return self._call(batch)
        return self._thread.submit(self._call, batch).result()

    def _call(self, batch: list[Array]) -> Outputs:
        with self._lock:
            if self._runner is None:
                self._runner = self._load()
            runner = self._runner
        if isinstance(runner, InputError):
            raise runner
        return runner(batch)

    def _load(self) -> Runner | InputError:
        try:
            self._check_files()
            runner = self.backend.load()
        except InputError as error:
            return error
        if hasattr(runner, "close"):
            self._closer = weakref.finalize(self, runner.close)
        return runner

    def _check_files(self) -> None:
        """Make sure that scores are filed under the model that really gave them."""
        setup = self.backend.setup
        same = all(file.is_unchanged() for file in setup.located.values())
        if not same or tuple(self.backend.identity()) != self.identity:
            raise InputError(
                f"The files of {setup.card.name} have changed since the run began, or a worker "
                "does not see the same files under the same paths."
            )

    def close(self) -> None:
        """Free the network or its process; a later call loads it again."""
        with self._lock:
            if self._closer is not None:
                self._closer()
            self._runner = self._closer = None

    def __reduce__(self) -> tuple[Any, ...]:
        return _arrive, (self._token, self.backend, self.identity)


def _arrive(token: str, backend: Backend[Any], identity: tuple[str, ...]) -> LazyRunner:
    with _ARRIVING:
        if token not in _ARRIVED:
            for old in [
                t for t, r in _ARRIVED.items() if time.monotonic() - r.last_used > _IDLE_SECONDS
            ]:
                del _ARRIVED[old]
            _ARRIVED[token] = LazyRunner(backend, identity, token)
        return _ARRIVED[token]
