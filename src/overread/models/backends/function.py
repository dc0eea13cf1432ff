"""A model that is a function in the user's own Python file."""

import ast
import secrets
import sys
import threading
import traceback
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

from overread.arrays import Array
from overread.errors import InputError
from overread.images.image import ImageError
from overread.models.backends.base import Backend, Outputs, Runner
from overread.models.card import Part
from overread.models.weights import content_hash
from overread.tables.names import suggestion

_IMPORTING = threading.Lock()
# The modules that the latest model file imported from its own folder.
_BESIDE_MODELS: list[str] = []


class FunctionOptions(Part):
    file: Path
    function: str


class Function(Backend[FunctionOptions]):
    """Calls `function(list of arrays)`, always from the one thread that imported its file."""

    options_type = FunctionOptions
    needs_weights = False
    gives_scores = True
    names_outputs = True
    opaque = True

    def identity(self) -> Sequence[str]:
        file = self.options.file
        if not file.is_file():
            raise InputError(f"{file} does not exist. Name a model as FILE.py:FUNCTION.")
        return [content_hash(source) for source in _sources(file)]

    def load(self) -> Runner:
        file, name = self.options.file, self.options.function
        module = _import(file)
        function = getattr(module, name, None)
        if not callable(function):
            names = [known for known, value in vars(module).items() if callable(value)]
            raise InputError(f"{file} defines no function {name!r}.{suggestion(name, names)}")
        return partial(_guarded, function)


class InMemoryFunction(Backend[Part]):
    """A function that was passed in from Python."""

    names_outputs = True
    function: Callable[[list[Array]], Outputs]

    def load(self) -> Runner:
        return partial(_guarded, self.function)


def _guarded(function: Callable[[list[Array]], Any], batch: list[Array]) -> Any:
    try:
        return function(batch)
    except SystemExit as error:
        raise InputError(f"The model's function raised {_described(error)}.") from error
    except Exception as error:
        raise ImageError(f"the model raised {_described(error)}") from error


def _described(error: BaseException) -> str:
    frames = traceback.extract_tb(error.__traceback__)[1:]
    where = f" ({Path(frames[0].filename).name}, line {frames[0].lineno})" if frames else ""
    return f"{type(error).__name__}: {error}{where}"


def _import(file: Path) -> ModuleType:
    """Run the file afresh, with its folder importable as it is for a script."""
    module = ModuleType(f"overread_model_{secrets.token_hex(4)}")
    module.__file__ = str(file)
    sys.modules[module.__name__] = module
    with _IMPORTING:
        # Two models may each have a `utils.py`, and one model's may have been edited since.
        while _BESIDE_MODELS:
            sys.modules.pop(_BESIDE_MODELS.pop(), None)
        sys.path[:] = [
            str(file.parent),
            *(entry for entry in sys.path if entry != str(file.parent)),
        ]
        before, sources = set(sys.modules), {str(source) for source in _sources(file)}
        try:
            # Compiling here avoids a stale .pyc, trusted if an edit keeps the size and second.
            exec(compile(file.read_bytes(), str(file), "exec", dont_inherit=True), vars(module))
        except (Exception, SystemExit) as error:
            raise InputError(f"Importing {file} raised {_described(error)}.") from error
        finally:
            new = set(sys.modules) - before
            _BESIDE_MODELS.extend(n for n in new if _file_of(sys.modules[n]) in sources)
    return module


def _file_of(module: object) -> object:
    # Asking a lazy module for an attribute could set off its imports.
    return getattr(module, "__dict__", {}).get("__file__")


def _sources(file: Path) -> list[Path]:
    """List the file and, transitively, the modules and packages beside it that it imports."""
    found = [file]
    for source in found:
        for name in _imported(source):
            beside = [file.parent / f"{name}.py", *sorted((file.parent / name).rglob("*.py"))]
            found += [path for path in beside if path.is_file() and path not in found]
    return found


def _imported(source: Path) -> list[str]:
    try:
        nodes = list(ast.walk(ast.parse(source.read_bytes())))
    except (SyntaxError, ValueError):
        return []
    names = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    names += [node.module for node in nodes if isinstance(node, ast.ImportFrom) and node.module]
    return sorted({name.partition(".")[0] for name in names})
