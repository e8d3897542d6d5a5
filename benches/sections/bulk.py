"""Bulk draws into a new array, beside every contender."""

import os
from functools import partial
from statistics import geometric_mean

import numpy as np
from aliastable import Vose
from checks import check
from contenders import OURS, PEERS, SLOWER
from measure import DRAWS, SIZES, Times, by_size, in_fresh_process, race, race_new_arrays, zipf
from results import Goal, Results, Row, Target, figures, grid

TITLE = "A bulk draw into a new int64 array, by outcomes"
WRITING = "Only writing the output"
PEER = f"The faster of {' and '.join(PEERS)}"


def fast_times(names: list[str], size: int) -> Times:
    samplers = {name: (OURS | PEERS)[name](zipf(size)) for name in names}
    for name, sampler in samplers.items():
        check(name, zipf(size), sampler(10**6))
    calls = {name: partial(sampler, DRAWS) for name, sampler in samplers.items()}
    return race_new_arrays(calls | {WRITING: partial(np.full, DRAWS, 1)}, DRAWS)


def slow_times(size: int) -> Times:
    times = {}
    for name, (make, count_for) in SLOWER.items():
        sampler, count = make(zipf(size)), count_for(size)
        check(name, zipf(size), sampler(min(count, 10**5)))
        times |= race({name: partial(sampler, count)}, count, rounds=1)
    return times


def past_the_cache(size: int) -> Times:
    """Beside the cache misses alone: as many random reads of 4 bytes, by indices made before."""
    weights, rng = np.arange(1.0, size + 1), np.random.default_rng(size)
    weights[::32] *= 9
    table, out = Vose(weights), np.full(DRAWS, -1, np.int32)
    check("a large table", weights, table.sample(out=out))
    items, places = np.arange(size, dtype=np.int32), rng.integers(0, size, DRAWS)
    calls = {
        "`Vose` into a reused int32 array": partial(table.sample, out=out),
        "`np.take` of random items": partial(np.take, items, places, out=out, mode="clip"),
    }
    return race(calls, DRAWS)


def run() -> Results:
    cases = by_size(lambda size: fast_times([*OURS, *PEERS], size) | slow_times(size))
    peer = {case: min(times[name] for name in PEERS) for case, times in cases.items()}

    def ratios(name: str, cases: dict[str, Times]) -> dict[str, float]:
        return {case: peer[case] / times[name] for case, times in cases.items()}

    header = ["", *SIZES]
    for name in (*OURS, *PEERS, WRITING, *SLOWER):
        yield Row(TITLE, header, [name, *figures((times[name] for times in cases.values()), "ns")])
    for name in OURS:
        label = f"*{name}, times as fast as the peer*"
        yield Row(TITLE, header, [label, *figures(ratios(name, cases).values(), "x")])
    yield Target("Bulk draws into a new array", PEER, Goal(8, 20), ratios("`Vose`", cases))

    large = {f"10^{power}": past_the_cache(10**power) for power in (7, 8)}
    yield from grid("A bulk draw from a table larger than the cache, by outcomes", large)

    os.environ["ALIASTABLE_SIMD"] = "avx2"
    avx2 = in_fresh_process(by_size, partial(fast_times, ["`Vose`"]))
    for work, goal, measured in (
        ("Bulk draws into a new array, geometric mean", Goal(12, 15), cases),
        ("The same with `ALIASTABLE_SIMD=avx2`", Goal(6, 10), avx2),
    ):
        mean = geometric_mean(ratios("`Vose`", measured).values())
        cells = [work, *figures([mean], "x")]
        yield Row("`Vose` over all sizes", ["Work", "Times as fast as the peer"], cells)
        yield Target(work, PEER, goal, {"": mean})
