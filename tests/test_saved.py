import copy
import json
import pickle
import struct
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import strategies
from aliastable import CondensedTable, RowTables, Table, Urn, Vose
from hypothesis import given
from hypothesis import strategies as st
from reference import DEAD, Saved

DATA = Path(__file__).parent / "data"
STORED = json.loads((DATA / "version-1.json").read_text())
CLONES = [copy.copy, copy.deepcopy] + [
    lambda table, protocol=protocol: pickle.loads(pickle.dumps(table, protocol))
    for protocol in (0, 2, 5)
]
ROWS = RowTables([1, 2, 0, 0, 5], indptr=[0, 2, 2, 4, 5])


@given(strategies.weights)
def test_round_trip(cls, weights):
    table = cls(weights)
    loaded = Table.from_bytes(table.to_bytes())
    assert type(loaded) is cls
    assert loaded.to_bytes() == table.to_bytes()
    assert np.array_equal(loaded.sample(200, rng=1), table.sample(200, rng=1))


def test_any_bytes_like_object():
    data = Vose([1, 2]).to_bytes()
    strided = np.repeat(np.frombuffer(data, np.uint8), 2)[::2]
    for form in (bytearray(data), memoryview(b"x" + data)[1:], np.frombuffer(data, "u4"), strided):
        assert Table.from_bytes(form).to_bytes() == data
    for wrong in ("text", 40, None, list(data)):
        with pytest.raises(TypeError, match="bytes-like"):
            Table.from_bytes(wrong)


@pytest.mark.parametrize("clone", CLONES)
@pytest.mark.parametrize("labels", [None, [(1, 2), "b", 3], np.array(["a", "bb", "c"])])
def test_copies_keep_class_labels_and_draws(any_cls, clone, labels):
    table = any_cls([1, 2, 3], labels=labels)
    twin = clone(table)
    assert type(twin) is any_cls
    assert twin.choice(50, rng=1).dtype == table.choice(0).dtype
    assert twin.choice(50, rng=1).tolist() == table.choice(50, rng=1).tolist()
    assert clone(ROWS).to_bytes() == ROWS.to_bytes()


@pytest.mark.parametrize("clone", CLONES)
def test_a_copy_of_an_urn_goes_its_own_way(clone):
    urn = Urn({"a": 1, "b": 2})
    urn["a"] = 5
    twin = clone(urn)
    urn["a"], twin["b"] = 0, 7
    assert (urn.weights.tolist(), twin.weights.tolist()) == ([0, 2], [5, 7])


def test_indices_do_not_pass_for_lost_labels(cls):
    data = cls({10: 0, 20: 1}).to_bytes()
    assert Table.from_bytes(data, labels=[10, 20]).choice() == 20
    with pytest.raises(ValueError, match="labels"):
        Table.from_bytes(data, labels=[10])
    table = copy.copy(Table.from_bytes(data))
    assert (table.sample(), table.labels, table.to_bytes()) == (1, None, data)
    for call in (table.choice, table.draws, lambda: table.choice(3)):
        with pytest.raises(ValueError, match="labels"):
            call()


@pytest.mark.parametrize("version", [1, 2])
def test_stored_bytes_still_open(version):
    """These files stand for what users have stored: never write them anew."""
    for name, draws in STORED["bytes"].items():
        data = (DATA / f"version-{version}-{name}.bin").read_bytes()
        if name.startswith("rows"):
            assert RowTables.from_bytes(data).sample([0, 2], 5, rng=1).ravel().tolist() == draws
        else:
            table = Table.from_bytes(data)
            assert (type(table).__name__, table.sample(10, rng=1).tolist()) == (name, draws)


def test_a_stored_pickle_still_opens():
    tables, rows, stream = pickle.loads((DATA / "version-1.pickle").read_bytes())
    draws = [table.choice(5, rng=stream).tolist() for table in tables]
    assert [*draws, rows.sample(0, 5, rng=stream.spawn(1)[0]).tolist()] == STORED["pickle"]


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("table", [Vose([1, 2, 3]), CondensedTable([1, 2, 3]), ROWS], ids=repr)
def test_damage_is_named(table, version):
    saved = Saved.of(table) if version == 1 else Saved.of(table).in_version_2()
    data, load = saved.pack(), type(table).from_bytes
    for length in range(len(data)):
        with pytest.raises(ValueError, match="cut short"):
            load(data[:length])
    for bit in range(8 * len(data)):
        changed = bytearray(data)
        changed[bit // 8] ^= 1 << bit % 8
        with pytest.raises(ValueError, match="foreign" if bit < 64 else "changed"):
            load(changed)
    with pytest.raises(ValueError, match="added to"):
        load(data + b"\0")
    with pytest.raises(ValueError, match="version 3 is newer"):
        load(replace(saved, version=3).pack())
    for field in ("length", "entries"):
        with pytest.raises(ValueError, match="cut short"):
            load(replace(saved, **{field: 2**64 - 1}).pack())


def test_the_other_type_is_named():
    with pytest.raises(ValueError, match="hold a RowTables"):
        Table.from_bytes(ROWS.to_bytes())
    with pytest.raises(ValueError, match="hold a Vose"):
        RowTables.from_bytes(Vose([1]).to_bytes())


def halves(*values):
    return struct.pack(f"<{len(values)}I", *values)


def words(*values):
    return struct.pack(f"<{len(values)}Q", *values)


@pytest.mark.parametrize(
    "saved",
    [
        Saved(1, 1, 0, 0, 0, b""),
        Saved(0, 1, 0, 1, 0, words(0)),
        Saved(1, 9, 0, 1, 0, words(0)),
        Saved(1, 1, 2, 1, 0, words(0)),
        Saved(1, 1, 0, 1, 0, words(1)),
        Saved(1, 1, 0, 3, 0, words(0, 3, 2)),
        Saved(1, 3, 0, 3, 0, words(0, 4, 2)),
        Saved(1, 2, 0, 2, 0, words(2**63, 1)),
        Saved(1, 1, 0, 1, 1, words(0, 1 << 32)),
        Saved(1, 4, 0, 1, 1, words(0, 1 << 32 | 1)),
        Saved(1, 4, 0, 1, 1, words(0, 65_537 << 32)),
        Saved(1, 4, 0, 2, 2, words(0, 1, 1 << 32 | 1, 1 << 32)),
        Saved(1, 5, 0, 1, 1, words(0, 2, 0)),
        Saved(1, 5, 0, 2, 1, words(0, 2, 1, 0)),
        Saved(1, 5, 0, 2, 2, words(0, 1, 2, 1, 0)),
        Saved(1, 5, 0, 1, 2, words(0, 2, 1, DEAD)),
        Saved(2, 1, 0, 0, 0, b""),
        Saved(2, 9, 0, 1, 0, words(0)),
        Saved(2, 1, 0, 3, 0, halves(0, 0, 0, 0, 3, 2)),
        Saved(2, 1, 0, 2, 0, halves(2**31, 0, 1, 1)),
        Saved(2, 2, 0, 2, 0, halves(1, 0, 0, 1)),
        Saved(2, 2, 0, 2, 0, halves(0, 0, 2, 1)),
        Saved(2, 1, 0, 1, 1, words(0, 1 << 32)),
        Saved(2, 3, 0, 1, 0, words(2**63) + halves(0, 1)),
        Saved(2, 3, 0, 1, 0, words(0) + halves(0, 0)),
        Saved(2, 3, 0, 2, 0, words(2**40, 2**63) + halves(1, 1)),
        Saved(2, 4, 0, 1, 1, words(2**63) + halves(0, 0, 1, 1)),
        Saved(2, 5, 0, 1, 1, words(0, 2, 0)),
        Saved(2, 5, 0, 2, 1, words(0, 2, 1, 0)),
        Saved(2, 5, 1, 1, 1, words(0, 1) + halves(1, 0, 0)),
        Saved(2, 5, 0, 1, 2, words(0, 2, 1, DEAD)),
        Saved(2, 5, 0, 1, 2, words(0, 2, DEAD, 1)),
    ],
)
def test_forged_checksums_do_not_let_broken_tables_in(saved):
    with pytest.raises(ValueError, match="invalid"):
        (RowTables if saved.kind == 5 else Table).from_bytes(saved.pack())


@pytest.mark.parametrize("version", [1, 2])
@given(st.integers(0, 200), st.integers(0, 255))
def test_a_forged_table_that_opens_is_a_table(cls, version, place, byte):
    saved = Saved.of(cls([1, 2, 3, 0, 5]))
    saved = saved if version == 1 else saved.in_version_2()
    body = bytearray(saved.body)
    body[place % len(body)] = byte
    saved = replace(saved, body=bytes(body))
    try:
        table = Table.from_bytes(saved.pack())
    except ValueError as error:
        assert "invalid" in str(error)
    else:
        assert Saved.of(table) == (saved if version == 1 else saved.in_version_1())
        assert table.sample(100, rng=1).tolist() == Saved.of(table).draws(1, 100)


def test_every_entry_of_long_and_short_rows_is_checked():
    """Rows are checked in tiles of 1,024 entries and steps of about 32,768."""
    indptr = np.cumsum([0, 1024, 0, 0, 1, 40_000, *[7, 33, 0] * 900, 3])
    saved = Saved.of(RowTables(np.ones(indptr[-1]), indptr=indptr, indices=np.arange(indptr[-1])))
    saved, nodes = saved.in_version_2(), len(indptr) - 1
    for entry in (1, 1023, 1026, 2048, 32_768, 41_024, 41_026, 73_800, indptr[-1] - 1):
        body = np.frombuffer(saved.body, "<u4").copy()
        entries = body[2 * (nodes + 1) :].reshape(-1, 3)
        RowTables.from_bytes(replace(saved, body=body.tobytes()).pack()).sample_distinct([0], 1)
        entries[entry, 2] -= 1
        with pytest.raises(ValueError, match="repeated"):
            RowTables.from_bytes(replace(saved, body=body.tobytes()).pack()).sample_distinct([0], 1)
        entries[entry, :2] = 2**32 - 1
        with pytest.raises(ValueError, match="invalid"):
            RowTables.from_bytes(replace(saved, body=body.tobytes()).pack())
