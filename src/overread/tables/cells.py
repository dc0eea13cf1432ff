"""What the text in a cell stands for: nothing, a number, a label or a decision."""

import re
from functools import lru_cache

import polars as pl

from overread.tables.cohort import UNCERTAIN, UNKNOWN
from overread.tables.names import key

# "None" is absent on purpose: it is a common grade and a common way to say "no finding".
MISSING = ("", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "\\N")
_NO_VALUE = r"(?i)^(|na|n/a|n\.a\.|nan|null|none|missing|unknown|[-.?\u2013\u2014]+|#\S+)$"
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


def as_text(column: pl.Series) -> pl.Series:
    """Give trimmed text, null where the cell is empty. Whole floats lose their `.0`."""
    if column.dtype.is_float():
        return column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    trimmed = column.cast(pl.String).str.strip_chars().to_frame()
    return trimmed.select(pl.when(~pl.first().is_in(MISSING)).then(pl.first())).to_series()


def is_empty(text: pl.Series) -> pl.Series:
    """Mark the cells that say, in one of the usual ways, that there is no value."""
    return text.str.contains(_NO_VALUE).fill_null(True)


def is_failure(text: pl.Series) -> pl.Series:
    """Mark the cells in which a model says that it could not process the case."""
    return text.str.contains(_FAILED).fill_null(False)


def results(column: pl.Series, most: int) -> pl.Series:
    """Give the text of a column's first few cells, without the empty ones and the failures."""
    sample = column.drop_nulls().head(most)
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


@lru_cache(maxsize=65536)
def value_key(value: str) -> str:
    """Reduce a label so that `Benign` equals `benign`, and `1.0` equals `1`."""
    whole = re.fullmatch(r"\+?(-?\d+)(?:[.,]0*)?", value.replace("\u2212", "-"))
    return whole[1] if whole else key(value)


def label_meaning(value: str) -> int | None:
    """Give 1, 0, `UNCERTAIN` or `UNKNOWN` for a label, or None if it is none of them."""
    reduced = value_key(value)
    return int(reduced) if reduced in ("1", "0", "-1") else _WORDS.get(reduced)
