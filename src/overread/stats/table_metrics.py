"""Every metric of a 2x2 table, as observed and at a stated prevalence."""

import numpy as np
from scipy.special import expit, logit

from overread.arrays import Array, Floats
from overread.stats.figure import Figure
from overread.stats.intervals import Bounds, hull, normal_quantile
from overread.stats.prevalence import expected_cells
from overread.stats.two_by_two import FN, FP, TN, TP, TwoByTwo

# Each share's hits, misses, unit, and why it can be undefined.
SHARES: dict[str, tuple[list[int], list[int], float, str]] = {
    "sensitivity": ([TP], [FN], 1, "no positive cases"),
    "specificity": ([TN], [FP], 1, "no negative cases"),
    "ppv": ([TP], [FP], 1, "no case is flagged"),
    "npv": ([TN], [FN], 1, "every case is flagged"),
    "alerts_per_1000": ([TP, FP], [FN, TN], 1000, "no cases"),
    "false_alerts_per_1000": ([FP], [TP, FN, TN], 1000, "no cases"),
    "misses_per_1000": ([FN], [TP, FP, TN], 1000, "no cases"),
    "accuracy": ([TP, TN], [FP, FN], 1, "no cases"),
}
RATIOS = ("lr_positive", "lr_negative")


def table_value(metric: str, cells: Array, prevalence: float | None = None) -> Floats:
    """Give a metric of tables whose TP, FP, FN and TN lie along the first axis."""
    with np.errstate(invalid="ignore", divide="ignore"):
        if prevalence is not None:
            rates = table_value("sensitivity", cells), table_value("specificity", cells)
            return table_value(metric, np.array(expected_cells(*rates, prevalence)))
        if metric in RATIOS:
            ill, well = (TP, FP) if metric == "lr_positive" else (FN, TN)
            odds = cells[ill] / cells[well]
            return np.asarray(odds * (cells[FP] + cells[TN]) / (cells[TP] + cells[FN]))
        hits, misses, unit, _ = SHARES[metric]
        found = sum(cells[cell] for cell in hits)
        return np.asarray(unit * (found / (found + sum(cells[cell] for cell in misses))))


def share_figure(tables: TwoByTwo, metric: str, level: float, method: str) -> Figure:
    """Give one of `SHARES`."""
    hits, misses, unit, undefined = SHARES[metric]
    return tables.tally(hits, misses).figure(level, method, undefined).scaled(unit)


def _triple(figure: Figure) -> Floats:
    """Give the lower bound, the value and the upper bound."""
    return np.asarray(figure.columns()[[1, 0, 2]])


def _ratio_bounds(top: Floats, bottom: Floats) -> Bounds:
    """Recover a ratio's bounds from those of its independent parts (Donner and Zou 2012)."""

    def lower(a: Floats, a_low: Floats, b: Floats, b_high: Floats) -> Floats:
        constant = a_low * (2 * a - a_low)
        root = np.sqrt(np.maximum((a * b) ** 2 - constant * b_high * (2 * b - b_high), 0.0))
        return np.where(constant == 0, 0.0, constant / (a * b + root))

    with np.errstate(invalid="ignore", divide="ignore"):
        return lower(top[1], top[0], bottom[1], bottom[2]), 1 / lower(*bottom[[1, 0]], *top[1:])


def _log_ratio_bounds(found: Figure, cleared: Figure, positive: bool, level: float) -> Bounds:
    """Give Simel's (1991) log interval, which is Mercaldo's (2007) for predictive values.

    With an empty cell both rates are first moved towards a half, as Mercaldo advises.
    """
    quantile = normal_quantile(level)
    rates = np.array([found.value, cleared.value])
    sizes = np.array([found.effective_n, cleared.effective_n], dtype=np.float64)
    added = np.where(((rates == 0) | (rates == 1)).any(axis=0), quantile**2, 0.0)
    rates = (rates * sizes + added / 2) / (sizes + added)
    parts = np.array([rates[0], 1 - rates[1]] if positive else [1 - rates[0], rates[1]])
    reach = np.exp(quantile * np.sqrt(((1 - parts) / (parts * (sizes + added))).sum(axis=0)))
    return parts[0] / parts[1] / reach, parts[0] / parts[1] * reach


def table_figures(tables: TwoByTwo, level: float, method: str) -> dict[str, Figure]:
    """Give every metric at the observed prevalence."""
    figures = {metric: share_figure(tables, metric, level, method) for metric in SHARES}
    found, cleared = figures["sensitivity"], figures["specificity"]
    ill, well = _triple(found), _triple(cleared)
    parts = (ill, 1 - well[::-1]), (1 - ill[::-1], well)
    reasons = "no false alerts", "no negative case is cleared"
    for metric, (top, bottom), reason in zip(RATIOS, parts, reasons, strict=True):
        if method == "wilson":
            bounds, name = _log_ratio_bounds(found, cleared, metric == RATIOS[0], level), "log"
        else:
            bounds, name = _ratio_bounds(top, bottom), "mover"
        why = f"{reason}, or only one outcome occurs"
        value = table_value(metric, tables.cells.T)
        figures[metric] = Figure(value, hull(bounds, (value, value)), name, why)
    return figures


def prevalence_figures(
    tables: TwoByTwo, observed: dict[str, Figure], prevalence: float
) -> dict[str, Figure]:
    """Give every metric that depends on prevalence, at a stated one."""
    ill = prevalence * _triple(observed["sensitivity"])
    well = (1 - prevalence) * (1 - _triple(observed["specificity"])[::-1])
    alerts = ill[1] + well[1]
    reach = np.hypot(ill - ill[1], well - well[1])

    def after_test(metric: str) -> Floats:
        with np.errstate(divide="ignore"):
            ratios = np.log(np.array(observed[metric].bounds))
        return np.asarray(expit(logit(prevalence) + ratios))

    bounds = {
        "ppv": after_test("lr_positive"),
        "npv": 1 - after_test("lr_negative")[::-1],
        "alerts_per_1000": 1000 * np.array([alerts - reach[0], alerts + reach[2]]),
        "false_alerts_per_1000": 1000 * well[[0, 2]],
        "misses_per_1000": 1000 * (prevalence - ill[[2, 0]]),
    }
    textbook = observed["lr_positive"].method == "log"
    figures = {}
    for metric, (low, high) in bounds.items():
        value = table_value(metric, tables.cells.T, prevalence)
        method = "mercaldo" if textbook and metric in ("ppv", "npv") else "mover"
        why = f"{SHARES[metric][3]}, or only one outcome occurs"
        figures[metric] = Figure(
            value, (np.minimum(low, value), np.maximum(high, value)), method, why
        )
    return figures


def net_benefit_figure(
    tables: TwoByTwo, risks: Floats, level: float, prevalence: float | None = None
) -> Figure:
    """Give Vickers and Elkin's (2006) net benefit of acting at each table's risk threshold."""
    odds = risks / (1 - risks)
    cells = tables.cells
    ill, well = cells[:, [TP, FN]].sum(axis=1), cells[:, [FP, TN]].sum(axis=1)
    zero = np.zeros_like(odds)
    if prevalence is None:
        worth = np.array([zero + 1, -odds, zero, zero]).T
        value = (worth * cells).sum(axis=1) / (ill + well)
        slopes = (worth - value[:, None]) / (ill + well)[:, None]
    else:
        found, false = cells[:, TP] / ill, cells[:, FP] / well
        gain, cost = prevalence / ill, -(1 - prevalence) * odds / well
        value = gain * cells[:, TP] + cost * cells[:, FP]
        slopes = np.array([gain * (1 - found), cost * (1 - false), -gain * found, -cost * false]).T
    reach = normal_quantile(level) * tables.linear_se(slopes)
    return Figure(value, (value - reach, value + reach), "wald")
