"""Repeat the fetal-heart quality experiment, audit it, and judge the claims made for it."""

import argparse
import shutil
import sys
from pathlib import Path

from crops import write_crops
from network import CLASSES, train

import overread


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("focus", type=Path, help="FOCUS: a folder with labels.csv and images")
    parser.add_argument("unaltered", type=Path, help="real images: a folder or a table of files")
    parser.add_argument("out", type=Path, help="a folder for the crops, network and results")
    given = parser.parse_args()

    given.out.mkdir(parents=True, exist_ok=True)
    claims = given.out / "claims.yaml"
    if not claims.exists():
        shutil.copy(Path(__file__).with_name("claims.yaml"), claims)
        overread.claims.lock(claims)

    crops = write_crops(given.focus, given.out)
    results = overread.audit(
        crops,
        model=train(crops),
        unaltered=given.unaltered,
        source="source",
        quality=CLASSES,
        sample=30,
        out=given.out / "audit",
    )
    verdicts = overread.claims.check(claims, results, out=given.out / "verdicts")
    print(*results.summary, *results.checks["message"], *verdicts.summary, sep="\n\n")
    return verdicts.details["exit_status"]


if __name__ == "__main__":
    sys.exit(main())
