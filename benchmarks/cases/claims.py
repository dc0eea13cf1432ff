"""Claims and plans. No peer checks claims, so those cases stand alone."""

import shutil
import subprocess
from collections.abc import Iterator
from functools import partial
from itertools import count, product
from pathlib import Path

import numpy as np
import polars as pl

import overread
from benchmarks.harness import Case, command
from overread.claims.ledger import ledger_path
from overread.results.frames import METRICS, conform
from overread.results.stored import dumps
from overread.stats.proportions import proportion

# Claims, findings in the results (of 8 models and 30 subgroups each), and exams to sample from.
SIZES = {"small": (3, 3, 10_000), "usual": (20, 40, 100_000), "large": (200, 400, 1_000_000)}
FLOORS = {"small": 0.8, "usual": 0.87, "large": 0.89}
GAINS = {"new": 2.0, "old": 1.0}


def scipy_size(expected: float, floor: float) -> int:
    """Find the first size with 80% power from SciPy's exact binomial distribution."""
    from scipy.stats import binom

    for start in count(1, 1000):
        sizes = np.arange(start, start + 1000)
        enough = binom.sf(binom.ppf(0.975, sizes, floor), sizes, expected) >= 0.8
        if enough.any():
            return int(sizes[enough][0])
    raise AssertionError


def pandas_sample(path: Path, out: Path) -> None:
    """Draw and weight a stratified sample as an analyst would by hand."""
    import pandas as pd

    exams = pd.read_csv(path, dtype=str).drop_duplicates("accession").sort_values("accession")
    strata = exams[exams["result"] != "NOT_PROCESSED"].groupby("result")
    sample = strata.sample(200, random_state=0)
    sample.assign(weight=sample["result"].map(strata.size() / 200)).to_csv(out, index=False)


def claim_cases(claims: int, findings: int, scratch: Path) -> Iterator[Case]:
    row = proportion([1] * 270 + [0] * 30).row(metric="sensitivity")
    subgroups = ["all", *(f"site={site}" for site in range(29))]
    rows = (
        {**row, "model": f"m{model}", "finding": f"f{finding}", "subgroup": subgroup}
        for model, finding, subgroup in product(range(8), range(findings), subgroups)
    )
    results = overread.Results("evaluation", metrics=conform(METRICS, rows))
    (scratch / "results").mkdir()
    (scratch / "results" / "results.json").write_bytes(dumps(results))
    path = scratch / "claims.yaml"
    # One claim in four is inconclusive, and so gets the size that would settle it.
    tests = (
        f"{{metric: sensitivity, model: m1, finding: f{n}, at_least: {0.7 if n % 4 else 0.87}}}"
        for n in range(claims)
    )
    lines = (f"- {{id: c{n}, says: It finds it., test: {test}}}\n" for n, test in enumerate(tests))
    path.write_text("claims:\n" + "".join(lines))

    def afresh(work: partial[object]) -> None:
        ledger_path(path).unlink(missing_ok=True)
        work()

    work = f"{claims} claims, {results.metrics.height:,} rows of results"
    for name, call in {
        "claims.lock": partial(overread.claims.lock, path),
        "overread claims lock": partial(command("claims", "lock", path)),
        "claims.check": partial(overread.claims.check, path, results),
        "overread claims check": partial(
            command("claims", "check", path, scratch / "results", status=3)
        ),
        "overread plan more": partial(command("plan", "more", path, scratch / "results")),
    }.items():
        yield Case(name, work, partial(afresh, call))


def cases(size: str, scratch: Path, data: Path) -> Iterator[Case]:
    claims, findings, exams = SIZES[size]
    yield from claim_cases(claims, findings, scratch)

    floor = FLOORS[size]
    ours = partial(overread.plan, "sensitivity", expected=0.9, at_least=floor)
    peer = partial(scipy_size, 0.9, floor)
    assert ours().positives == peer()
    yield Case("plan sensitivity", f"90% against {floor:.0%}", ours, "scipy.stats", peer)

    line = command("plan", "auroc", "--expected", 0.9, "--at-least", 0.5, "--prevalence", 0.1)
    script = "pROC::power.roc.test(auc = 0.9, power = 0.8, kappa = 9)"
    proc = partial(subprocess.run, ["Rscript", "-e", script], check=True, capture_output=True)
    rival = ("pROC", proc) if shutil.which("Rscript") else ("", None)
    if size == "usual":  # It reads no input, so it has only one size.
        yield Case("overread plan auroc", "0.9 against chance", line, *rival)

    rng, path = np.random.default_rng(0), scratch / "exams.csv"
    label = rng.random(exams // 100) < 0.3
    scores = {name: gain * label + rng.normal(size=label.size) for name, gain in GAINS.items()}
    pilot = overread.evaluate(pl.DataFrame({"label": label, **scores}), score=list(GAINS))
    sized = partial(overread.plan, "pilot", pilot, model="new", beats="old")
    yield Case("plan pilot", f"two models on {label.size:,} cases", sized)

    result = rng.choice(["POSITIVE", "NEGATIVE", "NOT_PROCESSED"], exams, p=(0.05, 0.93, 0.02))
    table = pl.DataFrame({"accession": rng.permutation(exams), "result": result})
    table = table.with_columns(pl.col("accession").cast(pl.String).str.zfill(10))
    pl.concat([table, table.head(exams // 100)]).write_csv(path)
    work, options = f"400 of {exams:,} exams", {"reads": 400, "out": scratch / "review"}
    by_hand = partial(pandas_sample, path, scratch / "sample.csv")
    yield Case(
        "plan review", work, partial(overread.plan, "review", path, **options), "pandas", by_hand
    )
    line = command("plan", "review", path, "--reads", 400, "--out", scratch / "review")
    yield Case("overread plan review", work, line)
