"""`overread.demo`: write simulated inputs as ordinary files, and analyse them."""

import tempfile
from dataclasses import replace
from importlib import import_module
from pathlib import Path

from overread.arguments import PathLike
from overread.errors import InputError
from overread.reporting.folder import check_folder
from overread.reporting.owned_files import replace_files
from overread.results.results import Results

TOUR = ("study", "audit", "monitor")
NAMES = (*TOUR, "hospital", "paper")
SIMULATED = "All data here are simulated: no such patient, hospital or model exists."


def run_one(name: str, inputs: Path, out: Path) -> Results:
    """Write one demo's input files, and save their results."""
    check_folder(out)
    # The files are made elsewhere first, so that they cannot overwrite any of the user's.
    with tempfile.TemporaryDirectory() as scratch:
        results: Results = import_module(f"overread.demos.{name}").run(Path(scratch))
        made = sorted(path for path in Path(scratch).rglob("*") if path.is_file())
        files = {path.relative_to(scratch).as_posix(): path.read_bytes() for path in made}
    files = {name: data for name, data in files.items() if "__pycache__" not in name}
    replace_files(inputs, files, job="demo")
    results = replace(results, summary=(SIMULATED, *results.summary))
    results.save(out)
    return results


def folders(out: Path, only: str | None) -> dict[str, tuple[Path, Path]]:
    """Give each demo's folder of inputs and its folder of results."""
    if only is None:
        return {
            name: (out / name, out if name == TOUR[0] else out / name / "results") for name in TOUR
        }
    if only not in NAMES:
        raise InputError(f"There is no demo {only!r}. Choose one of {', '.join(NAMES)}.")
    return {only: (out, out / "results")}


def demo(*, out: PathLike = "overread-demo", only: str | None = None) -> dict[str, Results]:
    """Run the demos of a study, an audit and a year of monitoring, or `only` one.

    The study's report is `out/report.html`; each demo's inputs are in a folder of its name, with
    the others' reports in `results` there. With `only`, the inputs go straight into `out`.
    """
    return {name: run_one(name, *where) for name, where in folders(Path(out), only).items()}
