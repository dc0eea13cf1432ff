"""The options that say how to read a dataset's files."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Literal, get_args

from numpy.typing import ArrayLike

from overread.arguments import several
from overread.errors import InputError
from overread.words import quoted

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
    "repeats": Repeats,
    "match_ids": MatchIds,
    "layout": Layout,
}
_LISTS = (
    "id",
    "score",
    "scale",
    "rename",
    "by",
    "where",
    "finding",
    "order",
    "vocabulary",
    "merge",
)


def choice(value: Any) -> Any:
    """Spell an option's value as its choices are spelled."""
    return value.strip().lower().replace("_", "-") if isinstance(value, str) else value


def _checked(name: str, value: Any, choices: Any) -> Any:
    if choice(value) not in get_args(choices):
        raise InputError(f"{name} is {value!r}, but must be one of {quoted(get_args(choices))}.")
    return choice(value)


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
        The columns of model output, and what their numbers are. `NAME=` before either limits it
        to the predictions of that name.
    by
        Subgroups, each `COL`, `COL:CUT,CUT` or `A*B`.
    where
        Conditions `COL=VALUE` or `COL=A,B` that a row must meet.
    finding
        The only findings to keep.
    order
        The classes from lowest to highest, which makes them ordered.
    rename
        Columns to rename first, each `NEW=OLD`, in whichever files have them.
    blank
        What an empty label is: unknown (`drop`), `negative`, or negative only where the case is
        marked No Finding (`no-finding`).
    repeats
        What to do where rows with one id disagree. Unset, that is an error.
    match_ids
        `loose` joins ids that differ in leading zeros or case; `exact` joins only equal ids.
    layout, votes
        A public dataset's own format, and how many of its readers must mark a finding.
    vocabulary, merge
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
    scale: Sequence[str] = ()
    weight: "str | ArrayLike | None" = None
    by: Sequence[str] = ()
    where: Sequence[str] = ()
    finding: Sequence[str] = ()
    order: Sequence[str] = ()
    rename: Sequence[str] = ()
    blank: Blank = "drop"
    repeats: Repeats | None = None
    match_ids: MatchIds | None = None
    layout: Layout | None = None
    votes: int | None = None
    vocabulary: Sequence[str] = ()
    merge: Sequence[str] = ()
    min_patients: int = 10

    def __post_init__(self) -> None:
        for name in _LISTS:
            given = several(getattr(self, name))
            if name == "order" and len(given) == 1:
                given = several(str(given[0]).split(","))
            self._set(name, tuple(dict.fromkeys(str(value).strip() for value in given)))
        if self.positive is not None:
            self._set("positive", str(self.positive))
        self._set("blank", self.blank or "drop")
        for name, choices in _CHOICES.items():
            if (given := getattr(self, name)) is not None:
                self._set(name, _checked(name, given, choices))
        for scale in self.scale:
            _checked("scale", scale.rpartition("=")[2], StatedScale)

    def for_model(self, name: str, others: Collection[str]) -> "Reading":
        """Give the options for one table of predictions, among those with the `others` names."""

        def own(entries: Sequence[str]) -> list[str]:
            named = [e.removeprefix(f"{name}=") for e in entries if e.startswith(f"{name}=")]
            return named or [e for e in entries if not any(e.startswith(f"{n}=") for n in others)]

        scales = [choice(scale) for scale in own(self.scale) if "=" not in scale]
        for scale in self.scale:
            if "=" in scale and scale.rpartition("=")[0] not in others:
                raise InputError(f"--scale {scale} names no model. There are {quoted(others)}.")
        if len(scales) > 1:
            raise InputError("Give one --scale for all models, or one each as NAME=SCALE.")
        return replace(self, score=own(self.score), scale=scales)

    @property
    def label_repeats(self) -> Repeats | None:
        """The policy for labels that disagree, which have no mean or maximum."""
        return None if self.repeats in ("mean", "max") else self.repeats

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
