"""The one reader: any library's container as an array and its keys, without importing it."""

import sys
from collections.abc import Iterable, Mapping, MappingView, Set
from typing import Any, NamedTuple

import numpy as np
import numpy.ma
from numpy.typing import DTypeLike, NDArray

from .._core import _check_count
from .columns import column_names, from_column, from_frame, from_nested, has


class Given(NamedTuple):
    """An argument that has been read. An axis without keys has None."""

    name: str
    container: Any
    # With its mask, if it has one. None for a container that must be iterated, or is sparse.
    array: NDArray[Any] | None = None
    keys: Any = None
    column_keys: Any = None

    @property
    def kind(self) -> str:
        return type(self.container).__name__

    def items(self) -> Iterable[Any]:
        """What it holds, in order. A mapping holds its values."""
        name, container, array, *_ = self
        if array is not None:
            return array
        if isinstance(container, str | bytes):
            raise TypeError(f"{name} must be a sequence or an array, not text ({self.kind})")
        if isinstance(container, Set) and not isinstance(container, MappingView):
            advice = f"a set has no order; if this one has, pass list({name})"
            raise TypeError(f"{name} cannot be a {self.kind}: {advice}")
        items = container.values() if is_mapping(container) else container
        if not isinstance(items, Iterable):
            raise TypeError(f"{name} must be a sequence or an array, not {self.kind}")
        return items

    def unmasked(self, dtype: DTypeLike | None = None) -> NDArray[Any]:
        """Any array as it is, or a nested sequence as `dtype`, unless an entry is masked."""
        if (array := self.array) is None:
            items = self.container if isinstance(self.container, list | tuple) else ()
            has_masks = np.ma.MaskedArray in set(map(type, items))
            array = (np.ma.array if has_masks else np.array)(self.container, dtype)
        if np.ma.is_masked(array):
            raise ValueError(f"{self.name} is masked at index {np.ma.getmaskarray(array).argmax()}")
        return array


def read(name: str, container: Any, *, nested: bool = False, limited: bool = False) -> Given:
    """If `nested`, a column's equally long lists are a second axis rather than its items.

    If `limited`, a last axis that is too long for one distribution is refused before any copy.
    """
    if limited:
        _check_count(_length(container))
    if has(container, "__dask_graph__"):  # Its `__array__` would drop a mask or an index.
        return read(name, container.compute(), nested=nested, limited=limited)
    if has(container, "as_py"):  # An Arrow scalar, whose text would pass for an array of bytes
        return read(name, container.as_py(), nested=nested, limited=limited)
    if isinstance(container, list | tuple | str | bytes) or is_sparse(container):
        return Given(name, container)
    if is_mapping(container):
        return Given(name, container, None, container.keys())
    array = from_nested(container) if nested else None
    array = as_array(name, container) if array is None else array
    keys = container.index if has(container, "index", "iloc") else None
    return Given(name, container, array, keys, column_names(container))


def as_array(name: str, container: Any) -> NDArray[Any] | None:
    """The array behind `container`, or None if it must be iterated."""
    if isinstance(container, np.ndarray):
        return container if np.ma.is_masked(container) else np.asarray(container)
    for convert in (from_column, from_frame):
        if (array := convert(container)) is not None:
            return array
    try:
        return _exported(container)
    except MemoryError:
        raise
    except Exception as error:
        raise TypeError(
            f"{name} cannot be read from this {type(container).__name__}: pass a list, or a dense "
            "array or tensor on the CPU, with rows of different lengths padded"
        ) from error


def _exported(container: Any) -> NDArray[Any] | None:
    if has(container, "requires_grad"):
        # A tensor's `__array__` refuses gradients, and floats that NumPy lacks, such as bfloat16.
        container = container.detach()
        if container.is_floating_point() and container.element_size() < 4:
            container = container.float()
    if hasattr(container, "__array__"):
        return np.asarray(container)
    try:
        return np.asarray(memoryview(container))
    except TypeError:
        return None


def _length(container: Any) -> int:
    """The length of the last axis, or 0 if the container cannot tell it at once."""
    try:
        shape = getattr(container, "shape", None)
        length = shape[-1] if isinstance(shape, tuple) else len(container)
    except Exception as error:
        length = sys.maxsize if isinstance(error, OverflowError) else 0
    return min(length, sys.maxsize) if isinstance(length, int) else 0


def is_mapping(container: Any) -> bool:
    """Whether or not it is registered as one, iterating it would give the keys."""
    return has(container, "keys", "values") and (
        isinstance(container, Mapping) or not has(container, "__array__")
    )


def is_sparse(matrix: Any) -> bool:
    is_tensor = has(matrix, "requires_grad", "layout")
    return "sparse" in str(matrix.layout) if is_tensor else has(matrix, "tocoo")


def packed(array: NDArray[Any], dtype: DTypeLike) -> NDArray[Any]:
    """`array` as Rust reads it: plain, contiguous, aligned and native. Copies only if it must."""
    return np.require(array, dtype, ["C", "A", "E"])
