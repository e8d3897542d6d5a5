"""Timing contenders side by side, checking their draws, and printing the results."""

import math
import time
import timeit
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

SIZES = [5, 10**3, 10**5, 10**6, 10**7]
SIZE_NAMES = ["5", "10^3", "10^5", "10^6", "10^7"]
DRAWS = 10**7

Floats = NDArray[np.float64]


@cache
def zipf(size: int) -> Floats:
    return np.random.default_rng(size).permutation(np.arange(1.0, size + 1) ** -0.75)


def race(calls: Mapping[str, Callable[[], Any]], per: int = 1, rounds: int = 5) -> dict[str, float]:
    """Each call's best time, in nanoseconds for one of its `per` items.

    The calls take turns, so that a slow spell of the machine hits them alike. In its turn a short
    call repeats, so that it is timed with warm caches.
    """
    best = dict.fromkeys(calls, math.inf)
    for _ in range(rounds):
        for name, call in calls.items():
            turn_ends = time.perf_counter() + 0.05
            while (start := time.perf_counter()) < turn_ends:
                call()
                best[name] = min(best[name], (time.perf_counter() - start) * 1e9 / per)
    return best


def race_new_arrays(
    calls: Mapping[str, Callable[[], Any]], per: int = 1, rounds: int = 5
) -> dict[str, float]:
    """As `race`, for calls that return `DRAWS` int64.

    Earlier work can leave the allocator with freed blocks that large, which would spare some calls
    the cost of new pages. This keeps them occupied.
    """
    _occupied = [np.empty(DRAWS, np.int64) for _ in range(16)]
    return race(calls, per, rounds)


def race_small(statements: Mapping[str, str], repeats: int, **names: Any) -> dict[str, float]:
    """As `race`, for statements so short that a call around them would show."""
    timers = {name: timeit.Timer(code, globals=names) for name, code in statements.items()}
    return race(
        {name: lambda t=timer: t.timeit(repeats) for name, timer in timers.items()}, repeats
    )


def check(name: str, weights: Floats, draws: Any) -> None:
    """Pearson's test on 32 bins of outcomes."""
    counts = np.bincount(np.asarray(draws, np.int64) % 32, minlength=32)
    shares = np.bincount(np.arange(len(weights)) % 32, weights, 32) / np.sum(weights)
    expected = shares * counts.sum()
    if np.sum((counts - expected) ** 2 / np.maximum(expected, 1e-9)) > 100:
        raise AssertionError(f"the draws of {name} do not fit the weights")


def geometric_mean(values: Sequence[float]) -> float:
    return math.prod(values) ** (1 / len(values))


def number(value: float | str) -> str:
    if isinstance(value, str):
        return value
    return f"{value:,.0f}" if value >= 99.5 else f"{value:.{1 if value >= 2.995 else 2}f}"


def ratios(values: Iterable[float]) -> list[str]:
    return [f"{number(value)}x" for value in values]


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[float | str]]) -> None:
    print(f"\n### {title}\n")
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(number, row)) + " |", flush=True)
