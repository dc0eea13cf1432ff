"""The options that say how to read a dataset's files."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, Literal, get_args

from numpy.typing import ArrayLike

from overread.errors import InputError
from overread.tables.names import listed

Blank = Literal["drop", "negative", "no-finding"]
StatedScale = Literal["probability", "percent", "logit", "log-probability", "score", "decision"]
Repeats = Literal["first", "last", "drop", "mean", "max"]
MatchIds = Literal["exact", "loose"]
Layout = Literal[
    "plain",
    "chexpert",
    "mimic",
    "nih",
    "nih-google",
    "openi",
    "openi-automatic",
    "vindr",
    "padchest",
    "ricord",
]
_CHOICES = {
    "blank": Blank,
    "scale": StatedScale,
    "repeats": Repeats,
    "match_ids": MatchIds,
    "layout": Layout,
}
_LISTS = ("id", "score", "by", "where", "findings", "order", "vocabulary", "merges")


@dataclass(frozen=True)
class Reading:
    """How to read one dataset. Whatever is left unset is inferred and noted.

    An option that takes a list also takes one string, or None.

    Attributes
    ----------
    id
        Columns that identify a case. `A=B` names a column that the files spell differently.
    patient, weight
        A column of either file, or an array beside arrays.
    patient_pattern
        A regular expression whose first group finds the patient in the id or a path.
    label, positive
        The reference standard's column, and the value of it that means positive.
    score, scale
        The columns of model output, and what their numbers are.
    by
        Subgroups, each `COL`, `COL:CUT,CUT` or `A*B`.
    where
        Conditions `COL=VALUE` or `COL=A,B` that a row must meet.
    findings
        The only findings to keep.
    order
        The classes from lowest to highest, which makes them ordered.
    blank
        What an empty label is: unknown (`drop`), `negative`, or negative only where the case is
        marked No Finding (`no-finding`).
    repeats
        What to do where rows with one id disagree. Unset, that is an error.
    match_ids
        `loose` joins ids that differ in leading zeros or case; `exact` joins only equal ids.
    layout, votes
        A public dataset's own format, and how many of its readers must mark a finding.
    vocabulary, merges
        Files that extend the vocabulary, and the contested merges to apply.
    min_patients
        At 1 or less, grouping by an identifier is allowed.
    """

    id: Sequence[str] = ()
    patient: "str | ArrayLike | None" = None
    patient_pattern: str | None = None
    label: str | None = None
    positive: str | None = None
    score: Sequence[str] = ()
    scale: StatedScale | None = None
    weight: "str | ArrayLike | None" = None
    by: Sequence[str] = ()
    where: Sequence[str] = ()
    findings: Sequence[str] = ()
    order: Sequence[str] = ()
    blank: Blank = "drop"
    repeats: Repeats | None = None
    match_ids: MatchIds | None = None
    layout: Layout | None = None
    votes: int | None = None
    vocabulary: Sequence[str] = ()
    merges: Sequence[str] = ()
    min_patients: int = 10

    def __post_init__(self) -> None:
        for name in _LISTS:
            given = getattr(self, name)
            given = [given] if isinstance(given, str | os.PathLike) else given
            if name == "order" and given is not None and len(given) == 1:
                given = str(given[0]).split(",")
            texts = (str(value).strip() for value in (() if given is None else given))
            self._set(name, tuple(dict.fromkeys(texts)))
        if self.positive is not None:
            self._set("positive", str(self.positive))
        self._set("blank", self.blank or "drop")
        for name, choices in _CHOICES.items():
            if (given := getattr(self, name)) is not None:
                self._set(name, str(given).lower().replace("_", "-"))
                if getattr(self, name) not in get_args(choices):
                    allowed = listed(get_args(choices))
                    raise InputError(f"{name} is {given!r}, but must be one of {allowed}.")

    def _set(self, name: str, value: Any) -> None:
        object.__setattr__(self, name, value)

    def stated(self) -> dict[str, Any]:
        """Give the options that differ from their defaults, as JSON values."""
        stated: dict[str, Any] = {}
        for option in fields(self):
            value = getattr(self, option.name)
            if not isinstance(value, str | int | tuple | None):
                stated[option.name] = "(array)"
            elif value != option.default:
                stated[option.name] = list(value) if isinstance(value, tuple) else value
        return stated


OPTION_NAMES = tuple(option.name for option in fields(Reading))
