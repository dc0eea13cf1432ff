"""silent-class: does every class ever fire on images that nobody altered?"""

import numpy as np
import polars as pl

from overread.arrays import Bools, Floats
from overread.auditing.scoring import operating_point
from overread.auditing.settings import NO_THRESHOLD
from overread.auditing.study import UNALTERED, Findings, Study
from overread.reporting.formats import percent
from overread.results.check import Status
from overread.results.estimate import Estimate
from overread.stats.proportions import proportion
from overread.words import listed, plural

CODE = "silent-class"
# Test sets are enriched, so a class that does fire must be this many times rarer to be silent.
_RARER = 20
# Never firing means little until the interval rules out this rate, or that of the test set.
_TELLING = 0.05


def run(study: Study) -> Findings:
    """Set each class's rate on the unaltered images beside its rate on the tested ones."""
    unaltered = study.mask(pl.col("set") == UNALTERED)
    if study.model is None:
        return study.skipped(CODE, "There is no model. Give --model or --predictions.")
    if not unaltered.any():
        return study.skipped(CODE, "There are no unaltered images. Give --unaltered.")
    if study.model.decisions is None:
        return study.skipped(CODE, NO_THRESHOLD)
    fired = study.fired(study.model.decisions)
    if np.isnan(fired[unaltered]).all():
        reason = "The unaltered images have no scores. Give --model, or a table with its scores."
        return study.skipped(CODE, reason)
    found, rates = Findings(), {}
    about = {"model": study.model.name, "operating_point": operating_point(study)}
    for name, column in zip(study.classes, fired.T, strict=True):
        rates[name] = _rate(study, column, unaltered), _rate(study, column, study.tested)
        for dataset, rate in zip((UNALTERED, study.dataset), rates[name], strict=True):
            row = rate.row(dataset=dataset, finding=name, metric="predicted_share", **about)
            found.metrics.append(row)
    found.checks.append(study.check(CODE, *_verdict(rates)))
    found.methods.append("Each class's rate on unaltered images was set beside its test-set rate.")
    return found


def _rate(study: Study, fired: Floats, among: Bools) -> Estimate:
    cases = among & ~np.isnan(fired)
    level = study.settings.confidence_level
    return proportion(fired[cases], study.group[cases], confidence_level=level)


def _verdict(rates: dict[str, tuple[Estimate, Estimate]]) -> tuple[Status, str]:
    def silent(real: Estimate, tested: Estimate) -> bool:
        never = real.value == 0 and (real.high < _TELLING or real.high < tested.low)
        return never or real.high * _RARER < tested.value

    def words(name: str) -> str:
        real, tested = rates[name]
        return (
            f"{name} fires on {real.positives:,} of {plural(real.n or 0, 'unaltered image')} "
            f"(at most {percent(real.high, 2)}), against {percent(tested.value)} of the tested."
        )

    if quiet := [name for name in rates if silent(*rates[name])]:
        more = f" Also silent: {listed(quiet[3:], 12)}." if quiet[3:] else ""
        return "flagged", (
            f"{' '.join(map(words, quiet[:3]))}{more} Either such cases do not occur there, or "
            "the model knows them only as the test set shows them."
        )
    rarest = min(rates, key=lambda name: rates[name][0].value)
    if rates[rarest][0].value == 0:
        return "skipped", f"{words(rarest)} That is too few images to call the class silent."
    return "passed", f"Every class fires on the unaltered images. The rarest, {words(rarest)}"
