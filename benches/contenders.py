"""Every sampler behind one shape: weights in, and out a function that makes so many draws."""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import aliastable
import numba
import numpy as np
import vose
from measure import Floats
from scipy.stats.sampling import DiscreteAliasUrn

Sampler = Callable[[int], Any]
CLASSES = [
    aliastable.Vose,
    aliastable.RobinHood,
    aliastable.SquareHistogram,
    aliastable.CondensedTable,
]
RNG = np.random.default_rng(1)

# SciPy warns of its own rounding on large tables.
warnings.filterwarnings("ignore", message=".*round-off error")


def scipy_table(weights: Any) -> Any:
    return DiscreteAliasUrn(weights, random_state=RNG)


def ours(cls: type, weights: Floats) -> Sampler:
    return partial(cls(weights).sample, rng=aliastable.Stream(1), threads=1)


def numpy_choice(weights: Floats) -> Sampler:
    return partial(RNG.choice, len(weights), p=weights / weights.sum())


def binary_search(weights: Floats) -> Sampler:
    sums = np.cumsum(weights)
    return lambda count: np.searchsorted(sums, RNG.random(count) * sums[-1])


def linear_search(weights: Floats) -> Sampler:
    return partial(_scan, weights, weights.sum())


def rejection(weights: Floats) -> Sampler:
    return partial(_reject, weights, weights.max())


@numba.njit
def _scan(weights: Floats, total: float, count: int) -> Any:
    draws = np.empty(count, np.int64)
    for place in range(count):
        left, outcome = np.random.random() * total, 0
        while left >= weights[outcome] and outcome + 1 < len(weights):
            left -= weights[outcome]
            outcome += 1
        draws[place] = outcome
    return draws


@numba.njit
def _reject(weights: Floats, greatest: float, count: int) -> Any:
    draws = np.empty(count, np.int64)
    for place in range(count):
        outcome = np.random.randint(len(weights))
        while np.random.random() * greatest >= weights[outcome]:
            outcome = np.random.randint(len(weights))
        draws[place] = outcome
    return draws


SCIPY, VOSE, NUMPY = "SciPy `DiscreteAliasUrn`", "`vose`", "NumPy `Generator.choice`"
OURS = {f"`{cls.__name__}`": partial(ours, cls) for cls in CLASSES}
PEERS = {
    SCIPY: lambda weights: scipy_table(weights).rvs,
    VOSE: lambda weights: vose.Sampler(weights, seed=1).sample,
}
# Each with the draws that it is timed on, given the number of outcomes.
SLOWER = {
    NUMPY: (numpy_choice, lambda size: 10**6),
    "Binary search (NumPy)": (binary_search, lambda size: 3 * 10**5),
    "Linear search (Numba)": (linear_search, lambda size: min(10**6, 10**9 // size)),
    "Rejection (Numba)": (rejection, lambda size: min(10**6, int(5e6 / size**0.75) + 100)),
}
