"""Weights as people hold them, as one clean float64 array."""

import math
import reprlib
import sys
from collections.abc import Iterable, Sized
from decimal import Decimal
from itertools import islice
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._arrays import as_array, packed, refuse_text_and_sets
from ._columns import has
from ._keys import check_paired, is_mapping, keys_of
from ._sparse import is_sparse

Floats = NDArray[np.float64]

LIMIT = 2**31 - 1
_CHUNK = 2**16
_PLAIN_TYPES = {float, int, bool, np.float64, np.float32, np.int64, np.int32}
_KINDS = {"c": "complex", "S": "text", "U": "text", "T": "text", "M": "a date", "m": "a duration"}


class BadWeight(Exception):
    """A refusal whose caller has yet to put a name to its position."""

    def __init__(self, position: int, error: type[Exception], reason: str) -> None:
        self.position, self.error, self.reason = position, error, reason

    def at(self, place: str) -> Exception:
        return self.error(f"the weight at {place} {self.reason}")


def read(weights: Any, labels: Any) -> tuple[Floats, Any]:
    """The weights, and the labels that were given or that the weights bring."""
    if is_sparse(weights):
        _check_shape(weights.shape)
        raise TypeError("weights cannot be sparse: make them dense, or use RowTables for a matrix")
    check_paired(weights, "labels", labels)
    if labels is None:
        labels = keys_of(weights)
    try:
        values = flat(weights.values() if is_mapping(weights) else weights)
    except BadWeight as bad:
        label = islice(labels if isinstance(labels, Iterable) else (), bad.position, None)
        named = "".join(f" (label {reprlib.repr(item)})" for item in islice(label, 1))
        raise bad.at(f"position {bad.position}{named}") from None
    return values, labels


def place(position: int, label: Any) -> str:
    return f"position {position} (label {reprlib.repr(label)})"


def flat(weights: Any) -> Floats:
    """Any one-dimensional container of weights."""
    _check_length(weights)
    refuse_impostors(weights)
    array = as_array(weights)
    if array is not None:
        _check_shape(array.shape)
        return from_array(array)
    if not isinstance(weights, Iterable):
        raise TypeError(f"weights must be a sequence or an array, not {type(weights).__name__}")
    return _from_items(weights)


def refuse_impostors(weights: Any) -> None:
    """Refuses what can be iterated, but does not give weights in order."""
    if has(weights, "adjacency", "is_directed") or type(weights).__module__.startswith("networkx."):
        raise TypeError(
            f"weights cannot be a networkx {type(weights).__name__}, whose node names would pass "
            "for weights: give RowTables to_scipy_sparse_array(graph), or a table a dict"
        )
    refuse_text_and_sets("weights", weights)


def from_array(array: NDArray[Any]) -> Floats:
    """A one-dimensional array of any dtype and layout, masked or not."""
    if array.dtype == object or not np.can_cast(array.dtype, np.float64, "same_kind"):
        return _from_items(array)
    with np.errstate(all="ignore"):
        values = packed(array, np.float64)
        is_wider = array.dtype.itemsize > 8
        if is_wider or np.ma.is_masked(array) or not _all_valid(values):
            bad = ~((values >= 0) & (values < math.inf)) | np.ma.getmaskarray(array)
            if is_wider:
                bad |= (values < sys.float_info.min) & (values != np.ma.getdata(array))
            if bad.any():
                position = int(bad.argmax())
                _number(array[position], position)
    return values


def _from_items(weights: Iterable[Any]) -> Floats:
    items, chunks, count = iter(weights), [np.empty(0)], 0
    while chunk := list(islice(items, _CHUNK)):
        values = _plain(chunk)
        if values is None:
            values = np.array([_number(item, at) for at, item in enumerate(chunk, count)])
        chunks.append(values)
        count += len(chunk)
        _check_shape((count,))
    return np.concatenate(chunks)


def _plain(chunk: list[Any]) -> Floats | None:
    """The quick way, for items that are all valid and of the commonest types."""
    if not _PLAIN_TYPES.issuperset(map(type, chunk)):
        return None
    try:
        values = np.array(chunk, np.float64)
    except OverflowError:
        return None
    return values if _all_valid(values) else None


def _all_valid(values: Floats) -> bool:
    return bool(values.min(initial=0) >= 0 and values.max(initial=0) < math.inf)


def _number(item: Any, position: int) -> float:
    """One weight as a float, or the reason why it is none."""
    if getattr(item, "ndim", None) == 0 and not isinstance(item, np.generic):
        scalar = as_array(item)
        item = item if scalar is None else scalar[()]
    if item is np.ma.masked:
        raise BadWeight(position, ValueError, "is masked, and a masked entry is not a zero")
    if reason := _not_real(item):
        raise BadWeight(position, TypeError, reason)

    try:
        value = float(item)
    except OverflowError:
        value = math.inf
    except ValueError:
        value = math.nan
    if math.isnan(value):
        reason = "is NaN or missing"
    elif item < 0:
        reason = "is negative"
    elif item == math.inf:
        reason = "is infinite"
    elif value == math.inf:
        reason = "is too large for float64: rescale the weights"
    elif value < sys.float_info.min and value != item:
        # Down here float64 has too few digits left to keep the accuracy promise.
        reason = "is too small for float64: rescale the weights"
    else:
        return value
    raise BadWeight(position, ValueError, reason)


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


def _check_length(weights: Any) -> None:
    """Refuses what says that it is too long or not flat, before anything is copied."""
    shape = getattr(weights, "shape", None)
    if isinstance(shape, tuple):
        _check_shape(shape)
    elif isinstance(weights, Sized):
        try:
            _check_shape((len(weights),))
        except OverflowError:
            _check_shape((LIMIT + 1,))


def _check_shape(shape: tuple[int, ...]) -> None:
    if not shape:
        raise TypeError("weights must be a sequence or an array, not one number")
    if len(shape) > 1:
        is_one_line = sum(length != 1 for length in shape) <= 1
        remedy = (
            "flatten them with ravel(), or pass a frame's one column"
            if is_one_line
            else "for one table a row, use RowTables"
        )
        raise ValueError(f"weights must be one-dimensional, not of shape {tuple(shape)}; {remedy}")
    if shape[0] > LIMIT:
        raise ValueError("too many weights: the limit is 2**31 - 1 outcomes")
