"""Running a PyTorch network: on a GPU if there is one, else through ONNX Runtime if it can be.

On a processor ONNX Runtime folds batch norms and fuses layers, which is much faster than
PyTorch, and a conversion kept from an earlier run saves importing PyTorch at all. A conversion
is used only after it has reproduced PyTorch's outputs.
"""

import hashlib
import threading
from abc import abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from importlib.metadata import version
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from overread.arrays import Array
from overread.errors import InputError
from overread.files import cache_folder
from overread.images.image import ImageError
from overread.models.backends import conversions
from overread.models.backends.base import Backend, Options, Runner, Setup, stacked
from overread.models.backends.devices import torch_device
from overread.models.backends.onnx import open_session

if TYPE_CHECKING:
    import torch

# The exporter keeps global state, and so do PyTorch's precision flags.
_TORCH_LOCK = threading.RLock()
_MAX_CONVERSIONS = 4
# A sigmoid or softmax shrinks this to well under the 1e-4 that scores may differ by.
_TOLERANCE = 5e-5


class Network(Backend[Options]):
    """A back end that is one `torch.nn.Module` from images to outputs."""

    concurrent = True
    packages: ClassVar[tuple[str, ...]] = ("torch",)

    @abstractmethod
    def build(self) -> "torch.nn.Module":
        """Make the network with its weights, in evaluation mode."""

    def load(self) -> Runner:
        require(*self.packages)
        key = repr((self.setup.key, *self.identity(), *map(version, self.packages)))
        return NetworkRunner(self.build, self.setup, key)


def require(*packages: str) -> None:
    """Refuse clearly if the PyTorch extra is not installed."""
    if missing := [name for name in packages if find_spec(name) is None]:
        raise InputError(
            f'This model needs {" and ".join(missing)}. Install it with: pip install ".[torch]"'
        )


@contextmanager
def full_precision() -> Iterator[None]:
    """Keep a GPU from TF32, which would move scores in their third decimal."""
    import torch

    before = torch.get_float32_matmul_precision()
    torch.set_float32_matmul_precision("highest")
    try:
        with torch.backends.cudnn.flags(enabled=True, deterministic=True, allow_tf32=False):
            yield
    finally:
        torch.set_float32_matmul_precision(before)


class NetworkRunner:
    """Runs what `build` gives. `key` names it among the conversions; None never converts it."""

    def __init__(
        self,
        build: Callable[[], "torch.nn.Module"],
        setup: Setup,
        key: str | None,
        *,
        batched: bool = True,
    ) -> None:
        self._build, self._card = build, setup.card
        self._device = torch_device(setup.device)
        can_convert = self._device == "cpu" and setup.fixed_size and not setup.card.fixed_batch
        self._key = key if can_convert else None
        self._padded = batched and self._device != "cpu" and setup.fixed_size
        self._network: torch.nn.Module | None = None
        self._placed = self._device == "cpu"
        self._sessions: dict[tuple[int, ...], Any] = {}

    def __call__(self, batch: list[Array]) -> Array:
        if self._card.fixed_batch:
            return self._eager(stacked(batch))
        # Kernels, and so the last digits, change with a batch's size: keep that constant.
        if self._padded:
            filler = batch[-1:] * (self._card.batch_size - len(batch))
            return self._eager(stacked(batch + filler))[: len(batch)]
        return np.concatenate([self._one(stacked([pixels])) for pixels in batch])

    def _one(self, tensor: Array) -> Array:
        if self._key is not None and tensor.shape not in self._sessions:
            with _TORCH_LOCK:
                if tensor.shape not in self._sessions and len(self._sessions) < _MAX_CONVERSIONS:
                    self._sessions[tensor.shape] = self._session(tensor)
        if session := self._sessions.get(tensor.shape):
            return np.asarray(session.run(None, {conversions.INPUT: tensor})[0])
        return self._eager(tensor)

    def _eager(self, tensor: Array) -> Array:
        import torch

        with _TORCH_LOCK, nullcontext() if self._device == "cpu" else full_precision():
            if self._network is None:
                self._network = self._build()
            try:
                if not self._placed:
                    self._network, self._placed = self._network.to(self._device), True
                with torch.no_grad():
                    outputs = self._network(torch.from_numpy(tensor).to(self._device))
            except torch.cuda.OutOfMemoryError as error:
                raise InputError(
                    "The GPU is out of memory. Lower the card's batch_size, or use --device cpu."
                ) from error
            except (RuntimeError, AssertionError, ValueError) as error:
                shape = list(tensor.shape[1:])
                raise ImageError(f"the network failed on the shape {shape}: {error}") from error
            if not isinstance(outputs, torch.Tensor):
                kind = type(outputs).__name__
                raise InputError(f"{self._card.name} must return one tensor, not a {kind}.")
            return outputs.float().cpu().numpy()

    def _session(self, tensor: Array) -> Any:
        name = hashlib.sha256(repr((self._key, tensor.shape)).encode()).hexdigest()
        path = cache_folder() / "networks" / f"{name}.onnx"
        if path.is_file():
            with suppress(Exception):  # A damaged conversion is simply made again.
                return open_session(path)
        expected = self._eager(tensor)
        assert self._network is not None
        try:
            converted = conversions.convert(self._network, tensor.shape)
            session = open_session(converted)
            found = session.run(None, {conversions.INPUT: tensor})[0]
        except Exception:  # Any network that cannot be converted still runs in PyTorch.
            return None
        if not np.allclose(found, expected, rtol=1e-5, atol=_TOLERANCE):
            return None
        self._network = None
        with suppress(OSError):
            cache_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
            conversions.save(converted, path)
        return session
