"""Research code in a process of its own, under its own interpreter.

Such code pins old libraries and claims names like `model` and `utils`, so it cannot share a
process with Overread or with another model. `worker.py` describes what passes between the two.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic import Field, JsonValue, model_validator

from overread.arrays import Array
from overread.errors import InputError
from overread.images.image import ImageError
from overread.models.backends.base import Backend, Outputs, Runner
from overread.models.card import Part
from overread.models.weights import content_hash

_WORKER = Path(__file__).with_name("worker.py")
_LOG_LINES = 12
_SECONDS_TO_STOP = 2


class ProcessOptions(Part):
    file: Path | None = None
    module: str | None = None
    function: str
    arguments: dict[str, JsonValue] = Field(default={})
    python: str | None = None
    clone: Path | None = None
    folder: str | None = None
    packages: tuple[str, ...] = ()

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.file is None) == (self.module is None):
            raise ValueError("give either 'file' or 'module' as the home of 'function'")
        return self


class Process(Backend[ProcessOptions]):
    """Calls a function, or an instance of a class, in another interpreter."""

    options_type = ProcessOptions
    needs_weights = False
    gives_scores = True
    names_outputs = True

    def identity(self) -> Sequence[str]:
        options, folder = self.options, self.folder()
        self.interpreter()
        if options.file is not None and not options.file.is_file():
            raise InputError(f"{options.file} does not exist. Correct 'file' in the card.")
        # All that the catalogue's adapters read is hashed here. Other code may read anything.
        self.opaque = not (options.module or "").startswith("overread.")
        named = [folder / each for each in options.arguments.values() if isinstance(each, str)]
        files = [*_sources(folder), options.file, *filter(os.path.isfile, named)]
        return [content_hash(file) for file in files if file]

    def folder(self) -> Path:
        """Give the working directory, which is also first on the import path."""
        options, card = self.options, self.setup.card
        if options.clone is None:
            if options.file is not None and options.folder is None:
                return options.file.parent
            licence = f" Its licence: {card.licence}." if card.licence else ""
            raise InputError(
                f"{card.name} runs its authors' code. Clone {card.source or 'their repository'} "
                f"and name the folder with --clone.{licence}"
            )
        folder = options.clone / (options.folder or "")
        if not folder.is_dir():
            raise InputError(
                f"{folder} is not a folder. --clone must name the top folder of a clone of "
                f"{card.source or 'the repository'}."
            )
        return folder

    def interpreter(self) -> str:
        """Give the program that runs the code: the one named, or else Overread's own."""
        found = shutil.which(self.options.python or sys.executable)
        if found is None:
            raise InputError(
                f"{self.options.python} is not a program. Name an interpreter with --python, "
                "such as an environment's bin/python."
            )
        return found

    def load(self) -> Runner:
        options, setup = self.options, self.setup
        offered = {
            "files": {name: str(path) for name, path in setup.files.items()},
            "outputs": setup.card.outputs,
            "device": setup.device,
        }
        if "weights" in setup.files:
            offered["weights"] = str(setup.files["weights"])
        worker = _Worker(self.interpreter(), self.folder(), setup.card.name or "The model")
        try:
            reply = worker.ask({**options.model_dump(mode="json"), "offered": offered})
            if "error" in reply:
                raise InputError(self._explained(reply))
        except BaseException:
            worker.close()
            raise
        return worker

    def _explained(self, reply: dict[str, Any]) -> str:
        message = f"{self.setup.card.name} could not start: {reply['error'].rstrip('.')}."
        if not reply["not_importable"]:
            return message
        needs = f", which needs {', '.join(self.options.packages)}" if self.options.packages else ""
        return (
            f"{message} It ran in {self.folder()} under {self.interpreter()}{needs}. "
            "Install what is missing, or check --clone and --python."
        )


class _Worker:
    """The other process. It ends when its input closes, so it never outlives this one."""

    def __init__(self, python: str, folder: Path, name: str) -> None:
        self._name = name
        # Research code prints freely. That is kept off the terminal, and shown if it crashes.
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        pipe = subprocess.PIPE
        try:
            self._process = subprocess.Popen(
                [python, str(_WORKER)], cwd=folder, stdin=pipe, stdout=pipe, stderr=self._log
            )
        except OSError as error:
            self._log.close()
            raise InputError(f"{python} cannot be run: {error.strerror}.") from error

    def __call__(self, batch: list[Array]) -> Outputs:
        pixels = [np.asarray(image, "<f4").tobytes() for image in batch]
        reply = self.ask({"shapes": [image.shape for image in batch]}, pixels)
        if "error" in reply:
            raise ImageError(f"the model raised {reply['error']}")
        scores: Outputs = reply["scores"]
        return scores

    def ask(self, request: dict[str, Any], payload: Sequence[bytes] = ()) -> dict[str, Any]:
        """Send one request and wait for its reply."""
        requests, replies = self._process.stdin, self._process.stdout
        assert requests and replies
        with suppress(OSError):  # A process that has died is noticed just below.
            requests.writelines([json.dumps(request).encode() + b"\n", *payload])
            requests.flush()
        # A wrapper script or a site hook may print before the worker takes over the stream.
        for line in replies:
            if reply := line.partition(b"overread:")[2]:
                return dict(json.loads(reply))
        raise InputError(self._obituary())

    def _obituary(self) -> str:
        status = self._process.wait()
        self._log.seek(max(0, self._log.seek(0, os.SEEK_END) - 4096))
        last = self._log.read().decode(errors="replace").splitlines()[-_LOG_LINES:]
        how = f"was ended by signal {-status}" if status < 0 else f"stopped with status {status}"
        hint = " The system does that when memory runs out." if status == -9 else ""
        said = "\n".join([" Its last output:", *last]) if last else ""
        return f"The process of {self._name} {how}.{hint}{said}"

    def close(self) -> None:
        """End the process."""
        with suppress(OSError), self._process, self._log:
            assert self._process.stdin
            try:
                self._process.stdin.close()
                self._process.wait(_SECONDS_TO_STOP)
            except (OSError, subprocess.TimeoutExpired):
                self._process.kill()


def _sources(folder: Path) -> Iterator[Path]:
    """List the Python files below `folder`, but not those of environments or hidden folders."""
    for parent, folders, files in os.walk(folder):
        if "pyvenv.cfg" in files or "conda-meta" in folders:
            folders.clear()
            continue
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        sources = (Path(parent, name) for name in sorted(files) if name.endswith(".py"))
        yield from filter(Path.is_file, sources)
