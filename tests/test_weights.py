"""Weights as people hold them give the table of a clean array, or an error that says why not."""

import array
import datetime
import math
import re
from collections import Counter, deque
from decimal import Decimal
from fractions import Fraction

import aliastable
import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import strategies
import torch
from aliastable import Urn, Vose
from hypothesis import given
from hypothesis import strategies as st
from reference import Saved
from scipy import sparse

CLEAN = [3, 0, 1, 12]
REAL_DTYPES = [*np.typecodes["AllInteger"], *np.typecodes["Float"]]
WIDE = np.finfo(np.longdouble).max > np.finfo(float).max


def unaligned(values):
    return np.frombuffer(b"\0" + np.array(values, float).tobytes(), offset=1)


class OnlyArray:
    def __init__(self, values):
        self.values = values

    def __array__(self, dtype=None, copy=None):
        return np.array(self.values)

    def __iter__(self):
        raise AssertionError("an array must not be iterated")


FORMS = {
    "list": list,
    "tuple": tuple,
    "deque": deque,
    "generator": lambda w: (x for x in w),
    "dict": lambda w: dict(enumerate(w)),
    "values": lambda w: dict(enumerate(w)).values(),
    "array.array": lambda w: array.array("H", w),
    "memoryview": lambda w: memoryview(array.array("f", w)),
    "huge ints": lambda w: [x * 2**200 for x in w],
    "fractions": lambda w: [Fraction(x, 4) for x in w],
    "decimals": lambda w: [Decimal(x) / 8 for x in w],
    "scalars": lambda w: [np.uint8(w[0]), np.False_, np.float16(w[2]), np.array(w[3])],
    "objects": lambda w: np.array(w, object),
    "unaligned": unaligned,
    "broadcast": lambda w: np.broadcast_to(np.array(w, float), (2, 4))[1],
    "nothing masked": lambda w: np.ma.array(w, mask=[False] * 4),
    "__array__": OnlyArray,
    "pandas": lambda w: pd.Series(w, index=[3, 2, 2, "requires_grad"]),
    "pandas Int64": lambda w: pd.Series(w, dtype="Int64"),
    "pandas Float32": lambda w: pd.Series(w, dtype="Float32"),
    "pandas arrow": lambda w: pd.Series(w, dtype="int64[pyarrow]"),
    "pandas sparse": lambda w: pd.Series(w, dtype="Sparse[int]"),
    "pandas index": pd.Index,
    "polars": pl.Series,
    "polars decimal": lambda w: pl.Series(w).cast(pl.Decimal(10, 2)),
    "arrow": lambda w: pa.array([9, *w])[1:],
    "arrow chunks": lambda w: pa.chunked_array([w[:1], w[1:]]),
    "dask": da.from_array,
    "tensor": torch.tensor,
    "bfloat16": lambda w: torch.tensor(w, dtype=torch.bfloat16),
    "gradient": lambda w: torch.tensor(w, dtype=torch.float32, requires_grad=True),
    "tensor items": lambda w: list(torch.tensor(w)),
}


def contents(sampler):
    if isinstance(sampler, Urn):
        return (sampler.weights / sampler.weights.max()).tolist()
    return Saved.of(sampler).body


def assert_same_table(cls, weights, clean):
    assert contents(cls(weights)) == contents(cls(np.array(clean, float)))


@pytest.mark.parametrize("form", FORMS)
def test_containers(any_cls, form):
    assert_same_table(any_cls, FORMS[form](CLEAN), CLEAN)


@pytest.mark.parametrize("log", [False, True])
@pytest.mark.parametrize("form", [form for form in FORMS if form not in ("dict", "pandas")])
def test_containers_used_once(form, log):
    clean = Urn(FORMS[form](CLEAN)).weights
    draws = aliastable.sample(FORMS[form](CLEAN), 200, log=log, rng=1)
    assert np.array_equal(draws, aliastable.sample(clean, 200, log=log, rng=1))


@given(
    st.lists(st.integers(0, 127), min_size=1).filter(any),
    st.sampled_from(REAL_DTYPES),
    st.sampled_from("<>"),
    st.sampled_from([1, -1, 3, -2]),
)
def test_dtypes_and_layouts(any_cls, values, dtype, order, step):
    weights = np.zeros(len(values) * abs(step), np.dtype(dtype).newbyteorder(order))[::step]
    weights[:] = values
    weights.setflags(write=False)
    assert_same_table(any_cls, weights, values)
    assert np.array_equal(aliastable.sample(weights, 50, rng=1), Urn(values).sample(50, rng=1))


@given(strategies.weights, st.sampled_from([Fraction, Decimal, np.longdouble]))
def test_exact_number_types(values, number):
    assert_same_table(Vose, map(number, values), values)


def test_other_sources(any_cls, tmp_path):
    assert_same_table(any_cls, range(2, 200_000, 2), np.arange(2, 200_000, 2))
    assert_same_table(any_cls, np.array([True, False, True]), [1, 0, 1])
    assert_same_table(any_cls, np.array([3 * 2**62, 2**62], np.uint64), [3, 1])
    assert_same_table(any_cls, np.array([60_000, 20_000], np.float16), [3, 1])
    np.save(tmp_path / "weights.npy", np.array(CLEAN, float))
    assert_same_table(any_cls, np.load(tmp_path / "weights.npy", mmap_mode="r"), CLEAN)


def test_weights_are_neither_changed_nor_followed(any_cls):
    weights = np.array([1.0, 3.0])
    sampler = any_cls(weights)
    aliastable.sample(weights, 2, log=True, replace=False)
    assert weights.tolist() == [1, 3]
    weights[:] = [1, 0]
    assert contents(sampler) == contents(any_cls([1, 3]))


REFUSED = [
    ([], ValueError, "empty"),
    (np.array([]), ValueError, "empty"),
    ({}, ValueError, "empty"),
    ([0, 0, 0], ValueError, "all weights are zero"),
    ([3, -1, 2], ValueError, "index 1 is negative"),
    ([-1, -3], ValueError, "index 0 is negative"),
    ([1, 0, math.nan, 3], ValueError, "index 2 is NaN"),
    ([1, math.inf, 0], ValueError, "index 1 is infinite"),
    ([1, -math.inf, "x"], ValueError, "index 1 is negative"),
    ([1, "2", -3], TypeError, "index 1 is text"),
    ([1, 2, None], TypeError, "index 2 is missing"),
    ([1, 2j], TypeError, "index 1 .* complex"),
    ([1, np.complex64(2)], TypeError, "index 1 is complex"),
    ([1, np.timedelta64(2)], TypeError, "index 1 is a duration"),
    ([1, np.ma.masked], ValueError, "index 1 is masked"),
    ([1, Decimal("sNaN")], ValueError, "index 1 is NaN"),
    ([1, 10**400], ValueError, "index 1 .* rescale"),
    ([1, -(10**400)], ValueError, "index 1 is negative"),
    ([1, Decimal("1e400")], ValueError, "index 1 .* rescale"),
    ([1, Fraction(1, 10**400)], ValueError, "index 1 .* rescale"),
    ([Decimal("1e-323"), Decimal("1.2e-323")], ValueError, "index 0 .* rescale"),
    ({"a": 1, "b": -2}, ValueError, r"index 1 \(label 'b'\) is negative"),
    (pd.Series([1, None], ["a", "b"], "Int64"), TypeError, "1 .*'b'.* missing"),
    (pd.Series([True, None], dtype="boolean"), TypeError, "index 1 .* missing"),
    (pd.Series(["1", "2"]), TypeError, "index 0 .* text"),
    (pl.Series([1, None]), TypeError, "index 1 .* missing"),
    (pa.array([1, None]), TypeError, "index 1 .* missing"),
    (pa.chunked_array([pa.array([7, None, 9]).dictionary_encode()]), TypeError, "1 .* missing"),
    (da.ma.masked_greater(da.arange(3), 1), ValueError, "index 2 is masked"),
    (sparse.dok_array(np.arange(3)), TypeError, "sparse"),
    (np.ma.array([1, 2, -3], mask=[0, 1, 0]), ValueError, "index 1 is masked"),
    (np.ma.array([1, 2], object, mask=[0, 1]), ValueError, "index 1 is masked"),
    (np.array([1, 2], complex), TypeError, "index 0 is complex"),
    (np.array(["1", "2"]), TypeError, "index 0 is text"),
    (np.array(["2020-01-01"], "M8[ns]"), TypeError, "index 0 is a date"),
    (np.array([1], "m8[s]"), TypeError, "index 0 is a duration"),
    ({1, 2}, TypeError, "no order"),
    (frozenset({1, 2}), TypeError, "no order"),
    ("123", TypeError, "text"),
    (b"123", TypeError, "text"),
    (5, TypeError, "not int"),
    (None, TypeError, "not NoneType"),
    (np.array(5.0), TypeError, "one number"),
    (np.ones((2, 2)), ValueError, "RowTables"),
    (np.ones((3, 1)), ValueError, "flatten"),
    (torch.ones(1, 3, 1), ValueError, "flatten"),
    (pd.DataFrame({"a": [1, 2]}), ValueError, "flatten"),
    (pa.table({"a": [1, 2]}), ValueError, "flatten"),
    ([[1], [2]], TypeError, "index 0 .* flatten"),
    (torch.ones(2).to_sparse(), TypeError, "cannot be sparse"),
    (pd.DataFrame({1: [1, 2], 2: [3, 4]}), ValueError, "RowTables"),
    (pl.DataFrame({"a": [1, 2]}), ValueError, "flatten"),
    ([[1, 2], [3, 4]], TypeError, "index 0 .* RowTables"),
    (np.broadcast_to(1.0, 2**31), ValueError, "limit"),
    (range(2**31), ValueError, "limit"),
    (range(2**70), ValueError, "limit"),
    (torch.ones(1, dtype=torch.bfloat16).expand(2**40), ValueError, "limit"),
]


@pytest.mark.parametrize(
    ("weights", "error", "message"), REFUSED, ids=[case[2] for case in REFUSED]
)
def test_refusals(any_cls, weights, error, message):
    if any_cls is Urn and message == "empty":
        message = "nothing to draw"
    with pytest.raises(error, match=message):
        sampler = any_cls(weights)
        if any_cls is Urn and sampler.total == 0:
            sampler.sample()


# The rest are batches, have labels, or are worded for a batch.
REFUSED_ONCE = [
    case for case in REFUSED if not re.search("flatten|RowTables|'b'|all weights", case[2])
]


@pytest.mark.parametrize(
    ("weights", "error", "message"), REFUSED_ONCE, ids=[case[2] for case in REFUSED_ONCE]
)
def test_refusals_of_weights_used_once(weights, error, message):
    if isinstance(weights, dict):
        error, message = TypeError, "Urn"
    with pytest.raises(error, match=message):
        aliastable.sample(weights)


@pytest.mark.skipif(not WIDE, reason="long double is double here")
@pytest.mark.parametrize("read", [Vose, Urn, aliastable.sample])
@pytest.mark.parametrize("text", ["1e400", "1e-400"])
def test_long_doubles_past_float64(read, text):
    with pytest.raises(ValueError, match=r"index 1 .* rescale"):
        read(np.array(["1", text], np.longdouble))


@pytest.mark.parametrize("read", [Vose, Urn, aliastable.sample])
@pytest.mark.parametrize("form", [np.array, list, iter, lambda w: w.astype("f4")])
@given(st.integers(0, 70_000), st.sampled_from([-1e-30, math.nan, math.inf, -math.inf]))
def test_the_first_bad_position_is_named(read, form, position, value):
    weights = np.ones(position + 40)
    weights[[position, -1]] = value, -1
    with pytest.raises(ValueError, match=f"index {position} "):
        read(form(weights))


def test_keys_are_labels_unless_overridden(kind):
    assert kind(Counter("abb")).labels.tolist() == ["a", "b"]
    assert kind(pd.Series([0, 1], index=[1, 0])).choice() == 0
    pairs = pd.MultiIndex.from_tuples([("a", 1), ("b", 2)])
    assert kind(pd.Series([0, 1], index=pairs)).choice() == ("b", 2)
    assert kind({"a": 0, "b": 1}, labels=pd.Series(["x", "y"])).choice() == "y"


@pytest.mark.parametrize(
    "column",
    [
        lambda ids: pd.Series(ids, dtype="Int64"),
        lambda ids: pd.Categorical(pd.array(ids, "Int64")),
        pl.Series,
        pa.array,
        lambda ids: pa.chunked_array([pa.array(ids).dictionary_encode()]),
    ],
)
def test_a_null_among_labels_changes_no_other_label(kind, column):
    first, null, last = kind([1, 1, 1], labels=column([2**53 + 1, None, 2**53 + 5])).labels
    assert (int(first), pd.isna(null), int(last)) == (2**53 + 1, True, 2**53 + 5)


@pytest.mark.parametrize("column", [pd.Series, pl.Series, pa.array])
def test_labels_keep_their_time_zone(kind, column):
    moment = datetime.datetime(2020, 1, 1, tzinfo=datetime.UTC)
    assert kind([1], labels=column([moment])).choice().isoformat() == moment.isoformat()
