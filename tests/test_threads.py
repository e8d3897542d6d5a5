import sys
import sysconfig
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from aliastable import RowTables, Stream, Vose
from reference import zipf

IS_FREE_THREADED = sysconfig.get_config_var("Py_GIL_DISABLED")


@pytest.mark.skipif(not IS_FREE_THREADED, reason="needs free-threaded CPython")
def test_importing_leaves_the_gil_off():
    assert not sys._is_gil_enabled()


@pytest.mark.parametrize("work", ["sample", "choice", "build", "row build", "row sample"])
def test_another_thread_runs_during_long_work(work):
    """With so long a switch interval, the other thread can only run if the call lets it."""
    weights = zipf(300_000)
    table, rows = Vose(weights, labels=weights), RowTables(weights.reshape(-1, 10))
    run = {
        "sample": lambda: table.sample(2_000_000, threads=1),
        "choice": lambda: table.choice(2_000_000, threads=1),
        "build": lambda: Vose(weights),
        "row build": lambda: RowTables(weights.reshape(-1, 10)),
        "row sample": lambda: rows.sample(0, 500_000, threads=1),
    }[work]
    gate, has_run = threading.Lock(), []
    gate.acquire()
    other = threading.Thread(target=lambda: has_run.append(gate.acquire()))
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        other.start()
        gate.release()
        for _ in range(500):
            if not has_run:
                run()
        assert has_run
    finally:
        sys.setswitchinterval(interval)
        other.join()


@pytest.mark.parametrize("size", [None, 7, 50_000])
def test_threads_that_share_a_stream_get_each_position_once(cls, size):
    table, stream = cls(zipf(5000)), Stream(6)
    calls = 3000 if size in (None, 7) else 8

    def draw(_):
        return [np.ravel(table.sample(size, rng=stream)).tobytes() for _ in range(calls)]

    with ThreadPoolExecutor(6) as pool:
        ranges = [draws for thread in pool.map(draw, range(6)) for draws in thread]
    assert stream.position == 6 * calls * (size or 1)
    expected = table.sample((6 * calls, size or 1), rng=6)
    assert sorted(ranges) == sorted(draws.tobytes() for draws in expected)


@pytest.mark.parametrize("rng", [None, 3])
def test_threads_share_one_iterator(rng):
    table = Vose(np.ones(10**6))
    items = table.draws(rng=rng)
    with ThreadPoolExecutor(4) as pool:
        draws = np.ravel(list(pool.map(lambda _: [next(items) for _ in range(5000)], range(4))))
    # 20,000 independent draws repeat about 200 outcomes.
    assert 19_650 < len(set(draws)) < 19_950
    assert rng is None or sorted(draws) == sorted(table.sample(20_000, rng=rng))


def test_unseeded_threads_draw_different_values():
    table, barrier = Vose(np.ones(1000)), threading.Barrier(4)

    def draw(_):
        barrier.wait()
        return table.sample(8).tobytes(), table.probabilities.sum()

    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(draw, range(4)))) == 4


def test_weights_that_change_during_a_build_give_a_table_or_an_error(cls):
    weights, stop = np.ones(30_000), threading.Event()

    def scribble():
        while not stop.is_set():
            for value in (0, 1e308, np.nan, 1, 1e-320, 3):
                weights[::3] = value

    with ThreadPoolExecutor(1) as pool:
        pool.submit(scribble)
        try:
            for _ in range(40):
                try:
                    assert cls(weights).probabilities.sum() == pytest.approx(1)
                    assert RowTables(weights.reshape(-1, 3)).sample(5) < 3
                except ValueError as error:
                    assert "NaN" in str(error) or "row" in str(error)
        finally:
            stop.set()
