"""PyTorch epochs, costly randomness and the bridge, each beside what it replaces."""

import os
import random
from collections import deque
from functools import partial

import numpy as np
import torch
from aliastable import BitSource, Stream, Vose
from aliastable.torch import WeightedSampler
from checks import check
from loot_service import time_fill
from measure import Floats, Times, race, zipf
from results import Results, duel


def epoch() -> Times:
    weights = zipf(10**6)
    samplers = {
        "An epoch of 10^6 with its build, a sample": WeightedSampler,
        "`WeightedRandomSampler`": torch.utils.data.WeightedRandomSampler,
    }
    for name, sampler in samplers.items():
        check(name, weights, list(sampler(weights, 10**5)))
    calls = {
        name: lambda cls=cls: deque(cls(weights, len(weights)), 0) for name, cls in samplers.items()
    }
    return race(calls, len(weights))


def costly_bits(case: str, weights: Floats) -> Times:
    count, outcomes, sums = 10**5, range(len(weights)), np.cumsum(weights).tolist()
    ours = partial(Vose(weights).sample, count, rng=BitSource(os.urandom))
    system = partial(random.SystemRandom().choices, outcomes, cum_weights=sums, k=count)
    calls = {f"`BitSource(os.urandom)` on {case}": ours, "`SystemRandom().choices`": system}
    for name, call in calls.items():
        check(name, weights, call())
    return race(calls, count)


def bridge() -> Times:
    table, stream, out = Vose(zipf(1000)), Stream(1), np.ones(10**5, np.uint32)
    bridged = min(time_fill(table, stream, len(out)) for _ in range(2000)) * 1e9 / len(out)
    direct = race({"`sample(out=...)`": partial(table.sample, rng=stream, out=out)}, len(out))
    return {"A bulk draw in another extension": bridged} | direct


def run() -> Results:
    torch.set_num_threads(1)
    yield from duel("Jobs", epoch())
    yield from duel("Jobs", costly_bits("a loot table", np.array([1.0, 2, 5, 1, 1])))
    yield from duel("Jobs", costly_bits("10^5 Zipf weights", zipf(10**5)))
    yield from duel("Jobs", bridge())
