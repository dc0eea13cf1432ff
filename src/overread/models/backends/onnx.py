"""Running ONNX files with ONNX Runtime."""

import mmap
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np

from overread.arrays import Array
from overread.errors import InputError
from overread.images.image import ImageError
from overread.models.backends.base import Backend, Runner, stacked
from overread.models.card import Part
from overread.models.weights import content_hash

_TYPES = {"tensor(float)": np.float32, "tensor(float16)": np.float16, "tensor(double)": np.float64}
# How the format encodes the name of a file of external weights: a key, then a length and text.
_EXTERNAL = re.compile(rb"\n\x08location\x12([\x01-\x7f])")


class OnnxOptions(Part):
    layout: Literal["NCHW", "NHWC"] | None = None
    output: str | None = None


class Onnx(Backend[OnnxOptions]):
    """A network with one image input. `output` names which of several outputs to use."""

    options_type = OnnxOptions
    concurrent = True

    def identity(self) -> Sequence[str]:
        path = self.setup.files["weights"]
        if not path.is_file() or not path.stat().st_size:
            raise InputError(f"{path} is not an ONNX file.")
        with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            names = {data[at.end() : at.end() + at[1][0]] for at in _EXTERNAL.finditer(data)}
        files = [path.parent / name.decode(errors="replace") for name in sorted(names)]
        return [content_hash(file) for file in files if file.is_file()]

    def load(self) -> Runner:
        path = self.setup.files["weights"]
        providers = _providers(self.setup.device)
        try:
            session = open_session(path, providers)
        except Exception as error:  # ONNX Runtime's errors share no narrower base.
            raise InputError(f"{path} cannot be loaded as an ONNX model: {error}") from error
        on_gpu = session.get_providers()[0] != "CPUExecutionProvider"
        return _SessionRunner(
            session, self.options, path, self.setup.card.batch_size if on_gpu else 1
        )


def open_session(model: Path | bytes, providers: Sequence[Any] = ("CPUExecutionProvider",)) -> Any:
    """Open a session that uses one core a call, since each of our threads makes its own calls."""
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(model, options, providers=list(providers))


def _providers(device: str) -> list[Any]:
    import onnxruntime

    has_cuda = "CUDAExecutionProvider" in onnxruntime.get_available_providers()
    if has_cuda and (device == "auto" or device.startswith("cuda")):
        # TF32 would move scores in their third decimal.
        settings = {"device_id": int(device.partition(":")[2] or 0), "use_tf32": 0}
        return [("CUDAExecutionProvider", settings), "CPUExecutionProvider"]
    if device not in ("auto", "cpu"):
        raise InputError(
            f"ONNX Runtime cannot use the device {device!r} here. For an NVIDIA GPU, install "
            "onnxruntime-gpu in place of onnxruntime."
        )
    return ["CPUExecutionProvider"]


class _SessionRunner:
    """Feeds a session batches of one size, so that a score never depends on its batch."""

    def __init__(self, session: Any, options: OnnxOptions, path: Path, batch_size: int) -> None:
        inputs, outputs = session.get_inputs(), [output.name for output in session.get_outputs()]
        if len(inputs) != 1 or inputs[0].type not in _TYPES or len(inputs[0].shape) not in (0, 4):
            found = ", ".join(f"{each.name} {each.type} {each.shape}" for each in inputs)
            raise InputError(f"{path} must take one floating-point batch of images, not {found}.")
        if options.output not in outputs and (options.output or len(outputs) > 1):
            raise InputError(
                f"{path} has the outputs {', '.join(outputs)}. Name one in the card, "
                "as in options: {output: NAME}."
            )
        self._session, self._input, self._output = session, inputs[0], options.output or outputs[0]
        self._shape: list[Any]
        count, *self._shape = inputs[0].shape or [None] * 4
        self._size = count if isinstance(count, int) and count > 0 else batch_size
        guess = self._shape[2] in (1, 3) and self._shape[0] not in (1, 3)
        self._channels_last = options.layout == "NHWC" if options.layout else guess

    def __call__(self, batch: list[Array]) -> Array:
        starts = range(0, len(batch), self._size)
        return np.concatenate([self._run(batch[start : start + self._size]) for start in starts])

    def _run(self, images: list[Array]) -> Array:
        tensor = stacked(images + images[-1:] * (self._size - len(images)))
        tensor = tensor.transpose(0, 2, 3, 1) if self._channels_last else tensor
        sizes = zip(self._shape, tensor.shape[1:], strict=True)
        if any(isinstance(wanted, int) and wanted != given for wanted, given in sizes):
            raise ImageError(
                f"the card's steps give the shape {list(tensor.shape[1:])} but the network takes "
                f"{self._shape}; add a resize, grey or rgb step"
            )
        feed = {self._input.name: np.ascontiguousarray(tensor, _TYPES[self._input.type])}
        try:
            result = self._session.run([self._output], feed)[0]
        except Exception as error:
            raise ImageError(f"the network failed: {error}") from error
        return np.reshape(result, (self._size, -1))[: len(images)]
