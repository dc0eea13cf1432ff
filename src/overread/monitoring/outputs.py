"""Finding the model's scores and decisions among a log's columns."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

import numpy as np

from overread.arrays import Floats, Ints
from overread.errors import InputError
from overread.monitoring.log import Finding
from overread.monitoring.settings import Settings
from overread.tables import cells
from overread.tables.affixes import declared_scale, parts
from overread.tables.cohort import Output
from overread.tables.grouping import categories
from overread.tables.names import USUAL, key
from overread.tables.reading import Table
from overread.tables.scales import as_output, finding_outputs, read_output
from overread.tables.vocabulary import Vocabulary
from overread.words import quoted

MOST_FINDINGS = 100
_SAMPLE = 2_000


@dataclass(frozen=True)
class Outputs:
    """Each row's outputs by column. `classes` names the codes in the column `flag`, if any."""

    values: dict[str, Floats]
    flag: str | None
    classes: tuple[str, ...] = ()


def read_outputs(
    table: Table, settings: Settings, vocabulary: Vocabulary, reserved: Collection[str | None]
) -> Outputs:
    """Read the named columns, or else those with an output's usual name or a finding's."""
    reading = settings.reading
    scores = [table.column(name) for name in reading.score]
    flag = table.column(settings.flag) if settings.flag else None
    if not scores and not flag:
        scores, flag = _usual(table, vocabulary, reserved)
    if not flag and len(scores) == 1 and _classes(table, scores[0], reading.positive):
        flag = scores.pop()
    values = {
        column: read_output(
            table, column, settings.scale or declared_scale(column), reading.positive
        )
        for column in scores
    }
    if flag is None:
        return Outputs(values, None)
    if not _classes(table, flag, reading.positive):
        if len(scores) > 1:
            raise InputError(
                f"One yes-or-no column ({flag!r}) cannot go with {len(scores)} scores. Leave out "
                "--flag and give each finding's threshold with --threshold FINDING=T."
            )
        return Outputs({**values, flag: table.decisions(flag, positive=reading.positive)}, flag)
    text = table.text(flag)
    names, codes = categories(text.set(cells.is_failure(text), None))
    if len(names) > MOST_FINDINGS:
        raise InputError(
            f"{table.name}: column {flag!r} has {len(names):,} different values; the limit is "
            f"{MOST_FINDINGS} classes. Name the model's output with --score or --flag."
        )
    return Outputs({**values, flag: np.where(codes < 0, np.nan, codes)}, flag, tuple(names))


def _is_graded(table: Table, column: str) -> bool:
    numbers = cells.spelled_numbers(cells.results(table.frame[column], _SAMPLE)).drop_nulls()
    return bool((numbers != numbers.round()).any()) or numbers.n_unique() > 20


def _classes(table: Table, column: str, positive: str | None) -> bool:
    """Tell a column of class names from one of scores, or of yes and no with the odd stray word."""
    text = cells.results(table.frame[column], _SAMPLE)
    if positive is not None or cells.spelled_numbers(text).null_count() * 2 <= len(text):
        return False
    meanings = {value: cells.label_meaning(value) for value in text.unique()}
    return not {0, 1} <= set(meanings.values()) and None in meanings.values()


def _usual(
    table: Table, vocabulary: Vocabulary, reserved: Collection[str | None]
) -> tuple[list[str], str | None]:
    free = {key(column): column for column in table.frame.columns if column not in reserved}
    named = [
        free[name] for name in dict.fromkeys(USUAL["score"] + USUAL["decision"]) if name in free
    ]
    graded = [column for column in named if _is_graded(table, column)]
    flag = next((c for c in named if c not in graded and key(c) in USUAL["decision"]), None)
    # Beside a decision, `confidence` is often confidence in that decision, whichever it is.
    scores = [c for c in graded if not (flag and key(c) == "confidence")][:1]
    if not scores and not flag:
        scores = named[:1] or [
            column
            for column in free.values()
            if parts(column).role not in (None, "truth")
            or (vocabulary.finding(column) and _is_graded(table, column))
        ]
    if not scores and not flag:
        raise InputError(
            f"Cannot tell which column of {table.name} is the model's output. Name it with --score "
            f"or --flag. The columns are {quoted(table.frame.columns)}."
        )
    return scores, flag


def findings(outputs: Outputs, rows: Ints, settings: Settings) -> list[Finding]:
    """Make the findings of the exams in `rows`, so far without thresholds or labels."""
    values = {column: by_row[rows] for column, by_row in outputs.values.items()}
    flag = values.pop(outputs.flag) if outputs.flag else None
    scales = {column: settings.scale or declared_scale(column) for column in values}
    scored = finding_outputs(values, scales)
    if flag is not None and not outputs.classes:
        only = next(iter(scored.values()), as_output(flag, "decision"))
        return [replace(_finding(None, only), flag=flag, operating_point="decision")]
    if flag is None and len(scored) == 1:
        return [_finding(None, output) for output in scored.values()]
    found = {
        key(name := parts(c).stem or c): _finding(name, output) for c, output in scored.items()
    }
    if len(found) < len(scored):
        found = {key(column): _finding(column, output) for column, output in scored.items()}
    if flag is None:
        return _with_top_class(list(found.values()))
    for code, name in enumerate(outputs.classes):
        fired = np.where(np.isnan(flag), np.nan, flag == code)
        known = found.get(key(name), Finding(name))
        found[key(name)] = replace(known, flag=fired, operating_point="decision")
    return list(found.values())


def _finding(name: str | None, output: Output) -> Finding:
    if output.scale == "decision":
        return Finding(name, flag=output.values, operating_point="decision")
    return Finding(name, score=output.values, probability=output.probability)


def _with_top_class(found: list[Finding]) -> list[Finding]:
    """Where probabilities add up to 1 they are exclusive classes, and the largest fires."""
    columns = [finding.probability for finding in found if finding.probability is not None]
    total = np.asarray(sum(columns))
    if len(columns) < len(found) or np.isnan(total).all() or (np.abs(total - 1) > 0.02).any():
        return found
    top, failed = np.argmax(columns, axis=0), np.isnan(total)
    return [
        replace(finding, flag=np.where(failed, np.nan, top == code), operating_point="argmax")
        for code, finding in enumerate(found)
    ]


def with_thresholds(
    found: list[Finding], thresholds: Mapping[str | None, float], vocabulary: Vocabulary
) -> list[Finding]:
    """Flag the exams whose score reaches the finding's threshold."""
    by_name = {name and vocabulary.identity(name): value for name, value in thresholds.items()}
    names = [finding.name and vocabulary.identity(finding.name) for finding in found]
    if names == [None] and len(by_name) == 1:
        by_name = dict.fromkeys(names, *by_name.values())
    if by_name.keys() - {None, *names}:
        raise InputError(
            f"--threshold names {quoted(filter(None, thresholds))}, but the log's findings are "
            f"{quoted(finding.name or 'one without a name' for finding in found)}."
        )
    flagged = []
    for finding, name in zip(found, names, strict=True):
        cut = by_name.get(name, by_name.get(None))
        if cut is not None and finding.score is not None:
            # As in `evaluate`, one between 0 and 1 is a probability wherever the scale is known.
            values = finding.probability if 0 < cut < 1 else None
            values = finding.score if values is None else values
            flag = np.where(np.isnan(values), np.nan, values >= cut)
            finding = replace(finding, flag=flag, operating_point=f"threshold={cut:.12g}")
        flagged.append(finding)
    return flagged
