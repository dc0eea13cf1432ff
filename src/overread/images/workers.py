"""Where work is done: in this process's threads, or on a Dask cluster."""

import importlib.util
from collections.abc import Callable
from typing import Any, Protocol, TypeVar

from overread import __version__
from overread.errors import InputError
from overread.threads import cores

Result = TypeVar("Result")

_CONNECT_SECONDS = 15


class Workers(Protocol):
    """Runs a function and waits for its result. Many threads call it at once."""

    def call(self, function: Callable[..., Result], *arguments: Any) -> Result: ...

    def capacity(self) -> int:
        """Give the number of calls that keeps every worker busy."""
        ...

    def close(self) -> None: ...


class LocalWorkers:
    """The calling threads do the work themselves; decoders and runtimes release the GIL."""

    def call(self, function: Callable[..., Result], *arguments: Any) -> Result:
        return function(*arguments)

    def capacity(self) -> int:
        return cores()

    def close(self) -> None:
        """Nothing is held."""


class DaskWorkers:
    """A running Dask cluster, whose workers see the files under the same paths."""

    def __init__(self, address: str) -> None:
        if importlib.util.find_spec("distributed") is None:
            raise InputError('--scheduler needs Dask. Install it with: pip install ".[cluster]"')
        from distributed import Client

        try:
            self._client: Any = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
        except (OSError, ValueError) as error:
            raise InputError(
                f"No Dask scheduler answers at {address} ({error}). Start one with "
                "`dask scheduler` and give the address that it prints."
            ) from error

    def call(self, function: Callable[..., Result], *arguments: Any) -> Result:
        from concurrent.futures import CancelledError

        from distributed import KilledWorker
        from distributed.client import ClosedClientError

        task = _Task(function, arguments)
        try:
            result: Result = self._client.submit(task, pure=False).result()
        except KilledWorker as error:
            raise InputError(
                "Several Dask workers died on the same images, most often for lack of memory. "
                "Give them more and run again; finished images are kept."
            ) from error
        except ImportError as error:
            raise InputError(
                f"The Dask cluster lacks a package ({error}). Install Overread and whatever the "
                "model needs for the scheduler and every worker."
            ) from error
        except (CancelledError, ClosedClientError, OSError) as error:
            raise InputError(
                f"The Dask cluster stopped answering ({error}). Run again; finished images "
                "are kept."
            ) from error
        return result

    def capacity(self) -> int:
        # Twice the threads, so that each has its next task while a result travels.
        return max(4, 2 * int(sum(self._client.nthreads().values())))

    def close(self) -> None:
        self._client.close()


class _Task:
    """A call as one object, so that Dask does not search its arguments for task keys."""

    def __init__(self, function: Callable[..., Any], arguments: tuple[Any, ...]) -> None:
        self.function, self.arguments, self.version = function, arguments, __version__
        self.__name__ = f"overread-{function.__name__}"

    def __call__(self) -> Any:
        if self.version != __version__:
            raise InputError(
                f"A Dask worker has Overread {__version__} and this machine has {self.version}. "
                "Install the same version everywhere."
            )
        return self.function(*self.arguments)
