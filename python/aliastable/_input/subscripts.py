"""An urn's keys, new weights and exclusions as people hold them, as positions and floats."""

import reprlib
from collections import Counter
from collections.abc import Iterable
from datetime import date, timedelta
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import dense as _dense
from .arrays import as_array, packed, positions, unmasked
from .columns import has
from .keys import check_aligned, check_same, is_default, is_mapping, is_series, same
from .numbers import BadWeight, Floats, from_items
from .sparse import compress, is_sparse

Positions = NDArray[np.int64]
Labels = NDArray[Any] | None
# Each label's position, if the urn has labels.
Lookup = dict[Any, int] | None


def lookup(labels: NDArray[Any]) -> dict[Any, int]:
    items = _items(labels)
    try:
        places = {label: position for position, label in enumerate(items)}
    except TypeError as error:
        raise TypeError(f"labels cannot be looked up, since one has an {error}") from None
    if len(places) < len(items):
        [(repeated, _)] = Counter(items).most_common(1)
        raise ValueError(f"labels cannot be looked up, since {reprlib.repr(repeated)} repeats")
    return places


def has_misleading_index(weights: Any) -> bool:
    """Whether a position would pass for one of the labels that these weights bring."""
    if not is_series(weights) or is_default(index := weights.keys()):
        return False
    values = getattr(index, "categories", index)
    return getattr(values, "inferred_type", None) in ("integer", "integer-na")


def keys(key: Any, places: Lookup, count: int, labels: Labels) -> Positions:
    """The positions for a subscript, in its shape."""
    is_many = isinstance(key, list | range) or not (
        isinstance(key, tuple | str | bytes) or as_array(key) is None
    )
    if is_many and (mask := _mask("key", key, count, labels)) is not None:
        return mask
    if places is not None:
        return _look_up(key, places) if is_many else np.array(_place(key, places), np.int64)
    try:
        return positions("key", key) if is_many else positions("key", [key]).reshape(())
    except (TypeError, ValueError):
        raise IndexError(
            f"an urn without labels takes positions, slices and masks, not {reprlib.repr(key)}"
            + "; a tuple is one key" * isinstance(key, tuple)
        ) from None


def weights(value: Any, key: Any, written: NDArray[Any], labels: Labels) -> Floats:
    """The weights that are assigned to `key`, which stands for the positions `written`."""
    if is_mapping(value):
        raise TypeError("the new weights cannot be a mapping: assign its values to its keys")
    if is_series(value):
        _check_index(value.keys(), key, _items(written if labels is None else labels[written]))
    if isinstance(value, Iterable) and not isinstance(value, str | bytes):
        return _dense.read(value, False).weights
    try:
        return from_items([value], False).reshape(())
    except BadWeight as bad:
        raise bad.error(f"the new weight {bad.reason}") from None


def _check_index(index: Any, key: Any, named: list[Any]) -> None:
    """Refuses new weights whose index pairs them with the keys otherwise than position does."""
    if is_series(key) and same(key.keys(), index):
        return
    if is_series(key) and set(key.keys()) == set(index):
        check_same("the keys", key.keys(), "the new weights", index)
    if not is_default(index) or set(named) == set(index):
        check_same("the keys", named, "the new weights", index)


def names_labels(argument: Any) -> bool:
    """False for a matrix or a boolean array, which work even where labels repeat."""
    if is_sparse(argument):
        return False
    array = as_array(argument)
    return array is None or array.dtype != bool


def exclusions(
    exclude: Any, places: Lookup, count: int, labels: Labels
) -> tuple[Positions, Positions | None]:
    """The excluded positions and, if each row has its own, where each row's begin."""
    if is_sparse(exclude):
        return _non_zero_columns(exclude, count)
    is_refused = isinstance(exclude, str | bytes) or is_mapping(exclude)
    array = None if is_refused else as_array(exclude)
    if is_refused or (array is None and not isinstance(exclude, Iterable)):
        raise TypeError(f"exclude must be a collection or a mask, not {type(exclude).__name__}")
    if array is None:
        if places is not None and isinstance(exclude, tuple) and _find(exclude, places) >= 0:
            raise ValueError("exclude is itself a label: put the labels to exclude in a list")
        exclude = list(exclude)
    elif array.ndim != 1:
        raise ValueError(f"exclude must be flat or a sparse matrix, not of shape {array.shape}")
    if (found := _mask("exclude", exclude, count, labels)) is None:
        found = positions("exclude", exclude) if places is None else _look_up(exclude, places)
    if found.ndim != 1:
        raise ValueError(f"exclude must be flat or a sparse matrix, not of shape {found.shape}")
    return found, None


def _non_zero_columns(matrix: Any, count: int) -> tuple[Positions, Positions]:
    if matrix.ndim != 2 or matrix.shape[1] != count:
        raise ValueError(f"exclude must have shape (m, {count}), not {tuple(matrix.shape)}")
    values, indptr, indices = compress(matrix)
    if not (values > 0).all():
        # Stored entries may be zero, or cancel each other.
        starts = np.arange(len(indptr)) * count
        cells = np.repeat(starts[:-1], np.diff(indptr)) + indices
        cells, of_entry = np.unique(cells, return_inverse=True)
        cells = cells[np.bincount(of_entry, values) != 0]
        indices, indptr = cells % count, np.searchsorted(cells, starts)
    dtype = np.int32 if indices.itemsize == 4 else np.int64
    return packed(indices, dtype), packed(indptr, np.int64)


def _mask(name: str, key: Any, count: int, labels: Labels) -> Positions | None:
    """The positions that `key` marks, if it is a mask."""
    array = as_array(key)
    if array is None or array.dtype == object:
        items = key if array is None else array.reshape(-1)
        if not (len(items) and all(map(_is_bool, items))):
            return None
    elif array.dtype != bool or array.ndim == 0:
        return None
    # So few labels are worth a look, since `choice` could have given this very array.
    if labels is not None and len(labels) <= 3 and any(map(_is_bool, labels)):
        raise ValueError(f"{name} could be a mask or labels, since the labels are booleans")
    mask = unmasked(name, key, bool)
    if mask.shape != (count,):
        raise IndexError(f"{name} is a mask of shape {mask.shape}, but there are {count} outcomes")
    if is_series(key):
        names = np.arange(count) if labels is None else labels
        check = check_aligned if is_default(key.keys()) else check_same
        check("the urn", names, name, key.keys())
    return packed(np.flatnonzero(mask), np.int64)


def _is_bool(item: Any) -> bool:
    return isinstance(item, bool | np.bool_)


def _look_up(labels: Any, places: dict[Any, int]) -> Positions:
    array = None if isinstance(labels, list | range) else unmasked("key", labels)
    items = labels if array is None else _items(array.reshape(-1))
    found = np.fromiter((_place(label, places) for label in items), np.int64, len(items))
    return found if array is None else found.reshape(array.shape)


def _place(label: Any, places: dict[Any, int]) -> int:
    if (position := _find(label, places)) < 0:
        raise KeyError(label)
    return position


def _find(label: Any, places: dict[Any, int]) -> int:
    try:
        return places[label] if label in places else places.get(_as_stored(label, places), -1)
    except TypeError:
        return -1


def _as_stored(label: Any, places: dict[Any, int]) -> Any:
    """Tensors, dates and durations do not hash as the labels that they equal do."""
    if has(label, "requires_grad") and label.ndim == 0:
        return label.item()
    stored = next(iter(places))
    kinds = {np.datetime64: date, np.timedelta64: timedelta}
    kind = type(stored)
    if kind not in kinds or not isinstance(label, (kind, kinds[kind])):
        return label
    if getattr(label, "tzinfo", None):
        return label
    # pandas keeps its nanoseconds in `asm8`.
    exact = kind(getattr(label, "asm8", label))
    converted = exact.astype(stored.dtype)
    return converted if converted.astype(exact.dtype) == exact else label


def _items(array: NDArray[Any]) -> list[Any]:
    # `tolist` would turn nanoseconds into bare integers.
    return list(array) if array.dtype.kind in "mM" else array.tolist()
