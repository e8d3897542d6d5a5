"""Whole walks follow node2vec's second-order probabilities."""

import math
import pickle
from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
from aliastable import RowTables, Stream
from reference import Saved, assert_fits
from scipy import sparse

# Loops, one-way edges, and two dead ends.
DIRECTED = np.array(
    [
        [1, 2, 3, 0, 0, 1],
        [4, 0, 1, 1, 0, 0],
        [0, 2, 5, 1, 1, 0],
        [1, 1, 1, 0, 0, 2],
        [0, 0, 0, 0, 0, 0],
        [0, 0, 0, 0, 0, 0],
    ]
)
GRAPHS = {
    "directed": DIRECTED,
    "karate": nx.to_numpy_array(nx.karate_club_graph()),
    "miserables": nx.to_numpy_array(nx.les_miserables_graph()),
}
EXTREMES = [(1e-6, 1e-6), (1e-6, 1e6), (1e6, 1e-6), (1e6, 1e6)]
TABLE = RowTables(DIRECTED)


def assert_fits_pooled(counts, expected):
    """Cells that expect fewer than ten are pooled, with enough beside them to be judged."""
    assert not counts[expected == 0].any()
    is_rare = expected < 10
    counts = np.r_[counts[~is_rare], counts[is_rare].sum() + 10]
    expected = np.r_[expected[~is_rare], expected[is_rare].sum() + 10]
    assert_fits(counts, expected / expected.sum())


@pytest.mark.parametrize(("p", "q"), [(1, 1), (0.5, 2), (4, 0.25), (0.01, 3), (1, 50), *EXTREMES])
@pytest.mark.parametrize("name", GRAPHS)
def test_every_triple_has_its_second_order_probability(name, p, q):
    matrix = GRAPHS[name]
    n, (rows, columns) = len(matrix), np.indices(matrix.shape)
    with_zeros = sparse.csr_array((matrix.ravel(), (rows.ravel(), columns.ravel())))
    walks = RowTables(with_zeros).walks(np.arange(40_000) % n, 6, p=p, q=q, rng=1)

    def assert_follow(weights, *nodes):
        cells = np.ravel_multi_index([node[nodes[-1] >= 0] for node in nodes], weights.shape)
        counts = np.bincount(cells, minlength=weights.size).reshape(weights.shape)
        shares = weights / weights.sum(-1, keepdims=True).clip(1e-300)
        assert_fits_pooled(counts, counts.sum(-1, keepdims=True) * shares)

    bias = np.where(rows == columns, 1 / p, np.where(matrix > 0, 1, 1 / q))
    assert_follow(matrix, walks[:, 0], walks[:, 1])
    assert_follow(bias[:, None] * matrix, walks[:, :-2], walks[:, 1:-1], walks[:, 2:])
    is_over = np.r_[~matrix.any(axis=1), True]
    assert np.array_equal(walks[:, 1:] == -1, is_over[walks[:, :-1]])


def undirected(n, tails, heads):
    half = sparse.coo_array((np.ones(len(tails)), (tails, heads)), (n, n))
    return RowTables(half + half.T)


@pytest.mark.parametrize(("p", "q"), EXTREMES)
def test_a_path(p, q):
    path = undirected(1000, np.arange(999), np.arange(1, 1000))
    steps = np.diff(path.walks([500] * 100, 200, p=p, q=q, rng=1))
    assert (abs(steps) == 1).all()
    turns = (steps[:, 1:] != steps[:, :-1]).ravel()
    assert_fits_pooled(np.bincount(turns, minlength=2), np.array([p, q]) / (p + q) * turns.size)


@pytest.mark.parametrize(("p", "q"), EXTREMES)
def test_a_clique(p, q):
    n = 300
    walks = RowTables(1 - np.eye(n)).walks(range(n), 40, p=p, q=q, rng=1)
    assert np.diff(walks).all()
    returns, odds = (walks[:, 2:] == walks[:, :-2]).ravel(), np.array([n - 2, 1 / p])
    assert_fits_pooled(np.bincount(returns, minlength=2), odds / odds.sum() * returns.size)


@pytest.mark.parametrize(
    ("leaves", "count", "p", "q"),
    [(10**6, 4, p, q) for p, q in EXTREMES] + [(2000, 2000, 1e-6, 2e-3), (2000, 2000, 1e3, 1e6)],
)
def test_a_star(leaves, count, p, q):
    star = undirected(leaves + 1, np.zeros(leaves, int), np.arange(1, leaves + 1))
    walks = star.walks(np.arange(count) + 1, 5, p=p, q=q, rng=1)
    assert (walks[:, 1::2] == 0).all()
    assert (walks[:, ::2] > 0).all()
    returns, chance = np.diff(walks[:, ::2]) == 0, q / (q + p * (leaves - 1))
    deviation = math.sqrt(returns.size * chance * (1 - chance))
    assert abs(returns.sum() - chance * returns.size) < 4 * deviation + 0.5


@pytest.mark.parametrize(("light", "is_edge"), [(0, False), (1e-300, True)])
def test_any_positive_weight_is_an_edge(light, is_edge):
    """From 0 by way of 1, node 2 is near if 0 has an edge to it, and node 3 is far."""
    matrix = np.array([[0, 1, light, 0], [0, 0, 1, 1], [0] * 4, [0] * 4])
    logs = np.where(matrix == 1, 0, np.where(matrix, -5000, -np.inf))
    table = RowTables(matrix)
    for each in (table, pickle.loads(pickle.dumps(table)), RowTables(logs, log=True)):
        assert set(each.walks([0] * 200, 3, q=1e6, rng=1)[:, 2]) == ({2} if is_edge else {2, 3})


def test_unsorted_and_repeated_columns_walk_as_their_sums():
    table = RowTables([1, 1, 2, 3, 0, 1, 1], indptr=[0, 3, 6, 7], indices=[2, 1, 2, 2, 1, 0, 0])
    same = RowTables([[0, 1, 3], [1, 0, 3], [1, 0, 0]])
    assert np.array_equal(*(each.walks([0, 1, 2], 99, p=2, q=9, rng=1) for each in (table, same)))


@pytest.mark.parametrize("starts", [2, [], [4, 0], [[0, 1, 2], [3, 4, 5]]], ids=repr)
@pytest.mark.parametrize("length", [0, 1, 5])
def test_shapes_and_positions(starts, length):
    stream = Stream(1)
    walks = TABLE.walks(starts, length, rng=stream)
    assert walks.shape == (*np.shape(starts), length)
    assert (walks[..., :1] == np.array(starts)[..., None]).all()
    assert stream.position == walks.size


def test_splitting_the_starts_changes_nothing():
    starts, stream = np.arange(1500) % 6, Stream(1)
    parts = [TABLE.walks(part, 9, p=3, q=0.1, rng=stream) for part in np.split(starts, [1, 8, 265])]
    assert np.array_equal(np.concatenate(parts), TABLE.walks(starts, 9, p=3, q=0.1, rng=1))


def test_out_may_hold_the_starts():
    out = np.arange(3000).reshape(1000, 3) % 6
    starts = out.ravel()[:1000]
    expected = TABLE.walks(starts, 3, rng=1)
    assert TABLE.walks(starts, 3, out=out, rng=1) is out
    assert np.array_equal(out, expected)


@pytest.mark.parametrize(
    ("table", "arguments", "error", "message"),
    [
        *(
            (TABLE, {name: bad}, ValueError, f"{name} must be from 1e-6 to 1e6")
            for name in "pq"
            for bad in (0, -1, 9.9e-7, 1.1e6, math.nan, math.inf)
        ),
        (TABLE, {"p": "2"}, TypeError, "p "),
        (TABLE, {"starts": [0, 6]}, IndexError, "row 6"),
        (TABLE, {"starts": [-1]}, IndexError, "row -1"),
        (TABLE, {"starts": [0.5]}, TypeError, "starts"),
        (TABLE, {"length": -1}, ValueError, "length"),
        (TABLE, {"dtype": "u4"}, ValueError, "signed"),
        (RowTables(np.eye(129)), {"dtype": "i1"}, ValueError, "narrow"),
        (RowTables([1, 1], indptr=[0, 1, 2]), {}, ValueError, "edge numbers"),
        (RowTables([1], indptr=[0, 1], indices=[1]), {}, ValueError, "past the last row"),
    ],
)
def test_a_refused_call_draws_nothing(table, arguments, error, message):
    stream = Stream(1)
    with pytest.raises(error, match=message):
        table.walks(**{"starts": [0], "length": 3, "rng": stream} | arguments)
    assert stream.position == 0


@pytest.mark.parametrize(
    ("columns", "message"),
    [([1, 0, 0, 1], "sorted"), ([0, 1, 1, 1], "repeated"), ([0, 1, 0, 2], "past the last row")],
)
def test_forged_columns_still_draw_but_do_not_walk(columns, message):
    saved = Saved.of(RowTables(np.ones((2, 2))))
    body = saved.body[:-16] + np.array(columns, "<u4").tobytes()
    table = RowTables.from_bytes(replace(saved, body=body).pack())
    assert set(table.sample(1, 50, rng=1)) == set(columns[2:])
    with pytest.raises(ValueError, match=message):
        table.walks([0], 3, q=2)


def test_a_forged_all_zero_row_is_never_walked_from():
    saved = Saved.of(RowTables(np.ones((2, 2))))
    body = saved.body[:40] + b"\xff" * 16 + saved.body[56:]
    with pytest.raises(ValueError, match="zero entries"):
        RowTables.from_bytes(replace(saved, body=body).pack()).walks([0], 3)


@pytest.mark.parametrize("length", [1, 2, 128, 129, 130, 1000])
@pytest.mark.parametrize("dead_end", [0, 0.01])
def test_a_lone_walk_is_the_walk_that_it_would_be_in_a_crowd(length, dead_end):
    """Up to five walks with no bias go one by one, 128 steps at a time."""
    chain = RowTables([[1, 2, 0], [3, 1, dead_end], [0, 0, 0]])
    starts, stream = np.arange(21) % 3, Stream(4, position=2**40)
    crowd = chain.walks(starts, length, rng=Stream(4, position=2**40), dtype=np.int8)
    parts = np.split(starts, [1, 3, 6, 10, 15])
    few = [chain.walks(part, length, rng=stream, dtype=np.int8) for part in parts]
    assert np.array_equal(np.vstack(few), crowd)
