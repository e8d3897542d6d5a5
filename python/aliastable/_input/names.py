"""The names of streams' children. Whether an item is a name is for Rust to say."""

from typing import Any

import numpy as np

from .containers import packed, read


def names(argument: Any) -> tuple[Any, bool, Any]:
    """A list or an array of integers, whether that is a column rather than one name, and keys."""
    if isinstance(argument, range):
        return list(argument), True, None
    given = read("a name", argument)
    # A bare buffer of bytes could be meant as one name, or as a column of numbers.
    if given.array is None or (given.array.itemsize == 1 and not hasattr(argument, "__array__")):
        return given.container, False, None
    array = given.unmasked()
    if array.ndim > 1:
        raise ValueError(f"a column of names must be flat, not of shape {array.shape}")
    if array.dtype.kind == "S":
        raise TypeError("names cannot have NumPy's S dtype, which drops trailing zero bytes")
    if array.dtype.kind not in "iuOUT" and array.size:
        raise TypeError(f"a name must be an int, a str or bytes, not {array.dtype}")
    if array.ndim and array.dtype.kind in "iu":
        return packed(array, np.int64 if array.dtype.kind == "i" else np.uint64), True, given.keys
    return array.tolist(), array.ndim == 1, given.keys
