"""Graph walks, PyTorch epochs and costly randomness, each beside what it replaces."""

import os
import random
from collections import deque
from functools import partial
from typing import Any

import numba
import numpy as np
import torch
from aliastable import BitSource, RowTables, Stream, Vose
from aliastable.torch import WeightedSampler
from loot_service import time_fill
from measure import Floats, check, print_table, race, ratios, zipf
from scipy import sparse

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
def numba_step(indptr: Any, indices: Any, accept: Floats, alias: Any, walkers: Any) -> Any:
    steps = np.empty(len(walkers), np.int64)
    for place, node in enumerate(walkers):
        edge = indptr[node] + int(np.random.random() * (indptr[node + 1] - indptr[node]))
        steps[place] = indices[edge if np.random.random() < accept[edge] else alias[edge]]
    return steps


def walks() -> list[list[Any]]:
    graph, rng = power_law_graph(), np.random.default_rng(1)
    indptr, indices, sums = graph.indptr, graph.indices, np.r_[0, np.cumsum(graph.data)]

    def search(walkers: Any) -> Any:
        low, high = sums[indptr[walkers]], sums[indptr[walkers + 1]]
        return indices[
            np.searchsorted(sums, low + rng.random(len(walkers)) * (high - low), "right") - 1
        ]

    steppers = {
        "ours": partial(RowTables(graph).sample, threads=1),
        "numba": partial(numba_step, indptr, indices, *numba_build(indptr, graph.data)),
        "search": search,
    }
    node = int(np.argmax(np.diff(indptr) == 40))
    for name, step in steppers.items():
        check(name, graph[[node]].toarray()[0], step(np.full(10**5, node)))
    walkers = rng.integers(0, NODES, WALKERS)
    step = race({name: partial(stepper, walkers) for name, stepper in steppers.items()}, WALKERS, 3)
    os.environ["OMP_NUM_THREADS"] = "1"
    calls = {"ours": partial(RowTables, graph), "numba": partial(numba_build, indptr, graph.data)}
    build = race(calls, graph.nnz, 3)
    del os.environ["OMP_NUM_THREADS"]
    return [
        ["A walker's step", step["ours"], "A flat alias table in Numba", step["numba"]],
        ["A walker's step", step["ours"], "`searchsorted`", step["search"]],
        ["Building `RowTables`, an edge", build["ours"], "The same in Numba", build["numba"]],
    ]


def epochs() -> list[list[Any]]:
    weights = zipf(10**6)
    torch.set_num_threads(1)
    samplers = {"ours": WeightedSampler, "torch": torch.utils.data.WeightedRandomSampler}
    for name, sampler in samplers.items():
        check(name, weights, list(sampler(weights, 10**5)))
    calls = {
        name: lambda cls=cls: deque(cls(weights, len(weights)), 0) for name, cls in samplers.items()
    }
    times = race(calls, len(weights), 3)
    return [
        [
            "An epoch of 10^6 with its build, a sample",
            times["ours"],
            "`WeightedRandomSampler`",
            times["torch"],
        ]
    ]


def costly_bits() -> list[list[Any]]:
    rows, count = [], 10**5
    for name, weights in (
        ("a loot table", np.array([1.0, 2, 5, 1, 1])),
        ("10^5 Zipf weights", zipf(10**5)),
    ):
        outcomes, sums = range(len(weights)), np.cumsum(weights).tolist()
        calls = {
            "ours": partial(Vose(weights).sample, count, rng=BitSource(os.urandom)),
            "system": partial(random.SystemRandom().choices, outcomes, cum_weights=sums, k=count),
        }
        for contender, call in calls.items():
            check(contender, weights, call())
        times = race(calls, count, 3)
        rows.append(
            [
                f"`BitSource(os.urandom)` on {name}",
                times["ours"],
                "`SystemRandom().choices`",
                times["system"],
            ]
        )
    return rows


def bridge() -> list[list[Any]]:
    table, stream, out = Vose(zipf(1000)), Stream(1), np.ones(10**5, np.uint32)
    direct = race({"own": partial(table.sample, rng=stream, out=out, threads=1)}, len(out))["own"]
    bridged = min(time_fill(table, stream, len(out)) for _ in range(2000)) * 1e9 / len(out)
    return [["A bulk draw in another extension", bridged, "`sample(out=...)`", direct]]


def jobs() -> None:
    rows = [
        [*row, *ratios([row[3] / row[1]])] for row in walks() + epochs() + costly_bits() + bridge()
    ]
    print_table("Jobs", ["Job", "ns", "Beside", "ns", "Ratio"], rows)
