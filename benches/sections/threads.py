"""Bulk draws on several threads, on an idle machine and on a busy one."""

import math
import multiprocessing
import os
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from statistics import mean
from typing import Any

from aliastable import Vose, _core
from checks import check
from measure import DRAWS, Times, by_size, race_new_arrays, zipf
from results import Goal, Results, grid

ONE, INSIDE, OUTSIDE = "`threads=1`", "Two threads inside one call", "Two Python threads"


def keep_drawing(table: Vose, count: int, calls: int, threads: int | None) -> None:
    """Long enough for the system to share out its cores, and for no lucky call to be the best."""
    for _ in range(calls):
        table.sample(count, threads=threads)


def two_threads(size: int) -> Times:
    table = Vose(zipf(size))
    helpers = _core._helpers_called()
    check(INSIDE, zipf(size), table.sample(DRAWS, threads=2))
    assert _core._helpers_called() > helpers, "no thread started"
    with ThreadPoolExecutor(2) as pool:
        calls = {
            ONE: partial(keep_drawing, table, DRAWS, 6, 1),
            INSIDE: partial(keep_drawing, table, DRAWS, 6, 2),
            OUTSIDE: lambda: list(pool.map(partial(keep_drawing, table, DRAWS, 3), [1, 1])),
        }
        return race_new_arrays(calls, 6 * DRAWS)


def one_process(count: int, threads: int | None, start: Any) -> float:
    """Nanoseconds a draw, while the other processes draw too."""
    table, calls, helpers = Vose(zipf(1000)), 4 * 10**8 // count, _core._helpers_called()
    check("default threads", zipf(1000), table.sample(count, threads=threads))
    assert (_core._helpers_called() > helpers) == (threads is None), "threads did not start"
    start.wait()
    began = time.perf_counter()
    keep_drawing(table, count, calls, threads)
    return (time.perf_counter() - began) * 1e9 / (count * calls)


def a_process_a_core(count: int) -> Times:
    cores, context = len(os.sched_getaffinity(0)), multiprocessing.get_context("spawn")
    times = {"Default threads, a process on each core": math.inf, ONE: math.inf}
    with context.Manager() as manager, context.Pool(cores) as pool:
        for _ in range(5):
            for name, threads in zip(times, (None, 1), strict=True):
                jobs = [(count, threads, manager.Barrier(cores))] * cores
                times[name] = min(times[name], mean(pool.starmap(one_process, jobs, 1)))
    return times


def run() -> Results:
    del os.environ["OMP_NUM_THREADS"]
    idle = by_size(two_threads)
    for name in (INSIDE, OUTSIDE):
        cases = {case: {name: times[name], ONE: times[ONE]} for case, times in idle.items()}
        yield from grid("A bulk draw on two threads, by outcomes", cases, Goal(1.6, 1.9))
    busy = {f"2^{power}": a_process_a_core(2**power) for power in (20, 21, 23)}
    yield from grid("A draw on busy cores, by draws a call", busy, Goal(0.9, 1))
