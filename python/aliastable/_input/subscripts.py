"""An urn's keys, new weights and exclusions as people hold them, as indices, labels and floats."""

import reprlib
from collections import Counter
from collections.abc import Iterable
from datetime import date, timedelta
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .batches import dense
from .columns import has
from .containers import Given, is_mapping, is_sparse, packed, read
from .integers import as_indices
from .keys import check_paired, check_same, is_default
from .numbers import BadWeight, Floats, from_items
from .sparse import compress
from .weights import read_weights

Indices = NDArray[np.int64]
Labels = NDArray[Any] | None
# Outcomes by index, or as a list of labels that Rust looks up.
Named = Indices | list[Any]


def subscript(key: Any, count: int, labels: Labels) -> tuple[Named, tuple[int, ...], Any]:
    """The outcomes for a subscript, their shape, and its own keys if it is a Series."""
    given = read("key", key)
    is_many = isinstance(key, list | range) or given.array is not None
    if is_many and (marked := _marked(given, count, labels)) is not None:
        return marked, marked.shape, given.keys
    if labels is None:
        try:
            indices = as_indices(given) if is_many else as_indices(read("key", [key])).reshape(())
        except (TypeError, ValueError):
            raise IndexError(
                f"an urn without labels takes indices, slices and masks, not {reprlib.repr(key)}"
                + "; a tuple is one key" * isinstance(key, tuple)
            ) from None
        return indices, indices.shape, given.keys
    if given.array is not None:
        return _items(given.unmasked().reshape(-1)), given.array.shape, given.keys
    return (list(key), (len(key),), None) if is_many else ([key], (), None)


def new_weights(value: Any, subscript_keys: Any, written: Indices, labels: Labels) -> Floats:
    """The weights that are assigned to a subscript, which stands for the outcomes `written`."""
    if is_mapping(value):
        raise TypeError("the new weights cannot be a mapping: assign its values to its keys")
    if not isinstance(value, Iterable) or isinstance(value, str | bytes):
        try:
            return from_items([value], False).reshape(())
        except BadWeight as bad:
            raise bad.error(f"the new weight {bad.reason}") from None
    given = read_weights(value, nested=True)
    if (keys := given.keys) is not None:
        # They could go with the subscript's own keys, or with the outcomes that it names.
        named = _items(written if labels is None else labels[written])
        if subscript_keys is not None and set(subscript_keys) == set(keys):
            check_same("the keys", subscript_keys, "the new weights", keys)
        elif not is_default(keys) or set(named) == set(keys):
            check_same("the keys", named, "the new weights", keys)
    return dense(given, False).weights


def exclusions(exclude: Any, count: int, labels: Labels, by_label: bool) -> tuple[Named, Any]:
    """The excluded outcomes and, for a sparse matrix, where each row's begin."""
    given = read("exclude", exclude)
    if is_sparse(exclude := given.container):
        return _non_zero_columns(exclude, count)
    if given.array is not None:
        _check_flat(given.array)
    elif isinstance(exclude, str | bytes) or is_mapping(exclude) or not has(exclude, "__iter__"):
        raise TypeError(f"exclude must be a collection or a mask, not {given.kind}")
    else:
        given = given._replace(container=list(exclude))
    if (marked := _marked(given, count, labels)) is not None:
        return marked, None
    if by_label:
        named: Named = given.container if given.array is None else _items(given.unmasked())
    else:
        _check_flat(named := as_indices(given))
    if len(named) == count >= 3 and all(np.isscalar(item) and item in (0, 1) for item in named):
        raise ValueError(
            "exclude has a 0 or a 1 for each outcome, so it could be a mask: "
            "pass np.asarray(exclude).astype(bool) for a mask, or set(exclude) for outcomes 0 and 1"
        )
    return named, None


def _check_flat(exclude: NDArray[Any]) -> None:
    if exclude.ndim != 1:
        raise ValueError(
            f"exclude must be flat, not of shape {exclude.shape}: pass np.ravel(exclude) for the "
            "whole call, or a sparse matrix with a row of exclusions for each row of draws"
        )


def _non_zero_columns(matrix: Any, count: int) -> tuple[Indices, Indices]:
    if matrix.ndim > 2 or matrix.shape[-1] != count:
        raise ValueError(f"exclude must have shape (m, {count}), not {tuple(matrix.shape)}")
    values, indptr, indices = compress(matrix)
    if not (values > 0).all():
        # Stored entries may be zero, or cancel each other.
        starts = np.arange(len(indptr)) * count
        cells = np.repeat(starts[:-1], np.diff(indptr)) + indices
        cells, of_entry = np.unique(cells, return_inverse=True)
        cells = cells[np.bincount(of_entry, values) != 0]
        indices, indptr = cells % count, np.searchsorted(cells, starts)
    dtype = np.int32 if indices.itemsize == 4 else np.int64
    return packed(indices, dtype), packed(indptr, np.int64)


def _marked(given: Given, count: int, labels: Labels) -> Indices | None:
    """The outcomes that an argument marks, if it is a mask."""
    name, key, array, keys, _ = given
    if array is None or array.dtype == object:
        items = key if array is None else array.reshape(-1)
        if not (len(items) and all(map(_is_bool, items))):
            return None
    elif array.dtype != bool or array.ndim == 0:
        return None
    # So few labels are worth a look, since `choice` could have given this very array.
    if labels is not None and len(labels) <= 3 and any(map(_is_bool, labels)):
        raise ValueError(f"{name} could be a mask or labels, since the labels are booleans")
    mask = given.unmasked(bool)
    if mask.shape != (count,):
        raise IndexError(f"{name} is a mask of shape {mask.shape}, but there are {count} outcomes")
    if keys is not None:
        check = check_paired if is_default(keys) else check_same
        check("the urn", np.arange(count) if labels is None else labels, name, keys)
    return packed(np.flatnonzero(mask), np.int64)


def _is_bool(item: Any) -> bool:
    return isinstance(item, bool | np.bool_)


def lookup(labels: NDArray[Any]) -> dict[Any, int]:
    """Each label's index."""
    items = _items(labels)
    try:
        indices = {label: index for index, label in enumerate(items)}
    except TypeError as error:
        raise TypeError(f"labels cannot be looked up, since one has an {error}") from None
    if len(indices) < len(items):
        [(repeated, _)] = Counter(items).most_common(1)
        raise ValueError(f"labels cannot be looked up, since {reprlib.repr(repeated)} repeats")
    return indices


def find(label: Any, indices: dict[Any, int]) -> int | None:
    """The index of a tensor, a date or a duration, which do not hash as equal labels do."""
    if has(label, "requires_grad") and label.ndim == 0:
        return indices.get(label.item())
    stored = next(iter(indices))
    kinds, kind = {np.datetime64: date, np.timedelta64: timedelta}, type(stored)
    is_a_time = kind in kinds and isinstance(label, (kind, kinds[kind]))
    if not is_a_time or getattr(label, "tzinfo", None):
        return None
    # pandas keeps its nanoseconds in `asm8`.
    exact = kind(getattr(label, "asm8", label))
    converted = exact.astype(stored.dtype)
    return indices.get(converted) if converted.astype(exact.dtype) == exact else None


def _items(array: NDArray[Any]) -> list[Any]:
    # `tolist` would turn nanoseconds into bare integers.
    return list(array) if array.dtype.kind in "mM" else array.tolist()
