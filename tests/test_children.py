"""Streams by name."""

import copy
import io
import json
import pickle
import struct
from pathlib import Path

import aliastable
import aliastable.dask
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import torch
from aliastable import CondensedTable, RowTables, Stream, Streams, Urn, Vose
from hypothesis import given
from hypothesis import strategies as st
from reference import Saved, assert_fits, block, key_of, zipf
from scipy import sparse

ROOT, TABLE = Stream(42), Vose(np.ones(2**16))
names = st.integers(-(2**150), 2**150) | st.text(max_size=50) | st.binary(max_size=50)


def child_key(key, name):
    """As docs/format.md defines it."""
    if isinstance(name, int):
        length = max(8, -(-abs(name).bit_length() // 8))
        kind, data = int(name < 0), abs(name).to_bytes(length, "little")
    else:
        kind, data = (2, name.encode()) if isinstance(name, str) else (3, name)
    for start in range(0, max(1, len(data)), 14):
        piece, tag = (
            data[start : start + 14].ljust(14, b"\0"),
            16 * kind + min(15, len(data) - start),
        )
        key = block(key, *struct.unpack("<QQ", piece[:8] + bytes([7, tag]) + piece[8:]))
    return key


def draws(stream):
    return TABLE.sample((len(stream), 4) if isinstance(stream, Streams) else 4, rng=stream).tolist()


SAVED = Saved.of(TABLE)


@given(st.lists(names, min_size=1, max_size=3))
def test_keys_follow_the_format(path):
    key = key_of(42)
    for name in path:
        key = child_key(key, name)
    expected = [SAVED.draw(key, position) for position in range(4)]
    assert draws(ROOT.child(*path)) == expected
    assert draws(ROOT.child(*([name] * 20 for name in path))) == [expected] * 20
    assert draws(ROOT.child(path[:1]).child(*path[1:]) if path[1:] else ROOT.child(path)) == [
        expected
    ]


def test_pinned_children():
    for case in json.loads((Path(__file__).parent / "data/children.json").read_text()):
        name = case["name"].encode() if case["kind"] == "bytes" else case["name"]
        name = int(name) if case["kind"] == "int" else name
        assert child_key(key_of(42), name).hex() == case["key"]
        assert draws(ROOT.child(name)) == case["draws"]


def test_different_names_give_different_streams():
    paths = [(5,), ("5",), (b"5",), (-5,), (7,), (7, 0), ("ab", "c"), ("a", "bc"), ("abc",), (0,)]
    paths += [("",), (b"",), (b"\0",), ("", ""), ("x" * 14,), ("x" * 15,), ("x" * 14, "x")]
    paths += [(2**64,), (2**112,), (-(2**63),), (2**63,), (2**64 - 5,)]
    family = [Stream(42), *Stream(42).spawn(8), *(ROOT.child(*path) for path in paths)]
    assert len({tuple(draws(stream)) for stream in family}) == len(family)
    assert ROOT.position == 0


INTS, TEXTS = [5, 0, 127, 5], ["ann", "", "żółć", "a" * 40]
COLUMNS = [pd.Series, pd.Index, pd.Categorical, pl.Series, pa.array, np.array]
COLUMNS += [lambda x: np.array(x, object), lambda x: pa.array(x).dictionary_encode()]
COLUMNS += [lambda x: pa.chunked_array([x[:1], x[1:]]), lambda x: list(np.array(x))]
COLUMNS += [lambda x: list(pa.array(x))]
COLUMNS += [lambda x: pd.Series(x).convert_dtypes(dtype_backend="pyarrow")]


@pytest.mark.parametrize(
    ("values", "column"),
    [(values, form(values)) for values in (INTS, TEXTS) for form in COLUMNS]
    + [(INTS, np.array(INTS, dtype)) for dtype in ("i1", "u1", ">i4", "u4", "u8")]
    + [(INTS, torch.tensor(INTS)), (INTS, list(torch.tensor(INTS))), ([5], torch.tensor([5]))]
    + [([3, 5], range(3, 6, 2)), ([2**64 - 1], np.array([2**64 - 1], "u8")), ([], np.array([]))]
    + [([b"a\0"], form([b"a\0"])) for form in (pd.Series, pl.Series, pa.array)]
    + [([2**53 + 1, "5", b"5", -(2**70)],) * 2],
    ids=lambda x: type(x).__name__,
)
def test_the_container_does_not_count(values, column):
    assert draws(ROOT.child(column)) == [draws(ROOT.child(name)) for name in values]


@pytest.mark.parametrize(
    "five", [np.uint8(5), np.uint64(5), np.array(5), torch.tensor(5), pa.scalar(5)]
)
def test_nor_does_the_type_of_one_name(five):
    assert draws(ROOT.child(five)) == draws(ROOT.child(5))


@pytest.mark.parametrize(
    "name",
    [
        *(1.0, np.float32(1), True, np.True_, torch.tensor(True), None, (1, 2), {1}, {1: 2}),
        *(
            np.bytes_(b"a"),
            np.array([b"a"]),
            bytearray(b"a"),
            pa.py_buffer(b"a"),
            np.timedelta64(1),
            iter([1]),
        ),
        *(
            [1, 2.0],
            [1, None],
            [True],
            [[1]],
            [(1, 2)],
            [np.array([1])],
            np.ones(2),
            np.ones(2, bool),
        ),
        *(pd.Series([1, None], dtype="Int64"), pd.Series(["a", None]), pl.Series(["a", None])),
        *(pa.array([1, None]), pd.date_range("2020", periods=2)),
    ],
    ids=lambda name: type(name).__name__,
)
def test_what_is_no_name(name):
    for parent in (ROOT, ROOT.child([1, 2])):
        with pytest.raises(TypeError, match="name"):
            parent.child(name)


def test_other_refusals():
    streams = ROOT.child([1, 2, 3])
    for parent in (ROOT, streams):
        with pytest.raises(TypeError, match="at least one name"):
            parent.child()
    for message, call in [
        ("flat", lambda: ROOT.child(np.ones((2, 2), int))),
        ("masked", lambda: ROOT.child(np.ma.array([1, 2], mask=[0, 1]))),
        ("equally long", lambda: ROOT.child([1, 2], [1])),
        ("equally long", lambda: streams.child(range(4))),
        ("3 streams", lambda: TABLE.sample(6, rng=streams)),
        ("3 streams", lambda: TABLE.sample((), rng=streams)),
        ("3 streams", lambda: aliastable.sample(np.ones((1, 3)), 3, rng=streams)),
        ("3 streams", lambda: GRAPH.sample([[0, 1, 2]], rng=streams)),
        ("span", lambda: URN.sample(3, replace=False, rng=streams)),
        ("span", lambda: aliastable.sample(np.ones(5), 3, replace=False, rng=streams)),
        ("span", lambda: GRAPH.walks(0, 3, rng=streams)),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
    for call in (TABLE.draws, lambda rng: aliastable.dask.sample(TABLE, 3, rng=rng)):
        with pytest.raises(TypeError, match="cannot be a Streams"):
            call(rng=streams)
    with pytest.raises(TypeError, match="child"):
        Streams([1, 2])
    assert streams.position == 0


COUNT = 70
WIDE, SEEN = (
    np.random.default_rng(0).normal(size=(COUNT, 3, 3000)),
    sparse.eye_array(COUNT, 300).tocsr(),
)
URN, GRAPH = (
    Urn(zipf(300), labels=list(map(str, range(1000, 1300)))),
    RowTables(np.exp(WIDE[:, 0, :COUNT])),
)
CONDENSED, NAMED = CondensedTable([999, 0.7, 0.3]), Vose(zipf(9), labels=np.arange(9.0))
IDS = np.arange(COUNT)[::-1]
# Each takes the items' numbers, or one of them, and the shape that those have.
CALLS = {
    "table": lambda i, m, rng: TABLE.sample(rng=rng),
    "table, several": lambda i, m, rng: TABLE.sample((*m, 2, 3), rng=rng),
    "table, many": lambda i, m, rng: TABLE.sample((*m, 1100), rng=rng),
    "out": lambda i, m, rng: TABLE.sample(out=np.empty((*m, 3), "u2"), rng=rng),
    "condensed": lambda i, m, rng: CONDENSED.sample((*m, 9), rng=rng),
    "labels": lambda i, m, rng: NAMED.choice(rng=rng),
    "urn": lambda i, m, rng: URN.choice(rng=rng),
    "urn, one distinct": lambda i, m, rng: URN.sample(replace=False, rng=rng),
    "urn, distinct": lambda i, m, rng: URN.choice((*m, 2, 200), replace=False, rng=rng),
    "urn, excluding": lambda i, m, rng: URN.sample((*m, 5), exclude=range(250), rng=rng),
    "urn, by row": lambda i, m, rng: URN.sample(exclude=SEEN[i], rng=rng),
    "urn, all rules": lambda i, m, rng: URN.sample(
        (*m, 5), replace=False, exclude=SEEN[i], rng=rng
    ),
    "one row": lambda i, m, rng: aliastable.sample(zipf(50), replace=False, rng=rng),
    "one row, distinct": lambda i, m, rng: aliastable.sample(
        zipf(50), (*m, 4), replace=False, rng=rng
    ),
    "narrow": lambda i, m, rng: aliastable.sample(WIDE[i, 0, :4], log=True, rng=rng),
    "wide": lambda i, m, rng: aliastable.sample(WIDE[i].astype("f4"), log=True, rng=rng),
    "tiers": lambda i, m, rng: aliastable.sample(
        WIDE[i, 0] * 1e4, 9, log=True, replace=False, rng=rng
    ),
    "a row id": lambda i, m, rng: GRAPH.sample(np.array(3), rng=rng),
    "steps": lambda i, m, rng: GRAPH.sample(IDS[i], 3, rng=rng),
    "walks": lambda i, m, rng: GRAPH.walks(IDS[i], 9, p=1e-3, q=50, rng=rng),
}


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_each_stream_gives_what_it_gives_alone(call):
    streams = ROOT.child("user", range(COUNT))
    streams.position = 5
    together = call(np.arange(COUNT), (COUNT,), streams)
    for item in range(COUNT):
        stream = ROOT.child("user", item)
        stream.position = 5
        assert np.array_equal(together[item], call(item, (), stream))
        assert streams.position == stream.position


@pytest.mark.parametrize("size", [(2**20, 1), (3, 2**19 + 1)])
def test_threads_change_nothing(on_threads, size):
    for sampler in (TABLE, CONDENSED, URN):
        with on_threads():
            together = sampler.sample(size, rng=ROOT.child(np.arange(size[0])))
        for item in (0, 1, size[0] // 2, size[0] - 1):
            assert np.array_equal(together[item], sampler.sample(size[1], rng=ROOT.child(item)))


def test_the_same_on_lower_instruction_sets(pass_on_lower_set):
    pass_on_lower_set(__file__, "-k", "format or pinned or alone or threads")


@pytest.mark.parametrize("kind", ["ids", "text"])
def test_first_draws_of_similar_names_are_uniform_and_unrelated(kind):
    ids = np.arange(10**7) if kind == "ids" else [f"user-{i:08}-of-the-shop" for i in range(10**6)]
    first, second = TABLE.sample((len(ids), 2), rng=ROOT.child(ids)).T
    for other in (first, second, np.roll(first, 1), np.roll(first, 256), np.arange(len(ids)) << 8):
        pairs = (first & 0xFF) | (other & 0xFF00)
        counts = np.bincount(pairs, minlength=2**16)
        assert_fits(counts, np.repeat(counts.reshape(256, -1).mean(1) / len(ids), 256))
    assert_fits(np.bincount(first), np.full(2**16, 2.0**-16))


def test_the_rule_for_keys_holds_between_streams_and_rows():
    users = pd.Series([7, 8, 9], list("abc"))
    for index, calls_fail in ((list("abc"), False), (None, False), (list("cab"), True)):
        ids, frame = pd.Series([0, 1, 2], index), pd.DataFrame(np.ones((3, 2)), index)
        for call in (
            lambda streams, ids=ids: streams.child("a", ids),
            lambda streams, ids=ids: GRAPH.sample(ids, rng=streams),
            lambda streams, ids=ids: GRAPH.walks(ids, 2, rng=streams),
            lambda streams, frame=frame: aliastable.sample(frame, rng=streams),
        ):
            streams = pickle.loads(pickle.dumps(ROOT.child(users).child([1, 2, 3])))
            if calls_fail:
                with pytest.raises(ValueError, match="differ"):
                    call(streams)
            else:
                assert len(call(streams)) == 3


@pytest.mark.parametrize(
    "clone", [copy.copy, copy.deepcopy, lambda s: pickle.loads(pickle.dumps(s))]
)
def test_copies(clone):
    streams = ROOT.child([1, 2])
    streams.position = 9
    twin = clone(streams)
    assert repr(twin) == "<aliastable.Streams of 2 at position 9>"
    assert draws(twin) == draws(streams)


def test_a_checkpoint_loads_once_its_own_classes_are_allowed(cls):
    stream = Stream(1, position=3)
    for saved in (stream, ROOT.child([1, 2]), cls({"a": 1, "b": 2}), URN, Urn([1, 2]), GRAPH):
        torch.save({"sampler": saved}, file := io.BytesIO())
        with torch.serialization.safe_globals([type(saved)]):
            again = torch.load(io.BytesIO(file.getvalue()), weights_only=True)["sampler"]
        assert pickle.dumps(again) == pickle.dumps(saved)
