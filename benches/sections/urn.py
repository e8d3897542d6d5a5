"""Weights that change, and draws that are distinct or avoid some outcomes."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numba
import numpy as np
import torch
from aliastable import Stream, Urn, Vose
from checks import check, check_distinct
from contenders import NUMPY, RNG
from measure import Floats, Ints, Times, by_size, race, race_small, zipf
from results import Goal, Results, duel, grid, target
from scipy import sparse
from torchrl._torchrl import SumSegmentTreeFp64

BATCH = 256
USERS, ITEMS, POSITIVES, NEGATIVES = 10**5, 10**5, 30, 20
OURS, KEYS = "Distinct draws, build included", "Exponential keys in NumPy"
OTHERS = "Other distinct draws"


def replay(size: int) -> Times:
    """Draws a batch and gives it new weights, as prioritised replay does."""
    weights = zipf(size)
    urn, tree, fresh = Urn(weights), SumSegmentTreeFp64(size), RNG.choice(weights, BATCH)
    tree.update(np.arange(size), weights)
    names = {"urn": urn, "tree": tree, "stream": Stream(1), "random": RNG.random, "fresh": fresh}
    draws_and_writes = {
        f"{BATCH} draws, then {BATCH} writes": (f"urn.sample({BATCH}, rng=stream)", "urn[{}] = {}"),
        "torchrl's `SumSegmentTreeFp64`": (
            f"tree.scan_lower_bound(random({BATCH}) * tree.query(0, {size}))",
            "tree.update({}, {})",
        ),
    }
    # One heavy write shows in the check whether writes take effect.
    changed = np.r_[weights.sum(), weights[1:]]
    for name, (draw, write) in draws_and_writes.items():
        exec(write.format("first", "heavy"), names | {"first": np.arange(1), "heavy": changed[:1]})
        check(name, changed, np.ravel([eval(draw, names) for _ in range(200)]))
    steps = {name: write.format(draw, "fresh") for name, (draw, write) in draws_and_writes.items()}
    return race_small(steps, 100, **names)


def exponential_keys(weights: Floats, count: int) -> Ints:
    keys = RNG.standard_exponential(len(weights)) / weights
    if count == len(weights):
        return np.argsort(keys)
    least = np.argpartition(keys, count - 1)[:count]
    return least[np.argsort(keys[least])]


def distinct_calls(weights: Floats, count: int) -> dict[str, Callable[[], Any]]:
    return {
        OURS: lambda: Urn(weights).sample(count, replace=False),
        NUMPY: partial(RNG.choice, len(weights), count, False, weights / weights.sum()),
        "`torch.multinomial`": partial(torch.multinomial, torch.from_numpy(weights), count),
        KEYS: partial(exponential_keys, weights, count),
    }


def distinct(count: int, size: int) -> Times:
    calls = distinct_calls(zipf(size), count)
    for name, call in calls.items():
        check_distinct(name, count, call())
    return race(calls)


def distinct_with_build() -> Results:
    for name, call in distinct_calls(zipf(1000), 10).items():
        check(name, zipf(1000), [int(call()[0]) for _ in range(3000)])
    cases = {
        "3 of 5": distinct(3, 5),
        "10 of 10^3": distinct(10, 10**3),
        "All of 10^3": distinct(10**3, 10**3),
        "10 of 10^6": distinct(10, 10**6),
        "10^4 of 10^6": distinct(10**4, 10**6),
        "All of 10^6": distinct(10**6, 10**6),
    }
    by_keys = {case: {OURS: times[OURS], KEYS: times.pop(KEYS)} for case, times in cases.items()}
    yield from grid("Distinct draws", cases, Goal(2.5, 10))
    yield from grid("Distinct draws", by_keys)


def few_from_many() -> Results:
    sizes = {"10 distinct from a built urn of 10^7": 10**7, "The same from 10^3": 10**3}
    calls = {}
    for name, size in sizes.items():
        sample = partial(Urn(zipf(size)).sample, 10, replace=False)
        draws = np.array([sample() for _ in range(10_000)])
        check_distinct(name, 10, draws)
        check(name, zipf(size), draws[:, 0])
        # The best of single calls would be the one that found all its nodes in the cache.
        calls[name] = lambda sample=sample: [sample() for _ in range(5000)]
    times = race(calls, 5000)
    yield from duel(OTHERS, times)
    yield target({"": times}, Goal(10, 3, at_most=True))


def halving_weights() -> Results:
    """Each draw takes about half of the weight that is left."""
    weights, work = 2.0 ** -np.arange(1000), "All of 2^-i for i below 1,000, build included"
    calls = distinct_calls(weights, len(weights))
    calls = {work: calls[OURS], "`torch.multinomial`": calls["`torch.multinomial`"]}
    for name, call in calls.items():
        draws = np.array([np.asarray(call()) for _ in range(200)])
        check_distinct(name, len(weights), draws)
        # The tail is one outcome here, since Pearson's test needs a few draws in each bin.
        check(name, np.array([4.0, 2, 1, 1]), np.minimum(draws[:, 0], 3))
    yield from duel(OTHERS, race(calls))


@numba.njit
def numba_negatives(accept: Floats, alias: Ints, indptr: Ints, indices: Ints) -> Ints:
    """Draws again while an item is marked with this user, as a positive or as already drawn."""
    negatives, marks = np.empty((USERS, NEGATIVES), np.int64), np.full(ITEMS, -1, np.int32)
    for user in range(USERS):
        for item in indices[indptr[user] : indptr[user + 1]]:
            marks[item] = user
        found = 0
        while found < NEGATIVES:
            point = np.random.random() * ITEMS
            column = int(point)
            item = column if point - column < accept[column] else alias[column]
            if marks[item] != user:
                marks[item], negatives[user, found] = user, item
                found += 1
    return negatives


def negatives() -> Results:
    weights = zipf(ITEMS)
    urn, table, users = Urn(weights), Vose(weights), np.arange(USERS)
    pairs = users.repeat(POSITIVES), table.sample(USERS * POSITIVES, rng=1)
    liked = sparse.csr_array((np.ones(USERS * POSITIVES, bool), pairs), shape=(USERS, ITEMS))
    calls = {
        "One of 20 distinct negatives for each of 10^5 users": partial(
            urn.sample, (USERS, NEGATIVES), replace=False, exclude=liked
        ),
        "A Numba loop on an alias table": partial(
            numba_negatives, table.accept, table.alias, liked.indptr, liked.indices
        ),
    }
    scales = 1 / (weights.sum() - liked @ weights)
    expected_firsts = weights * (scales.sum() - scales @ liked)
    for name, call in calls.items():
        draws = call()
        check_distinct(name, NEGATIVES, draws)
        check(name, expected_firsts, draws[:, 0])
        assert not liked[users.repeat(NEGATIVES), draws.ravel()].any(), f"{name} gives a positive"
    yield from duel(OTHERS, race(calls, USERS * NEGATIVES), Goal(1, 2))


def run() -> Results:
    torch.set_num_threads(1)
    yield from grid("A replay buffer, by outcomes", by_size(replay, "10^3", "10^6"), Goal(3, 5))
    yield from distinct_with_build()
    yield from few_from_many()
    yield from halving_weights()
    yield from negatives()
