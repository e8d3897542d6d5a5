"""Any dense matrix of weights as a two-dimensional float64 array, beside its keys."""

import reprlib
from collections.abc import ItemsView, Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._arrays import as_grid, computed
from ._columns import has
from ._keys import check_same, is_mapping, keys_of
from ._weights import LIMIT, BadWeight, Floats, flat, from_array, refuse_impostors

NOT_A_MATRIX = "weights must be two-dimensional; pass rows of different lengths flat, with indptr"


class Dense(NamedTuple):
    """Keys are a pandas Index, or None for an axis that has none."""

    weights: Floats
    row_keys: Any
    column_keys: Any


def read(weights: Any) -> Dense:
    """An array, a frame, a column of lists, or any iterable of rows whose keys agree."""
    refuse_impostors(weights)
    if is_mapping(weights) or isinstance(weights, ItemsView):
        raise TypeError(f"weights must be a matrix, not {type(weights).__name__}")
    weights = computed(weights)
    is_frame = has(weights, "index", "columns")
    row_keys = weights.index if is_frame else keys_of(weights)
    array = as_grid(weights)
    if array is None or (array.ndim == 1 and array.dtype == object):
        values, column_keys = _stack(weights if array is None else array)
        return Dense(values, row_keys, column_keys)
    return Dense(_from_grid(array), row_keys, weights.columns if is_frame else None)


def _from_grid(array: NDArray[Any]) -> Floats:
    if array.ndim != 2:
        raise ValueError(NOT_A_MATRIX)
    width = array.shape[1]
    if width > LIMIT:
        raise ValueError("too many weights in a row: the limit is 2**31 - 1 outcomes")
    try:
        return from_array(array.reshape(-1)).reshape(array.shape)
    except BadWeight as bad:
        raise bad.at("row {}, column {}".format(*divmod(bad.position, width))) from None


def _stack(rows: Any) -> tuple[Floats, Any]:
    """Rows, each read as a table's weights are, and the keys that they share."""
    if not isinstance(rows, Iterable):
        raise TypeError(f"weights must be a matrix, not {type(rows).__name__}")
    stacked: list[Floats] = []
    first_keyed, column_keys = 0, None
    for number, row in enumerate(rows):
        if is_mapping(row):
            raise TypeError(f"row {number} is a mapping; pass its keys as indices, with indptr")
        if not isinstance(row, Iterable):
            raise ValueError(f"row {number} is {reprlib.repr(row)}, but {NOT_A_MATRIX}")
        try:
            stacked.append(flat(row))
        except BadWeight as bad:
            raise bad.at(f"row {number}, column {bad.position}") from None
        if column_keys is None:
            first_keyed, column_keys = number, keys_of(row)
        elif (keys := keys_of(row)) is not None:
            check_same(f"row {first_keyed}", column_keys, f"row {number}", keys)
        if len(stacked[-1]) != len(stacked[0]):
            raise ValueError(NOT_A_MATRIX)
    return np.stack(stacked) if stacked else np.empty((0, 0)), column_keys
