"""`RowTables.sample_distinct`."""

import json
from collections import Counter, defaultdict
from dataclasses import replace
from itertools import pairwise, permutations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from aliastable import RowTables, Stream
from reference import Saved, assert_fits, key_of
from reference_draws import further
from reference_neighbours import Neighbours
from test_reference_draws import pin, pinned_graph

VECTORS = json.loads((Path(__file__).parent / "data" / "vectors.json").read_text())
SMALL = RowTables([[0, 5, 1, 1], [0, 0, 0, 0], [7, 0, 0, 0]])
# Around each length at which sorting, or copying a whole row, changes its way.
LENGTHS = [0, 1, 2, 5, 6, 31, 32, 33, 34, 63, 64, 65, 130, 700, 20_000]


def lists(result):
    indptr, draws = result
    assert (indptr.dtype, indptr[0], indptr[-1]) == (np.int64, 0, len(draws))
    return [draws[start:end].tolist() for start, end in pairwise(indptr)]


def varied(power, zeros, with_indices):
    rng, indptr = np.random.default_rng(1), np.cumsum([0, *LENGTHS])
    weights = rng.random(indptr[-1]) ** power * (rng.random(indptr[-1]) >= zeros)
    indices = rng.permutation(len(weights)) if with_indices else None
    return RowTables(weights, indptr=indptr, indices=indices)


@pytest.mark.parametrize("with_indices", [False, True])
@pytest.mark.parametrize(("power", "zeros"), [(0, 0), (1, 0), (1, 0.5), (200, 0)])
def test_draws_equal_the_reference(power, zeros, with_indices):
    graph, rows = varied(power, zeros, with_indices), list(range(len(LENGTHS))) * 5
    reference, start = Neighbours(graph), 2**40 + 3
    for k in (0, 1, 5, 32, 33, 64, 129):
        stream = Stream(7, position=start)
        assert lists(graph.sample_distinct(rows, k, rng=stream)) == reference.sample(
            rows, k, 7, start
        )
        assert stream.position == start + len(rows)
    assert reference.exhausted >= 10


def chances_of_sets(weights, k):
    chances = defaultdict(float)
    for order in permutations(np.flatnonzero(weights).tolist(), k):
        left, chance = dict(enumerate(weights)), 1
        for entry in order:
            total = sum(left.values())
            chance *= left.pop(entry) / total
        chances[tuple(sorted(order))] += chance
    return chances


@pytest.mark.parametrize(
    ("weights", "k", "least", "most"),
    [
        ([3, 4, 0, 5, 6, 7, 8], 3, 0, 0),
        ([1, 1e9, 2, 0, 3, 4, 5], 3, 200, 200),
        ([1, 150, 2, 0, 3, 4, 5], 4, 20, 180),
    ],
    ids=["quick", "fallback", "both"],
)
def test_sets_fit_their_exact_probabilities(weights, k, least, most):
    graph, chances = RowTables(weights, indptr=[0, len(weights)]), chances_of_sets(weights, k)
    draws = graph.sample_distinct(np.zeros(200_000, int), k, rng=1)[1].reshape(-1, k)
    reference = Neighbours(graph)
    assert draws[:200].tolist() == reference.sample([0] * 200, k, 1)
    assert least <= reference.exhausted <= most
    counts = Counter(map(tuple, draws.tolist()))
    assert counts.keys() <= chances.keys()
    assert_fits([counts[chosen] for chosen in chances], list(chances.values()))


@pytest.mark.parametrize("nudge", [0, 1])
def test_a_try_whose_ticket_is_at_the_threshold(nudge):
    for seed in range(20):
        word, tail = further(key_of(seed), 0, 0) % 2**32, further(key_of(seed), 0, 1) % 2**64
        column, y = divmod((word << 64 | tail) * 2**63 >> 96, 2**62)
        body = np.array([0, 2, 0, 1], "<u8")
        body[2 + column] = (y + nudge) << 2 | 1 - column
        graph = RowTables.from_bytes(Saved(1, 5, 0, 1, 2, body.tobytes()).pack())
        assert lists(graph.sample_distinct([0], 1, rng=seed)) == [[column if nudge else 1 - column]]


def test_an_entry_with_tickets_in_other_columns_only_counts():
    body = np.array([0, 3, 1, 0, 0], "<u8")
    graph = RowTables.from_bytes(Saved(1, 5, 0, 1, 3, body.tobytes()).pack())
    assert lists(graph.sample_distinct([0], 3)) == [[0, 1]]


def test_forged_repeats_are_refused():
    saved = Saved.of(RowTables([[1, 1]]))
    graph = RowTables.from_bytes(replace(saved, body=saved.body[:-8] + bytes(8)).pack())
    with pytest.raises(ValueError, match="repeated"):
        graph.sample_distinct([0], 2)


@pytest.mark.parametrize("case", VECTORS["neighbours"])
def test_pinned_draws(case):
    graph, rows = pinned_graph(case), range(case["nodes"])
    stream = Stream(case["seed"], position=case["position"])
    indptr, draws = graph.sample_distinct(rows, case["k"], rng=stream)
    assert pin(np.r_[draws, indptr]) == case["pin"]


def test_a_hub_that_three_entries_nearly_fill():
    """Rejection alone would take some 10^10 tries."""
    weights = np.full(10**6, 3e-15)
    weights[::2], weights[[5, 500_001, 999_999]] = 0, 1
    graph = RowTables(weights, indptr=[0, 10**6])
    for draws in lists(graph.sample_distinct([0] * 5, 10, rng=1)):
        assert len(set(draws)) == 10 and {5, 500_001, 999_999} <= set(draws)
        assert weights[draws].all()
    for k in (499_999, 500_000, 10**6):
        [draws] = lists(graph.sample_distinct([0], k, rng=1))
        assert len(draws) == min(k, 500_000) and np.diff(draws).min() > 0 and weights[draws].all()


def test_long_whole_rows_among_short_ones():
    lengths, rows = [3, 4096, 4097, 0, 9000], [0, 4, 3, 3, 1, 0, 2, 2, 3]
    indptr = np.cumsum([0, *lengths])
    indices = np.arange(indptr[-1]) * 3
    graph = RowTables(np.ones(indptr[-1]), indptr=indptr, indices=indices)
    expected = [indices[indptr[row] : indptr[row + 1]].tolist() for row in rows]
    assert lists(graph.sample_distinct(rows, 9000)) == expected


def test_short_rows_are_given_whole():
    for k in (3, 4, 2**63 - 1):
        assert lists(SMALL.sample_distinct([2, 1, 0, 1], k)) == [[0], [], [1, 2, 3], []]
    assert lists(SMALL.sample_distinct([0, 2], 0)) == [[], []]
    assert lists(SMALL.sample_distinct([], 2)) == []


def test_threads_splits_and_dtypes_change_nothing():
    graph, rows = varied(1, 0, True), np.random.default_rng(0).integers(0, len(LENGTHS), 30_000)
    expected, stream = lists(graph.sample_distinct(rows, 10, rng=3, threads=1)), Stream(3)
    assert expected[-20:] == Neighbours(graph).sample(rows[-20:], 10, 3, len(rows) - 20)
    assert lists(graph.sample_distinct(rows, 10, rng=3, threads=2)) == expected
    parts = [
        graph.sample_distinct(part, 10, rng=stream) for part in np.split(rows, [1, 1, 70, 9000])
    ]
    assert [draws for part in parts for draws in lists(part)] == expected
    for dtype in ("i2", "u4", ">i4"):
        result = graph.sample_distinct(rows, 10, rng=3, dtype=dtype)
        assert result[1].dtype == dtype and lists(result) == expected


def test_any_flat_container_of_ids():
    expected = lists(SMALL.sample_distinct([0, 2, 0], 2, rng=1))
    for rows in ((0, 2, 0), np.array([0, 9, 2, 9, 0], ">u2")[::2], pd.Series([0, 2, 0])):
        assert lists(SMALL.sample_distinct(rows, np.int8(2), rng=1)) == expected


def test_each_row_has_its_own_of_many_streams():
    graph, rows, root = varied(30, 0, True), list(range(len(LENGTHS))) * 6, Stream(1)
    streams = root.child(list(range(len(rows))))
    for position in range(2):
        alone = [root.child(name) for name in range(len(rows))]
        for stream in alone:
            stream.position = position
        expected = [
            lists(graph.sample_distinct([r], 7, rng=s))[0] for r, s in zip(rows, alone, strict=True)
        ]
        assert lists(graph.sample_distinct(rows, 7, rng=streams)) == expected
    for wrong in (rows[:-1], rows * 2):
        with pytest.raises(ValueError, match="stream"):
            graph.sample_distinct(wrong, 7, rng=streams)
    assert streams.position == 2


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"rows": [0, 3]}, IndexError, "row 3 is out of range"),
        ({"rows": [-1], "k": 0}, IndexError, "row -1 is out of range"),
        ({"rows": [0.5]}, TypeError, "rows"),
        ({"rows": 0}, ValueError, "flat"),
        ({"rows": [[0]]}, ValueError, "flat"),
        ({"k": -1}, ValueError, "k must be at least 0"),
        ({"k": 2.0}, TypeError, "k must be an int"),
        ({"k": True}, TypeError, "k must be an int"),
        ({"dtype": float}, TypeError, "integer dtype"),
        ({"dtype": "i1"}, ValueError, "too narrow"),
    ],
)
def test_a_refused_call_draws_nothing(arguments, error, message):
    graph, stream = RowTables(np.ones((3, 200))), Stream(1)
    with pytest.raises(error, match=message):
        graph.sample_distinct(**{"rows": [0], "k": 2, "rng": stream} | arguments)
    assert stream.position == 0
