"""Signs that a model's output, or the data, cannot bear the figures."""

from collections.abc import Iterator

from scipy.special import expit

from overread.evaluation.cells import Cell, Finding
from overread.evaluation.discrimination import area_figure
from overread.evaluation.labels import FEW_PATIENTS, rests_on
from overread.reporting.formats import interval, score
from overread.results.check import Check, Status
from overread.words import plural

Verdict = tuple[Status, str]

# So low an AUROC is worth a look even when the cases are too few to be sure of it.
_FAR_BELOW_CHANCE = 0.25
_FEWEST_FOR_RANGE = 10


def _below_chance(cell: Cell, value: float, low: float, high: float) -> Verdict:
    if not cell.has_ranks:
        return "skipped", f"there is no AUROC: {cell.sample.lacking or 'outputs are decisions'}."
    found = f"AUROC is {interval(value, low, high)}"
    if high < 0.5 or value < _FAR_BELOW_CHANCE:
        return "flagged", f"{found}, below chance. Check that higher scores mean positive."
    if value < 0.5:
        return "passed", f"{found}: under 0.5, but chance can explain that."
    return "passed", f"{found}."


def _constant(cell: Cell) -> Verdict:
    if cell.sample.size < 2:
        return "skipped", "there are fewer than two cases."
    if cell.constant:
        return "flagged", (
            f"every output is {score(cell.curve.extent[1])}, so the figures describe no real "
            "ranking. Check that this output was trained and that the images reached the model."
        )
    return "passed", "the outputs vary."


def _double_sigmoid(cell: Cell) -> Verdict:
    if cell.output.scale == "decision" or cell.constant or cell.sample.size < 2:
        return "skipped", "there is no range of scores to judge."
    low, high = cell.curve.extent
    if low < 0.5 or high > expit(1) + 1e-4:
        return "passed", "the scores are not confined to 0.5 to 0.731."
    if cell.sample.size < _FEWEST_FOR_RANGE and high - low < 0.1:
        return "skipped", "there are too few scores to judge their range."
    return "flagged", (
        "every score lies within 0.5 to 0.731, as when a sigmoid is applied twice. Ranks are "
        "unharmed, but thresholds and calibration are."
    )


def _few_positives(cell: Cell) -> Verdict:
    if cell.sample.lacking:
        return "flagged", f"there are {cell.sample.lacking}, so most figures are undefined."
    if few := rests_on(cell.sample):
        return "flagged", f"every figure {few}, so go by the intervals."
    return "passed", f"each outcome occurs in at least {plural(FEW_PATIENTS, 'patient')}."


def finding_checks(finding: Finding) -> Iterator[Check]:
    """Run each check on every submitted model's output for a finding."""
    cells = [cell for cell in finding.whole if cell.model not in finding.dataset.derived]
    areas = area_figure(finding, cells, "auroc").columns()
    # The cases, not the model, are at issue, so models with the same cases share one check.
    same_cases = len(cells) > 1 and len({cell.sample for cell in cells}) == 1
    for cell, (value, low, high, *_) in zip(cells, areas.T, strict=True):
        verdicts = {
            ("constant-output", cell.model): _constant(cell),
            ("below-chance", cell.model): _below_chance(cell, value, low, high),
            ("double-sigmoid", cell.model): _double_sigmoid(cell),
            ("few-positives", ""): _few_positives(cell),
        }
        for (code, model), (status, found) in verdicts.items():
            if model or not same_cases or cell is cells[0]:
                who = model or (None if same_cases else cell.model)
                message = f"{', '.join(filter(None, (who, finding.name)))}: {found}"
                yield Check(code, status, message, finding.dataset.name, who, finding.name)
