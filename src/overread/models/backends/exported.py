"""Programs saved by `torch.export.save`."""

import sys
import threading
import warnings
import zipfile
from functools import cache
from typing import TYPE_CHECKING, Any

from overread.errors import InputError
from overread.models.backends.base import Runner
from overread.models.backends.devices import torch_device
from overread.models.backends.networks import Network, NetworkRunner, require
from overread.models.card import Part

if TYPE_CHECKING:
    import torch

_loading = threading.local()


class Exported(Network[Part]):
    """A `.pt2` file, exported for a batch of one image or of any size."""

    options_type = Part

    def load(self) -> Runner:
        require("torch")
        # The program may have been exported for a batch of one, so it gets nothing larger.
        return NetworkRunner(self.build, self.setup, None, batched=False)

    def build(self) -> "torch.nn.Module":
        import torch
        from torch.export.passes import move_to_device_pass

        path = self.setup.files["weights"]
        _watch_unpickling()
        _loading.active, _loading.refused = True, None
        try:
            with zipfile.ZipFile(path) as archive:
                if any("aotinductor" in name for name in archive.namelist()):
                    raise ValueError("it holds compiled code")
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                program = torch.export.load(path)
                return move_to_device_pass(program, torch_device(self.setup.device)).module()
        except Exception as error:
            cause = _loading.refused or error
            raise InputError(f"{path} cannot be loaded as an exported program: {cause}") from error
        finally:
            _loading.active = False


@cache
def _watch_unpickling() -> None:
    """Stop `torch.export.load` where it falls back on a full unpickler, whatever its version."""

    def watch(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "pickle.find_class" and getattr(_loading, "active", False):
            module, name = arguments
            if (module, name) != ("collections", "OrderedDict") and not (
                module == "torch._utils" and name in ("_rebuild_tensor_v2", "_rebuild_parameter")
            ):
                _loading.refused = f"it holds pickled code ({module}.{name}), which is never run"
                raise PermissionError(_loading.refused)

    sys.addaudithook(watch)
