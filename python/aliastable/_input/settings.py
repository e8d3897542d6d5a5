"""Settings for decoding: one number, or one for each row."""

from typing import Any

import numpy as np

from .containers import packed, read
from .numbers import Floats


def setting(name: str, value: Any, is_whole: bool) -> tuple[Floats, Any]:
    """The numbers in their own shape, and their keys."""
    given = read(name, value, nested=True)
    array = given.unmasked()
    if array.size and array.dtype.kind not in ("iu" if is_whole else "iuf"):
        expected = "an int" if is_whole else "a number"
        raise TypeError(f"{name} must be {expected}, or one for each row, not {array.dtype}")
    return packed(array, np.float64), given.keys
