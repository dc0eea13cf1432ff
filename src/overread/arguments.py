"""The forms in which the public functions take their arguments."""

import os
from collections.abc import Iterable, Mapping
from typing import TypeAlias, TypeVar, cast

Item = TypeVar("Item")
PathLike: TypeAlias = str | os.PathLike[str]


def several(given: Item | Iterable[Item] | None) -> tuple[Item, ...]:
    """Read an argument that takes no value, one, or many. A text or a mapping is one value."""
    if given is None:
        return ()
    if isinstance(given, Iterable) and not isinstance(given, str | Mapping):
        return tuple(given)
    return (cast(Item, given),)
