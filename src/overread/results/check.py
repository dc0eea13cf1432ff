"""The outcome of one check."""

from dataclasses import dataclass
from typing import Literal

Status = Literal["passed", "flagged", "skipped"]


@dataclass(frozen=True)
class Check:
    """A check's permanent code, its status, what it concerns, and a sentence on what was found."""

    code: str
    status: Status
    message: str
    dataset: str | None = None
    model: str | None = None
    finding: str | None = None
