"""Choosing between the processor and a GPU."""

import ctypes
import platform
import re
import sys
from functools import cache
from pathlib import Path

from overread.errors import InputError


def parse_device(given: str) -> str:
    """Check the name of a device, as it is typed or passed."""
    name = str(given).lower()
    if not re.fullmatch(r"auto|cpu|mps|cuda(:[0-9]+)?", name):
        raise InputError(f"--device must be auto, cpu, cuda, cuda:N or mps, not {given!r}.")
    return name


@cache
def torch_device(wanted: str) -> str:
    """Give the device that `auto` means here, or check one that the user named."""
    if wanted == "cpu" or (wanted == "auto" and not _has_gpu_driver()):
        return "cpu"
    import torch

    count = torch.cuda.device_count() if torch.cuda.is_available() else 0
    present = ["cuda"] * bool(count) + [f"cuda:{index}" for index in range(count)]
    present += ["mps"] * torch.backends.mps.is_available() + ["cpu"]
    if wanted != "auto" and wanted not in present:
        raise InputError(f"PyTorch finds no device {wanted!r} here, only {', '.join(present)}.")
    return present[0] if wanted == "auto" else wanted


def _has_gpu_driver() -> bool:
    """Rule a GPU out without importing PyTorch, which takes seconds."""
    if platform.system() == "Darwin" or Path("/dev/kfd").exists():
        return True
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    return True
