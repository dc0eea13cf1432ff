"""Locking claims and judging them."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from overread.claims.checking import check as check
    from overread.claims.locking import lock as lock

_HOMES = {"check": "checking", "lock": "locking"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'overread.claims' has no attribute {name!r}")
    return getattr(import_module(f"overread.claims.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return list(_HOMES)
