"""One distribution's weights as people hold them, as one array of floats."""

import reprlib
from collections.abc import Iterable, Sized
from itertools import islice
from typing import Any

from .arrays import as_array, refuse_text_and_sets
from .columns import has
from .keys import check_paired, is_mapping, keys_of
from .numbers import LIMIT, BadWeight, Floats, check_count, from_array, from_items
from .sparse import is_sparse


def read(weights: Any, labels: Any, log: bool) -> tuple[Floats, Any]:
    """The weights, and the labels that were given or that the weights bring."""
    if is_sparse(weights):
        _check_flat(weights.shape)
        raise TypeError("weights cannot be sparse: make them dense, or use RowTables for a matrix")
    check_paired(weights, "labels", labels)
    if labels is None:
        labels = keys_of(weights)
    numbers = weights.values() if is_mapping(weights) else weights
    check_length(numbers)
    try:
        return flat(numbers, log, is_one_row=True), labels
    except BadWeight as bad:
        label = islice(labels if isinstance(labels, Iterable) else (), bad.position, None)
        named = (place(bad.position, item) for item in label)
        raise bad.at(next(named, f"index {bad.position}")) from None


def place(position: int, label: Any) -> str:
    return f"index {position} (label {reprlib.repr(label)})"


def flat(weights: Any, log: bool, is_one_row: bool) -> Floats:
    """Any one-dimensional container of weights."""
    if isinstance(shape := getattr(weights, "shape", None), tuple):
        _check_flat(shape)
    refuse_impostors(weights)
    array = as_array(weights)
    if array is not None:
        _check_flat(array.shape)
        check_count(len(array) if is_one_row else 0)
        return from_array(array, log)
    if not isinstance(weights, Iterable):
        raise TypeError(f"weights must be a sequence or an array, not {type(weights).__name__}")
    return from_items(weights, log, is_one_row)


def refuse_impostors(weights: Any) -> None:
    """Refuses what can be iterated, but does not give weights in order."""
    if has(weights, "adjacency", "is_directed") or type(weights).__module__.startswith("networkx."):
        raise TypeError(
            f"weights cannot be a networkx {type(weights).__name__}, whose node names would pass "
            "for weights: give RowTables to_scipy_sparse_array(graph), or a table a dict"
        )
    refuse_text_and_sets("weights", weights)


def check_length(weights: Any) -> None:
    """Refuses a row that says that it is too long, before anything is copied."""
    shape = getattr(weights, "shape", None)
    if isinstance(shape, tuple):
        check_count(shape[-1] if shape else 0)
    elif isinstance(weights, Sized):
        try:
            check_count(len(weights))
        except OverflowError:
            check_count(LIMIT + 1)


def _check_flat(shape: tuple[int, ...]) -> None:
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
