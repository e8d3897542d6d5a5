"""Other libraries' containers as NumPy arrays, without importing those libraries."""

import operator
from collections.abc import MappingView, Set
from typing import Any

import numpy as np
import numpy.ma
from numpy.typing import DTypeLike, NDArray

from .columns import from_column, from_frame, from_nested, has


def as_array(container: Any) -> NDArray[Any] | None:
    """The array behind `container`, with its mask if it has one; None if it must be iterated."""
    container = computed(container)
    if isinstance(container, np.ndarray):
        return container if np.ma.is_masked(container) else np.asarray(container)
    if type(container) in (list, tuple):
        return None
    if (array := from_column(container)) is not None:
        return array
    if (array := from_frame(container)) is not None:
        return array
    if has(container, "requires_grad"):
        # A tensor's `__array__` refuses gradients, and floats that NumPy lacks, such as bfloat16.
        container = container.detach()
        if container.is_floating_point() and container.element_size() < 4:
            container = container.float()
    if hasattr(container, "__array__"):
        return np.asarray(container)
    try:
        buffer = memoryview(container)
    except TypeError:
        return None
    return np.asarray(buffer)


def as_grid(container: Any) -> NDArray[Any] | None:
    """As `as_array`, but a column's equally long lists are a second axis rather than its items."""
    array = from_nested(container)
    return as_array(container) if array is None else array


def computed(container: Any) -> Any:
    """What a Dask collection stands for, since its `__array__` would drop a mask or an index."""
    return container.compute() if has(container, "__dask_graph__") else container


def packed(array: NDArray[Any], dtype: DTypeLike) -> NDArray[Any]:
    """`array` as Rust reads it: plain, contiguous, aligned and native. Copies only if it must."""
    return np.require(array, dtype, ["C", "A", "E"])


def refuse_text_and_sets(name: str, container: object) -> None:
    kind = type(container).__name__
    if isinstance(container, str | bytes):
        raise TypeError(f"{name} must be a sequence or an array, not text ({kind})")
    if isinstance(container, Set) and not isinstance(container, MappingView):
        raise TypeError(
            f"{name} cannot be a {kind}: a set has no order; if this one has, pass list({name})"
        )


def unmasked(name: str, container: Any, dtype: DTypeLike | None = None) -> NDArray[Any]:
    """Any array as it is, or a nested sequence as `dtype`, unless an entry is masked."""
    array = as_grid(container)
    if array is None:
        items = container if isinstance(container, list | tuple) else ()
        has_masks = np.ma.MaskedArray in set(map(type, items))
        array = (np.ma.array if has_masks else np.array)(container, dtype)
    if np.ma.is_masked(array):
        position = np.ma.getmaskarray(array).argmax()
        raise ValueError(f"{name} is masked at index {position}")
    return array


def integers(name: str, container: Any) -> NDArray[Any]:
    """`container` as an array of an integer dtype; OverflowError if none holds it."""
    # A sequence goes by way of objects, since NumPy takes some mixes of integers for floats.
    array = unmasked(name, container, object)
    if array.dtype.kind in "iu":
        return array
    if array.size and array.dtype.kind != "O":
        raise TypeError(f"{name} must be integers, not {array.dtype}")
    if not {int, np.int64}.issuperset(map(type, array.flat)):
        for position, item in enumerate(array.flat):
            if not is_integer(item):
                raise TypeError(f"{name} must be integers, but has {item!r} at index {position}")
    return np.fromiter(map(operator.index, array.flat), np.int64).reshape(array.shape)


def positions(name: str, container: Any) -> NDArray[np.int64]:
    """Integers that point at something."""
    try:
        array = integers(name, container)
        # Converting checks what a cast would wrap round to a negative number.
        np.int64(int(array.max(initial=0)) if array.dtype.kind == "u" else 0)
    except OverflowError:
        raise IndexError(f"{name} is out of range: its size is 2**63 or more") from None
    return packed(array, np.int64)


def is_integer(value: Any) -> bool:
    """A bool is more likely a slip than a number."""
    try:
        operator.index(value)
    except TypeError:
        return False
    return not isinstance(value, bool)


def uniforms(u: Any) -> NDArray[np.float64]:
    """The argument of `Table.lookup`."""
    array = unmasked("u", u)
    if isinstance(u, list | tuple) and {np.float16, np.float32} & set(map(type, u)):
        array = array.astype(np.float32)
    if (array.dtype.kind, array.dtype.itemsize) != ("f", 8):
        raise TypeError(
            f"u must be float64, not {array.dtype}: it needs bits for both the column and the coin"
        )
    return packed(array, np.float64)


def shares(u: Any) -> NDArray[np.float64]:
    """The argument of `Urn.quantile`."""
    array = unmasked("u", u)
    if array.dtype.kind not in "iuf":
        raise TypeError(f"u must be a float or an array of floats, not {array.dtype}")
    return packed(array, np.float64)
