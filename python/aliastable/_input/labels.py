"""Labels as people hold them, as one read-only array."""

from collections.abc import Sized
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .containers import Given, is_mapping, read


def read_labels(labels: Any, count: int) -> NDArray[Any]:
    """The table's own copy of `count` labels. What is not an array keeps its objects."""
    given = labels if isinstance(labels, Given) else read("labels", labels)
    if is_mapping(given.container):
        raise TypeError("labels are matched by order: pass a mapping's keys() or values()")
    if given.array is not None and given.array.ndim != 1:
        raise ValueError(f"labels must be one-dimensional, not of shape {given.array.shape}")
    if isinstance(items := given.items(), Sized):
        _check_length(len(items), count)
    if given.array is None:
        array = np.fromiter(islice(items, count + 1), object)
        _check_length(len(array), count, exact=len(array) < count)
    else:
        array = np.array(given.unmasked())
    array.setflags(write=False)
    return array


def _check_length(length: int, count: int, exact: bool = True) -> None:
    if length != count:
        found = length if exact else "more"
        raise ValueError(f"labels must have length {count}, as the weights do, not {found}")
