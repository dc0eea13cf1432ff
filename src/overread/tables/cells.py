"""What the text in a cell stands for: nothing, a number, a label or a decision."""

import re
from collections.abc import Collection
from functools import lru_cache

import numpy as np
import polars as pl

from overread.arrays import Ints
from overread.tables.cohort import UNCERTAIN, UNKNOWN
from overread.tables.names import key

# "None" is absent on purpose: it is a common grade and a common way to say "no finding".
_MISSING = frozenset(["", *r"NA N/A n/a #N/A <NA> NaN nan NULL null \N".split()])
_IS_MISSING = pl.first().is_in(sorted(_MISSING))
# Dashes, dots, and spreadsheets' errors in any language, such as #NV and #VALUE!, but not #12.
_MARKS = r"[-.?\u2013\u2014]+|#(?:[^\W\d]/?[^\W\d]|\S*[!?#])"
_NO_VALUE = rf"(?i)^(|na|n/a|n\.a\.|nan|null|none|missing|unknown|{_MARKS})$"
_FAILED = (
    r"(?i)fail|error|^err$|not.?(process|analy|run|avail|applic|eval|scored)|unprocess|reject"
    r"|time.?out|timed.?out|skip|invalid|pending|unsupported|cancel|abort|no.?result|unreadable"
    r"|ineligible|non.?diagnostic|ungrad"
)
_MEANINGS = {
    1: "true t yes y positive pos present + detected abnormal malignant flagged "
    "wahr ja positiv vrai oui positif verdadero sí si positivo",
    0: "false f no n negative neg absent notdetected normal benign notflagged nofinding "
    "falsch nein negativ faux non négatif falso negativo",
    UNCERTAIN: "uncertain equivocal indeterminate inconclusive unsure u ?",
    UNKNOWN: "unknown missing none na nan null notread unread notreviewed pending",
}
_WORDS = {word: meaning for meaning, listed in _MEANINGS.items() for word in listed.split()}
_FEW = 12


def as_text(column: pl.Series) -> pl.Series:
    """Give trimmed text, null where the cell is empty. Whole floats lose their `.0`."""
    if column.dtype.is_float():
        return column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    trimmed = column.cast(pl.String).str.strip_chars()
    missing = trimmed.to_frame().select(_IS_MISSING).to_series()
    return trimmed.set(missing, None) if missing.any() else trimmed


def texts(column: pl.Series) -> list[str | None]:
    """Give `as_text` as a list. For a few cells, Python is quicker than a query."""
    if column.dtype != pl.String:
        return as_text(column).to_list()
    trimmed = [(cell or "").strip() for cell in column.to_list()]
    return [None if text in _MISSING else text for text in trimmed]


def _few(column: pl.Series) -> tuple[list[str | None], Ints] | None:
    """Factorize a column of a few values by comparing, which costs a tenth of hashing."""
    if column.dtype != pl.String or not 0 < len(set(column.head(50).to_list())) <= _FEW:
        return None
    codes, found = np.full(len(column), -1, dtype=np.int8), [column[0]]
    for place in range(1, _FEW + 1):
        alike = column.is_null() if found[-1] is None else column.eq_missing(found[-1])
        codes += alike.to_numpy() * np.int8(place)
        if codes[row := int(codes.argmin())] >= 0:
            return texts(pl.Series(found, dtype=pl.String)), codes
        found.append(column[row])
    return None


def distinct_texts(column: pl.Series) -> set[str]:
    """Give the different texts in a column."""
    few = _few(column)
    return set(filter(None, few[0] if few else texts(column.unique())))


def factorized(column: pl.Series) -> tuple[list[str | None], Ints]:
    """Give the text of each different cell, in no order, and each row's place in that list."""
    if few := _few(column):
        return few
    if column.null_count() == len(column):
        return [None], np.zeros(len(column), dtype=np.int8)
    distinct = column.unique()
    places = pl.Series(np.arange(len(distinct), dtype=np.int32))
    return texts(distinct), column.replace_strict(distinct, places).to_numpy()


def is_empty(text: pl.Series) -> pl.Series:
    """Mark the cells that say, in one of the usual ways, that there is no value."""
    return _or_null(text.str.contains(_NO_VALUE), True)


def is_failure(text: pl.Series) -> pl.Series:
    """Mark the cells in which a model says that it could not process the case."""
    return _or_null(text.str.contains(_FAILED), False)


def _or_null(mask: pl.Series, value: bool) -> pl.Series:
    return mask.fill_null(value) if mask.has_nulls() else mask


def first_filled(column: pl.Series, most: int) -> pl.Series:
    """Give a column's first few cells that are not null."""
    head = column.head(most)
    return column.drop_nulls().head(most) if head.has_nulls() else head


def results(column: pl.Series, most: int) -> pl.Series:
    """Give the text of a column's first few cells, without the empty ones and the failures."""
    sample = first_filled(column, most)
    numbers = sample.cast(pl.String).cast(pl.Float64, strict=False)
    if not numbers.null_count():
        return sample.cast(pl.String).filter(numbers.is_not_nan())
    text = as_text(sample)
    return text.filter(~(is_empty(text) | is_failure(text)))


def spelled_numbers(text: pl.Series) -> pl.Series:
    """Read numbers with decimal commas, grouped thousands or a percent sign; null if unreadable."""
    simple = text.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    if simple.null_count() == text.null_count():
        return simple
    cell = pl.first()
    plain = (
        cell.str.replace_all("\u2212", "-", literal=True)
        .str.replace(r"^'", "")
        .str.replace_all(r"(\d)[\s'\u2019](\d{3})", "${1}${2}")
        .str.replace(r"\s*%$", "e-2")
    )
    commas_group = cell.str.contains(r"^[-+]?\d{1,3}((,\d{3})+\.\d+|(,\d{3}){2,})(e-2)?$")
    points_group = cell.str.contains(r"^[-+]?\d{1,3}((\.\d{3})+,\d+|(\.\d{3}){2,})(e-2)?$")
    number = (
        pl.when(commas_group)
        .then(cell.str.replace_all(",", "", literal=True))
        .when(points_group)
        .then(cell.str.replace_all(".", "", literal=True).str.replace(",", ".", literal=True))
        .otherwise(cell.str.replace(",", ".", literal=True))
    )
    return text.to_frame().select(plain).select(number.cast(pl.Float64, strict=False)).to_series()


def ambiguous_numbers(text: pl.Series, *, decimal_comma: bool) -> pl.Series:
    """Mark numbers such as `1,234`, where nothing shows whether the mark groups thousands."""
    comma = text.str.contains(r"^[-+]?[1-9]\d{0,2},\d{3}$")
    point = text.str.contains(r"^[-+]?[1-9]\d{0,2}\.\d{3}$")
    sure_comma = (text.str.contains(r"^[^,]*,\d+([eE][-+]?\d+|\s*%)?$") & ~comma).any()
    sure_point = (text.str.contains(r"^[^.]*\.\d+([eE][-+]?\d+|\s*%)?$") & ~point).any()
    commas_decimal = (sure_comma or decimal_comma) and not sure_point
    doubtful_point = point & bool((sure_comma or comma.any()) and not sure_point)
    return ((comma & (not commas_decimal)) | doubtful_point).fill_null(False)


def _whole(value: str) -> str | None:
    found = re.fullmatch(r"\+?(-?\d+)(?:[.,]0*)?", value.replace("\u2212", "-"))
    return found[1] if found else None


def shown(value: str) -> str:
    """Write `1.0` and `+1` as `1`, and leave other text as it is."""
    return _whole(value) or value


@lru_cache(maxsize=65536)
def value_key(value: str) -> str:
    """Reduce a label so that `Benign` equals `benign`, and `1.0` equals `1`."""
    return _whole(value) or key(value)


@lru_cache(maxsize=65536)
def label_meaning(value: str) -> int | None:
    """Give 1, 0, `UNCERTAIN` or `UNKNOWN` for a label, or None if it is none of them."""
    reduced = value_key(value)
    if reduced in ("1", "0", "-1"):
        return int(reduced)
    return _WORDS.get(reduced, UNKNOWN if re.fullmatch(_MARKS, value) else None)


def meanings(values: Collection[str]) -> dict[str, int | None]:
    """Give the meaning of each of a column's values. A dash is a minus sign beside a `+`."""
    minus = ("-", "\u2013", "\u2212") if "+" in values else ()
    return {value: 0 if value in minus else label_meaning(value) for value in values}
