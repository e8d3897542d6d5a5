"""SciPy's and torch's sparse matrices as compressed rows.

Duplicates stay apart: summed in their own dtype, they could wrap or hide a negative. Only boolean
ones are merged, since True and True are True in every other form of that matrix.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .columns import has
from .containers import read

Arrays = tuple[NDArray[Any], NDArray[Any], NDArray[Any]]


def compress(matrix: Any) -> Arrays:
    """The weights, indptr and indices of a matrix, or of one flat row."""
    if has(matrix, "tocoo"):
        return _from_scipy(matrix.reshape(1, -1) if matrix.ndim == 1 else matrix)
    return _from_torch(matrix.detach().unsqueeze(0) if matrix.ndim == 1 else matrix.detach())


def _from_scipy(matrix: Any) -> Arrays:
    if matrix.dtype == bool and not (matrix.format == "csr" and matrix.has_canonical_format):
        matrix = matrix.tocoo().tocsr()
    if matrix.format == "csr":
        stored = slice(matrix.indptr[-1])
        return matrix.data[stored], matrix.indptr, matrix.indices[stored]
    from scipy.sparse import coo_array

    # With a column of its own for each entry, `tocsr` only sorts them by row, in linear time.
    entries = matrix.tocoo()
    places = (entries.row, np.arange(entries.nnz))
    shape = (matrix.shape[0], entries.nnz + 1)
    by_row = coo_array((np.ones(entries.nnz, bool), places), shape=shape).tocsr()
    return entries.data[by_row.indices], by_row.indptr, entries.col[by_row.indices]


def _from_torch(tensor: Any) -> Arrays:
    blocks, block_rows, block_columns = _blocks(tensor)
    _, height, width = blocks.shape
    rows = block_rows[:, None, None] * height + np.arange(height)[:, None]
    columns = block_columns[:, None, None] * width + np.arange(width)
    weights, rows, columns = (array.ravel() for array in np.broadcast_arrays(blocks, rows, columns))
    if weights.dtype == bool:
        rows, columns = np.unique([rows[weights], columns[weights]], axis=1)
        weights = np.ones(len(rows))
    by_row = rows.argsort(kind="stable")
    indptr = np.searchsorted(rows[by_row], np.arange(tensor.shape[0] + 1))
    return weights[by_row], indptr, columns[by_row]


def _blocks(tensor: Any) -> Arrays:
    """Any layout as equal blocks, often of one entry, and their rows and columns among blocks."""
    if tensor.is_sparse:  # COO, whose public accessors want the duplicates summed
        values, places = read("weights", tensor._values()).unmasked(), np.asarray(tensor._indices())
        # A hybrid tensor's blocks span its dense axes.
        rows, columns = np.pad(places, [(0, tensor.dense_dim()), (0, 0)])
        return np.expand_dims(values, tuple(range(1, 1 + len(places)))), rows, columns

    values = read("weights", tensor.values()).unmasked()
    blocks = values[:, None, None] if values.ndim == 1 else values
    if str(tensor.layout) in ("torch.sparse_csr", "torch.sparse_bsr"):
        return blocks, _expand(tensor.crow_indices()), np.asarray(tensor.col_indices().long())
    return blocks, np.asarray(tensor.row_indices().long()), _expand(tensor.ccol_indices())


def _expand(offsets: Any) -> NDArray[Any]:
    """The row or column of each entry, from where each one's entries start."""
    return np.repeat(np.arange(len(offsets) - 1), np.diff(np.asarray(offsets)))
