"""Reading a column of model output, and saying what its numbers are."""

import re
from collections.abc import Mapping

import numpy as np

from overread.arrays import Floats
from overread.errors import InputError
from overread.tables import cells
from overread.tables.cohort import Output
from overread.tables.reading import Table

# Single-precision arithmetic can leave a probability this far outside its range.
_SLACK = 1e-6
_RANGES = {"probability": (0, 1), "percent": (0, 100), "log-probability": (-np.inf, 0)}
_DECIMAL = re.compile(r"-?\d*[.,]\d+([eE][-+]?\d+)?")
_SENTINELS = (-1, -9, -99, -999, -9999, 99, 999, 9999)


def read_output(
    table: Table, column: str, scale: str | None, positive: str | None = None
) -> Floats:
    """Read scores or decisions by row, NaN where the model gave none, and check a stated scale."""
    if scale == "decision" or _is_worded(table, column):
        return table.decisions(column, positive=positive)
    logarithmic = scale in ("logit", "log-probability")
    values = table.numbers(column, failures=True, finite=not logarithmic)
    if scale in _RANGES:
        low, high = _RANGES[scale]
        outside = (values < low - _SLACK) | (values > high + _SLACK)
        table.refuse(column, outside, f"which cannot be a {scale}. State the scale with --scale.")
    elif scale is None and (outside := (values < 0) | (values > 1)).any():
        odd, rest = np.unique(values[outside]), values[~outside & ~np.isnan(values)]
        if len(odd) == 1 and odd[0] == -1 and (rest == 1).all():
            return np.maximum(values, 0)
        if len(odd) == 1 and odd[0] in _SENTINELS and len(rest) >= 20:
            problem = (
                "though every other score is within 0 to 1. If it marks a failure, empty the "
                "cell; if it is a score, add --scale score."
            )
            table.refuse(column, outside, problem)
    return values


def _is_worded(table: Table, column: str) -> bool:
    start = table.frame[column].head(3).to_list()
    if all(isinstance(cell, float) or _DECIMAL.fullmatch(str(cell)) for cell in start):
        return False
    sample = cells.results(table.frame[column], 200)
    if len(sample):
        return cells.spelled_numbers(sample).null_count() * 2 > len(sample)
    return any(cells.label_meaning(v) in (0, 1) and v.isalpha() for v in table.values(column))


def is_decisions(values: Floats) -> bool:
    """Tell whether every value is 0, 1 or missing."""
    return not any(
        ((part != 0) & (part != 1) & ~np.isnan(part)).any() for part in (values[:50], values)
    )


def as_output(values: Floats, scale: str | None) -> Output:
    """Give numbers their scale: the declared one, else decisions, probabilities or a ranking."""
    if scale == "logit":
        return Output(_finite(values), "probability", np.exp(-_softplus(-values)))
    if scale == "log-probability":
        return Output(_finite(values), "probability", np.exp(np.minimum(values, 0)))
    if scale == "percent":
        return Output(values, "probability", np.clip(values / 100, 0, 1))
    if scale == "decision" or (scale is None and is_decisions(values)):
        return Output(values, "decision")
    low, high = np.fmin.reduce(values, initial=0), np.fmax.reduce(values, initial=1)
    if scale == "score" or low < -_SLACK or high > 1 + _SLACK:
        return Output(values, "score")
    return Output(values, "probability", values if (low, high) == (0, 1) else np.clip(values, 0, 1))


def _softplus(values: Floats) -> Floats:
    with np.errstate(invalid="ignore"):
        return np.logaddexp(0, values)


def _finite(values: Floats) -> Floats:
    """Put the logarithm of 0 just beyond the other values, where it ranks the same."""
    if not np.isinf(values).any():
        return values
    finite = values[np.isfinite(values)]
    return np.clip(values, finite.min(initial=0) - 1, finite.max(initial=0) + 1)


def finding_outputs(
    values: Mapping[str, Floats], scales: Mapping[str, str | None]
) -> dict[str, Output]:
    """Give one model's findings their scales, judging the undeclared ones together."""
    outputs = {name: as_output(column, scales[name]) for name, column in values.items()}
    guessed = {outputs[name].scale for name in outputs if scales[name] is None}
    for name, column in values.items():
        decided = outputs[name].scale == "decision"
        constant = decided and not ((column == 0).any() and (column == 1).any())
        if scales[name] is None and (constant or not decided):
            # A model's raw scores are no probabilities for the one finding where they stay small.
            if "score" in guessed:
                outputs[name] = Output(column, "score")
            elif "probability" in guessed and constant:
                outputs[name] = as_output(column, "probability")
    return outputs


def class_outputs(
    values: Mapping[str, Floats], scales: Mapping[str, str | None]
) -> dict[str, Output]:
    """Give exclusive classes their scales. Logits become each class's log-odds under softmax."""
    if len(set(scales.values())) > 1:
        raise InputError("The columns of one model's classes declare different scales.")
    if "logit" not in scales.values():
        return finding_outputs(values, scales)
    logits = np.array([_finite(column) for column in values.values()])
    with np.errstate(invalid="ignore"):
        before = np.logaddexp.accumulate(logits)
        after = np.logaddexp.accumulate(logits[::-1])[::-1]
        none = np.full((1, logits.shape[1]), -np.inf)
        others = np.logaddexp(np.vstack([none, before[:-1]]), np.vstack([after[1:], none]))
    return {
        name: as_output(odds, "logit") for name, odds in zip(values, logits - others, strict=True)
    }
