"""The script that draws charts in the browser: built once, then kept in the user's cache."""

import subprocess
import sys
from concurrent.futures import Future
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from threading import Thread

from overread.files import cache_folder, replacing

_BUILD = "import sys, vl_convert; sys.stdout.buffer.write(vl_convert.javascript_bundle().encode())"


def _cache_file() -> Path:
    return cache_folder() / f"vega-{version('vl-convert-python')}.js"


def _fetch() -> str:
    file = _cache_file()
    with suppress(OSError):
        return file.read_text(encoding="utf-8")
    # vl-convert holds the GIL for the second that this takes, so a thread would stall the run.
    built = subprocess.run([sys.executable, "-P", "-c", _BUILD], capture_output=True, check=True)
    with suppress(OSError), replacing(file) as scratch:
        scratch.write_bytes(built.stdout)
    return built.stdout.decode()


@cache
def prepare() -> Future[str]:
    """Start getting the script in the background."""
    outcome: Future[str] = Future()

    def work() -> None:
        try:
            outcome.set_result(_fetch())
        except Exception as error:
            outcome.set_exception(error)

    Thread(target=work, daemon=True).start()
    return outcome


def script() -> str:
    """Give Vega, Vega-Lite and Vega-Embed as one script."""
    return prepare().result()
