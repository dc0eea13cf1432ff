"""Counts and lists of names, as messages and reports write them."""

import re
from collections.abc import Iterable

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def plural(amount: int, noun: str, many: str = "") -> str:
    """Write `1 patient` or `6,187 patients`; `many` is a plural that takes more than an s."""
    return f"{amount:,} {noun if amount == 1 else many or noun + 's'}"


def listed(items: Iterable[str], limit: int | None = None) -> str:
    """Write `a, b and c`; past `limit` items, `a, b and 5 more`."""
    names = list(items)
    if limit is not None and len(names) > limit + 1:
        names = [*names[:limit], f"{len(names) - limit:,} more"]
    return " and ".join(filter(None, (", ".join(names[:-1]), *names[-1:])))


def quoted(values: Iterable[object], limit: int = 12) -> str:
    """Write `'a', 'b' and 5 more`: the first few of a user's values, each cut short if long."""
    every = [repr(str(value)[:60]) for value in values]
    more = f" and {len(every) - limit:,} more" if len(every) > limit else ""
    return ", ".join(every[:limit]) + more


def printable(text: str) -> str:
    """Keep a name in a user's file from moving the cursor or recolouring the terminal."""
    return _CONTROL.sub(" ", text)
