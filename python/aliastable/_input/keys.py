"""The keys of mappings, Series and frames, and when it is safe to go by position instead."""

import reprlib
from collections.abc import Mapping
from itertools import islice
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .arrays import as_array
from .columns import has


def is_mapping(container: Any) -> bool:
    """Whether or not it is registered as one, iterating it would give the keys."""
    return has(container, "keys", "values") and (
        isinstance(container, Mapping) or not has(container, "__array__")
    )


def is_series(container: Any) -> bool:
    # An Arrow column of maps has `keys` too, but as an array.
    is_keyed_array = has(container, "__array__", "keys") and callable(container.keys)
    return is_keyed_array and getattr(container, "ndim", 1) == 1


def keys_of(container: Any) -> Any:
    """A mapping's keys, a Series' index or None."""
    return container.keys() if is_series(container) or is_mapping(container) else None


def check_paired(weights: Any, name: str, partner: Any) -> None:
    """Refuses a Series that its index would pair with the weights otherwise than position does."""
    if is_series(partner) and (keys := keys_of(weights)) is not None:
        check_aligned("weights", keys, name, partner.keys())


def check_aligned(name: str, keys: Any, other_name: str, index: Any) -> None:
    if len(keys) != len(index) or same(keys, index):
        return  # Unequal lengths have an error of their own.
    # A default index beside keys of another kind offers no second way to pair them.
    for one, other in ((keys, index), (index, keys)):
        if is_default(one) and (_as_positions(other) < 0).all():
            return
    check_same(name, keys, other_name, index)


def check_same(name: str, keys: Any, other_name: str, other_keys: Any) -> None:
    if not same(keys, other_keys):
        raise ValueError(
            f"the indexes of {name} and {other_name} differ, {_show(keys)} against "
            f"{_show(other_keys)}: reindex them alike, or pass to_numpy() to match by position"
        )


def check_axes(rows: Any, columns: Any) -> None:
    """Refuses a matrix whose keys would mislead, now that row ids and draws are positions."""
    remedy = "reindex, or pass to_numpy() to go by position"
    if rows is not None and columns is not None:
        shorter, longer = sorted((rows, columns), key=len)
        # Shared keys mark a chain, in which a draw is the next row id.
        if (
            rows.nlevels == columns.nlevels
            and not same(shorter, longer[: len(shorter)])
            and any(key in longer for key in shorter)
        ):
            raise ValueError(
                f"rows {_show(rows)} and columns {_show(columns)} share keys but do not line up, "
                f"so a draw would pass for another row: {remedy}"
            )
    for axis, keys in (("row", rows), ("column", columns)):
        if keys is None or is_default(keys):
            continue
        positions = _as_positions(keys)
        misplaced = (positions >= 0) & (positions != np.arange(len(keys)))
        if misplaced.any():
            at = misplaced.argmax()
            raise ValueError(
                f"the {axis} with key {keys[at]} would be known as {axis} {at}: {remedy}"
            )


def same(keys: Any, others: Any) -> bool:
    if has(keys, "equals") and keys.equals(others):
        return True
    # `equals` also tells apart equal keys of different dtypes.
    return len(keys) == len(others) and all(map(_same_key, keys, others))


def _same_key(key: Any, other: Any) -> bool:
    try:
        return bool(key is other or key == other or (key != key and other != other))
    except TypeError:  # pandas' NA is neither equal nor unequal.
        return False


def is_default(keys: Any) -> bool:
    """Whether the keys are 0, 1, 2 and so on."""
    if has(keys, "start", "step"):  # A RangeIndex
        return range(keys.start, keys.stop, keys.step) == range(len(keys))
    return np.array_equal(_as_positions(keys), np.arange(len(keys)))


def _as_positions(keys: Any) -> NDArray[Any]:
    """The position that each key could be taken for, or -1."""
    if getattr(keys, "inferred_type", None) in ("string", "datetime64"):
        return np.full(len(keys), -1)
    numbers = as_array(keys)
    if numbers is None or numbers.dtype.kind not in "iuf":
        small = (key if isinstance(key, Real) and key < len(keys) else -1 for key in keys)
        numbers = np.fromiter((max(key, -1) for key in small), float)
    is_position = (numbers >= 0) & (numbers < len(keys)) & (numbers == numbers.round())
    return np.where(is_position, numbers, np.float64(-1))


def _show(keys: Any) -> str:
    return reprlib.repr(list(islice(keys, 7)))
