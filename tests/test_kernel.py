"""Every way to make draws gives those of the scalar reference."""

import json
import platform
from dataclasses import replace
from itertools import islice
from pathlib import Path

import aliastable
import numpy as np
import pytest
from aliastable import RowTables, Stream, Table
from hypothesis import given
from hypothesis import strategies as st
from reference import WORD, Saved, key_of, lane, zipf

# Between them, these take every path: a table in a register, each kind of digit look-up, and
# tables large enough for many near-ties.
SHAPES = {
    "one": [3],
    "coin": [1, 1],
    "lopsided": [0.999, 0.001],
    "loot": [1, 2, 5, 1, 1],
    **{f"zipf {n}": zipf(n) for n in (8, 9, 16, 17, 24, 256, 257, 5000)},
    "giant": np.r_[np.ones(700), 1e5],
    "flat": np.random.default_rng(0).uniform(1, 1.1, 100_000),
}
# The lengths at which a call changes its path, by their names in `src/`.
EDGES = {"FEW": 24, "GROUP": 64, "TILE": 1024, "LONG": 2048}
VECTORS = json.loads((Path(__file__).parent / "data" / "vectors.json").read_text())


@pytest.mark.parametrize("shape", SHAPES)
def test_bulk_and_single_draws_equal_the_reference(cls, shape):
    table = cls(SHAPES[shape])
    for start, count in ((0, 4500), (2**32 - 77, 300), (2**34 - 5, 70), (2**63 - 131, 131)):
        expected = Saved.of(table).draws(5, count, start)
        assert table.sample(count, rng=Stream(5, position=start)).tolist() == expected
        assert list(islice(table.draws(rng=Stream(5, position=start)), count)) == expected


@pytest.mark.parametrize("edge", EDGES)
@pytest.mark.parametrize("shape", ["loot", "zipf 24", "zipf 5000"])
def test_lengths_at_each_edge(cls, shape, edge):
    table, length = cls(SHAPES[shape]), EDGES[edge]
    expected = list(islice(table.draws(rng=Stream(5, position=3)), length + 1))
    for count in (length - 1, length, length + 1):
        out = np.full(count + 1, -1)
        table.sample(out=out[:count], rng=Stream(5, position=3))
        assert out.tolist() == [*expected[:count], -1]


@pytest.mark.parametrize("shape", ["loot", "zipf 24", "zipf 5000"])
@given(st.lists(st.none() | st.integers(0, 70) | st.integers(500, 4200), max_size=8))
def test_splitting_a_call_changes_nothing(cls, shape, sizes):
    table, stream = cls(SHAPES[shape]), Stream(3)
    pieces = [draw for size in sizes for draw in np.ravel(table.sample(size, rng=stream))]
    assert pieces == table.sample(stream.position, rng=3).tolist()


@pytest.mark.parametrize("shape", ["loot", "zipf 24", "giant"])
def test_dtype_and_threads_change_nothing(cls, shape, on_threads):
    table, count = cls(SHAPES[shape]), 1_100_001
    expected = table.sample(count, rng=9, threads=1)
    assert expected[-50:].tolist() == Saved.of(table).draws(9, 50, count - 50)
    with on_threads():
        assert np.array_equal(table.sample(count, rng=9, threads=2), expected)
    for dtype in ("i1", "u1", "i2", "u2", "i4", "u4", "u8", ">i4"):
        if np.iinfo(dtype).max >= len(table):
            draws = table.sample(count, rng=9, dtype=dtype)
            assert draws.dtype == dtype
            assert np.array_equal(draws, expected)


@pytest.mark.parametrize("n", [3, 8, 1000])
@pytest.mark.parametrize("nudge", [0, 1])
def test_ties_with_the_threshold(alias_cls, n, nudge):
    """Thresholds are forged to lie right at, or one unit above, the tickets to be drawn."""
    saved = Saved.of(alias_cls(np.ones(n)))
    columns, key = saved.columns, key_of(11)
    cells, decided = np.arange(n, dtype="<u8"), {}
    for position in range(600):
        column, y = divmod(columns.ticket(key, position), columns.height)
        cells[column] = (y + nudge) << (columns.bits + 1) | (column + 1) % n
        decided[column] = (position, column if nudge else (column + 1) % n)
    table = Table.from_bytes(replace(saved, body=cells.tobytes()).pack())
    offsets = np.array([0, n], "<u8").tobytes()
    row = RowTables.from_bytes(Saved(1, 5, 0, 1, n, offsets + cells.tobytes()).pack())

    draws = table.sample(600, rng=11).tolist()
    assert all(draws[position] == outcome for position, outcome in decided.values())
    assert draws == Saved.of(table).draws(11, 600)
    assert draws == list(islice(table.draws(rng=11), 600)) == row.sample(0, 600, rng=11).tolist()


def test_words_that_straddle_two_columns():
    n, count, key = 2**22 + 12_345, 20_000, key_of(2)
    weights = zipf(n)
    table = aliastable.Vose(weights)
    saved = Saved.of(table)
    columns = saved.columns
    crossings = sum(
        lane(key, WORD, at) * n >> 32 != columns.ticket(key, at) // columns.height
        for at in range(count)
    )
    assert crossings >= 5
    expected = saved.draws(2, count)
    assert table.sample(count, rng=2).tolist() == expected
    assert list(islice(table.draws(rng=2), count)) == expected
    assert RowTables(weights, indptr=[0, n]).sample(0, count, rng=2).tolist() == expected


@pytest.mark.parametrize("case", VECTORS["tables"], ids=lambda case: case["class"])
def test_pinned_tables(case):
    table = getattr(aliastable, case["class"])(case["weights"])
    stream = Stream(case["seed"], position=case["position"])
    assert table.to_bytes().hex() == case["bytes"]
    assert table.sample(len(case["draws"]), rng=stream).tolist() == case["draws"]
    assert table.sample(8, rng=stream.spawn(2)[1]).tolist() == case["second_child"]
    assert Saved.of(table).draws(case["seed"], 40, case["position"]) == case["draws"]


@pytest.mark.parametrize("case", VECTORS["rows"])
def test_pinned_rows(case):
    table = RowTables(case["weights"], indptr=case["indptr"], indices=case["indices"])
    assert table.to_bytes().hex() == case["bytes"]
    assert table.sample(case["rows"], 6, rng=case["seed"]).ravel().tolist() == case["draws"]


def test_large_builds_are_pinned(cls):
    """Long enough for every vector loop of a build, on weights that any platform computes alike."""
    case = VECTORS["large"]
    table = cls(1 / (1 + np.arange(case["length"]) * 7919 % 10_007))
    assert table.to_bytes()[-4:].hex() == case["checksums"][cls.__name__]


@pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="names x86's sets")
def test_the_limit_on_the_instruction_set_takes_hold(run_python):
    code = "import aliastable; print(aliastable._core._instructions)"
    best, avx2, baseline = (run_python(code, ALIASTABLE_SIMD=x) for x in ("", "avx2", "baseline"))
    assert (avx2, baseline) == ("Avx2" if best.startswith("Avx") else best, "Sse2")


def test_all_of_the_above_on_lower_instruction_sets(pass_on_lower_set):
    pass_on_lower_set(__file__, Path(__file__).with_name("test_reference_draws.py"))
