"""Response at the large end: refusals, Ctrl-C and a Dask cluster."""

import os
import signal
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from typing import Any

import dask.array as da
import numpy as np
from aliastable import RobinHood, Vose
from aliastable.dask import sample
from distributed import Client
from results import Figure, Goal, Results, Row, Target

from sections.memory import resident


def row(what: str, value: float, unit: str) -> Row:
    return Row("The large end", ["What", "Measured"], [what, Figure(value, unit)])


def refusal() -> Results:
    start = time.perf_counter_ns()
    with suppress(ValueError):
        Vose(np.broadcast_to(1.0, 2**31))
        raise AssertionError("2^31 weights were taken")
    yield row("Refusing 2^31 weights", time.perf_counter_ns() - start, "ns")


def longest_delay(call: Callable[[], Any], waits: Iterable[float]) -> float:
    """The most milliseconds from a signal, sent after each of `waits` seconds, to its exception."""
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    delays = []
    for wait in waits:
        due = time.perf_counter() + wait
        with suppress(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_REAL, wait)
            while True:
                call()
        delays.append(time.perf_counter() - due)
    return max(delays) * 1e3


def interrupts() -> Results:
    draw = partial(Vose(np.ones(10**7)).sample, out=np.zeros(2**29, np.int32))
    delay = longest_delay(draw, np.linspace(0.05, 0.15, 10))
    yield row("Ctrl-C during a long `sample`, the worst of 10", delay, "ms")

    build = partial(RobinHood, np.random.default_rng(0).random(3 * 10**7))
    delay = longest_delay(build, [0.05, 0.3, 0.7, 1.2, 2])
    work = "Ctrl-C during a `RobinHood` build of 3 x 10^7 weights, the worst of 5"
    yield row(work, delay, "ms")
    yield Target(work, "", Goal(1000, at_most=True, unit="ms"), {"": delay})


def dask_count() -> Results:
    weights, options = np.array([1, 2, 5, 1, 1]), {"host": "127.0.0.1", "dashboard_address": None}
    with Client(n_workers=2, threads_per_worker=1, **options) as client:
        start = time.perf_counter()
        draws = sample(Vose(weights), 10**9, chunks=10**7, rng=1, dtype=np.uint8)
        counts = da.bincount(draws, minlength=5).compute()
        seconds, peak = time.perf_counter() - start, max(client.run(resident, "VmHWM").values())
    assert counts.sum() == 10**9 and np.allclose(counts / 10**8, weights, rtol=6e-4)
    yield row("Counting 10^9 draws on a Dask cluster of two processes", seconds, "s")
    yield row("The most that one of its workers held", peak / 2**20, "MiB")


def run() -> Results:
    del os.environ["OMP_NUM_THREADS"]
    yield from refusal()
    yield from interrupts()
    yield from dask_count()
