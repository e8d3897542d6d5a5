"""The weights to time on, and timing contenders side by side."""

import math
import multiprocessing
import time
import timeit
from collections.abc import Callable, Mapping
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

SIZES = {"5": 5, "10^3": 10**3, "10^5": 10**5, "10^6": 10**6, "10^7": 10**7}
DRAWS = 10**7
TURN_SECONDS = 0.04

T = TypeVar("T")
Floats = NDArray[np.float64]
Ints = NDArray[np.integer[Any]]
Calls = Mapping[str, Callable[[], Any]]
# Nanoseconds, by contender.
Times = dict[str, float]


@cache
def zipf(size: int) -> Floats:
    return np.random.default_rng(size).permutation(np.arange(1.0, size + 1) ** -0.75)


def by_size(measure: Callable[[int], T], *names: str) -> dict[str, T]:
    """What `measure` gives at the named `SIZES`, or at all of them."""
    return {name: measure(SIZES[name]) for name in names or SIZES}


def race(calls: Calls, per: int = 1, rounds: int = 3) -> Times:
    """Each call's best time, in nanoseconds for one of its `per` items.

    The calls take turns, so that a slow spell of the machine hits them alike. In its turn a short
    call repeats, so that it is timed with warm caches.
    """
    best = dict.fromkeys(calls, math.inf)
    for _ in range(rounds):
        for name, call in calls.items():
            turn_ends = time.perf_counter() + TURN_SECONDS
            while (start := time.perf_counter()) < turn_ends:
                call()
                best[name] = min(best[name], (time.perf_counter() - start) * 1e9 / per)
    return best


def race_new_arrays(calls: Calls, per: int = 1, rounds: int = 3) -> Times:
    """As `race`, for calls that return `DRAWS` int64.

    Earlier work can leave the allocator with freed blocks that large, which would spare some calls
    the cost of new pages. This keeps them occupied.
    """
    _occupied = [np.empty(DRAWS, np.int64) for _ in range(16)]
    return race(calls, per, rounds)


def race_small(statements: Mapping[str, str], repeats: int, per: int = 1, **names: Any) -> Times:
    """As `race`, for statements so short that a call around them would show."""
    calls = {
        name: partial(timeit.Timer(code, globals=names).timeit, repeats)
        for name, code in statements.items()
    }
    return race(calls, repeats * per, rounds=5)


def in_fresh_process(function: Callable[..., T], *args: Any) -> T:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *args).result()
