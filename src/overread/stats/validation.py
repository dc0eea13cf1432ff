"""Turning callers' array-likes into clean arrays, or saying what is wrong with them."""

import numpy as np
from numpy.typing import ArrayLike

from overread.arrays import Array, Bools, Floats, Ints
from overread.errors import InputError


def numbers(values: ArrayLike, name: str) -> Floats:
    """Read numbers, none of which may be missing."""
    try:
        array = np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"`{name}` must hold numbers: {error}.") from None
    if missing := np.count_nonzero(np.isnan(array)):
        raise InputError(
            f"`{name}` is missing in {missing:,} places. Leave those cases out, or call "
            "overread.evaluate, which counts them."
        )
    return array


def binary(values: ArrayLike, name: str = "truth") -> Bools:
    """Read 0 and 1, or booleans."""
    array = np.asarray(values)
    if array.dtype == np.bool_:
        return array
    if array.dtype.kind not in "iu":
        array = numbers(array, name)
    ones: Bools = array == 1
    if np.count_nonzero(ones) != np.count_nonzero(array):
        other = array[~ones & (array != 0)]
        raise InputError(
            f"`{name}` holds {other[0]:g}; {other.size:,} values are neither 0 nor 1. Recode them, "
            "or call overread.evaluate, which handles uncertain labels and classes."
        )
    return ones


def one_each(array: Array, cases: int, name: str) -> None:
    """Insist on one value for each case."""
    if array.shape != (cases,):
        raise InputError(
            f"`{name}` has shape {array.shape}, but needs one value for each of {cases:,} cases."
        )


def patient_codes(patient: ArrayLike | None, cases: int) -> Ints | None:
    """Number patients from 0 in the order of their ids, so that row order cannot matter."""
    if patient is None:
        return None
    ids = np.asarray(patient)
    one_each(ids, cases, "patient")
    if ids.dtype.kind in "iu" and cases and ids.min() >= 0 and ids.max() < 4 * cases:
        return dense_codes(ids)[1]
    unknown = any(one is None for one in ids) if ids.dtype.kind == "O" else False
    if unknown or (ids != ids).any():
        raise InputError("`patient` is missing for some cases. Give each of them an id of its own.")
    return np.unique(ids.astype(str) if ids.dtype.kind == "O" else ids, return_inverse=True)[1]


def dense_codes(codes: Ints) -> tuple[Ints, Ints]:
    """Give the distinct codes, and each entry's position among them."""
    if not codes.size or codes.max() > 16 * codes.size:
        distinct, position = np.unique(codes, return_inverse=True)
        return distinct, position
    present = np.zeros(int(codes.max()) + 1, dtype=np.bool_)
    present[codes] = True
    return np.flatnonzero(present), (present.cumsum() - 1).take(codes)


def weights(weight: ArrayLike | None, cases: int) -> Floats | None:
    """Read sampling weights."""
    if weight is None:
        return None
    array = numbers(weight, "weight")
    one_each(array, cases, "weight")
    if not (np.isfinite(array) & (array > 0)).all():
        raise InputError("`weight` must be above 0 and finite. Leave out cases of no weight.")
    return array


def share(value: float, name: str) -> float:
    """Insist on a number strictly between 0 and 1."""
    if not 0 < value < 1:
        hint = f" For {value:g}%, write {value / 100:g}." if 1 < value < 100 else ""
        raise InputError(f"The {name} is {value:g}, but must lie between 0 and 1.{hint}")
    return value
