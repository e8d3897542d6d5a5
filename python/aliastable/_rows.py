"""Matrices and row ids as people hold them, as the flat arrays that `RowTables` takes."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _dense
from ._arrays import integers, packed
from ._keys import check_axes, check_paired, is_mapping
from ._sparse import compress, is_sparse
from ._weights import BadWeight, Floats, flat


class Matrix(NamedTuple):
    """Compressed rows or, with no `indptr`, dense rows of `width` weights."""

    weights: Floats
    indptr: NDArray[Any] | None
    indices: NDArray[Any] | None
    width: int = 0


def read(weights: Any, indptr: Any, indices: Any) -> Matrix:
    if indptr is not None:
        return _compressed(weights, indptr, indices)
    if indices is not None:
        raise ValueError("indices needs indptr, which says where each row starts")
    if not is_sparse(weights):
        return _from_dense(_dense.read(weights))
    if weights.ndim != 2:
        raise ValueError(_dense.NOT_A_MATRIX)
    return _compressed(*compress(weights))


def row_ids(rows: Any) -> NDArray[np.int64]:
    try:
        ids = integers("rows", rows)
        # Converting checks what a cast would wrap round to a negative id.
        np.int64(int(ids.max(initial=0)) if ids.dtype.kind == "u" else 0)
    except OverflowError:
        raise IndexError("a row id is out of range: its size is 2**63 or more") from None
    return packed(ids, np.int64)


def _from_dense(dense: _dense.Dense) -> Matrix:
    check_axes(dense.row_keys, dense.column_keys)
    rows, width = dense.weights.shape
    if width == 0:
        return _compressed([], np.zeros(rows + 1, np.int64), [])
    return Matrix(dense.weights.reshape(-1), None, None, width)


def _compressed(weights: Any, indptr: Any, indices: Any) -> Matrix:
    if is_mapping(weights) or is_sparse(weights):
        raise TypeError(f"with indptr, weights must be flat, not {type(weights).__name__}")
    check_paired(weights, "indices", indices)
    indptr = packed(_flat_integers("indptr", indptr), np.int64)
    if indices is not None:
        indices = _flat_integers("indices", indices)
        indices = packed(indices, np.int32 if indices.dtype == np.int32 else np.int64)
    try:
        return Matrix(flat(weights), indptr, indices)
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
