"""One distribution's weights as people hold them, as one array of floats."""

import reprlib
from collections.abc import Iterable
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .columns import has
from .containers import Given, is_mapping, is_sparse, read
from .keys import check_dropped, check_paired, find_misleading
from .labels import read_labels
from .numbers import BadWeight, Floats, from_array, from_items

MAKE_DENSE = "toarray(), or a tensor's to_dense()"


def distribution(weights: Any, labels: Any, log: bool) -> tuple[Floats, NDArray[Any] | None, bool]:
    """The weights, the labels that were given or that the weights bring, and whether those are a
    Series' index of numbers, for which an index would pass in a subscript.
    """
    given = read_weights(weights)
    names = read("labels", given.keys if labels is None else labels)
    if not is_mapping(names.container):
        check_paired("weights", given.keys, "labels", names.keys)
    values = _named(given, names.container, log)
    if names.container is None:
        return values, None, False
    is_series = labels is None and given.array is not None and given.keys.inferred_type != "string"
    index = find_misleading(given.keys, is_open=True) if is_series else None
    # An int never finds a label that is text.
    are_misleading = index is not None and not isinstance(given.keys[index], str)
    return values, read_labels(names, len(values)), are_misleading


def dataset_weights(weights: Any) -> NDArray[np.float64]:
    """A copy of the weights, unless they have keys that could be meant as the dataset's indices."""
    given = read_weights(weights)
    if is_mapping(given.container):
        raise TypeError("weights cannot be a mapping: give one for each item of the dataset")
    values = _named(given, given.keys, log=False)
    remedy = "pass weights.to_numpy() if its rows are in the dataset's order, or else reindex it"
    check_dropped("item", given.keys, remedy, is_open=True)
    return values.astype(np.float64)


def name_outcome(index: int, label: Any) -> str:
    return f"index {index} (label {reprlib.repr(label)})"


def read_weights(weights: Any, *, nested: bool = False, limited: bool = True) -> Given:
    """Refuses what can be iterated, but does not give weights."""
    if has(weights, "adjacency", "is_directed") or type(weights).__module__.startswith("networkx."):
        raise TypeError(
            f"weights cannot be a networkx {type(weights).__name__}, whose node names would pass "
            "for weights: give a table a dict, or RowTables to_scipy_sparse_array(graph, "
            "nodelist=names), where names = list(graph); row or draw i is then names[i]"
        )
    return read("weights", weights, nested=nested, limited=limited)


def flat(given: Given, log: bool, is_one_row: bool) -> Floats:
    """Any one-dimensional container of weights."""
    if is_sparse(given.container):
        _check_flat(given.container.shape, f"np.ravel after {MAKE_DENSE}")
        raise TypeError(f"weights cannot be sparse: make them dense with {MAKE_DENSE}")
    if given.array is None:
        return from_items(given.items(), log, is_one_row)
    _check_flat(given.array.shape, "np.ravel(weights), or pass a frame's one column")
    return from_array(given.array, log)


def _named(given: Given, labels: Any, log: bool) -> Floats:
    """As `flat`, but a bad weight is named with its label."""
    try:
        return flat(given, log, is_one_row=True)
    except BadWeight as bad:
        label = islice(labels if isinstance(labels, Iterable) else (), bad.index, None)
        named = (name_outcome(bad.index, item) for item in label)
        raise bad.at(next(named, f"index {bad.index}")) from None


def _check_flat(shape: tuple[int, ...], way_to_flatten: str) -> None:
    if not shape:
        raise TypeError("weights must be a sequence or an array, not one number")
    if len(shape) > 1:
        is_one_line = sum(length != 1 for length in shape) <= 1
        remedy = f"flatten them with {way_to_flatten}" if is_one_line else "use RowTables"
        raise ValueError(f"weights must be one-dimensional, not of shape {tuple(shape)}; {remedy}")
