"""An urn's small calls, its changes of length, and the costs that could jump."""

import signal
import time
from functools import partial
from itertools import pairwise

import numpy as np
from aliastable import Urn, Vose
from checks import check
from contenders import RNG
from measure import Times, by_size, race, race_small, zipf
from results import Goal, Results, Row, Target, figures, grid
from scipy import sparse

SMALL_CALLS = {"`urn.sample()`": "urn.sample()", "`urn[i] = w`": "urn[3] = 0.5"}


def small_call(name: str, size: int) -> Times:
    weights = zipf(size).copy()
    urn = Urn(weights)
    urn[3] = weights[3] = weights.sum()
    check(name, weights, [urn.sample() for _ in range(20_000)])
    urn[3] = 0.5
    statements = {name: SMALL_CALLS[name], "`table.sample()`": "table.sample()"}
    return race_small(statements, 50_000, urn=urn, table=Vose(zipf(size)))


def come_and_go() -> Results:
    """The oldest label goes, so that the newest has to move."""
    step = "urn.extend({(new := next(names)): 1.0}); urn.choice(); del urn[new - size]"
    calls = {}
    for name, size in {"Add, draw and remove among 10^5 labels": 10**5, "Among 10^2": 100}.items():
        urn = Urn(dict.fromkeys(range(size), 1.0))
        names = {"urn": urn, "size": size, "names": iter(range(size, 2**62))}
        calls[name] = partial(exec, compile(f"for _ in range(2000): {step}", "", "exec"), names)
        calls[name]()
        assert sorted(urn.labels) == [*range(2000, size + 2000)], "the wrong labels are left"
        check(name, np.ones(size), urn.choice(20_000).astype(int) - 2000)
    cases = {"A step": race(calls, 2000)}
    yield from grid("An urn that grows", cases, Goal(2, 1.3, at_most=True), slow=True)


def min_weight_after_a_copy() -> Results:
    """A signal handler writes in the middle of a long draw, so the write has to copy the urn."""
    urn, after_a_copy = Urn(zipf(10**7)), []

    def ask() -> float:
        start = time.perf_counter_ns()
        least = urn.min_weight
        took = time.perf_counter_ns() - start
        assert least == urn.weights.min(), "min_weight is wrong"
        return took

    def write(*_: object) -> None:
        assert draws[-1] == -1, "the draw is over"
        urn[0] = urn[0] / 1e6
        after_a_copy.append(ask())

    first = ask()
    signal.signal(signal.SIGALRM, write)
    for _ in range(3):
        draws = np.full(2 * 10**7, -1, np.int32)
        signal.setitimer(signal.ITIMER_REAL, 0.01)
        urn.sample(out=draws)
    times = {"After a write that copied the urn": min(after_a_copy), "Its first use": first}
    yield from grid("`min_weight`, by outcomes", {"10^7": times}, Goal(100))


def crowded_exclusions() -> Results:
    """The exclusions hold nearly all the weight, so each row has to take them out of the tree."""
    size, rows, calls, counts = 2**22, 8, {}, []
    for parts in (520, 500, 362, 256, 181, 128, 90, 64, 45, 33, 31):
        weights, heavy = np.ones(size), np.sort(RNG.choice(size, size // parts, replace=False))
        weights[heavy] = 1e6
        entries = np.ones(rows * len(heavy), bool), np.tile(heavy, rows)
        seen = sparse.csr_array((*entries, np.arange(rows + 1) * len(heavy)), (rows, size))
        sample = partial(Urn(weights).sample, exclude=seen)
        draws = sample((rows, 500)).ravel()
        assert (weights[draws] == 1).all(), "an excluded outcome was drawn"
        check("exclusions", weights == 1, draws)
        calls[f"n / {parts}"] = partial(sample, (rows, 20))
        counts.append(rows * len(heavy))
    times = {
        case: took / count
        for (case, took), count in zip(race(calls, rounds=5).items(), counts, strict=True)
    }
    work = "An exclusion, where they hold most of the weight and n is 2^22"
    title, cells = "Exclusions for each row, by their number", figures(times.values(), "ns")
    yield Row(title, ["", *times], [work, *cells])
    steps = {more: times[more] / times[fewer] for fewer, more in pairwise(times)}
    yield Target(work, "The next smaller number", Goal(2, at_most=True), steps)


def run() -> Results:
    for name in SMALL_CALLS:
        cases = by_size(partial(small_call, name), "5", "10^3")
        yield from grid(f"{name}, by outcomes", cases, Goal(3, 2, at_most=True), slow=True)
    yield from come_and_go()
    yield from min_weight_after_a_copy()
    yield from crowded_exclusions()
