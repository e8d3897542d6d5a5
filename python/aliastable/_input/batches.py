"""Any dense array of weights, whose last axis is the outcomes, as floats beside its keys."""

import reprlib
from collections.abc import ItemsView, Iterable
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np

from .columns import has
from .containers import Given, is_mapping, is_sparse
from .keys import check_dropped, check_same
from .numbers import BadWeight, Floats, from_array, from_items
from .weights import MAKE_DENSE, read_weights

Index = tuple[int, ...]


class Dense(NamedTuple):
    weights: Floats
    row_keys: Any = None
    column_keys: Any = None


def batch(weights: Any, log: bool) -> tuple[Floats, Any]:
    """The argument of `aliastable.sample`, and the keys of its rows."""
    given = read_weights(weights, nested=True)
    if is_mapping(given.container):
        raise TypeError("weights cannot be a mapping, since sample gives indices: use an Urn")
    if given.column_keys is not None and len(given.column_keys) == 1:
        raise ValueError(
            "weights is a frame of one column, so each row would draw its only outcome: "
            f"pass the column itself, as in frame[{given.column_keys[0]!r}]"
        )
    values, row_keys, column_keys = dense(given, log)
    if values.ndim == 0:
        raise TypeError("weights must be a sequence or an array, not one number")
    check_dropped("column", column_keys)
    return values, row_keys


def dense(given: Given, log: bool, outer: Index = ()) -> Dense:
    """An array, a frame, a column of lists, or any nest of iterables whose keys agree.

    `outer` is where this part stands in the whole.
    """
    _, container, array, keys, columns = given
    if is_sparse(container):
        raise TypeError(
            f"weights cannot be sparse here: make them dense with {MAKE_DENSE}, or give the whole "
            "matrix to RowTables, whose sample_distinct draws without replacement"
        )
    if is_mapping(container) and outer:
        raise TypeError(f"{_row(outer)} is a mapping; give RowTables its keys as indices")
    if is_mapping(container) or isinstance(container, ItemsView):
        raise TypeError(f"weights must be a matrix, not {given.kind}")
    try:
        if array is not None and (array.ndim != 1 or array.dtype != object):
            values = from_array(array, log)
            return Dense(values, None, keys) if array.ndim == 1 else Dense(values, keys, columns)
        items = iter(given.items())
        first = list(islice(items, 1))
        if not any(map(_is_row, first)):
            return Dense(from_items(chain(first, items), log, is_one_row=True), None, keys)
    except BadWeight as bad:
        inner = [bad.index] if array is None else np.unravel_index(bad.index, array.shape)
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
        values, _, keys = dense(read_weights(row, nested=True), log, place)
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
