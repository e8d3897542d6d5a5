"""The one rule for keys: they may be dropped only if no key names another item than its own.

A key names an item by being its key in a second argument, or by being its index: as a whole
number, or as text that spells one.
"""

import re
import reprlib
from itertools import islice
from numbers import Real
from typing import Any
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import NDArray

from .columns import has
from .containers import as_array

_REMEDY = "reindex, or pass to_numpy() or np.asarray(...) to go by order"
_NUMBER = r"\s*([+-]?\d{1,18})(\.0*)?\s*"
_SPELT_NUMBER, _SPELT_LINE = re.compile(_NUMBER, re.ASCII), re.compile(f"\n{_NUMBER}\n", re.ASCII)
# The pandas indexes that have passed, by id. They cannot change, and text is slow to look over.
_HARMLESS: WeakValueDictionary[int, Any] = WeakValueDictionary()


def find_misleading(keys: Any, *, is_open: bool = False) -> int | None:
    """Where the first key stands that could be taken for the index of another item.

    If `is_open`, there may be items beyond these, so an integer of any size could be an index.
    """
    if keys is None or id(keys) in _HARMLESS or is_default(keys):
        return None
    kind = getattr(getattr(keys, "categories", keys), "inferred_type", None)
    could_be_any = is_open and kind in ("integer", "integer-na")
    if could_be_any and not _same_key(keys[0], 0):
        return 0
    numbers = _as_indices(keys)
    misleads = ((numbers >= 0) | could_be_any) & (numbers != np.arange(len(keys)))
    if kind == "string" and not misleads.any():
        _HARMLESS[id(keys)] = keys
    return int(misleads.argmax()) if misleads.any() else None


def check_dropped(item: str, keys: Any, remedy: str = _REMEDY, *, is_open: bool = False) -> None:
    """Refuses keys that mislead once each `item` is known by its index."""
    if (at := find_misleading(keys, is_open=is_open)) is not None:
        raise ValueError(f"the {item} with key {keys[at]} would be known as {item} {at}: {remedy}")


def check_columns(labels: NDArray[Any]) -> None:
    """Refuses an urn's labels beside a sparse matrix, whose columns are indices."""
    remedy = (
        "the labels are numbers of other columns of exclude; give the urn its weights in the "
        "columns' order, or take labels[urn.sample(size, exclude=exclude[:, labels])]"
    )
    check_dropped("column", labels, remedy)


def check_paired(name: str, keys: Any, other_name: str, other_keys: Any) -> None:
    """Refuses two arguments that their keys would pair otherwise than their order does."""
    if keys is None or other_keys is None or len(keys) != len(other_keys):
        return  # Unequal lengths have an error of their own.
    # A default index beside keys of another kind offers no second way to pair them.
    for one, other in ((keys, other_keys), (other_keys, keys)):
        if is_default(one) and (is_default(other) or (_as_indices(other) < 0).all()):
            return
    check_same(name, keys, other_name, other_keys)


def check_same(name: str, keys: Any, other_name: str, other_keys: Any) -> None:
    if not _same(keys, other_keys):
        raise ValueError(
            f"the indexes of {name} and {other_name} differ, {_show(keys)} against "
            f"{_show(other_keys)}: reindex them alike, or pass to_numpy() to match by order"
        )


def check_axes(rows: Any, columns: Any) -> None:
    """Refuses a matrix whose keys would mislead, now that row ids and draws are indices."""
    if rows is not None and columns is not None and rows.nlevels == columns.nlevels:
        shorter, longer = sorted((rows, columns), key=len)
        # Shared keys mark a chain, in which a draw is the next row id.
        are_lined_up = _same(shorter, longer[: len(shorter)])
        if not (are_lined_up or set(_all_spelt(shorter)[0]).isdisjoint(_all_spelt(longer)[0])):
            raise ValueError(
                f"rows {_show(rows)} and columns {_show(columns)} share keys but do not line up, "
                f"so a draw would pass for another row: {_REMEDY}"
            )
    check_dropped("row", rows)
    check_dropped("column", columns)


def is_default(keys: Any) -> bool:
    """Whether the keys are 0, 1, 2 and so on."""
    if has(keys, "start", "step"):  # A RangeIndex
        return range(keys.start, keys.stop, keys.step) == range(len(keys))
    starts_right = _same_key(next(iter(keys), 0), 0)
    return starts_right and np.array_equal(_as_indices(keys), np.arange(len(keys)))


def _as_indices(keys: Any) -> NDArray[Any]:
    """The index that each key could be taken for, or -1."""
    count, numbers = len(keys), as_array("keys", keys)
    if numbers is not None and numbers.dtype.kind in "mM":
        return np.full(count, -1)
    if numbers is None or numbers.dtype.kind not in "iuf":
        spelt, are_words = _all_spelt(keys if numbers is None else numbers)
        if are_words:
            return np.full(count, -1)
        small = (key if isinstance(key, Real) and key < count else -1 for key in spelt)
        numbers = np.fromiter((max(key, -1) for key in small), float)
    is_index = (numbers >= 0) & (numbers < count) & (numbers == numbers.round())
    return np.where(is_index, numbers, np.float64(-1))


def _all_spelt(keys: Any) -> tuple[list[Any], bool]:
    """`_spelt` of each, and whether all are text that spells no number."""
    items = keys.tolist() if has(keys, "tolist") else list(keys)
    if set(map(type, items)) == {str} and not _SPELT_LINE.search("\n".join(["", *items, ""])):
        return items, True
    return list(map(_spelt, items)), False


def _spelt(key: Any) -> Any:
    """The number that a key spells, as those of a frame from a CSV file do; or else the key."""
    number = isinstance(key, str) and _SPELT_NUMBER.fullmatch(key)
    return int(number[1]) if number else key


def _same(keys: Any, others: Any) -> bool:
    if has(keys, "equals") and keys.equals(others):
        return True
    # `equals` also tells apart equal keys of different dtypes.
    return len(keys) == len(others) and all(map(_same_key, keys, others))


def _same_key(key: Any, other: Any) -> bool:
    if isinstance(key, str) != isinstance(other, str):
        key, other = _spelt(key), _spelt(other)
    try:
        return bool(key is other or key == other or (key != key and other != other))
    except (TypeError, ValueError):  # pandas' NA is neither equal nor unequal, and an array both.
        return False


def _show(keys: Any) -> str:
    return reprlib.repr(list(islice(keys, 7)))
