"""Drawing labels in bulk."""

from functools import partial

import numpy as np
from aliastable import Vose
from checks import check
from contenders import NUMPY, RNG
from measure import Times, by_size, race, zipf
from results import Goal, Results, grid

COUNT = 10**6


def choices(dtype: str, size: int) -> Times:
    weights, labels = zipf(size), np.arange(size).astype(dtype)
    samplers = {
        f"`choice` of `{dtype}` labels": Vose(weights, labels=labels).choice,
        NUMPY: partial(RNG.choice, labels, p=weights / weights.sum()),
    }
    for name, sampler in samplers.items():
        check(name, weights, sampler(10**5).astype(np.int64))
    return race({name: partial(sampler, COUNT) for name, sampler in samplers.items()}, COUNT, 2)


def run() -> Results:
    for dtype in ("int64", "object", "U7"):
        cases = by_size(partial(choices, dtype))
        yield from grid("One of 10^6 labels, by outcomes", cases, Goal(10, 20))
