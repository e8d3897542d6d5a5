"""Labels as people hold them, as one read-only array."""

from collections.abc import Iterable, Sized
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .arrays import as_array, refuse_text_and_sets, unmasked
from .keys import is_mapping


def read(labels: Any, count: int) -> NDArray[Any]:
    """The table's own copy of `count` labels. What is not an array keeps its objects."""
    refuse_text_and_sets("labels", labels)
    if is_mapping(labels):
        raise TypeError("labels are matched by position: pass a mapping's keys() or values()")
    array = as_array(labels)
    if array is not None:
        if array.ndim != 1:
            raise ValueError(f"labels must be one-dimensional, not of shape {array.shape}")
        _check_length(len(array), count)
        array = np.array(unmasked("labels", array))
    elif isinstance(labels, Iterable):
        if isinstance(labels, Sized):
            _check_length(len(labels), count)
        array = np.fromiter(islice(labels, count + 1), object)
        _check_length(len(array), count, exact=len(array) < count)
    else:
        raise TypeError(f"labels must be a sequence or an array, not {type(labels).__name__}")
    array.setflags(write=False)
    return array


def _check_length(length: int, count: int, exact: bool = True) -> None:
    if length != count:
        found = length if exact else "more"
        raise ValueError(f"labels must have length {count}, as the weights do, not {found}")
