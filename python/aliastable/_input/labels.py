"""Labels as people hold them, as one read-only array, and as the objects that an urn looks up."""

import reprlib
from collections.abc import Sized
from contextlib import suppress
from datetime import date, timedelta
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .columns import has
from .containers import Given, is_mapping, read
from .integers import is_integer

Items = tuple[Any, ...]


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


def show(label: Any) -> str:
    return reprlib.repr(label)


def label_items(labels: NDArray[Any]) -> Items:
    # `tolist` would turn nanoseconds into bare integers.
    return tuple(labels if labels.dtype.kind in "mM" else labels.tolist())


def pack_labels(items: Items, dtype: np.dtype[Any]) -> NDArray[Any]:
    """The reverse of `label_items`."""
    labels = np.array(list(items), dtype)
    labels.setflags(write=False)
    return labels


def as_stored(label: Any, stored: Any) -> Any:
    """A tensor, a date or a duration in the form of a `stored` label, or None.

    These do not hash as the labels that they equal do.
    """
    if has(label, "requires_grad") and label.ndim == 0:
        return label.item()
    kinds, kind = {np.datetime64: date, np.timedelta64: timedelta}, type(stored)
    is_a_time = kind in kinds and isinstance(label, (kind, kinds[kind]))
    if not is_a_time or getattr(label, "tzinfo", None):
        return None
    # pandas keeps its nanoseconds in `asm8`.
    exact = kind(getattr(label, "asm8", label))
    converted = exact.astype(stored.dtype)
    return converted if converted.astype(exact.dtype) == exact else None


def check_brought(weights: Any, labels: NDArray[Any], are_misleading: bool) -> None:
    """Refuses a Series' index as new labels if it may only count the rows."""
    if not is_mapping(weights) and (are_misleading or all(map(is_integer, labels))):
        raise ValueError(
            "weights is a Series with an index of numbers, which may not be meant as labels: "
            "pass labels=weights.index if it is, and otherwise the labels that you mean"
        )


def fit_labels(labels: NDArray[Any], dtype: np.dtype[Any]) -> tuple[Items, np.dtype[Any]]:
    """New labels as items, and the dtype that holds them beside labels of `dtype`, unchanged."""
    items = label_items(labels)
    if labels.dtype == dtype or not items:
        return items, dtype
    example, plain = label_items(np.zeros(1, dtype))[0], tuple(map(_unwrapped, items))
    if dtype.kind in "mM":
        times = tuple(as_stored(item, example) for item in items)
        if all(type(time) is type(example) for time in times):
            return times, dtype
    elif all(type(item) is type(example) for item in plain):
        with suppress(OverflowError, TypeError, ValueError), np.errstate(all="ignore"):
            held = pack_labels(plain, np.dtype(dtype.kind) if dtype.kind in "SU" else dtype)
            # Unlike `==`, this tells 1 from True, and finds NaN equal to itself.
            if repr(label_items(held)) == repr(plain):
                return plain, held.dtype if held.itemsize > dtype.itemsize else dtype
    return items, np.dtype(object)


def _unwrapped(item: Any) -> Any:
    is_wrapped = isinstance(item, np.generic) and item.dtype.kind not in "mM"
    return item.item() if is_wrapped else item
