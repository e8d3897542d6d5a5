"""Row ids, offsets and other integers."""

import operator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .containers import Given, packed, read


def indices(name: str, container: Any) -> tuple[NDArray[np.int64], Any]:
    """Integers that point at something, and their keys."""
    given = read(name, container, nested=True)
    return as_indices(given), given.keys


def as_indices(given: Given) -> NDArray[np.int64]:
    try:
        array = as_integers(given)
        # Converting checks what a cast would wrap round to a negative number.
        np.int64(int(array.max(initial=0)) if array.dtype.kind == "u" else 0)
    except OverflowError:
        raise IndexError(f"{given.name} is out of range: its size is 2**63 or more") from None
    return packed(array, np.int64)


def as_integers(given: Given) -> NDArray[Any]:
    """An array of an integer dtype; OverflowError if none holds them."""
    # A sequence goes by way of objects, since NumPy takes some mixes of integers for floats.
    array = given.unmasked(object)
    if array.dtype.kind in "iu":
        return array
    if array.size and array.dtype.kind != "O":
        raise TypeError(f"{given.name} must be integers, not {array.dtype}")
    if not {int, np.int64}.issuperset(map(type, array.flat)):
        for index, item in enumerate(array.flat):
            if not is_integer(item):
                raise TypeError(f"{given.name} must be integers, but has {item!r} at index {index}")
    return np.fromiter(map(operator.index, array.flat), np.int64).reshape(array.shape)


def is_integer(value: Any) -> bool:
    """A bool is more likely a slip than a number."""
    try:
        operator.index(value)
    except TypeError:
        return False
    return not isinstance(value, bool)
