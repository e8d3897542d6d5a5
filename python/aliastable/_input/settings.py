"""Settings for decoding: one number, or one for each row. Their ranges are for Rust to judge."""

import math
import reprlib
from decimal import Decimal
from numbers import Integral, Real
from typing import Any

import numpy as np

from .containers import packed, read
from .numbers import Floats


def setting(name: str, value: Any, is_whole: bool) -> tuple[Floats, Any]:
    """The numbers in their own shape, and their keys."""
    given = read(name, value, nested=True)
    # A sequence goes by way of objects, since NumPy would take a bool among numbers for one.
    array = given.unmasked(object)
    if array.dtype.kind not in ("iu" if is_whole else "iuf"):
        items = array.reshape(-1).tolist() if array.dtype.kind in "ObfV" else array.reshape(-1)
        numbers = [_number(item, is_whole) for item in items]
        if None in numbers:
            at, expected = numbers.index(None), "an int" if is_whole else "a number"
            found = reprlib.repr(items[at]) + (f" in row {at}" if array.ndim else "")
            raise TypeError(f"{name} must be {expected}, or one for each row, not {found}")
        array = np.reshape(np.array(numbers, np.float64), array.shape)
    with np.errstate(over="ignore"):
        return packed(array, np.float64), given.keys


def _number(item: Any, is_whole: bool) -> float | None:
    if getattr(item, "ndim", None) == 0 and not isinstance(item, np.datetime64 | np.timedelta64):
        item = item.item()
    kinds = Integral if is_whole else Real | Decimal
    if isinstance(item, bool | np.timedelta64) or not isinstance(item, kinds):
        return None
    try:
        return float(item)
    except OverflowError:
        return -math.inf if item < 0 else math.inf
