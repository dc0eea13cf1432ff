"""`overread.plan`: one call for each kind of plan."""

from typing import TYPE_CHECKING, Any, Literal, get_args, overload

from overread.errors import InputError
from overread.planning.plans import Plan
from overread.planning.sizes import cases
from overread.planning.study import Metric

if TYPE_CHECKING:
    from overread.planning.from_results import Extension
    from overread.planning.review import Review


@overload
def plan(what: Metric | Literal["pilot"], /, *inputs: Any, **options: Any) -> Plan: ...
@overload
def plan(what: Literal["more"], /, *inputs: Any, **options: Any) -> "Extension": ...
@overload
def plan(what: Literal["review"], /, *inputs: Any, **options: Any) -> "Review": ...
def plan(what: Any, /, *inputs: Any, **options: Any) -> "Plan | Extension | Review":
    """Plan a study, with the arguments and options of `overread plan WHAT`.

    Parameters
    ----------
    what
        `sensitivity`, `specificity` or `auroc` for the cases that a claim needs
        (`planning.sizes.cases`); `pilot` for a comparison sized from a pilot's results, and `more`
        for an inconclusive claim (`planning.from_results`); `review` to draw cases for chart
        review (`planning.review.review`).

    Examples
    --------
    >>> plan("sensitivity", expected=0.9, at_least=0.8).positives
    107
    """
    if what in get_args(Metric):
        return cases(what, *inputs, **options)
    if what == "review":
        from overread.planning.review import review

        return review(*inputs, **options)
    if what in ("pilot", "more"):
        from overread.planning.from_results import more, pilot

        return pilot(*inputs, **options) if what == "pilot" else more(*inputs, **options)
    raise InputError(
        f"Cannot plan {what!r}. Choose sensitivity, specificity, auroc, pilot, more or review."
    )
