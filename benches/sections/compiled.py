"""Draws in Numba's loops, beside the samplers that people write there by hand."""

from functools import partial
from typing import Any

import aliastable
import numpy as np
from aliastable import Stream, Urn, Vose
from checks import check, check_rows
from graphs import power_law
from measure import Floats, Ints, Times, race, zipf
from numba import njit
from results import Goal, Results, duel

TITLE, COUNT = "In a Numba loop", 10**5
RECOVERY, CONTACT = 1.0, 0.3


@njit
def from_table(table: Vose, stream: Stream, out: Ints) -> Ints:
    for i in range(len(out)):
        out[i] = table.sample(rng=stream)
    return out


@njit
def by_alias(accept: Floats, alias: Ints, out: Ints) -> Ints:
    for i in range(len(out)):
        column = int(np.random.random() * len(accept))
        out[i] = column if np.random.random() < accept[column] else alias[column]
    return out


def table_draws() -> Times:
    table, out = Vose(zipf(1000)), np.empty(COUNT, np.int64)
    calls = {
        "A table's draw, 10^3 outcomes": partial(from_table, table, Stream(1), out),
        "An alias loop": partial(by_alias, table.accept, table.alias, out),
    }
    for name, call in calls.items():
        check(name, zipf(1000), call())
    return race(calls, COUNT)


@njit
def from_rows(rows: Floats, stream: Stream, out: Ints) -> Ints:
    for i in range(len(out)):
        out[i] = aliastable.sample(rows[i % len(rows)], rng=stream)
    return out


@njit
def by_running_sum(rows: Floats, out: Ints) -> Ints:
    sums = np.empty(rows.shape[1])
    for i in range(len(out)):
        row, total = rows[i % len(rows)], 0.0
        for outcome in range(len(row)):
            total += row[outcome]
            sums[outcome] = total
        out[i] = np.searchsorted(sums, np.random.random() * total, side="right")
    return out


def row_draws() -> Times:
    rows, out = np.random.default_rng(0).dirichlet(np.ones(100), 500), np.empty(COUNT, np.int64)
    calls = {
        "A draw from a new row of 100": partial(from_rows, rows, Stream(1), out),
        "A running sum and a search": partial(by_running_sum, rows, out),
    }
    for name, call in calls.items():
        check_rows(name, np.tile(rows, (COUNT // len(rows), 1)), call())
    return race(calls, COUNT)


def epidemic(draw: Any, write: Any) -> Any:
    """Each event infects a node or cures it, and changes the rates of its healthy neighbours."""

    @njit
    def run(rates: Any, stream: Stream, indptr: Ints, indices: Ints, sick: Any, near: Ints) -> None:
        for _ in range(COUNT):
            node = draw(rates, stream)
            sick[node] = not sick[node]
            write(rates, node, RECOVERY if sick[node] else CONTACT * near[node])
            for other in indices[indptr[node] : indptr[node + 1]]:
                near[other] += 1 if sick[node] else -1
                if not sick[other]:
                    write(rates, other, CONTACT * near[other])

    return run


@njit
def draw_from_urn(urn: Urn, stream: Stream) -> int:
    return urn.sample(rng=stream)


@njit
def write_to_urn(urn: Urn, node: int, rate: float) -> None:
    urn[node] = rate


@njit
def draw_from_tree(tree: Floats, _: Stream) -> int:
    target, place = np.random.random() * tree[1], 1
    while place < len(tree) // 2:
        place *= 2
        if target >= tree[place]:
            target -= tree[place]
            place += 1
    return place - len(tree) // 2


@njit
def write_to_tree(tree: Floats, node: int, rate: float) -> None:
    place = node + len(tree) // 2
    tree[place] = rate
    while place > 1:
        place //= 2
        tree[place] = tree[2 * place] + tree[2 * place + 1]


def epidemics() -> Times:
    graph = power_law(10**5, 10)
    sick = np.arange(10**5) % 2 == 0
    near = (graph != 0).astype(np.int64) @ sick
    rates, tree = np.where(sick, RECOVERY, CONTACT * near), np.zeros(2**18)
    for node, rate in enumerate(rates):
        write_to_tree(tree, node, rate)
    calls, shares = {}, []
    for name, sampler, run in (
        ("An epidemic's event, 10^5 nodes", Urn(rates), epidemic(draw_from_urn, write_to_urn)),
        ("A binary sum tree", tree, epidemic(draw_from_tree, write_to_tree)),
    ):
        state = sick.copy(), near.copy()
        calls[name] = partial(run, sampler, Stream(1), graph.indptr, graph.indices, *state)
        for _ in range(5):
            calls[name]()
        shares.append(state[0].mean())
    assert abs(shares[0] - shares[1]) < 0.01 < abs(shares[0] - 0.5), "the epidemics differ"
    return race(calls, COUNT)


def run() -> Results:
    yield from duel(TITLE, table_draws(), Goal(2, 4))
    yield from duel(TITLE, epidemics(), Goal(0.7, 1.5))
    yield from duel(TITLE, row_draws(), Goal(0.8, 2))
