"""`RowTables`: a step of many walkers on a large graph, and building."""

from functools import partial
from typing import Any

import numba
import numpy as np
from aliastable import RowTables, Vose
from checks import check, check_and_race
from measure import Floats, Ints, Times, race, zipf
from results import Goal, Results, duel, target
from scipy import sparse

TITLE = "Rows"
NUMBA = "A flat alias table in Numba"
NODES, EDGES, WALKERS = 10**6, 10**7, 10**6


def power_law_graph() -> Any:
    rng = np.random.default_rng(0)
    spare = rng.pareto(1.5, NODES)
    degrees = 1 + rng.multinomial(EDGES - NODES, spare / spare.sum())
    ends = (
        np.repeat(np.arange(NODES, dtype=np.int32), degrees),
        rng.integers(0, NODES, EDGES, np.int32),
    )
    return sparse.csr_array((rng.random(EDGES) + 0.01, ends), shape=(NODES, NODES))


@numba.njit
def numba_build(indptr: Any, weights: Floats) -> tuple[Any, Any]:
    accept, alias = np.empty(len(weights)), np.arange(len(weights)).astype(np.int32)
    short, tall = (
        np.empty(np.diff(indptr).max(), np.int32),
        np.empty(np.diff(indptr).max(), np.int32),
    )
    for row in range(len(indptr) - 1):
        start, end, shorts, talls = indptr[row], indptr[row + 1], 0, 0
        scale = (end - start) / weights[start:end].sum()
        for edge in range(start, end):
            accept[edge] = weights[edge] * scale
            if accept[edge] < 1:
                short[shorts], shorts = edge, shorts + 1
            else:
                tall[talls], talls = edge, talls + 1
        while shorts and talls:
            filled, giver = short[shorts - 1], tall[talls - 1]
            alias[filled], shorts = giver, shorts - 1
            accept[giver] -= 1 - accept[filled]
            if accept[giver] < 1:
                short[shorts], shorts, talls = giver, shorts + 1, talls - 1
    return accept, alias


@numba.njit
def numba_step(indptr: Ints, indices: Any, accept: Floats, alias: Ints, walkers: Ints) -> Ints:
    """Gives columns, or with no `indices` the positions of the edges."""
    steps = np.empty(len(walkers), np.int64)
    for place, node in enumerate(walkers):
        edge = indptr[node] + int(np.random.random() * (indptr[node + 1] - indptr[node]))
        edge = edge if np.random.random() < accept[edge] else alias[edge]
        steps[place] = edge if indices is None else indices[edge]
    return steps


def steps(graph: Any) -> Results:
    rng, indptr, indices = np.random.default_rng(1), graph.indptr, graph.indices
    sums, cells = np.r_[0, np.cumsum(graph.data)], numba_build(indptr, graph.data)
    node, walkers = int(np.argmax(np.diff(indptr) == 40)), rng.integers(0, NODES, WALKERS)

    def search(walkers: Ints) -> Ints:
        low, high = sums[indptr[walkers]], sums[indptr[walkers + 1]]
        points = low + rng.random(len(walkers)) * (high - low)
        return indices[np.searchsorted(sums, points, "right") - 1]

    def race_steps(steppers: dict[str, Any], weights: Floats) -> Times:
        for name, step in steppers.items():
            check(name, weights, step(np.full(10**5, node)))
        return race({name: partial(step, walkers) for name, step in steppers.items()}, WALKERS)

    ours = {"A walker's step": RowTables(graph).sample}
    for peer in ({NUMBA: partial(numba_step, indptr, indices, *cells)}, {"`searchsorted`": search}):
        yield from duel(TITLE, race_steps(ours | peer, graph[[node]].toarray()[0]))
    positions = {
        "A step that gives positions": RowTables(graph.data, indptr=indptr).sample,
        NUMBA: partial(numba_step, indptr, None, *cells),
    }
    weights = np.r_[np.zeros(indptr[node]), graph[[node]].data]
    yield from duel(TITLE, race_steps(positions, weights), Goal(6, 8))


def builds(graph: Any) -> Results:
    calls = {
        "Building `RowTables`, an edge": partial(RowTables, graph),
        NUMBA: partial(numba_build, graph.indptr, graph.data),
    }
    yield from duel(TITLE, race(calls, graph.nnz))
    lists = np.random.default_rng(2).random((10**5, 8)).tolist()
    calls = {
        "Building from 10^5 lists of 8": lambda: RowTables(lists),
        "The same through `np.array`": lambda: RowTables(np.array(lists)),
    }
    yield from duel(TITLE, race(calls), Goal(0.7, 1.5))


def row_ids() -> Results:
    weights, wide = zipf(8), np.random.default_rng(3).integers(0, 1000, 100)
    names = {"rows": RowTables(np.tile(weights, (1000, 1))), "scalar": np.int64(7)}
    names |= {"wide": wide, "narrow": wide.astype(np.int32)}
    for statements in (
        {"100 int32 row ids": "rows.sample(narrow)", "int64": "rows.sample(wide)"},
        {"One `np.int64` row id": "rows.sample(scalar)", "An `int`": "rows.sample(7)"},
    ):
        yield from duel(TITLE, check_and_race(statements, weights, 2000, **names), Goal(0.6, 0.9))


def single_draws() -> Results:
    weights = zipf(8)
    names = {"rows": RowTables(np.tile(weights, (1000, 1))), "table": Vose(weights)}
    statements = {"`rows.sample(3)`": "rows.sample(3)", "`table.sample()`": "table.sample()"}
    times = check_and_race(statements, weights, 100_000, **names)
    yield from duel(TITLE, times)
    yield target({"": times}, Goal(3, 2, at_most=True))


def run() -> Results:
    graph = power_law_graph()
    yield from steps(graph)
    yield from builds(graph)
    yield from row_ids()
    yield from single_draws()
