"""Matrices as people hold them, as the flat arrays that `RowTables` takes."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import dense as _dense
from .arrays import integers, packed
from .keys import check_axes, check_paired, is_mapping
from .numbers import BadWeight, Floats, check_count
from .sparse import compress, is_sparse
from .weights import flat

_NOT_A_MATRIX = "weights must be two-dimensional; pass rows of different lengths flat, with indptr"


class Matrix(NamedTuple):
    """Compressed rows or, with no `indptr`, a dense matrix."""

    weights: Floats
    indptr: NDArray[Any] | None = None
    indices: NDArray[Any] | None = None


def read(weights: Any, indptr: Any, indices: Any, log: bool) -> Matrix:
    if indptr is not None:
        return _compressed(weights, indptr, indices, log)
    if indices is not None:
        raise ValueError("indices needs indptr, which says where each row starts")
    if not is_sparse(weights):
        return _from_dense(_dense.read(weights, log))
    if log:
        raise TypeError(
            "with log=True, weights cannot be a sparse matrix, which drops log(1): "
            "pass its data flat, with indptr and indices"
        )
    if weights.ndim != 2:
        raise ValueError(_NOT_A_MATRIX)
    return _compressed(*compress(weights), log)


def _from_dense(dense: _dense.Dense) -> Matrix:
    if dense.weights.ndim != 2 and dense.weights.shape != (0,):
        raise ValueError(_NOT_A_MATRIX)
    check_axes(dense.row_keys, dense.column_keys)
    if dense.weights.size == 0:
        return _compressed([], np.zeros(len(dense.weights) + 1, np.int64), [], log=False)
    return Matrix(dense.weights)


def _compressed(weights: Any, indptr: Any, indices: Any, log: bool) -> Matrix:
    if is_mapping(weights) or is_sparse(weights):
        raise TypeError(f"with indptr, weights must be flat, not {type(weights).__name__}")
    check_paired(weights, "indices", indices)
    indptr = packed(_flat_integers("indptr", indptr), np.int64)
    check_count(np.diff(indptr).max(initial=0))
    if indices is not None:
        indices = _flat_integers("indices", indices)
        indices = packed(indices, np.int32 if indices.dtype == np.int32 else np.int64)
    try:
        return Matrix(flat(weights, log, is_one_row=False), indptr, indices)
    except BadWeight as bad:
        row = int(np.searchsorted(indptr, bad.position, side="right")) - 1
        if not 0 <= row < len(indptr) - 1 or (indices is not None and bad.position >= len(indices)):
            raise ValueError("indptr and indices do not fit the weights") from None
        column = bad.position - indptr[row] if indices is None else indices[bad.position]
        raise bad.at(f"row {row}, column {column}") from None


def _flat_integers(name: str, container: Any) -> NDArray[Any]:
    try:
        array = integers(name, container)
    except OverflowError:
        raise ValueError(f"{name} has an entry that is out of range") from None
    if array.ndim != 1:
        raise ValueError(f"{name} must be one-dimensional, not of shape {array.shape}")
    return array
