"""Which ratings say that a finding is present."""

from dataclasses import dataclass

import numpy as np

from overread.arrays import Ints
from overread.errors import InputError
from overread.rating.panel import Panel
from overread.reader_study.settings import Settings
from overread.tables import cells
from overread.words import quoted


@dataclass(frozen=True)
class Calls:
    """Ratings as 1, 0 or -1 for no call, and the rule in words."""

    codes: Ints
    rule: str


def _mapped(panel: Panel, meanings: Ints, rule: str) -> Calls:
    return Calls(np.append(meanings, -1).astype(np.int32)[panel.codes], rule)


def option_named(panel: Panel, name: str | None) -> int | None:
    """Find an option despite letter case and separators."""
    keys = [cells.value_key(option) for option in panel.options]
    return keys.index(wanted) if (wanted := cells.value_key(name or "")) in keys else None


def one_class(panel: Panel, option: int) -> Calls:
    """Call a case positive if it was put in this class, and negative if in any other."""
    meanings = (np.arange(len(panel.options)) == option).astype(np.int32)
    return _mapped(panel, meanings, f"A rating of {panel.options[option]!r} is positive.")


def _cut(panel: Panel, lowest: str | None) -> float:
    """Give the level from which a rating is positive: the stated one, or the scale's middle."""
    low, high = float(panel.levels[0]), float(panel.levels[-1])
    if lowest is None:
        top = next((top for top in (1, 100) if top / 10 < high <= top and low >= 0), None)
        return top / 2 if top and panel.kind == "scores" else (low + high) / 2
    if (option := option_named(panel, lowest)) is not None:
        return float(panel.levels[option])
    try:
        if not panel.options and low < float(lowest) <= high:
            return float(lowest)
    except ValueError:
        pass
    scale = quoted(panel.options) or f"numbers above {low:g}, up to {high:g}"
    raise InputError(f"--positive-from is {lowest!r}, but the ratings are {scale}.")


def positive_calls(panel: Panel, settings: Settings, *names: str) -> Calls | None:
    """Make each rating a call, or give None if nothing says which classes are positive.

    `names` are further names that the positive class may have, such as the finding's.
    """
    if panel.kind != "classes":
        cut = _cut(panel, settings.positive_from)
        above = panel.levels >= cut
        shown = panel.options[int(above.argmax())] if panel.options else f"{cut:g}"
        return _mapped(panel, above.astype(np.int32), f"A rating of {shown} or more is positive.")
    if settings.positive_from is not None and len(panel.options) > 2:
        raise InputError("--positive-from needs grades. List them with --scale and add --ordered.")
    meanings = [cells.label_meaning(option) for option in panel.options]
    named = [option_named(panel, name) for name in (settings.positive_from, settings.positive)]
    if None in meanings:
        named += [option_named(panel, name) for name in names]
        if set(meanings) == {0, None} and len(meanings) == 2:  # Such as normal and pneumonia.
            named.append(meanings.index(None))
    option = next((option for option in named if option is not None), None)
    if None not in meanings and (option is None or meanings[option] == 1):
        return _by_meaning(panel, np.maximum(np.array(meanings), -1))
    return None if option is None else one_class(panel, option)


def _by_meaning(panel: Panel, meanings: Ints) -> Calls:
    """Call ratings such as yes, no and uncertain by what they say."""
    options = np.array(panel.options)
    rule = f"A rating of {quoted(options[meanings == 1]) or 1} is positive"
    unsure = quoted(options[meanings < 0])
    return _mapped(panel, meanings, f"{rule}, and {unsure} is no call." if unsure else f"{rule}.")
