"""The far end of the separate-process back end: a script for any Python from 3.7, with NumPy.

Each request is a line of JSON. The first names the function; each later one gives the shapes of
a batch and is followed by its pixels as little-endian float32. Each reply is `overread:` and a
line of JSON. Nothing is pickled, so the two interpreters need share no library.
"""

from __future__ import annotations

import importlib
import inspect
import json
import os
import runpy
import sys
import traceback
from pathlib import Path
from types import ModuleType
from typing import Any, BinaryIO


def main() -> None:
    """Serve requests until the input closes."""
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    # Whatever the model reads or prints, even from C, must stay out of the conversation.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.path[:] = [str(Path.cwd()), *(p for p in sys.path if Path(p) != Path(__file__).parent)]
    try:
        numpy = importlib.import_module("numpy")
        function = _load(json.loads(requests.readline()))
    except Exception as error:
        _send(
            replies, {"error": _described(error), "not_importable": isinstance(error, ImportError)}
        )
        return
    _send(replies, {})
    for line in requests:
        images = [numpy.empty(shape, "<f4") for shape in json.loads(line)["shapes"]]
        if any(requests.readinto(image) != image.nbytes for image in images):
            return
        try:
            _send(replies, {"scores": function(images)})
        except Exception as error:
            _send(replies, {"error": _described(error)})


def _load(request: dict[str, Any]) -> Any:
    file, module, name = request["file"], request["module"], request["function"]
    if file:
        sys.path.insert(1, str(Path(file).parent))
        names = runpy.run_path(file, run_name="overread_model")
    else:
        if module.startswith("overread."):
            _expose_overread()
        names = vars(importlib.import_module(module))
    if name not in names:
        raise LookupError(f"{file or module} defines no {name!r}")
    target, arguments = names[name], request["arguments"]
    asked = inspect.signature(target).parameters
    arguments = {**{k: v for k, v in request["offered"].items() if k in asked}, **arguments}
    if inspect.isclass(target):
        return target(**arguments)
    return lambda images: target(images, **arguments)


def _expose_overread() -> None:
    """Make the catalogue's adapters importable, and nothing else of Overread's environment."""
    package = ModuleType("overread")
    package.__path__ = [str(Path(__file__).parents[2])]
    sys.modules["overread"] = package


def _send(replies: BinaryIO, reply: dict[str, Any]) -> None:
    replies.write(b"overread:" + json.dumps(reply, default=_plain).encode() + b"\n")
    replies.flush()


def _plain(value: Any) -> Any:
    """Turn arrays, tensors and data frames into what JSON can hold."""
    if hasattr(value, "columns"):
        return {str(name): list(value[name]) for name in value.columns}
    return value.tolist() if hasattr(value, "tolist") else list(value)


def _described(error: Exception) -> str:
    if type(error).__name__ == "InputError":
        return str(error)
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if Path.cwd() in Path(frame.filename).parents and "site-packages" not in frame.filename
    ]
    where = f" ({Path(frames[-1].filename).name}, line {frames[-1].lineno})" if frames else ""
    return f"{type(error).__name__}: {error}{where}"


if __name__ == "__main__":
    main()
