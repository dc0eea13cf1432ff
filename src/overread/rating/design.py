"""The organiser's choices for a study, checked and stored at each start."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from overread.errors import InputError
from overread.images.image import Frame
from overread.rating import intake, masks, people
from overread.rating.database import Connection, settings, store_settings, stored_scale
from overread.rating.scale import make_scale
from overread.tables.names import key
from overread.tables.reading import Source

_DEFAULTS = {"instructions": "", "reads": None, "repeats": 0.05, "seed": 0, "frame": "first"}
# Columns of the consensus table, in which each finding gets a column too.
_RESERVED = set(map(key, ("id", "file", "patient_id", "split", "decided_by")))


@dataclass(frozen=True)
class Design:
    """The options of `overread.rate` that shape a study. None leaves a setting as it is."""

    images: "Source | None"
    scale: str | Sequence[object] | None
    ordered: bool | None
    findings: Sequence[str]
    instructions: str | None
    raters: Sequence[str]
    adjudicators: Sequence[str]
    reads: int | None
    repeats: float | None
    masks: Sequence[str | Sequence[float]]
    patient: str | None
    frame: Frame | None
    seed: int | None

    def __post_init__(self) -> None:
        if self.reads is not None and not 1 <= self.reads <= people.MOST_PEOPLE:
            raise InputError(f"--reads is {self.reads}. Give the number of raters for each image.")
        if self.repeats is not None and not 0 <= self.repeats <= 1:
            raise InputError(
                f"--hidden-repeats is {self.repeats}. Give a share from 0 to 1, such as 0.1."
            )
        if self.seed is not None and self.seed < 0:
            raise InputError(f"--seed is {self.seed}. Give a whole number from 0.")
        if self.frame not in (None, "first", "middle", "last"):
            raise InputError(f"--frame is {self.frame!r}. Give first, middle or last.")


def _store_scale(sql: Connection, design: Design) -> None:
    """Store a new study's scale, or refuse to change a running study's."""
    if "options" not in settings(sql):
        if design.images is None or not (design.scale or design.findings):
            raise InputError(
                "A new study needs images and a scale, as in: "
                "overread rate IMAGES --scale no,yes --db FILE"
            )
        scale = make_scale(design.scale, design.ordered, design.findings)
        if clash := [name for name in scale.findings if key(name) in _RESERVED]:
            raise InputError(f"A finding cannot be named {min(clash)!r}. Choose another name.")
        store_settings(sql, **vars(scale), **_DEFAULTS, study_id=secrets.token_hex(8))
        return
    stored = stored_scale(sql)
    ordered = stored.ordered if design.ordered is None else design.ordered
    asked = make_scale(design.scale or stored.options, ordered, design.findings or stored.findings)
    if asked != stored:
        raise InputError(
            f"This study's scale is {stored}, and it cannot change to {asked}. "
            "Leave the scale out to resume, or start a new study with another --db."
        )


def apply(sql: Connection, design: Design) -> list[str]:
    """Create or update the study, and give the notes that the organiser should see."""
    _store_scale(sql, design)
    given: dict[str, Any] = {name: getattr(design, name) for name in _DEFAULTS}
    store_settings(sql, **{name: value for name, value in given.items() if value is not None})
    notes = [] if design.images is None else intake.take_in(sql, design.images, design.patient)
    for box in design.masks:
        masks.add(sql, masks.parse(box))
    return notes + intake.inspect_files(sql, settings(sql)["frame"])


def new_tokens(sql: Connection, design: Design) -> tuple[str, dict[str, str]]:
    """Issue the organiser's token, and one by name for each person who is new to the study."""
    tokens = {}
    roles: dict[people.Role, Sequence[str]] = {
        "rater": design.raters,
        "adjudicator": design.adjudicators,
    }
    for role, names in roles.items():
        for name in names:
            if not people.find(sql, name, role):
                label = f"{name} ({role})" if name in tokens else name
                tokens[label] = people.issue(sql, people.add(sql, name, role))
    organiser = people.find(sql, "organiser", "organiser")
    return people.issue(sql, organiser or people.add(sql, "organiser", "organiser")), tokens
