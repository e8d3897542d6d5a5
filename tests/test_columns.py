"""A column passes through NumPy only where its type is known to survive that."""

import datetime

import aliastable
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from aliastable import RowTables, _input

BIG = 2**60 + 1
MOMENT = pd.Timestamp("2020-01-01 00:00:00.000000001", tz="Asia/Tokyo")


def in_pandas(column):
    return pd.Series(pd.arrays.ArrowExtensionArray(column))


def opaque(column):
    return pa.ExtensionArray.from_storage(pa.opaque(column.type, "id", "test"), column)


@pytest.fixture
def labels_of(kind):
    return lambda column: kind(np.ones(len(column)), labels=column).labels


def assert_is_matrix(weights, rows):
    assert RowTables(weights).to_bytes() == RowTables(rows).to_bytes()
    assert np.array_equal(*(aliastable.sample(each, 50, rng=1) for each in (weights, rows)))


arrow_holders = pytest.mark.parametrize(
    "hold", [lambda column: column, lambda column: pa.chunked_array([column]), in_pandas]
)
matrix_readers = pytest.mark.parametrize("read", [RowTables, aliastable.sample])
encodings = pytest.mark.parametrize(
    "encode",
    [
        pc.dictionary_encode,
        lambda column: column.dictionary_encode(null_encoding="encode"),
        pc.run_end_encode,
        opaque,
    ],
)


@arrow_holders
@encodings
def test_a_hidden_null_changes_no_other_label(labels_of, hold, encode):
    first, null, last = labels_of(hold(encode(pa.array([BIG, None, 5]))))
    assert (int(first), pd.isna(null), last) == (BIG, True, 5)


@encodings
@pytest.mark.parametrize(
    "frame", [pa.table, pa.record_batch, lambda c: pd.DataFrame({k: in_pandas(c[k]) for k in c})]
)
@matrix_readers
def test_a_hidden_null_in_a_frame_is_refused_at_its_place(read, frame, encode):
    weights = frame({"a": pa.array([1, 2, 3]), "b": encode(pa.array([7, None, 9]))})
    with pytest.raises(TypeError, match="row 1, column 1 is missing"):
        read(weights)


@pytest.mark.parametrize("frame", [pa.table, pl.DataFrame, pd.DataFrame])
@pytest.mark.parametrize(("dtype", "reason"), [("M8[ns]", "a date"), ("m8[ns]", "a duration")])
@matrix_readers
def test_times_in_a_frame_are_not_numbers(read, frame, dtype, reason):
    with pytest.raises(TypeError, match=f"row 0, column 1 is {reason}"):
        read(frame({"a": np.array([1]), "b": np.array([1], dtype)}))


@pytest.mark.parametrize("column", [pa.array, pl.Series, lambda items: in_pandas(pa.array(items))])
@pytest.mark.parametrize(
    "items",
    [[[BIG, None], [1, 2]], [{"id": BIG}, {"id": None}], [{"ids": [BIG, None]}, {"ids": []}]],
)
def test_nested_labels_are_unchanged(labels_of, column, items):
    assert repr(labels_of(column(items)).tolist()) == repr(items)


def test_a_column_of_maps_is_no_series(kind):
    labels = pa.array([[("id", BIG)], [("id", None)]], pa.map_(pa.string(), pa.int64()))
    assert kind(pd.Series([1, 0]), labels=labels).choice() == [("id", BIG)]


def test_a_missing_key_changes_no_other_key(kind):
    index = pd.MultiIndex(levels=[[BIG], ["a"]], codes=[[0, -1], [0, 0]])
    first, second = kind(pd.Series([1, 1], index)).labels
    assert (int(first[0]), first[1], pd.isna(second[0])) == (BIG, "a", True)


@arrow_holders
@encodings
def test_encoded_timestamps_keep_their_zone(labels_of, hold, encode):
    (label,) = labels_of(hold(encode(pa.array(pd.Series([MOMENT])))))
    assert label.isoformat() == MOMENT.isoformat()


@pytest.mark.parametrize("moment", [MOMENT, MOMENT.tz_localize(None), pd.Timedelta(1)])
def test_polars_labels_keep_their_nanoseconds(labels_of, moment):
    column = pl.from_pandas(pd.Series([moment, None]))
    assert labels_of(column).tolist() == [moment, None]
    assert labels_of(column.implode())[0] == [moment, None]


@pytest.mark.parametrize(
    "column",
    [
        lambda ns: pl.Series([ns]).cast(pl.Time),
        lambda ns: pa.array([ns, None], pa.time64("ns")),
        lambda ns: pa.array([ns, None], pa.time64("ns")).dictionary_encode(),
    ],
)
def test_times_of_day_are_exact_or_refused(labels_of, column):
    assert labels_of(column(1000))[0] == datetime.time(microsecond=1)
    with pytest.raises(ValueError, match="have no nanoseconds"):
        labels_of(column(1001))


def test_polars_text_is_not_padded(labels_of):
    names = ["x" * 2000, "ends in\0", *map(str, range(1000))]
    labels = labels_of(pl.Series(names))
    assert labels.nbytes <= 8 * len(names)
    assert labels.tolist() == names


def test_integers_too_wide_for_numpy(kind):
    column = pl.Series([2**100 + 1, 0], dtype=pl.Int128)
    assert kind(column, labels=column).choice() == 2**100 + 1


@pytest.mark.parametrize("dtype", ["i4", "u8", "f4", "?", "M8[ns]", "m8[us]"])
@pytest.mark.parametrize(
    "column",
    [
        pa.array,
        pl.Series,
        pd.Series,
        pd.Categorical,
        lambda array: in_pandas(pa.array(array)),
        lambda array: pc.run_end_encode(pa.array(array)),
        lambda array: pa.chunked_array(pa.array(a).dictionary_encode() for a in np.split(array, 2)),
    ],
)
def test_clean_columns_keep_their_dtype(labels_of, column, dtype):
    array = np.array([3, 0, 0, 5]).astype(dtype)
    labels = labels_of(column(array))
    assert (labels.dtype, labels.tolist()) == (array.dtype, array.tolist())


@pytest.mark.parametrize(
    "column", [pa.array, pl.Series, pd.Series, lambda a: in_pandas(pa.array(a))]
)
def test_clean_weights_are_not_copied(column):
    weights = column(np.arange(100.0))
    assert np.shares_memory(_input.distribution(weights, None, False)[0], np.asarray(weights))


list_columns = pytest.mark.parametrize(
    "column",
    [
        pl.Series,
        pd.Series,
        pa.array,
        lambda rows: pl.Series([[9], *rows])[1:],
        lambda rows: pa.array([[9], *rows])[1:],
        lambda rows: pa.chunked_array([rows[:1], rows[1:]], pa.large_list(pa.int8())),
        lambda rows: pa.array(rows, pa.list_view(pa.int8())),
        lambda rows: in_pandas(pa.array(rows)),
        lambda rows: opaque(pa.array(rows)),
    ],
)
ROWS = [[0, 3, 1], [2, 0, 5]]


@list_columns
def test_a_column_of_lists_is_a_matrix(column):
    assert_is_matrix(column(ROWS), ROWS)
    with pytest.raises(TypeError, match="row 1, column 0 is missing"):
        RowTables(column([[1, 2], [None, 3]]))
    with pytest.raises(ValueError, match="row 1 is"):
        RowTables(column([[1, 2], None]))
    with pytest.raises(ValueError, match="different lengths"):
        RowTables(column([[1, 2, 3], [4]]))
    assert RowTables(column([[], []])).sample([0, 1], empty=-1).tolist() == [-1, -1]


@pytest.mark.parametrize(
    "weights",
    [
        pl.Series(ROWS, dtype=pl.Array(pl.Int8, 3)),
        pl.DataFrame(ROWS, orient="row"),
        pl.DataFrame(ROWS, orient="row").to_struct(),
        pl.DataFrame(ROWS, orient="row").to_arrow(),
        pa.array([[9, 9, 9], *ROWS], pa.list_(pa.int8(), 3))[1:],
        pa.FixedShapeTensorArray.from_numpy_ndarray(np.array(ROWS)),
        pd.DataFrame(ROWS).astype({0: "category", 1: "Int8", 2: "double[pyarrow]"}),
    ],
)
def test_columns_of_a_fixed_width(weights):
    assert_is_matrix(weights, ROWS)


def test_a_column_of_matrices_is_not_flattened():
    with pytest.raises(ValueError, match="two-dimensional"):
        RowTables(pa.FixedShapeTensorArray.from_numpy_ndarray(np.ones((2, 2, 2))))
