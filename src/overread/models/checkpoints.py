"""Reading the tensors of a PyTorch weights file without running any of it.

A pickle runs whatever callables it names. Here each name but the few that rebuild tensors and
containers is swapped for an inert placeholder, so training checkpoints and whole pickled modules
open as safely as a plain state dict.

Research interpreters import this file too, so it keeps to the syntax of Python 3.8.
"""

from __future__ import annotations

import pickle
import re
import warnings
import zipfile
from collections import OrderedDict
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import torch

from overread.errors import InputError

_USUAL_KEYS = ("state_dict", "model_state_dict", "model")


class _Placeholder:
    """Takes the place of an object in a pickle, keeping its attributes and none of its code."""

    state: Any = None

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        pass

    def __setstate__(self, state: Any) -> None:
        self.state = state

    # Pickles fill list-like and dict-like objects through these, and may call any result.
    append = extend = __setitem__ = __call__ = __init__


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if (module, name) == ("collections", "OrderedDict"):
            return OrderedDict
        if name == "set" and module in ("builtins", "__builtin__"):
            return set
        # Only PyTorch before 1.11 leaves these to the unpickler.
        if module == "torch" and re.fullmatch("(Float|Half|Double|Long|Int|Bool)Storage", name):
            return getattr(torch, name)
        # A pickle can set attributes on what it is given, so it never gets torch's own functions.
        if module == "torch._utils" and name in ("_rebuild_tensor", "_rebuild_tensor_v2"):
            return lambda *view: torch._utils._rebuild_tensor(*view[:4])  # type: ignore[no-untyped-call]
        if module == "torch._utils" and name.startswith("_rebuild_parameter"):
            return lambda tensor, *_: tensor
        return type("Placeholder", (_Placeholder,), {})


_INERT_PICKLE = SimpleNamespace(
    __name__=__name__,
    Unpickler=_Unpickler,
    load=lambda file, **options: _Unpickler(file, **options).load(),
)


def read_tensors(path: Path, key: str | None = None) -> dict[str, torch.Tensor]:
    """Read a network's named tensors from a weights file.

    Parameters
    ----------
    path
        A safetensors file, a state dict, a training checkpoint or a whole pickled module.
    key
        The entry of a checkpoint that holds the tensors, if it has no usual name.

    Returns
    -------
    dict
        The tensors, without the `module.` that training on several GPUs puts before each name.
    """
    content = _open(path)
    if isinstance(content, dict):
        if key is not None and key not in content:
            raise InputError(f"{path} has no entry '{key}'. It has {_some(content)}.")
        keys = _USUAL_KEYS if key is None else (key,)
        content = next((content[name] for name in keys if name in content), content)
    if isinstance(content, _Placeholder):
        content = _module_tensors(content)
    entries = content.items() if isinstance(content, dict) else ()
    tensors = {str(name): value for name, value in entries if isinstance(value, torch.Tensor)}
    if not tensors:
        found = f", only {_some(content)}" if isinstance(content, dict) and content else ""
        raise InputError(f"{path} holds no named tensors{found}. Is it the right file?")
    if all(name.startswith("module.") for name in tensors):
        return {name.partition(".")[2]: value for name, value in tensors.items()}
    return tensors


def fill(network: torch.nn.Module, tensors: dict[str, torch.Tensor], path: Path) -> None:
    """Put `tensors` into `network`, refusing any that are missing, left over or misshapen."""
    wanted = network.state_dict()
    # Batch counters play no part in inference, and older files lack them.
    tensors = {**{n: t for n, t in wanted.items() if n.endswith("num_batches_tracked")}, **tensors}
    shared = [name for name in wanted if name in tensors]
    faults = {
        "lacks": [name for name in wanted if name not in tensors],
        "has the unknown tensors": [name for name in tensors if name not in wanted],
        "has another shape for": [n for n in shared if tensors[n].shape != wanted[n].shape],
    }
    found = [f"{fault} {_some(names)}" for fault, names in faults.items() if names]
    if found:
        raise InputError(
            f"{path} does not fit the network: it {'; it '.join(found)}. "
            "Check that these are this model's weights."
        )
    network.load_state_dict(tensors)


def _open(path: Path) -> Any:
    try:
        with path.open("rb") as file:
            start = file.read(9)
        if start[8:] == b"{":
            from safetensors.torch import load_file

            return load_file(path)
        if not _is_torchscript(path):
            with path.open("rb") as file, warnings.catch_warnings():
                # torch would warn that it cannot find the source code of the placeholders.
                warnings.simplefilter("ignore")
                return torch.load(file, "cpu", _INERT_PICKLE)
    except Exception as error:
        raise InputError(
            f"{path} cannot be read as PyTorch weights ({type(error).__name__}: {error}). "
            "If it was downloaded, download it again."
        ) from error
    raise InputError(
        f"{path} is a TorchScript archive, which holds code, and Overread runs no code from a "
        "weights file. Save the model's state_dict() instead."
    )


def _is_torchscript(path: Path) -> bool:
    """Tell the one kind of file for which `torch.load` would bypass our unpickler."""
    with path.open("rb") as file:
        if file.read(2) != b"PK":
            return False
    with zipfile.ZipFile(path) as archive:
        return any(name.endswith("constants.pkl") for name in archive.namelist())


def _module_tensors(module: _Placeholder, prefix: str = "") -> dict[str, Any]:
    """Gather what `state_dict()` would give, from the attributes of a pickled module."""
    state = module.state if isinstance(module.state, dict) else {}
    unsaved = state.get("_non_persistent_buffers_set", ())
    own = {**state.get("_parameters", {}), **state.get("_buffers", {})}
    tensors = {prefix + name: value for name, value in own.items() if name not in unsaved}
    for name, child in state.get("_modules", {}).items():
        if child is not None:
            tensors.update(_module_tensors(child, f"{prefix}{name}."))
    return tensors


def _some(names: Any) -> str:
    listed = [str(name) for name in names]
    more = f" and {len(listed) - 3} more" if len(listed) > 3 else ""
    return ", ".join(listed[:3]) + more
