"""Arrow, Polars and pandas data as NumPy arrays, with every value unchanged.

A column's own `__array__` rounds integers to make room for a null, drops time zones and pads text.
So it is trusted only with the types listed here, and all others come item by item, as objects.
"""

import math
import re
from collections.abc import Collection, Iterable
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

# The names of the types that NumPy holds unchanged, if there is no null.
_ARROW_TYPES = re.compile(
    r"bool|u?int\d+|halffloat|float|double|(large_)?(string|binary)"
    r"|(date32|date64|timestamp|duration)\[\w+\]"
)
_POLARS_TYPES = re.compile(
    r"Boolean|(U?Int|Float)(8|16|32|64)|Date|Duration\(.*|Datetime\(.*time_zone=None\)"
)
_PANDAS_TYPES = re.compile(r"boolean|(U?Int|Float)\d+|Sparse\[.*")


def from_column(column: Any) -> NDArray[Any] | None:
    """One entry for each item; None if this is no column."""
    if _is_arrow(column):
        return np.asarray(column) if _arrow_survives(column) else _arrow_objects(column)
    if _is_polars(column):
        survives = not column.null_count() and _POLARS_TYPES.fullmatch(str(column.dtype))
        return np.asarray(column) if survives else _polars_objects(column)
    if has(column, "isna", "dtype"):
        return _from_pandas(column)
    return None


def from_frame(frame: Any) -> NDArray[Any] | None:
    """Rows by columns; None if this is no frame."""
    if has(frame, "column_names", "columns"):  # Arrow's tables and record batches
        columns = frame.columns
    elif has(frame, "get_columns"):  # Polars
        columns = frame.get_columns()
        is_numeric = all(
            t.is_numeric() and _POLARS_TYPES.fullmatch(str(t)) for t in set(frame.dtypes)
        )
        if is_numeric and not any(column.null_count() for column in columns):
            return np.asarray(frame)
    elif has(frame, "isna", "columns"):  # pandas
        if all(isinstance(t, np.dtype) and t.kind in "iuf" for t in set(frame.dtypes)):
            return np.asarray(frame)
        columns = [column for _, column in frame.items()]
    else:
        return None
    arrays: list[Any] = list(map(from_column, columns))
    if not all(array.dtype.kind in "biuf" for array in arrays):
        # A common dtype would turn dates into numbers.
        arrays = list(map(_objects, arrays))
    return np.array(arrays).T if arrays else np.empty((len(frame), 0))


def column_names(frame: Any) -> Any:
    """The keys of a frame's columns; None if this is no frame."""
    if has(frame, "column_names"):
        return frame.column_names
    return frame.columns if has(frame, "get_columns") or has(frame, "isna", "columns") else None


def from_nested(column: Any) -> NDArray[Any] | None:
    """A column of equally long lists with a row for each; None if it must be iterated."""
    if (backing := _arrow_backing(column)) is not None:
        column = backing
    if _is_polars(column) and not column.null_count():
        kind = type(column.dtype).__name__
        if kind == "Struct":
            return from_frame(column.struct.unnest())
        if kind in ("List", "Array"):
            lists = column.list if kind == "List" else column.arr
            return _folded(np.asarray(lists.len()), column.reshape((-1,)))
    elif _is_arrow(column) and not column.null_count and hasattr(column.type, "value_field"):
        lists = _one_chunk(column)
        return _folded(np.asarray(lists.value_lengths()), lists.flatten())
    elif _is_arrow(column) and has(column.type, "shape", "permutation"):
        # The items of a tensor column would come flattened.
        array = from_nested(_one_chunk(column).storage)
        if array is not None:
            axes = column.type.permutation or range(len(column.type.shape))
            array = array.reshape(len(column), *column.type.shape)
            return array.transpose(0, *(axis + 1 for axis in axes))
    return None


def has(container: Any, *attributes: str) -> bool:
    """Asks the type, since a Series or a frame takes its keys for attributes."""
    kind: type = type(container)
    return _type_has(kind, attributes)


@lru_cache(maxsize=1024)  # A miss of `hasattr` is slow, and each row of a matrix makes several.
def _type_has(kind: type, attributes: tuple[str, ...]) -> bool:
    return all(hasattr(kind, attribute) for attribute in attributes)


def _objects(items: Collection[Any]) -> NDArray[Any]:
    return np.fromiter(items, object, len(items))


def _folded(lengths: NDArray[Any], items: Any) -> NDArray[Any] | None:
    is_even = len(lengths) and (lengths == lengths[0]).all() and lengths.sum() == len(items)
    array = from_column(items) if is_even else None
    return None if array is None else array.reshape(len(lengths), lengths[0])


def _is_arrow(column: Any) -> bool:
    return has(column, "to_pylist", "null_count")


def _one_chunk(column: Any) -> Any:
    return column.combine_chunks() if has(column, "chunks") else column


def _arrow_survives(column: Any) -> bool:
    name = str(column.type)
    if name.startswith(("dictionary<", "run_end_encoded<")):
        return not column.null_count and all(map(_arrow_survives, _inner(column)))
    return not column.null_count and bool(_ARROW_TYPES.fullmatch(name))


def _arrow_objects(column: Any, null: Any = None) -> NDArray[Any]:
    _refuse_nanoseconds_of_day(column)
    return _objects([null if item is None else item for item in column.to_pylist()])


def _refuse_nanoseconds_of_day(column: Any) -> None:
    if str(column.type) == "time64[ns]":
        try:
            column.cast("time64[us]")
        except ValueError:
            raise ValueError(
                "Python's times of day have no nanoseconds: cast the column to integers or text"
            ) from None
    for array in _inner(column):
        _refuse_nanoseconds_of_day(array)


def _inner(column: Any) -> Iterable[Any]:
    """The arrays inside an Arrow column, whose nulls its own `null_count` misses."""
    if has(column, "chunks"):
        return list(column.chunks)
    if has(column, "field"):  # A struct or a union
        return map(column.field, range(column.type.num_fields))
    names = ("dictionary", "values", "storage")
    return [getattr(column, name) for name in names if has(column, name)]


def _is_polars(column: Any) -> bool:
    return has(column, "to_list", "null_count")


def _polars_objects(column: Any) -> NDArray[Any]:
    items = column.to_list()
    # `to_list` cuts off nanoseconds. Arrow keeps them, or says that it cannot.
    counts_nanoseconds = re.search(r"'ns'|\bTime\b", str(column.dtype))
    if counts_nanoseconds and not column.equals(type(column)(items, dtype=column.dtype)):
        return _arrow_objects(column.to_arrow())
    return _objects(items)


def _from_pandas(column: Any) -> NDArray[Any]:
    if (backing := _arrow_backing(column)) is not None:
        if _arrow_survives(backing):
            return np.asarray(backing)
        return _arrow_objects(backing, null=column.dtype.na_value)
    if has(column, "levels") and any((codes < 0).any() for codes in column.codes):
        # A MultiIndex codes a missing key as -1, and would round its level to make room.
        levels = (_objects([*level, math.nan]) for level in column.levels)
        return _objects(list(zip(*map(np.take, levels, column.codes), strict=True)))
    return np.asarray(column if _pandas_survives(column) else column.astype(object))


def _pandas_survives(column: Any) -> bool:
    dtype = column.dtype
    if isinstance(dtype, np.dtype):
        return True
    if (backing := _arrow_backing(column)) is not None:
        return _arrow_survives(backing)
    if has(dtype, "categories"):
        return not column.isna().any() and _pandas_survives(dtype.categories)
    return bool(_PANDAS_TYPES.fullmatch(str(dtype))) and not column.isna().any()


def _arrow_backing(column: Any) -> Any:
    """The Arrow column inside a pandas one, or None."""
    if not (has(column, "isna", "dtype") and hasattr(column.dtype, "pyarrow_dtype")):
        return None
    return getattr(column, "array", column).__arrow_array__()
