"""Time Overread beside its peers and print a Markdown table."""

import argparse
import math
import os
import pkgutil
import tempfile
from importlib import import_module
from pathlib import Path

from benchmarks import cases
from benchmarks.harness import Case, measure

SIZES = ("small", "usual", "large")
AREAS = [module.name for module in pkgutil.iter_modules(cases.__path__)]


def _seconds(taken: float) -> str:
    return f"{taken:.3g}" if taken < 100 else f"{taken:,.0f}"


def row(case: Case, size: str) -> str:
    ours, memory, peer = measure(case)
    against = [case.peer_name, "crashed" * (peer is not None), ""]
    if peer is not None and not math.isnan(peer):
        against[1:] = _seconds(peer), f"{peer / ours:,.1f}x"
    cells = [case.name, size, case.work, _seconds(ours), f"{memory:,.0f}", *against]
    return "| " + " | ".join(cells) + " |"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--only", action="append", choices=AREAS, help="an area; repeatable")
    parser.add_argument("--size", action="append", choices=SIZES, help="a size; repeatable")
    parser.add_argument("--match", default="", help="only cases whose name holds this text")
    parser.add_argument(
        "--data",
        type=Path,
        default=os.environ.get("OVERREAD_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"),
        help="the folder of real data",
    )
    chosen = parser.parse_args()
    print("| Case | Size | Work | Seconds | Peak MB | Peer | Peer's seconds | Ratio |")
    print("|---|---|---|--:|--:|---|--:|--:|")
    for area in chosen.only or AREAS:
        for size in chosen.size or SIZES:
            with tempfile.TemporaryDirectory() as scratch:
                module = import_module(f"benchmarks.cases.{area}")
                for case in module.cases(size, Path(scratch), Path(chosen.data)):
                    if chosen.match in case.name:
                        print(row(case, size), flush=True)


if __name__ == "__main__":
    main()
