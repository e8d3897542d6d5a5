"""An urn's quantiles: on boundaries, and for resampling."""

from functools import partial
from itertools import cycle

import numba
import numpy as np
from aliastable import Urn
from contenders import RNG
from measure import Floats, Ints, Times, race, race_small
from results import Goal, Results, grid

BUFFER, POINTS = 2**20, 256
EVEN = np.arange(POINTS) / POINTS


def whole_numbers() -> Times:
    urn, between = Urn(np.ones(BUFFER)), EVEN + 0.5 / BUFFER
    for shares in (EVEN, between):
        assert np.array_equal(urn.quantile(shares), EVEN * BUFFER), "a quantile is wrong"
    statements = {
        f"{POINTS} on boundaries, of 2^20 ones": "urn.quantile(even)",
        "The same between boundaries": "urn.quantile(between)",
    }
    return race_small(statements, 200, urn=urn, even=EVEN, between=between)


def fractions(stretch: Floats) -> Times:
    """Equal stretches, one for each point, so that every point is on a boundary."""
    weights = np.tile(stretch, POINTS)
    quantile = partial(Urn(weights).quantile, EVEN)
    assert np.array_equal(quantile(), EVEN * BUFFER), "a quantile is wrong"
    return race({f"{POINTS} on boundaries, of 2^20 fractions": quantile, "`sum`": weights.sum})


@numba.njit
def numba_resampling(weights: Floats, offset: float) -> Ints:
    count = len(weights)
    parents, step = np.empty(count, np.int64), weights.sum() / count
    parent, end = 0, weights[0]
    for child in range(count):
        while end <= (child + offset) * step and parent < count - 1:
            parent += 1
            end += weights[parent]
        parents[child] = parent
    return parents


def urn_resampling(weights: Floats, offset: float) -> Ints:
    count = len(weights)
    return Urn(weights).quantile((np.arange(count, dtype=float) + offset) / count)


def resampling(count: int) -> Times:
    """The weights take turns, since a CPU learns the branches of a loop over one short array."""
    turns = np.exp(-(RNG.normal(size=(max(2, 10**6 // count), count)) ** 2))
    ways = {"`Urn(weights).quantile(grid)`": urn_resampling, "A Numba loop": numba_resampling}
    for name, way in ways.items():
        copies = np.bincount(way(turns[0], 0.37), minlength=count)
        assert (abs(copies - count * turns[0] / turns[0].sum()) < 1).all(), f"{name} is wrong"
    weights = cycle(turns)
    calls = {name: lambda way=way: way(next(weights), 0.37) for name, way in ways.items()}
    return race(calls, count)


def run() -> Results:
    title, goal, stretch = "Quantiles", Goal(5, 2, at_most=True), BUFFER // POINTS
    yield from grid(f"{title} of whole numbers", {"A call": whole_numbers()}, goal, slow=True)
    cases = {
        "All 0.1": fractions(np.full(stretch, 0.1)),
        "Spanning 2^40": fractions(2 ** RNG.uniform(0, 40, stretch)),
    }
    yield from grid(f"{title} of fractions, by weights", cases, goal, slow=True)
    cases = {f"10^{power}": resampling(10**power) for power in (4, 5, 6)}
    yield from grid("Systematic resampling, a particle, by particles", cases, Goal(1, 2))
