"""Converting a PyTorch network for ONNX Runtime, and keeping the result between runs."""

import io
import secrets
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from overread.files import replacing

if TYPE_CHECKING:
    import torch

INPUT = "image"
# Shapes and other small constants must stay in the graph, where they are read as it is optimised.
_SMALL_BYTES = 1024
_ALIGNMENT = 64


def convert(network: "torch.nn.Module", shape: tuple[int, ...]) -> bytes:
    """Trace a network on an input of this shape, and give it in ONNX's format."""
    import torch

    # Tracing noise keeps patients' pixels out of the file, and makes a later check a real one.
    noise = np.random.default_rng(0).standard_normal(shape, dtype=np.float32)
    file: Any = io.BytesIO()
    with warnings.catch_warnings(), torch.no_grad():
        warnings.simplefilter("ignore")
        example = (torch.from_numpy(noise),)
        torch.onnx.export(network, example, file, input_names=[INPUT], dynamo=False)
    return bytes(file.getvalue())


def save(converted: bytes, path: Path) -> None:
    """Write a conversion with its weights in a second file, which opens four times faster."""
    import onnx
    from onnx.external_data_helper import set_external_data

    model = onnx.load_model_from_string(converted)
    # A name of its own keeps two runs that convert at once from pairing each other's files.
    weights = path.with_suffix(f".{secrets.token_hex(4)}.weights")
    # The weights are put in place first, so a graph is never found without them.
    with replacing(path) as graph, replacing(weights) as scratch, scratch.open("wb") as file:
        for tensor in model.graph.initializer:
            if len(data := tensor.raw_data) > _SMALL_BYTES:
                set_external_data(tensor, weights.name, file.tell(), len(data))
                tensor.ClearField("raw_data")
                file.writelines([data, bytes(-len(data) % _ALIGNMENT)])
        graph.write_bytes(model.SerializeToString())
