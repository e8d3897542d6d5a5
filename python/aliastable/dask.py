"""More draws than one machine holds, as a lazy Dask array."""

import copy
import math
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ._core import Stream, Table, _reserve
from ._extras import needs

with needs("dask[array]", "dask"):
    import dask.array as da
    from dask.array.core import normalize_chunks
    from dask.delayed import delayed

__all__ = ["sample"]


def sample(
    table: Table,
    size: SupportsIndex | tuple[SupportsIndex, ...],
    *,
    chunks: Any = "auto",
    rng: Any = None,
    dtype: DTypeLike | None = None,
) -> da.Array:
    """A lazy array equal to `table.sample(size, rng=rng, dtype=dtype)`, however it is chunked.

    `rng` is resolved now, and a `Stream` moves past all the draws now, so the array is the same
    each time it is computed.
    """
    if not isinstance(table, Table):
        raise TypeError(f"table must be an aliastable.Table, not {type(table).__name__}")
    lengths = tuple(size) if isinstance(size, tuple | list) else (size,)
    # An empty draw checks `size` and `dtype` just as a local call does.
    empty = table.sample((0, *lengths), dtype=dtype)
    shape = empty.shape[1:]
    chunks = normalize_chunks(chunks, shape, dtype=empty.dtype)
    start = _reserve(rng, math.prod(shape))
    # One task holds the table, without its labels, and every chunk's task refers to that one.
    shared = delayed(Table.from_bytes(table.to_bytes()), traverse=False)
    meta = np.empty((0,) * len(shape), empty.dtype)
    array: da.Array = da.map_blocks(
        _block, shared, start, chunks=chunks, dtype=meta.dtype, meta=meta
    )
    return array


def _block(table: Table, start: Stream, block_info: Any = None) -> NDArray[Any]:
    """One chunk: each of its runs that is unbroken in the whole array, from its own position."""
    info = block_info[None]
    shape, block = info["shape"], np.empty(info["chunk-shape"], info["dtype"].newbyteorder("="))
    corner = [low for low, _ in info["array-location"]]
    strides = [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
    last_cut = max((axis for axis, n in enumerate(block.shape) if n < shape[axis]), default=0)
    first = start.position + _dot(corner, strides)
    stream = copy.copy(start)
    for index in np.ndindex(block.shape[:last_cut]) if block.size else ():
        stream.position = first + _dot(index, strides)
        # Dask already runs a task on every core.
        table.sample(rng=stream, out=block[(*index, ...)], threads=1)
    return block.astype(info["dtype"], copy=False)


def _dot(index: Any, strides: list[int]) -> int:
    return sum(int(step) * stride for step, stride in zip(index, strides, strict=False))
