"""Options that several commands share, each spelled and explained once."""

from pathlib import Path
from typing import Annotated

from typer import Option


def valued(metavar: str, meaning: str) -> object:
    """Declare an option that takes a value."""
    return Option(metavar=metavar, help=meaning)


Out = Annotated[Path, Option("--out", metavar="DIR", help="Folder for the results.")]
Truth = Annotated[
    Path | None, Option(metavar="FILE", help="Reference standard, if it is in a separate file.")
]
Id = Annotated[
    list[str] | None,
    Option("--id", metavar="COL", help="Column that identifies a case. Repeat for a joint key."),
]
Patient = Annotated[str | None, Option(metavar="COL", help="Column that identifies the patient.")]
PatientPattern = Annotated[
    str | None,
    Option(metavar="REGEX", help="Pattern that finds the patient in a case's id or path."),
]
Label = Annotated[str | None, Option(metavar="COL", help="Column of the reference standard.")]
Positive = Annotated[str | None, Option(metavar="VALUE", help="The label that means positive.")]
Score = Annotated[
    list[str] | None, Option(metavar="COL", help="Column of model output. Repeat for several.")
]
Weight = Annotated[str | None, Option(metavar="COL", help="Column of sampling weights.")]
By = Annotated[
    list[str] | None,
    Option(metavar="COL[:CUT,CUT]", help="Column to form subgroups by. Repeat for several."),
]
MinPatients = Annotated[
    int, Option(metavar="N", help="Subgroups with fewer patients are withheld from shared files.")
]
ConfidenceLevel = Annotated[float, Option(metavar="LEVEL", help="Level of every interval.")]
Resamples = Annotated[int, Option(metavar="N", help="Number of patient-level resamples.")]
Seed = Annotated[int, Option(metavar="N", help="Seed of every random choice.")]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Run on the Dask cluster at this address.")
]
MatchIds = Annotated[
    str | None, Option(metavar="exact|loose", help="Join ids that differ in leading zeros or case.")
]
Blank = Annotated[
    str | None, Option(metavar="drop|negative|no-finding", help="What empty labels become.")
]
Layout = Annotated[
    str | None, Option(metavar="NAME", help="A public dataset's label format, if not recognised.")
]
Comparator = Annotated[
    bool, Option("--comparator", help="The labels are no reference standard: say agreement.")
]
Cache = Annotated[bool, Option(help="Reuse and store scores by image and model.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Repeats = Annotated[
    str | None,
    Option(metavar="first|last|drop|mean|max", help="What to do where rows of one id disagree."),
]
