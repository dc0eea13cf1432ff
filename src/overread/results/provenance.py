"""What a run was made from, so that it can be repeated and checked."""

import platform
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import version
from typing import Any


@dataclass(frozen=True)
class Input:
    """One input, known by its role (such as `truth`) and content, never by its path."""

    role: str
    sha256: str
    rows: int


@cache
def _versions() -> dict[str, str]:
    packages = ("overread", "numpy", "scipy", "numba", "polars")
    return {"python": platform.python_version(), **{name: version(name) for name in packages}}


@dataclass(frozen=True)
class Provenance:
    """Inputs, options, versions and the time of a run.

    `options` holds every setting that can change a number, as JSON values under the names of
    the Python function's keywords. It holds no path and no identifier.
    """

    inputs: tuple[Input, ...] = ()
    options: dict[str, Any] = field(default_factory=dict)
    versions: dict[str, str] = field(default_factory=lambda: dict(_versions()))
    created: str = field(default_factory=lambda: datetime.now(UTC).isoformat())
