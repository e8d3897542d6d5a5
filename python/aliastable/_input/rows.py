"""Matrices as people hold them, as the flat arrays that `RowTables` takes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core import _check_count
from .batches import Dense, dense
from .containers import Given, is_mapping, is_sparse, packed, read
from .integers import as_integers
from .keys import check_axes, check_paired
from .numbers import BadWeight, Floats
from .sparse import compress
from .weights import flat, read_weights

# The weights, indptr and indices of compressed rows or, with neither of those, a dense matrix.
Matrix = tuple[Floats, NDArray[Any] | None, NDArray[Any] | None]


def matrix(weights: Any, indptr: Any, indices: Any, log: bool) -> Matrix:
    if indptr is not None:
        return _compressed(weights, indptr, indices, log)
    if indices is not None:
        raise ValueError("indices needs indptr, which says where each row starts")
    if not is_sparse(weights):
        return _from_dense(dense(read_weights(weights, nested=True), log))
    if log:
        raise TypeError(
            "with log=True, weights cannot be a sparse matrix, which drops log(1): "
            "pass its data flat, with indptr and indices"
        )
    if weights.ndim != 2:
        raise ValueError("sparse weights must be two-dimensional, with a row for each table")
    return _compressed(*compress(weights), log)


def _from_dense(given: Dense) -> Matrix:
    if given.weights.ndim != 2 and given.weights.shape != (0,):
        raise ValueError(
            "weights must be two-dimensional; pass rows of different lengths flat, with indptr"
        )
    check_axes(given.row_keys, given.column_keys)
    if given.weights.size == 0:
        return _compressed([], np.zeros(len(given.weights) + 1, np.int64), [], log=False)
    return given.weights, None, None


def _compressed(weights: Any, indptr: Any, indices: Any, log: bool) -> Matrix:
    if is_mapping(weights) or is_sparse(weights):
        raise TypeError(f"with indptr, weights must be flat, not {type(weights).__name__}")
    indptr = packed(_flat_integers(read("indptr", indptr)), np.int64)
    _check_count(np.diff(indptr).max(initial=0))
    given = read_weights(weights, limited=False)
    if indices is not None:
        columns = read("indices", indices)
        check_paired("weights", given.keys, "indices", columns.keys)
        indices = _flat_integers(columns)
        indices = packed(indices, np.int32 if indices.dtype == np.int32 else np.int64)
    try:
        return flat(given, log, is_one_row=False), indptr, indices
    except BadWeight as bad:
        row = int(np.searchsorted(indptr, bad.index, side="right")) - 1
        if not 0 <= row < len(indptr) - 1 or (indices is not None and bad.index >= len(indices)):
            raise ValueError("indptr and indices do not fit the weights") from None
        column = bad.index - indptr[row] if indices is None else indices[bad.index]
        raise bad.at(f"row {row}, column {column}") from None


def _flat_integers(given: Given) -> NDArray[Any]:
    try:
        array = as_integers(given)
    except OverflowError:
        raise ValueError(f"{given.name} has an entry that is out of range") from None
    if array.ndim != 1:
        raise ValueError(f"{given.name} must be one-dimensional, not of shape {array.shape}")
    return array
