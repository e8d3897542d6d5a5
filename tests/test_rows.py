from datetime import date
from fractions import Fraction

import aliastable
import numpy as np
import pandas as pd
import polars as pl
import pytest
import strategies
import torch
from aliastable import RowTables, Stream, Vose
from hypothesis import example, given
from hypothesis import strategies as st
from reference import Saved, assert_promise, key_of
from scipy import sparse

MATRIX = np.array([[0, 3, 0, 1], [0, 0, 0, 0], [2, 2, 5, 0], [0, 0, 0, 7]])
TABLE = RowTables(MATRIX)


def flatten(rows):
    return [item for row in rows for item in row], np.cumsum([0, *map(len, rows)])


@given(st.lists(strategies.row, max_size=6))
@example([np.random.default_rng(n).random(n).tolist() for n in range(70)] + [[0.0] * 5])
def test_each_row_keeps_the_promise_and_draws_as_the_reference(rows):
    weights, indptr = flatten(rows)
    table = RowTables.from_bytes(RowTables(weights, indptr=indptr).to_bytes())
    assert len(table) == len(rows)
    for number, (columns, edges) in enumerate(Saved.of(table).rows()):
        if not any(rows[number]):
            assert columns is None
            with pytest.raises(ValueError, match=f"row {number} "):
                table.sample(number)
            continue
        assert_promise([Fraction(int(m), columns.total) for m in columns.masses()], rows[number])
        expected = [edges[columns.owner(columns.ticket(key_of(1), at))] for at in range(10)]
        assert table.sample(number, 10, rng=1).tolist() == expected
        assert (Vose(rows[number]).sample(10, rng=1) + edges[0]).tolist() == expected


entry = st.tuples(st.integers(0, 20), strategies.weight.filter(lambda weight: weight < 1e300))


@given(st.lists(st.lists(entry, max_size=40), max_size=5), st.sampled_from(["i4", "i8", "u2"]))
@example([[(3, 0.1)] * 50_000 + [(1, 5000.0)]], "i4")
def test_unsorted_duplicate_and_zero_entries_keep_the_promise(rows, dtype):
    entries, indptr = flatten(rows)
    indices = np.array([column for column, _ in entries], dtype)
    table = RowTables(
        [weight for _, weight in entries], indptr=indptr.astype(dtype), indices=indices
    )
    for row, (columns, names) in zip(rows, Saved.of(table).rows(), strict=True):
        sums = dict.fromkeys(sorted(column for column, weight in row if weight), 0)
        for column, weight in row:
            if weight:
                sums[column] += Fraction(weight)
        assert names == list(sums)
        if sums:
            exact = [Fraction(int(mass), columns.total) for mass in columns.masses()]
            assert_promise(exact, sums.values())


@pytest.mark.parametrize(
    "form",
    [
        np.ndarray.tolist,
        iter,
        np.asfortranarray,
        np.ma.array,
        pd.DataFrame,
        lambda matrix: matrix.astype(">f4"),
        *(
            getattr(sparse, f"{name}_array")
            for name in ["csr", "csc", "coo", "bsr", "dia", "dok", "lil"]
        ),
        sparse.csr_matrix,
        sparse.coo_matrix,
    ],
)
def test_every_form_of_a_matrix_is_one_table(form):
    assert RowTables(form(MATRIX)).to_bytes() == TABLE.to_bytes()


@pytest.mark.parametrize("form", [sparse.csr_array, sparse.csc_array, "coo"])
def test_duplicates_neither_wrap_nor_hide_a_negative(form):
    def matrix(data):
        if form == "coo":
            return sparse.coo_array((data, ([0, 0, 1], [0, 0, 1])))
        return form((data, [0, 0, 1], [0, 2, 3]))

    wraps = matrix(np.array([128, 128, 1], np.uint8))
    assert RowTables(wraps).sample([0, 1]).tolist() == [0, 1]
    assert wraps.data.tolist() == [128, 128, 1]
    with pytest.raises(ValueError, match="row 0, column 0 is negative"):
        RowTables(matrix(np.array([3, -1, 1])))


@pytest.mark.parametrize(
    ("weights", "indptr", "indices", "error", "message"),
    [
        ([[1, 2], [3, -4]], None, None, ValueError, "row 1, column 1 is negative"),
        ([[1, "2"], [3, 4]], None, None, TypeError, "row 0, column 1 is text"),
        (np.ma.array(MATRIX, mask=MATRIX == 5), None, None, ValueError, "row 2, column 2 is mask"),
        ([np.array([1, 2], "M8[ns]")], None, None, TypeError, "row 0, column 0 is a date"),
        (
            pl.DataFrame({"a": [1], "b": [date.min]}),
            None,
            None,
            TypeError,
            "row 0, column 1 .* date",
        ),
        ([{3: 1.0}], None, None, TypeError, "mapping"),
        ({0: [1]}, None, None, TypeError, "dict"),
        ([[1, 2], [3]], None, None, ValueError, "two-dimensional"),
        ([1, 2], None, None, ValueError, "two-dimensional"),
        (np.broadcast_to(1.0, (1, 2**31)), None, None, ValueError, "limit"),
        ([range(2**31)], None, None, ValueError, "limit"),
        ([1, 2, np.nan], [0, 1, 1, 3], None, ValueError, "row 2, column 1 is NaN"),
        ([1, 2, np.inf], [0, 1, 3], [0, 1, 9], ValueError, "row 1, column 9 is infinite"),
        ([1e308, 1e308], [0, 2], [4, 4], ValueError, "row 0, column 4 .* rescale"),
        ([1, 2], None, [0, 1], ValueError, "indptr"),
        ([1, 2], [], None, ValueError, "indptr"),
        ([1, 2], [1, 2], None, ValueError, "indptr"),
        ([1, 2], [0, 3], None, ValueError, "indptr"),
        ([1, 2], [0, 1], None, ValueError, "indptr"),
        ([1, -2], [0, 1], None, ValueError, "indptr"),
        ([1, 2], [0, 2, 1, 2], None, ValueError, "indptr"),
        ([1, 2], [0, -1, 2], None, ValueError, "indptr"),
        ([1, 2], [0, 2**70], None, ValueError, "indptr"),
        ([1, 2], [[0, 2]], None, ValueError, "indptr"),
        ([1, 2], [0.0, 2.0], None, TypeError, "indptr"),
        ([1, 2], [0, 2], [0], ValueError, "indices"),
        ([1, 2], [0, 2], [0, -1], ValueError, r"indices\[1\]"),
        ([1, 2], [0, 2], [2**32, 0], ValueError, r"indices\[0\]"),
    ],
)
def test_bad_matrices(weights, indptr, indices, error, message):
    with pytest.raises(error, match=message):
        RowTables(weights, indptr=indptr, indices=indices)


def test_repeated_edges_of_a_boolean_matrix_count_once():
    edges = sparse.coo_array(([True] * 3, ([0, 0, 0], [0, 0, 1])))
    assert RowTables(edges).to_bytes() == RowTables(edges.toarray()).to_bytes()


def test_shapes():
    assert type(TABLE.sample(3)) is type(TABLE.sample(np.int32(3))) is int
    assert TABLE.sample([]).shape == RowTables(np.ones((0, 3))).sample([]).shape == (0,)
    assert TABLE.sample([[0], [2]], (3, 0)).shape == (2, 1, 3, 0)
    assert RowTables(np.ones((2, 0))).sample([0, 1], empty=-1).tolist() == [-1, -1]
    draws = TABLE.sample(np.array([0, 2], "u1"), 300, rng=1, dtype="i1")
    assert draws.ravel().tolist() == TABLE.sample([0] * 300 + [2] * 300, rng=1).tolist()
    assert np.array_equal(TABLE.sample([0, 2], rng=1, out=np.empty((2, 300), "u2")), draws)
    with pytest.raises(ValueError, match="out"):
        TABLE.sample([0, 2], out=np.empty(4, int))


@pytest.mark.parametrize(
    "form", [list, tuple, pd.Series, pl.Series, torch.tensor, lambda ids: np.array(ids, ">u2")]
)
def test_every_form_of_row_ids(form):
    ids = np.array([2, 0, 3, 2])
    given = form(ids.tolist())
    assert np.array_equal(TABLE.sample(given, 9, rng=1), TABLE.sample(ids, 9, rng=1))
    assert np.array_equal(TABLE.walks(given, 9, rng=1), TABLE.walks(ids, 9, rng=1))


def test_dead_ends_take_their_positions():
    stream = Stream(1)
    draws = TABLE.sample([1, -5, 2, 3], 20, rng=stream, empty=-5)
    assert (draws[:2] == -5).all()
    assert np.array_equal(draws[2:], TABLE.sample([0, 0, 2, 3], 20, rng=1)[2:])
    assert stream.position == 80


@pytest.mark.parametrize(
    ("rows", "arguments", "error", "message"),
    [
        ([0, 1], {}, ValueError, "row 1 is empty"),
        ([4], {}, IndexError, "row 4"),
        (-1, {}, IndexError, "row -1"),
        ([-2], {"empty": -1}, IndexError, "row -2"),
        (2**70, {}, IndexError, "out of range"),
        (np.array([2**64 - 1], "u8"), {"empty": -1}, IndexError, "out of range"),
        ([2**63, 0], {}, IndexError, "out of range"),
        (pl.Series([0, None]), {}, TypeError, "index 1"),
        ([np.ma.array([0, 2], mask=[0, 1])], {}, ValueError, "masked"),
        ([0.0], {}, TypeError, "rows"),
        (np.array([True]), {}, TypeError, "rows"),
        (np.ma.array([0], mask=True), {}, ValueError, "masked"),
        ([0], {"empty": 0}, ValueError, "empty"),
        ([0], {"empty": -1.0}, TypeError, "empty"),
        ([0], {"empty": -1, "dtype": "u4"}, ValueError, "empty"),
        ([0], {"empty": -200, "dtype": "i1"}, ValueError, "dtype"),
    ],
)
def test_bad_calls(rows, arguments, error, message):
    with pytest.raises(error, match=message):
        TABLE.sample(rows, **arguments)
    if not arguments and "empty" not in message:
        with pytest.raises(error, match=message.replace("rows", "starts")):
            TABLE.walks(rows, 3)


def test_positions_refuse_empty_and_large_columns_a_narrow_dtype():
    with pytest.raises(ValueError, match="edge numbers"):
        RowTables([1], indptr=[0, 1]).sample([0], empty=-1)
    table = RowTables([1], indptr=[0, 1], indices=[2**32 - 1])
    assert table.sample(0, dtype="u4") == 2**32 - 1
    with pytest.raises(ValueError, match="dtype"):
        table.sample([0], dtype="i4")


def test_threads_and_stepping_in_place_change_nothing(monkeypatch, on_threads):
    rng, nodes = np.random.default_rng(0), 40_000
    indptr = np.r_[0, rng.integers(0, 20, nodes).cumsum()]
    graph = {"indptr": indptr, "indices": rng.integers(0, nodes, indptr[-1])}
    weights = rng.integers(0, 4, indptr[-1])
    with on_threads():
        table = RowTables(weights, **graph)
    assert table.nbytes <= 12 * len(weights) + 8 * nodes
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert RowTables(weights, **graph).to_bytes() == table.to_bytes()

    walkers = rng.integers(0, nodes, 300_001)
    expected = table.sample(walkers, 3, rng=1, empty=-1, threads=1)
    with on_threads():
        assert np.array_equal(table.sample(walkers, 3, rng=1, empty=-1, threads=2), expected)
    with pytest.raises(ValueError, match=f"row {walkers[expected[:, 0] < 0][0]} "):
        table.sample(walkers, threads=2)
    expected = table.sample(walkers[:-1], rng=1, empty=-1)
    assert np.array_equal(table.sample(walkers[:-1], out=walkers[1:], rng=1, empty=-1), expected)


@pytest.mark.filterwarnings("ignore:Sparse")
@pytest.mark.parametrize("dtype", [torch.int8, torch.bfloat16, torch.float32, torch.bool])
@pytest.mark.parametrize(
    "layout",
    [
        torch.Tensor.to_sparse,
        torch.Tensor.to_sparse_csr,
        torch.Tensor.to_sparse_csc,
        lambda dense: dense.to_sparse(1),
        lambda dense: dense.to_sparse_bsr((2, 3)),
        lambda dense: dense.to_sparse_bsc((3, 2)),
    ],
)
def test_every_layout_of_a_tensor_is_one_table(layout, dtype):
    dense = torch.tensor(np.pad(MATRIX, (0, 2))).to(dtype)
    for matrix in (dense, torch.zeros_like(dense)):
        tensor = layout(matrix).requires_grad_(dtype.is_floating_point)
        assert RowTables(tensor).to_bytes() == RowTables(matrix).to_bytes()


@pytest.mark.filterwarnings("ignore:Sparse")
@pytest.mark.parametrize(
    "tensor",
    [
        lambda data: torch.sparse_coo_tensor([[0, 0, 0], [0, 0, 1]], data),
        lambda data: torch.sparse_csr_tensor([0, 3], [0, 0, 1], data, (1, 2)),
        lambda data: torch.sparse_csc_tensor([0, 2, 3], [0, 0, 0], data, (1, 2)),
    ],
)
def test_a_tensors_duplicates_add_up_as_scipys_do(tensor):
    wraps = tensor(torch.tensor([128, 128, 1], dtype=torch.uint8))
    assert RowTables(wraps).to_bytes() == RowTables([[256, 1]]).to_bytes()
    assert RowTables(tensor(torch.tensor([True] * 3))).to_bytes() == RowTables([[1, 1]]).to_bytes()
    with pytest.raises(ValueError, match="row 0, column 0 is negative"):
        RowTables(tensor(torch.tensor([3, -1, 1])))


@pytest.mark.parametrize("indices", [None, [4, 9, 1, 2, 7, 8]])
def test_the_shortcut_for_one_draw_is_the_general_call(indices):
    assert "RowTables.sample" in aliastable._core._shortcuts
    rows = RowTables([1, 3, 0, 0, 2, 5], indptr=[0, 2, 2, 4, 6], indices=indices)
    quick, general = Stream(1), Stream(1)
    for row in [0, 3, np.uint8(3)] * 30:
        draw = rows.sample(row, rng=quick)
        assert type(draw) is int and draw == rows.sample(row, rng=general, threads=1)
    for row, error in (
        (1, ValueError),
        (2, ValueError),
        (4, IndexError),
        (-1, IndexError),
        (True, TypeError),
    ):
        for arguments in ({}, {"rng": quick}, {"rng": general, "threads": 1}):
            with pytest.raises(error):
                rows.sample(row, **arguments)
        assert quick.position == general.position
    assert {rows.sample(0) for _ in range(200)} == set((indices or [0, 1])[:2])
