"""Numbers and names as a reader sees them. Rounding happens here and nowhere earlier."""

import math
import re
from collections.abc import Callable, Mapping
from typing import TypeGuard

from overread.reporting.glossary import TERMS, Term

EMPTY = "\N{EN DASH}"
EVERYONE = "All patients"

Value = float | None
Style = Callable[[Value], str]


def _known(value: Value) -> TypeGuard[float]:
    return value is not None and not math.isnan(value)


def _short_of(value: float, digits: int, ends: tuple[float, ...]) -> str:
    """Round, with more digits if the value would otherwise pass for perfect or for nothing."""
    for places in range(digits, digits + 3):
        if round(value, places) not in ends or value in ends:
            return f"{value:z,.{places}f}"
    end = round(value, digits)
    if abs(value - end) < 1e-11 or not 0 < value < max(ends, default=0):
        return f"{end:z,.{digits}f}"
    step = 10.0**-digits
    return f"<{end + step:.{digits}f}" if value > end else f">{end - step:.{digits}f}"


def number(value: Value, digits: int = 3) -> str:
    """Write 0.8124 as `0.812`, and an undefined value as a dash."""
    if not _known(value):
        return EMPTY
    if math.isinf(value):
        return "∞" if value > 0 else "-∞"
    return _short_of(value, digits, (1,) if digits and value < 1 else ())


def percent(value: Value, digits: int = 1) -> str:
    """Write 0.514 as `51.4%`, and 0.9996 as `99.96%`, never as `100.0%`."""
    return f"{_short_of(100 * value, digits, (0, 100))}%" if _known(value) else EMPTY


def count(value: Value) -> str:
    """Write 22433 as `22,433`."""
    return number(value, 0)


def rate(value: Value) -> str:
    """Write an expected count, such as misses per 1,000: `185`, `4.6`, `0.04`."""
    if not _known(value) or abs(value) >= 100:
        return count(value)
    return _short_of(value, 1, (0, math.inf))


def ratio(value: Value) -> str:
    """Write a likelihood ratio or a slope: `2.36`, and `0.003`, never a false `0.00`."""
    if not _known(value) or not 0 < value < 0.5:
        return number(value, 2)
    return _short_of(value, 2, (0, math.inf))


def score(value: Value) -> str:
    """Write a threshold on any scale to four significant figures, and never as a false 1."""
    if not _known(value) or math.isinf(value):
        return number(value)
    text = f"{value:z.4g}"
    return f"{value:z.10g}" if text == "1" or "e+" in text else text


def signed(style: Style) -> Style:
    """Give a style for differences: `+0.012`, or `+1.2` for percentage points."""

    def write(value: Value) -> str:
        text = style(value).removesuffix("%")
        return f"+{text}" if _known(value) and value > 0 else text

    return write


def p_value(value: Value) -> str:
    """Write a p value; it is never shown as zero."""
    if not _known(value):
        return EMPTY
    # The fourth digit shows which side of 0.05 a near miss is on.
    return "<0.001" if value < 0.001 else f"{value:.{4 if 0.0495 <= value < 0.05 else 3}f}"


def interval(value: Value, low: Value, high: Value, style: Style = number) -> str:
    """Write `0.812 (0.790 to 0.834)`, or the value alone where it has no interval."""
    if not (_known(value) and _known(low) and _known(high)):
        return style(value)
    return f"{style(value)} ({style(low)} to {style(high)})"


_STYLES: dict[str, Style] = {
    "number": number,
    "percent": percent,
    "count": count,
    "rate": rate,
    "score": score,
    "ratio": ratio,
}


def style_of(metric: str) -> Style:
    """Give the way in which a metric's values are written."""
    return _STYLES[TERMS[metric].unit] if metric in TERMS else number


def sentence_case(code: str) -> str:
    """Write `below-chance` or `fleiss_kappa` as words."""
    words = re.sub("[-_]", " ", code)
    return words[:1].upper() + words[1:]


def metric_name(metric: str, terms: Mapping[str, Term] = TERMS) -> str:
    """Write `ppv` as `PPV`."""
    return terms[metric].name if metric in terms else sentence_case(metric)


def operating_point_name(point: str | None, terms: Mapping[str, Term] = TERMS) -> str:
    """Write `sensitivity=0.95@chexpert` as `95% sensitivity, fixed on chexpert`."""
    rule, _, site = (point or "").partition("@")
    kind, _, value = rule.partition("=")
    target = re.fullmatch(r"([\d.]+)(?:,confidence=([\d.]+))?", value)
    if kind in ("sensitivity", "specificity") and target:
        name = f"{100 * float(target[1]):g}% {terms[kind].name.lower()}"
        name += f" with {100 * float(target[2]):g}% confidence" if target[2] else ""
    else:
        name = {
            "threshold": f"threshold {value}",
            "alerts": f"{value} alerts per 1,000",
            "youden": "the Youden point",
            "decision": "the model's own decision",
            "argmax": "the top class",
        }.get(kind, rule)
    return f"{name}, fixed on {site}" if site else name


def subgroup_name(subgroup: str | None) -> str:
    """Write `sex=F & age=<18` as `sex: F, age: <18`."""
    if subgroup in (None, "all"):
        return EVERYONE
    return ", ".join(part.replace("=", ": ", 1) for part in str(subgroup).split(" & "))
