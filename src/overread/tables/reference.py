"""What a table's reference standard holds: which findings or classes, and in which columns."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from overread.errors import InputError
from overread.tables import cells
from overread.tables.affixes import parts
from overread.tables.cohort import UNCERTAIN, UNKNOWN
from overread.tables.grouping import categories
from overread.tables.names import USUAL, key
from overread.tables.options import Reading
from overread.tables.reading import Table
from overread.tables.terms import read_terms, separator
from overread.tables.vocabulary import NO_FINDING, Vocabulary
from overread.words import quoted

Labels = NDArray[np.int8]
MAX_CLASSES = 1000
_HEALTHY = frozenset({"control", "healthy", "none", "other", "background"})
_SCORE_ROLES = ("score", "logit", "log-probability", "prediction")


@dataclass(frozen=True)
class Reference:
    """The findings on offer, and a function that reads one's labels, by row.

    Where one column holds exclusive values, `classes` lists them and `index` gives each row's
    (negative if uncertain or unknown). With `positive`, they make one finding.
    """

    names: Sequence[str]
    labels: Callable[[str], Labels]
    columns: Collection[str]
    label: str | None = None
    classes: Sequence[str] = ()
    index: NDArray[np.int32] | None = None
    positive: str | None = None
    notes: list[str] = field(default_factory=list)


def from_columns(table: Table, columns: Sequence[str], positive: str | None = None) -> Reference:
    """Take each of the columns as one finding's labels."""
    stems = [parts(c).stem if parts(c).role == "truth" else c for c in columns]
    names = stems if all(stems) and len(set(stems)) == len(stems) else columns
    by_name = dict(zip(names, columns, strict=True))
    return Reference(list(by_name), lambda n: table.truth(by_name[n], positive=positive), columns)


def from_terms(table: Table, column: str, mark: str, vocabulary: Vocabulary) -> Reference:
    """Take a column whose cells list findings."""
    terms = read_terms(table.frame[table.column(column)], mark, vocabulary)
    return Reference(terms.names, terms.labels, [column], column)


def find_reference(
    table: Table,
    options: Reading,
    vocabulary: Vocabulary,
    offered: Collection[str],
    reserved: Collection[str],
    *,
    with_scores: bool,
) -> Reference:
    """Find the labels: the named column, else columns that match the scores, else a usual one.

    `offered` holds the names of the predictions' columns. `with_scores` says that those are in
    this same table.
    """
    if options.label is not None:
        return _from_label(table, table.column(options.label), options, vocabulary, offered)
    free = [c for c in table.frame.columns if c not in reserved]
    wide = _matched_columns(table, free, vocabulary, offered, with_scores)
    label = next((c for n in (*USUAL["label"], "finding") if (c := table.find(n)) in free), None)
    if wide and not (options.positive and label):
        rest = [c for c in free if c not in wide and holds_labels(table, c)]
        known = [c for c in rest if vocabulary.finding(c)]
        alone = [c for c in rest if parts(c).role is None]
        columns = list(dict.fromkeys([*wide, *known, *([] if with_scores else alone)]))
        return from_columns(table, [c for c in columns if c != label], options.positive)
    if label is None:
        possible = [c for c in free if holds_labels(table, c) and not _is_output(c)]
        if len(possible) > 1 and not with_scores:
            return from_columns(table, possible, options.positive)
        if len(possible) != 1:
            raise InputError(
                f"Cannot tell which column of {table.name} is the reference standard. Name it with "
                f"--label{', or give its file with --truth' if with_scores else ''}. "
                f"The columns are {quoted(table.frame.columns)}."
            )
        label = possible[0]
    reference = _from_label(table, label, options, vocabulary, offered)
    return replace(reference, notes=[f"Labels are read from {label!r}.", *reference.notes])


def _is_output(column: str) -> bool:
    return parts(column).role in _SCORE_ROLES or key(column) in USUAL["decision"]


def holds_labels(table: Table, column: str) -> bool:
    """Tell whether a column starts with nothing but labels such as 1, 0, yes and no."""
    if column in table.repeated:
        return False
    sample = cells.distinct_texts(cells.first_filled(table.frame[column], 2000))
    found = set(map(cells.label_meaning, sample))
    return len(sample) < 20 and None not in found and bool(found - {UNKNOWN})


def _matched_columns(
    table: Table, free: list[str], vocabulary: Vocabulary, offered: Collection[str], same: bool
) -> list[str]:
    """List the columns that are named after a finding which some model scores."""
    scored: dict[str, set[str]] = {}
    for name in offered:
        stem, role, _ = parts(name)
        if stem and role != "truth":
            for spelling in (name, stem):
                scored.setdefault(vocabulary.identity(spelling), set()).add(name)
    for merge in vocabulary.merges:
        if vocabulary.identity(merge.finding) in scored:
            scored.update({vocabulary.identity(name): {""} for name in merge.any_of})
        scored.setdefault(vocabulary.identity(merge.finding), {""})
    marked = {vocabulary.identity(parts(c).stem) for c in free if parts(c).role == "truth"}
    matched = []
    for column in free:
        stem, role, _ = parts(column)
        identity = vocabulary.identity(stem if role == "truth" else column)
        scores = scored.get(identity, set()) - ({column} if same else set())
        if not stem or not scores or (same and role != "truth" and (role or identity in marked)):
            continue
        # A column such as `age` may be in both files. One that names a finding must hold labels.
        if role == "truth" or vocabulary.finding(column) or _mostly_labels(table, column):
            matched.append(column)
    return matched


def _mostly_labels(table: Table, column: str) -> bool:
    sample = cells.texts(cells.first_filled(table.frame[column], 200))
    found = Counter(map(cells.label_meaning, filter(None, sample)))
    labels = found[1] + found[0] + found[UNCERTAIN]
    return labels > 9 * found[None] and key(column) not in ("sex", "gender", "male", "female")


def _from_label(
    table: Table, column: str, options: Reading, vocabulary: Vocabulary, offered: Collection[str]
) -> Reference:
    values = table.values(column)
    if not values:
        raise InputError(f"{table.name}: column {column!r} is empty, so no case has a label.")
    stems = {vocabulary.identity(parts(name).stem) for name in offered}
    mark = separator(values, lambda n: vocabulary.finding(n) or vocabulary.identity(n) in stems)
    if mark and not options.order:
        terms = from_terms(table, column, mark, vocabulary)
        return terms if options.positive is None else _one_term(terms, options.positive, vocabulary)
    if len(values) > MAX_CLASSES:
        raise InputError(
            f"{table.name}: column {column!r} has {len(values):,} different values, too many for "
            f"labels (the limit is {MAX_CLASSES:,} classes). Name the right column with --label."
        )
    meanings = set(cells.meanings(values).values())
    if options.positive is not None and _is_plain(values, options.positive):
        return _binary(table, column, None)
    # Normal and benign are both negative, but a dataset that has both tells them apart.
    three_way = {"normal", "benign"} <= set(map(key, values))
    if options.positive is not None or not (None in meanings or options.order or three_way):
        if options.positive is None and _is_plus_minus(values, meanings, options):
            raise InputError(
                f"{table.name}: column {column!r} holds 1 and -1 but no 0, and -1 means uncertain. "
                "If it means negative here, add --positive 1."
            )
        return _binary(table, column, options.positive)
    classes, index = _classes(table, column, options.order, stems)
    if len(classes) == 2 and not options.order:
        positive = _positive_class(table, column, classes, vocabulary, stems)
        reference = _binary(table, column, positive)
        return replace(reference, notes=[f"{positive!r} is taken as the positive label."])

    def labels(name: str) -> Labels:
        if name in classes:
            hit = index == classes.index(name)
        else:
            cut = name.removeprefix(f"{column}>=")
            hit = index >= classes.index(cut) if cut in classes else np.zeros(len(index), bool)
        return np.where(index < 0, index, hit).astype(np.int8)

    return Reference(classes, labels, [column], column, classes, index)


def _is_plain(values: list[str], positive: str) -> bool:
    """Tell whether labels need no `positive`, which then names the model's word for it."""
    plain = {"0", "1", "-1", "yes", "no", "true", "false"} >= set(map(cells.value_key, values))
    return plain and cells.label_meaning(positive) is None and not positive.isdecimal()


def _is_plus_minus(values: list[str], meanings: set[int | None], options: Reading) -> bool:
    return "-1" in map(cells.value_key, values) and 0 not in meanings and options.blank == "drop"


def _one_term(terms: Reference, positive: str, vocabulary: Vocabulary) -> Reference:
    named = [n for n in terms.names if vocabulary.identity(n) == vocabulary.identity(positive)]
    if not named:
        raise InputError(f"No case lists {positive!r}. The findings are {quoted(terms.names)}.")
    return replace(terms, names=named, positive=named[0])


def _binary(table: Table, column: str, positive: str | None) -> Reference:
    truth = table.truth(column, positive=positive)
    firsts = table.frame[column].arg_unique().to_numpy()
    pairs = zip(cells.texts(table.frame[column].gather(firsts)), truth[firsts], strict=True)
    known = sorted((value, int(side)) for value, side in pairs if value and side >= 0)
    sides = {cells.value_key(value): (side, value) for value, side in known}
    negatives = [cells.shown(v) for side, v in sides.values() if side == 0] or ["0"]
    shown = next((cells.shown(v) for side, v in sides.values() if side == 1), positive or "1")
    # `pneumonia` or `malignant` says what is found; `1` and `yes` do not.
    telling = cells.label_meaning(shown) is None or key(shown) in ("malignant", "abnormal")
    generic = key(column) in USUAL["label"]
    name = column
    if telling and not shown.lstrip("-").isdecimal():
        name = shown if generic or positive is None else f"{column}={shown}"
    notes = [f"{shown!r} is positive, and {quoted(negatives, 6)} are negative."] * (
        len(negatives) > 1
    )
    return Reference(
        [name], lambda _: truth, [column], column, [*negatives, shown], None, shown, notes
    )


def _classes(
    table: Table, column: str, order: Sequence[str], stems: Collection[str]
) -> tuple[list[str], NDArray[np.int32]]:
    """List the classes, setting aside values that say uncertain or unknown and are no class."""
    found, _ = categories(table.frame[column])
    codes: dict[str, int | None] = {}
    stated = {*map(cells.value_key, order), *stems}
    for name, meaning in cells.meanings(found).items():
        reduced = cells.value_key(name)
        if meaning in (UNCERTAIN, UNKNOWN) and reduced not in {*stated, "none"}:
            codes[reduced] = meaning
    classes = list(order) or [name for name in found if cells.value_key(name) not in codes]
    codes.update({cells.value_key(name): i for i, name in enumerate(classes)})
    by_text = {value: codes.get(cells.value_key(value)) for value in table.values(column)}
    problem = f"which is not among the ordered classes {quoted(order)}."
    return classes, table.coded(column, by_text, UNKNOWN, problem)


def _positive_class(
    table: Table, column: str, classes: list[str], vocabulary: Vocabulary, stems: Collection[str]
) -> str:
    def healthy(name: str) -> bool:
        negated = any(key(name) == no + key(c) for c in classes for no in ("no", "non", "not"))
        well = key(name) in _HEALTHY or vocabulary.finding(name) == NO_FINDING
        return negated or well or cells.label_meaning(name) == 0

    sick = [name for name in classes if not healthy(name)]
    scored = [name for name in classes if vocabulary.identity(name) in stems]
    numbered = any(name.isdecimal() for name in classes)
    if len(sick) == 1 and not numbered:
        return sick[0]
    if len(scored) == 2 or (scored and not numbered):
        return scored[-1]
    raise InputError(
        f"{table.name}: column {column!r} holds {quoted(classes)}. "
        "Say which is positive with --positive."
    )
