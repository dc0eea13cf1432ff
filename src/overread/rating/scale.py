"""What raters are asked: the options on offer, and the findings that they apply to."""

from collections.abc import Sequence
from dataclasses import dataclass

from overread.errors import InputError
from overread.tables.cells import value_key

# The name of the one question in a study without findings. It is also the consensus table's
# column, which `evaluate` and `audit` then take with no option.
ONE_QUESTION = "label"
MOST_OPTIONS = 50


@dataclass(frozen=True)
class Scale:
    """The options in the order shown, whether they are grades, and the questions they answer."""

    options: tuple[str, ...]
    ordered: bool = False
    findings: tuple[str, ...] = (ONE_QUESTION,)

    def __str__(self) -> str:
        options = (" < " if self.ordered else ", ").join(self.options)
        asked = "" if self.findings == (ONE_QUESTION,) else f" for {', '.join(self.findings)}"
        return options + asked


def _split(names: str | Sequence[object], option: str) -> tuple[str, ...]:
    """Split `A,B,C`, or take a sequence as it is; refuse blanks and repeats."""
    parts = names.split(",") if isinstance(names, str) else names
    cleaned = tuple(str(part).strip() for part in parts)
    if "" in cleaned or len(set(map(value_key, cleaned))) < len(cleaned):
        raise InputError(f"{option} {names!r} has a blank or repeated name. Give each name once.")
    if len(cleaned) > MOST_OPTIONS:
        raise InputError(f"{option} has {len(cleaned)} names; the limit is {MOST_OPTIONS}.")
    return cleaned


def make_scale(
    options: str | Sequence[object] | None,
    ordered: bool | None = None,
    findings: Sequence[str] = (),
) -> Scale:
    """Build a scale from the user's options. Three or more whole numbers are taken as grades."""
    names = _split(options or ("absent", "present"), "--scale")
    if len(names) < 2:
        raise InputError(f"--scale has only {names[0]!r}. Give two or more, as in --scale no,yes.")
    if ordered is None:
        numbers = [int(name) for name in names if name.removeprefix("-").isdecimal()]
        ordered = len(numbers) == len(names) > 2 and numbers == sorted(numbers)
    return Scale(names, ordered, _split(findings or (ONE_QUESTION,), "--finding"))
