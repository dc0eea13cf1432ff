"""The options that say how to read a log, checked before any file is opened."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import TypeAlias

from overread.errors import InputError
from overread.monitoring.periods import PER_YEAR
from overread.tables.options import Reading
from overread.tables.reading import read_table
from overread.tables.times import read_times

Thresholds: TypeAlias = float | str | Sequence[float | str] | Mapping[str, float] | None


@dataclass(frozen=True)
class Settings:
    """How to read a log; `monitor` explains each. `thresholds[None]` holds for every finding."""

    reading: Reading
    every: str = "week"
    time: str | None = None
    patient: str | None = None
    weight: str | None = None
    scale: str | None = None
    comparator: bool = False
    flag: str | None = None
    version: str | None = None
    thresholds: dict[str | None, float] = field(default_factory=dict)
    baseline_from: date | None = None
    baseline_until: date | None = None
    label_delay: int = 0
    date_order: str | None = None
    timezone: str | None = None

    def __post_init__(self) -> None:
        if self.every not in PER_YEAR:
            raise InputError(f"--every is {self.every!r}. Choose day, week or month.")
        at_least("--label-delay", self.label_delay, 0)
        if self.baseline_from and self.baseline_until and self.baseline_from > self.baseline_until:
            raise InputError(
                f"--baseline-from ({self.baseline_from}) is after --baseline-until "
                f"({self.baseline_until}). Swap them."
            )


def at_least(option: str, value: float, least: float) -> None:
    """Refuse a number that is too small, or no number."""
    if not least <= value < math.inf:
        raise InputError(f"{option} is {value}, but must be a number of at least {least:g}.")


def as_day(option: str, given: date | str | None, date_order: str | None) -> date | None:
    """Read a date option in any spelling that a log may use."""
    if given is None or isinstance(given, date):
        return given.date() if isinstance(given, datetime) else given
    try:
        table = read_table({"date": [str(given)]}, role="option")
        found: datetime | None = read_times(table, "date", date_order=date_order)[0]
    except InputError as error:
        if "which could be" in str(error) or str(error).startswith("--"):
            raise InputError(f"{option}: {str(error).rpartition(' holds ')[2]}") from None
        found = None
    if found is None:
        raise InputError(f"{option} is {given!r}, which is no date. Write it like 2025-06-30.")
    return found.date()


def as_thresholds(given: Thresholds) -> dict[str | None, float]:
    """Read `T`, `FINDING=T`, a list of those, or a mapping from finding to threshold."""
    if isinstance(given, Mapping):
        given = [f"{name}={value}" for name, value in given.items()]
    items = given if isinstance(given, list | tuple) else [] if given is None else [given]
    thresholds: dict[str | None, float] = {}
    for item in items:
        name, _, text = str(item).rpartition("=")
        try:
            value = float(text)
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            raise InputError(f"--threshold is {item!r}. Give a number such as 0.5, or FINDING=0.5.")
        if thresholds.setdefault(name.strip() or None, value) != value:
            raise InputError(
                "A deployed model has one threshold for a finding, but two were given."
            )
    return thresholds
