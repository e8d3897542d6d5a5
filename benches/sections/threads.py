"""Bulk draws on several threads, on an idle machine and on a busy one."""

import os
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial

from aliastable import Vose
from checks import check
from measure import DRAWS, Times, by_size, race, race_new_arrays, zipf
from results import Goal, Results, grid

ONE, INSIDE, OUTSIDE = "`threads=1`", "Two threads inside one call", "Two Python threads"


def keep_drawing(table: Vose, count: int, calls: int, threads: int | None) -> None:
    """Long enough for the system to share out its cores, and for no lucky call to be the best."""
    for _ in range(calls):
        table.sample(count, threads=threads)


def two_threads(size: int) -> Times:
    table = Vose(zipf(size))
    check(INSIDE, zipf(size), table.sample(DRAWS, threads=2))
    with ThreadPoolExecutor(2) as pool:
        calls = {
            ONE: partial(keep_drawing, table, DRAWS, 6, 1),
            INSIDE: partial(keep_drawing, table, DRAWS, 6, 2),
            OUTSIDE: lambda: list(pool.map(partial(keep_drawing, table, DRAWS, 3), [1, 1])),
        }
        return race_new_arrays(calls, 6 * DRAWS)


@contextmanager
def busy_cores() -> Iterator[None]:
    # Each also stops by itself if this process is killed.
    spin = f"import os\nwhile os.getppid() == {os.getpid()}: sum(range(10**5))"
    with ExitStack() as stack:
        for _ in os.sched_getaffinity(0):
            process = stack.enter_context(subprocess.Popen([sys.executable, "-c", spin]))
            stack.callback(process.kill)
        yield


def default_threads(count: int) -> Times:
    table, calls = Vose(zipf(1000)), 10**8 // count
    check("default threads", zipf(1000), table.sample(count))
    draw = partial(keep_drawing, table, count, calls)
    contenders = {"Default threads on busy cores": partial(draw, None), ONE: partial(draw, 1)}
    return race(contenders, count * calls)


def run() -> Results:
    del os.environ["OMP_NUM_THREADS"]
    idle = by_size(two_threads)
    for name in (INSIDE, OUTSIDE):
        cases = {case: {name: times[name], ONE: times[ONE]} for case, times in idle.items()}
        yield from grid("A bulk draw on two threads, by outcomes", cases, Goal(1.6, 1.9))
    with busy_cores():
        counts = {"2^18": 2**18, "2^19": 2**19, "10^6": 10**6}
        busy = {case: default_threads(count) for case, count in counts.items()}
    yield from grid("A draw beside one busy process a core, by draws a call", busy, Goal(0.85, 1))
