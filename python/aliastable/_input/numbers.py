"""Items and arrays of any type as floats. Whether a float is a valid weight is for Rust to say."""

import math
import sys
from collections.abc import Iterable, Sized
from decimal import Decimal
from itertools import islice
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core import _check_count, _first_fault
from .containers import as_array, is_mapping, packed, read

Floats = NDArray[np.floating[Any]]

_CHUNK = 2**16
_PLAIN_TYPES = {float, int, bool, np.float64, np.float32, np.int64, np.int32}
_KINDS = {"c": "complex", "S": "text", "U": "text", "T": "text", "M": "a date", "m": "a duration"}


class BadWeight(Exception):
    """A refusal whose caller has yet to put a name to its index."""

    def __init__(self, index: int, error: type[Exception], reason: str) -> None:
        self.index, self.error, self.reason = index, error, reason

    def at(self, place: str) -> Exception:
        return self.error(f"the weight at {place} {self.reason}")


def uniforms(u: Any) -> NDArray[np.float64]:
    """The argument of `Table.lookup`."""
    array = read("u", u, nested=True).unmasked()
    if isinstance(u, list | tuple) and {np.float16, np.float32} & set(map(type, u)):
        array = array.astype(np.float32)
    if (array.dtype.kind, array.dtype.itemsize) != ("f", 8):
        raise TypeError(
            f"u must be float64, not {array.dtype}: it needs bits for both the column and the coin"
        )
    return packed(array, np.float64)


def shares(u: Any) -> NDArray[np.float64]:
    """The argument of `Urn.quantile`."""
    array = read("u", u, nested=True).unmasked()
    if array.dtype.kind not in "iuf":
        raise TypeError(f"u must be a float or an array of floats, not {array.dtype}")
    return packed(array, np.float64)


def from_array(array: NDArray[Any], log: bool) -> Floats:
    """An array of any shape, dtype and layout, masked or not. Float32 stays as it is."""
    if array.dtype == object or not np.can_cast(array.dtype, np.float64, "same_kind"):
        return from_items(array.reshape(-1), log).reshape(array.shape)
    is_narrow = array.dtype.kind == "f" and array.dtype.itemsize <= 4
    with np.errstate(all="ignore"):
        values = packed(array, np.float32 if is_narrow else np.float64)
        is_lost = np.ma.getmask(array)
        if array.dtype.itemsize > 8:
            is_lost = is_lost | _is_out_of_range(values, np.ma.getdata(array), log)
    if is_lost is not np.ma.nomask and is_lost.any():
        index = int(is_lost.argmax())
        _convert([array.reshape(-1)[index]], [values.reshape(-1)[:index]], log)
    return values


def from_items(items: Iterable[Any], log: bool, is_one_row: bool = False) -> Floats:
    items, count = iter(items), 0
    chunks: list[Floats] = [np.empty(0)]
    while chunk := list(islice(items, _CHUNK)):
        chunks.append(_convert(chunk, chunks, log))
        count += len(chunk)
        if is_one_row:
            _check_count(count)
    return np.concatenate(chunks)


def _convert(chunk: list[Any], earlier: list[Floats], log: bool) -> Floats:
    """The floats for the items that follow the `earlier` ones."""
    if _PLAIN_TYPES.issuperset(map(type, chunk)):
        try:
            return np.array(chunk, np.float64)
        except OverflowError:
            pass
    values: list[float] = []
    try:
        for item in chunk:
            values.append(_number(item, log))
    except (TypeError, ValueError) as error:
        before = np.concatenate([*earlier, values], dtype=np.float64)
        if fault := _first_fault(before, log):
            raise BadWeight(fault[0], ValueError, fault[1]) from None
        raise BadWeight(len(before), type(error), str(error)) from None
    return np.array(values)


def _number(item: Any, log: bool) -> float:
    if getattr(item, "ndim", None) == 0 and not isinstance(item, np.generic):
        scalar = as_array("a weight", item)
        item = item if scalar is None else scalar[()]
    if item is np.ma.masked:
        raise ValueError("is masked, and a masked entry is not a zero")
    if reason := _not_real(item):
        raise TypeError(reason)
    try:
        value = float(item)
    except OverflowError:
        value = math.inf if item > 0 else -math.inf
    except ValueError:
        return math.nan
    if _is_out_of_range(value, item, log):
        size = "large" if math.isinf(value) else "small"
        raise ValueError(f"is too {size} for float64: rescale the weights")
    return value


def _is_out_of_range(value: Any, exact: Any, log: bool) -> Any:
    """Whether float64 changes a number by more than the accuracy promise allows."""
    if log:
        return (abs(value) == math.inf) & (value != exact)
    # Down there float64 has too few digits left.
    return ((value == math.inf) | (abs(value) < sys.float_info.min)) & (value != exact)


def _not_real(item: Any) -> str | None:
    if isinstance(item, np.generic):
        if np.can_cast(item.dtype, np.float64, "same_kind"):
            return None
        return f"is {_KINDS.get(item.dtype.kind, item.dtype)}, not a real number"
    if isinstance(item, Real | Decimal):
        return None
    if item is None or type(item).__name__ == "NAType":
        return "is missing, and a missing entry is not a zero"
    if isinstance(item, str | bytes):
        return "is text, which is not parsed into a number"
    if isinstance(item, Sized) and not is_mapping(item) and len(item) == 1:
        return "is itself a sequence, of one item: flatten the weights"
    if isinstance(item, Sized):
        return "is itself a sequence; for pairs use dict(), and for one table a row RowTables"
    return f"is of type {type(item).__name__}, not a real number"
