"""Other libraries' containers as NumPy arrays, through the standard protocols alone."""

import operator
from collections.abc import MappingView, Set
from typing import Any

import numpy as np
import numpy.ma
from numpy.typing import DTypeLike, NDArray


def as_array(container: Any) -> NDArray[Any] | None:
    """The array behind `container`, with its mask if it has one; None if it must be iterated."""
    if isinstance(container, np.ndarray):
        return container if np.ma.is_masked(container) else np.asarray(container)
    if hasattr(type(container), "requires_grad"):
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


def packed(array: NDArray[Any], dtype: DTypeLike) -> NDArray[Any]:
    """`array` as Rust reads it: plain, contiguous, aligned and native. Copies only if it must."""
    return np.require(array, dtype, ["C", "A", "E"])


def refuse_text_and_sets(name: str, container: object) -> None:
    kind = type(container).__name__
    if isinstance(container, str | bytes):
        raise TypeError(f"{name} must be a sequence or an array, not text ({kind})")
    if isinstance(container, Set) and not isinstance(container, MappingView):
        raise TypeError(f"{name} cannot be a {kind}: a set has no order")


def unmasked(name: str, container: Any) -> NDArray[Any]:
    """Any array or nested sequence as an array, unless an entry is masked."""
    array = as_array(container)
    if array is None:
        return np.asarray(container)
    if np.ma.is_masked(array):
        position = np.ma.getmaskarray(array).argmax()
        raise ValueError(f"{name} is masked at position {position}")
    return array


def integers(name: str, container: Any) -> NDArray[Any]:
    """`container` as an array of an integer dtype; OverflowError if none holds it."""
    array = unmasked(name, container)
    if array.dtype.kind in "iu":
        return array
    if array.size and array.dtype.kind != "O":
        raise TypeError(f"{name} must be integers, not {array.dtype}")
    try:
        return np.fromiter(map(operator.index, array.flat), np.int64).reshape(array.shape)
    except TypeError as error:
        raise TypeError(f"{name} must be integers: {error}") from None


def uniforms(u: Any) -> NDArray[np.float64]:
    """The argument of `Table.lookup`."""
    array = unmasked("u", u)
    if (array.dtype.kind, array.dtype.itemsize) != ("f", 8):
        raise TypeError(
            f"u must be float64, not {array.dtype}: it needs bits for both the column and the coin"
        )
    return packed(array, np.float64)
