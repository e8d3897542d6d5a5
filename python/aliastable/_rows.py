"""Matrices and row ids as people hold them, as the flat arrays that `RowTables` takes."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._arrays import as_array, integers, packed, refuse_text_and_sets
from ._weights import LIMIT, BadWeight, Floats, flat, from_array

_NOT_A_MATRIX = "weights must be two-dimensional; pass rows of different lengths flat, with indptr"


class Matrix(NamedTuple):
    """Compressed rows or, with no `indptr`, a dense matrix."""

    weights: Floats
    indptr: NDArray[Any] | None
    indices: NDArray[Any] | None


def read(weights: Any, indptr: Any, indices: Any) -> Matrix:
    if indptr is not None:
        return _compressed(weights, indptr, indices)
    if indices is not None:
        raise ValueError("indices needs indptr, which says where each row starts")
    return _sparse(weights) if hasattr(weights, "tocoo") else _dense(weights)


def _dense(weights: Any) -> Matrix:
    refuse_text_and_sets("weights", weights)
    # A Polars frame's `__array__` would turn dates into numbers.
    has_dates = hasattr(type(weights), "iter_rows") and any(t.is_temporal() for t in weights.dtypes)
    array = None if has_dates else as_array(weights)
    if array is None:
        array = _stack(weights.iter_rows() if has_dates else weights)
    if array.ndim != 2:
        raise ValueError(_NOT_A_MATRIX)
    rows, width = array.shape
    if width > LIMIT:
        raise ValueError("too many weights in a row: the limit is 2**31 - 1 outcomes")
    if width == 0:
        return _compressed([], np.zeros(rows + 1, np.int64), [])
    try:
        return Matrix(from_array(array.reshape(-1)).reshape(rows, width), None, None)
    except BadWeight as bad:
        raise bad.at("row {}, column {}".format(*divmod(bad.position, width))) from None


def _stack(rows: Any) -> Floats:
    """A sequence of rows, each read as a table's weights are."""
    if isinstance(rows, Mapping) or not isinstance(rows, Iterable):
        raise TypeError(f"weights must be a matrix, not {type(rows).__name__}")
    stacked: list[Floats] = []
    for number, row in enumerate(rows):
        if isinstance(row, Mapping):
            raise TypeError(f"row {number} is a mapping; pass its keys as indices, with indptr")
        if not isinstance(row, Iterable):
            raise ValueError(_NOT_A_MATRIX)
        try:
            stacked.append(flat(row))
        except BadWeight as bad:
            raise bad.at(f"row {number}, column {bad.position}") from None
        if len(stacked[-1]) != len(stacked[0]):
            raise ValueError(_NOT_A_MATRIX)
    return np.stack(stacked) if stacked else np.empty((0, 0))


def _sparse(matrix: Any) -> Matrix:
    if matrix.ndim != 2:
        raise ValueError(_NOT_A_MATRIX)
    if matrix.dtype == bool:
        # True and True are True, as in every other form of this matrix.
        matrix = matrix.tocoo().tocsr()
    if matrix.format == "csr":
        stored = slice(matrix.indptr[-1])
        return _compressed(matrix.data[stored], matrix.indptr, matrix.indices[stored])
    from scipy.sparse import coo_array

    # `tocsr` would sum duplicates in their own dtype, where they can wrap or hide a negative.
    # With a column of its own for each entry, it only sorts them by row, in linear time.
    entries = matrix.tocoo()
    places = (entries.row, np.arange(entries.nnz))
    shape = (matrix.shape[0], entries.nnz + 1)
    by_row = coo_array((np.ones(entries.nnz, bool), places), shape=shape).tocsr()
    return _compressed(entries.data[by_row.indices], by_row.indptr, entries.col[by_row.indices])


def _compressed(weights: Any, indptr: Any, indices: Any) -> Matrix:
    if isinstance(weights, Mapping) or hasattr(weights, "tocoo"):
        raise TypeError(f"with indptr, weights must be flat, not {type(weights).__name__}")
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
