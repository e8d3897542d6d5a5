"""Distinct neighbours, beside a compiled loop that reads every edge of each row."""

from functools import partial
from typing import Any

import graphs
import numba
import numpy as np
from aliastable import RowTables
from measure import Floats, Ints, race
from results import Goal, Results, grid

ROWS, BATCHES, FAN_OUTS = 10**4, 4, (5, 10, 25)
PEER = "Exponential jumps in Numba"


@numba.njit
def sift_down(keys: Floats, items: Ints, place: int, key: float, item: int) -> None:
    """Puts an item into a heap with the least key on top, from `place` down."""
    while 2 * place + 1 < len(keys):
        child = 2 * place + 1
        if child + 1 < len(keys):
            child += keys[child + 1] < keys[child]
        if key <= keys[child]:
            break
        keys[place], items[place], place = keys[child], items[child], child
    keys[place], items[place] = key, item


@numba.njit(error_model="numpy")
def jumps(indptr: Ints, indices: Ints, weights: Floats, rows: Ints, k: int) -> tuple[Ints, Ints]:
    """Efraimidis and Spirakis's A-ExpJ, on the keys' logarithms. It does not sort its results."""
    ends = np.zeros(len(rows) + 1, np.int64)
    for place, row in enumerate(rows):
        ends[place + 1] = ends[place] + min(k, indptr[row + 1] - indptr[row])
    draws, keys, items = np.empty(ends[-1], np.int64), np.empty(k), np.empty(k, np.int64)
    for place, row in enumerate(rows):
        first, end, start = indptr[row], indptr[row + 1], ends[place]
        if end - first <= k:
            for edge in range(first, end):
                draws[start + edge - first] = indices[edge]
            continue
        for slot in range(k - 1, -1, -1):
            key = np.log(np.random.random()) / weights[first + slot]
            sift_down(keys, items, slot, key, indices[first + slot])
        jump = np.log(np.random.random()) / keys[0]
        for edge in range(first + k, end):
            jump -= weights[edge]
            if jump <= 0:
                least = np.exp(keys[0] * weights[edge])
                key = np.log(least + (1 - least) * np.random.random()) / weights[edge]
                sift_down(keys, items, 0, key, indices[edge])
                jump = np.log(np.random.random()) / keys[0]
        for slot in range(k):
            draws[start + slot] = items[slot]
    return ends, draws


def chosen_weights(name: str, graph: Any, rows: Ints, k: int, result: tuple[Ints, Ints]) -> Floats:
    """Each row's sum of the weights that it chose, which must be those of different edges."""
    ends, draws = result
    assert np.array_equal(np.diff(ends), np.minimum(k, np.diff(graph.indptr)[rows])), name
    places = np.arange(len(rows)).repeat(np.diff(ends))
    weights = graph[rows[places], draws]
    assert weights.all(), f"{name} leaves the edges"
    assert np.diff(np.sort(places * graph.shape[0] + draws)).all(), f"{name} repeats an edge"
    return np.asarray(np.bincount(places, weights), float)


def compare(work: str, graph: Any, ours: RowTables, batches: Ints, goal: Goal) -> Results:
    calls = {
        work: partial(ours.sample_distinct, threads=1),
        PEER: partial(jumps, graph.indptr, graph.indices, graph.data),
    }

    def each_batch(call: Any, k: int) -> None:
        for rows in batches:
            call(rows, k)

    cases, rows = {}, batches[0]
    for k in FAN_OUTS:
        gaps = np.subtract(
            *(chosen_weights(n, graph, rows, k, c(rows, k)) for n, c in calls.items())
        )
        assert abs(gaps.mean()) < 5 * gaps.std() / len(gaps) ** 0.5, "the two favour other edges"
        timed = {name: partial(each_batch, call, k) for name, call in calls.items()}
        cases[str(k)] = race(timed, batches.size)
    return grid("Distinct neighbours of a row, by k", cases, goal)


def run() -> Results:
    rng = np.random.default_rng(1)
    for name, nodes, degree in (("10^4", 10**4, 20), ("10^6", 10**6, 10)):
        graph = graphs.power_law(nodes, degree)
        ours, size = RowTables(graph), (BATCHES, ROWS)
        second_hop, even = (
            rng.choice(graph.indices, size).astype(np.int64),
            rng.integers(0, nodes, size),
        )
        yield from compare(f"Rows by degree, {name} nodes", graph, ours, second_hop, Goal(3, 6))
        yield from compare(f"Rows drawn evenly, {name} nodes", graph, ours, even, Goal(1, 2))
