"""An urn's keys, new weights and exclusions as people hold them, as indices, labels and floats."""

import copy
import reprlib
from collections.abc import Iterable
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .batches import dense
from .columns import has
from .containers import Given, is_mapping, is_sparse, packed, read
from .integers import as_indices
from .keys import check_paired, check_same, is_default
from .labels import label_items
from .numbers import BadWeight, Floats, from_items
from .sparse import compress
from .weights import read_weights

Indices = NDArray[np.int64]
Mask = NDArray[np.bool_]
# Outcomes by index, as a mask for `marked`, or as a list of labels that Rust looks up.
Named = Indices | Mask | list[Any]

_ENTRIES = 2**19


def subscript(key: Any, has_labels: bool) -> tuple[Named, tuple[int, ...] | None, Any]:
    """The outcomes for a subscript, their shape unless it is a mask, and a Series' own keys."""
    given = read("key", key)
    key = given.container
    is_many = isinstance(key, list | range) or given.array is not None
    if is_many and (mask := _as_mask(given)) is not None:
        return mask, None, given.keys
    if not has_labels:
        try:
            indices = as_indices(given) if is_many else as_indices(read("key", [key])).reshape(())
        except (TypeError, ValueError):
            raise IndexError(
                f"an urn without labels takes indices, slices and masks, not {reprlib.repr(key)}"
                + "; a tuple is one key" * isinstance(key, tuple)
            ) from None
        return indices, indices.shape, given.keys
    if given.array is not None:
        return list(label_items(given.unmasked().reshape(-1))), given.array.shape, given.keys
    return (list(key), (len(key),), None) if is_many else ([key], (), None)


def new_weights(value: Any) -> tuple[Floats, Any]:
    """The weights that are assigned to a subscript, and their keys."""
    if is_mapping(value):
        raise TypeError("the new weights cannot be a mapping: assign its values to its keys")
    if not isinstance(value, Iterable) or isinstance(value, str | bytes):
        try:
            return from_items([value], False).reshape(()), None
        except BadWeight as bad:
            raise bad.error(f"the new weight {bad.reason}") from None
    given = read_weights(value, nested=True)
    return dense(given, False).weights, given.keys


def check_written(keys: Any, subscript_keys: Any, written: NDArray[Any]) -> None:
    """New weights' keys could go with the subscript's own, or with the outcomes that it names."""
    named = label_items(written)
    if subscript_keys is not None and set(subscript_keys) == set(keys):
        check_same("the keys", subscript_keys, "the new weights", keys)
    elif not is_default(keys) or set(named) == set(keys):
        check_same("the keys", named, "the new weights", keys)


def exclusions(exclude: Any, count: int, by_label: bool) -> tuple[Named, Indices | None, Any]:
    """The excluded outcomes, where each row's begin in a sparse matrix, and a Series' own keys."""
    given = read("exclude", exclude)
    if is_sparse(exclude := given.container):
        return *_non_zero_columns(exclude, count), None
    if given.array is not None:
        _check_flat(given.array)
    elif isinstance(exclude, str | bytes) or is_mapping(exclude) or not has(exclude, "__iter__"):
        raise TypeError(f"exclude must be a collection or a mask, not {given.kind}")
    else:
        given = given._replace(container=list(exclude))
    if (mask := _as_mask(given)) is not None:
        return mask, None, given.keys
    if not by_label:
        named: Named = as_indices(given)
        _check_flat(np.asarray(named))
    else:
        named = given.container if given.array is None else list(label_items(given.unmasked()))
    if len(named) == count >= 3 and all(np.isscalar(item) and item in (0, 1) for item in named):
        raise ValueError(
            "exclude has a 0 or a 1 for each outcome, so it could be a mask: "
            "pass np.asarray(exclude).astype(bool) for a mask, or set(exclude) for outcomes 0 and 1"
        )
    return named, None, None


def _check_flat(exclude: NDArray[Any]) -> None:
    if exclude.ndim != 1:
        raise ValueError(
            f"exclude must be flat, not of shape {exclude.shape}: pass np.ravel(exclude) for the "
            "whole call, or a sparse matrix with a row of exclusions for each row of draws"
        )


def _non_zero_columns(matrix: Any, count: int) -> tuple[Indices, Indices]:
    if matrix.ndim > 2 or matrix.shape[-1] != count:
        raise ValueError(f"exclude must have shape (m, {count}), not {tuple(matrix.shape)}")
    if getattr(matrix, "format", None) in ("csr", "csc", "coo") and matrix.dtype == bool:
        # Repeats do no harm here, and merging them would take a sort.
        matrix = copy.copy(matrix)
        matrix.data = matrix.data.view(np.uint8)
    values, indptr, indices = compress(matrix)
    dtype = np.int32 if indices.itemsize == 4 else np.int64
    if not values.min(initial=1) > 0:
        # Some rows at a time, since NumPy answers Ctrl-C only between its calls.
        cuts = np.searchsorted(indptr, np.arange(_ENTRIES, len(values), _ENTRIES))
        blocks = pairwise(np.unique([0, *cuts, len(indptr) - 1]))
        parts = [_drop_zeros(values, indptr[a : b + 1], indices, count) for a, b in blocks]
        indices, lengths = map(np.concatenate, zip(*parts, strict=True))
        indptr = np.r_[0, lengths.cumsum()]
    return packed(indices, dtype), packed(indptr, np.int64)


def _drop_zeros(
    values: NDArray[Any], indptr: Indices, indices: Indices, count: int
) -> tuple[Indices, Indices]:
    """Some rows' columns and their numbers, without entries that are zero or cancel each other."""
    values, indices = values[indptr[0] : indptr[-1]], indices[indptr[0] : indptr[-1]]
    if values.min(initial=0) >= 0:
        zeros = np.flatnonzero(values == 0)
        return np.delete(indices, zeros), np.diff(indptr - zeros.searchsorted(indptr - indptr[0]))
    starts = np.arange(len(indptr)) * count
    cells = np.repeat(starts[:-1], np.diff(indptr)) + indices
    cells, of_entry = np.unique(cells, return_inverse=True)
    cells = cells[np.bincount(of_entry, values) != 0]
    return (cells % count).astype(indices.dtype), np.diff(np.searchsorted(cells, starts))


def marked(name: str, mask: Mask, keys: Any, count: int, labels: NDArray[Any] | None) -> Indices:
    """The outcomes that a mask marks. The labels matter only if it has keys or they are few."""
    # So few labels are worth a look, since `choice` could have given this very array.
    if labels is not None and len(labels) <= 3 and any(map(_is_bool, labels)):
        raise ValueError(f"{name} could be a mask or labels, since the labels are booleans")
    if mask.shape != (count,):
        raise IndexError(f"{name} is a mask of shape {mask.shape}, but there are {count} outcomes")
    if keys is not None:
        check = check_paired if is_default(keys) else check_same
        check("the urn", np.arange(count) if labels is None else labels, name, keys)
    return packed(np.flatnonzero(mask), np.int64)


def _as_mask(given: Given) -> Mask | None:
    if (array := given.array) is None or array.dtype == object:
        items = given.container if array is None else array.reshape(-1)
        is_mask = len(items) > 0 and all(map(_is_bool, items))
    else:
        is_mask = array.dtype == bool and array.ndim > 0
    return given.unmasked(bool).astype(bool, copy=False) if is_mask else None


def _is_bool(item: Any) -> bool:
    return isinstance(item, bool | np.bool_)
