"""Any dense array of weights, whose last axis is the outcomes, as floats beside its keys."""

import reprlib
from collections.abc import ItemsView, Iterable
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np

from .arrays import as_grid, computed
from .columns import has
from .keys import check_axes, check_same, is_mapping, keys_of
from .numbers import BadWeight, Floats, check_count, from_array, from_items
from .sparse import is_sparse
from .weights import check_length, refuse_impostors

Index = tuple[int, ...]


class Dense(NamedTuple):
    """Keys are a pandas Index, or None for an axis that has none."""

    weights: Floats
    row_keys: Any = None
    column_keys: Any = None


def batch(weights: Any, log: bool) -> Floats:
    """The argument of `aliastable.sample`."""
    if is_mapping(weights):
        raise TypeError("weights cannot be a mapping, since sample gives indices: use an Urn")
    if is_sparse(weights):
        raise TypeError("weights cannot be sparse: make them dense, or use RowTables")
    dense = read(weights, log)
    if dense.weights.ndim == 0:
        raise TypeError("weights must be a sequence or an array, not one number")
    check_axes(None, dense.column_keys)
    return dense.weights


def read(weights: Any, log: bool, outer: Index = ()) -> Dense:
    """An array, a frame, a column of lists, or any nest of iterables whose keys agree.

    `outer` is where this part stands in the whole.
    """
    refuse_impostors(weights)
    if is_mapping(weights) and outer:
        raise TypeError(f"{_row(outer)} is a mapping; give RowTables its keys as indices")
    if is_mapping(weights) or isinstance(weights, ItemsView):
        raise TypeError(f"weights must be a matrix, not {type(weights).__name__}")
    weights = computed(weights)
    check_length(weights)
    array, keys = as_grid(weights), keys_of(weights)
    items = weights if array is None else array
    if not isinstance(items, Iterable):
        raise TypeError(f"weights must be a sequence or an array, not {type(weights).__name__}")
    try:
        if array is not None and (array.ndim != 1 or array.dtype != object):
            check_count(array.shape[-1] if array.ndim else 0)
            if has(weights, "index", "columns"):
                return Dense(from_array(array, log), weights.index, weights.columns)
            values = from_array(array, log)
            return Dense(values, None, keys) if values.ndim == 1 else Dense(values, keys)
        items = iter(items)
        first = list(islice(items, 1))
        if not any(map(_is_row, first)):
            return Dense(from_items(chain(first, items), log, is_one_row=True), None, keys)
    except BadWeight as bad:
        inner = [bad.position] if array is None else np.unravel_index(bad.position, array.shape)
        *row, column = *outer, *map(int, inner or [0])
        raise bad.at(f"{_row(row)}, column {column}" if row else f"index {column}") from None
    return _stack(chain(first, items), log, outer)._replace(row_keys=keys)


def _stack(rows: Iterable[Any], log: bool, outer: Index) -> Dense:
    if len(outer) > 32:
        raise ValueError("weights are nested too deeply")
    stacked: list[Floats] = []
    first_keyed, column_keys = "", None
    for number, row in enumerate(rows):
        place = (*outer, number)
        if not _is_row(row):
            raise ValueError(f"{_row(place)} is {reprlib.repr(row)}, but the first is a sequence")
        values, _, keys = read(row, log, place)
        if keys is not None and column_keys is None:
            first_keyed, column_keys = _row(place), keys
        elif keys is not None:
            check_same(first_keyed, column_keys, _row(place), keys)
        if stacked and values.shape != stacked[0].shape:
            raise ValueError(
                f"rows of different lengths, such as {_row(place)}, are not two-dimensional: "
                "pad them, or give RowTables the weights flat, with indptr"
            )
        stacked.append(values)
    return Dense(np.stack(stacked), None, column_keys)


def _is_row(item: Any) -> bool:
    is_container = isinstance(item, Iterable) or has(item, "__array__")
    return is_container and not isinstance(item, str | bytes) and getattr(item, "ndim", 1) != 0


def _row(index: Iterable[int]) -> str:
    index = tuple(index)
    return f"row {index[0] if len(index) == 1 else index}"
