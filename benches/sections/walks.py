"""Whole node2vec walks: on power-law graphs beside fastnode2vec, and at their worst."""

from functools import partial
from typing import Any

import graphs
import numba
import numpy as np
from aliastable import RowTables
from checks import check
from fastnode2vec.graph import _csr_row_cumsum, _random_walk_weighted
from measure import Floats, Ints, Times, race
from results import Goal, Results, grid

BIASES = [(1.0, 1.0), (0.5, 2.0), (2.0, 0.5), (0.25, 4.0)]
EXTREMES = [(1e-6, 1e-6), (1e-6, 1e6), (1e6, 1e-6), (1e6, 1e6)]
LENGTH, WALKS, FEWER_WALKS = 80, 2**14, 1000
PEER = "fastnode2vec's compiled loop"


@numba.njit
def peer_walks(indptr: Ints, indices: Ints, sums: Floats, starts: Ints, p: float, q: float) -> Ints:
    walks = np.empty((len(starts), LENGTH), np.int32)
    for place, start in enumerate(starts):
        walks[place] = _random_walk_weighted(indptr, indices, sums, LENGTH, p, q, start)
    return walks


@numba.njit
def sum_rows(indptr: Ints, weights: Floats, nodes: Ints) -> float:
    total = 0.0
    for node in nodes:
        for weight in weights[indptr[node] : indptr[node + 1]]:
            total += weight
    return total


@numba.njit
def peer_chain(sums: Floats, length: int) -> Ints:
    """Each row of `sums` is the running sums of a state's transitions, and ends with 1."""
    states = np.zeros(length, np.int64)
    for step in range(1, length):
        u, state = np.random.random(), 0
        while u >= sums[states[step - 1], state]:
            state += 1
        states[step] = state
    return states


def check_edges(name: str, graph: Any, starts: Ints, walks: Ints) -> None:
    assert np.array_equal(walks[:, 0], starts), f"{name} starts elsewhere"
    edges = graph[walks[:, :-1].ravel(), walks[:, 1:].ravel()]
    assert walks.min() >= 0 and edges.all(), f"{name} leaves the edges"


def check_returns(ours: Ints, theirs: Ints) -> None:
    """Walks from the same starts must go straight back as often, within five standard errors."""
    gaps = np.subtract(*(np.mean(walks[:, 2:] == walks[:, :-2], 1) for walks in (ours, theirs)))
    assert abs(gaps.mean()) < 5 * gaps.std() / len(gaps) ** 0.5, "the rates of return differ"


def power_law(name: str, graph: Any) -> Results:
    starts = np.random.default_rng(1).integers(0, graph.shape[0], WALKS)
    walk, few = partial(RowTables(graph).walks, dtype=np.int32), starts[:FEWER_WALKS]
    shares = graph.data / graph.sum(1).repeat(np.diff(graph.indptr))
    peer = partial(peer_walks, graph.indptr, graph.indices, _csr_row_cumsum(graph.indptr, shares))
    one, two = f"A step, {name} nodes", f"The same on two threads, {name} nodes"
    against_peer, against_one = {}, {}
    for p, q in BIASES:
        ours, theirs = walk(few, LENGTH, p=p, q=q), peer(few, p, q)
        check_edges(one, graph, few, ours)
        check_edges(PEER, graph, few, theirs)
        check_returns(ours, theirs)
        calls = {
            one: partial(walk, starts, LENGTH, p=p, q=q, threads=1),
            two: partial(walk, starts, LENGTH, p=p, q=q, threads=2),
            PEER: partial(peer, few, p, q),
        }
        times, case = race(calls, WALKS * (LENGTH - 1)), f"({p:g}, {q:g})"
        against_peer[case] = {one: times[one], PEER: times[PEER] * WALKS / FEWER_WALKS}
        against_one[case] = {two: times[two], "One thread": times[one]}
    yield from grid("node2vec walks, by (p, q)", against_peer, Goal(3, 8))
    yield from grid("node2vec walks, by (p, q)", against_one, Goal(1.6))


def extremes(name: str, graph: Any, count: int) -> Results:
    """A step beside a plain sum over the row that it leaves, each averaged over the same walks."""
    rows, starts = RowTables(graph), np.random.default_rng(2).integers(0, graph.shape[0], count)
    cases = {}
    for p, q in EXTREMES:
        walk = partial(rows.walks, starts, 21, p=p, q=q, rng=1)
        walks = walk()
        check_edges(name, graph, starts, walks)
        left = walks[:, :-1].ravel()
        one_pass = partial(sum_rows, graph.indptr, graph.data, left)
        calls = {f"A step on {name}": walk, "One pass over the row": one_pass}
        cases[f"({p:g}, {q:g})"] = race(calls, len(left), rounds=2)
    yield from grid("Walks at the extremes, by (p, q)", cases, slow=True)


def chain(states: int) -> Times:
    weights = np.random.default_rng(states).random((states, states))
    sums = weights.cumsum(1) / weights.cumsum(1)[:, -1:]
    calls = {
        "A step": partial(RowTables(weights).walks, 0, 10**6),
        "A Numba loop": partial(peer_chain, sums, 10**6),
    }
    for name, call in calls.items():
        walk = call()
        for state in range(states):
            check(name, weights[state], walk[1:][walk[:-1] == state])
    return race(calls, 10**6)


def run() -> Results:
    chains = {str(states): chain(states) for states in (2, 3, 10, 50)}
    yield from grid("One walk of 10^6 steps on a Markov chain, by states", chains, Goal(0.8, 2))
    yield from power_law("10^4", graphs.power_law(10**4, degree=20))
    yield from power_law("10^6", graphs.power_law(10**6, degree=10))
    yield from extremes("a path of 10^4 nodes", graphs.path(10**4), 2000)
    yield from extremes("a star of 10^6 leaves", graphs.star(10**6), 4)
    yield from extremes("a clique of 10^3 nodes", graphs.clique(10**3), 200)
