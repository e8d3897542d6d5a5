import sys
import sysconfig
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import aliastable
import numpy as np
import pytest
from aliastable import CondensedTable, RobinHood, RowTables, SquareHistogram, Stream, Urn, Vose
from reference import zipf

IS_FREE_THREADED = sysconfig.get_config_var("Py_GIL_DISABLED")


@pytest.mark.skipif(not IS_FREE_THREADED, reason="needs free-threaded CPython")
def test_importing_leaves_the_gil_off():
    assert not sys._is_gil_enabled()


@pytest.fixture(scope="module")
def large():
    weights = zipf(300_000)
    return SimpleNamespace(
        weights=weights,
        table=Vose(weights, labels=weights),
        urn=Urn(weights, labels=weights),
        plain_urn=Urn(weights),
        rows=RowTables(weights.reshape(-1, 10)),
        graph=RowTables(weights[:100].reshape(10, 10)),
    )


LONG_WORK = {
    "sample": lambda x: x.table.sample(2_000_000, threads=1),
    "choice": lambda x: x.table.choice(2_000_000, threads=1),
    "build": lambda x: Vose(x.weights),
    "log build": lambda x: Vose(x.weights, log=True),
    "row build": lambda x: RowTables(x.weights.reshape(-1, 10)),
    "row sample": lambda x: x.rows.sample(0, 500_000, threads=1),
    "walk": lambda x: x.graph.walks(0, 100_000, q=2, threads=1),
    "urn build": lambda x: Urn(x.weights),
    "urn choice": lambda x: x.urn.choice(100_000, threads=1),
    "distinct": lambda x: x.urn.sample(100_000, replace=False, threads=1),
    "quantile": lambda x: x.urn.quantile(x.weights),
    "write": lambda x: x.plain_urn.__setitem__(slice(None), x.weights),
    "one-shot": lambda x: aliastable.sample(x.weights),
    "one-shot rows": lambda x: aliastable.sample(x.weights.reshape(-1, 10), log=True, threads=1),
}


@pytest.mark.parametrize("work", LONG_WORK.values(), ids=LONG_WORK)
def test_another_thread_runs_during_long_work(large, work):
    """With so long a switch interval, the other thread can only run if the call lets it."""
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
                work(large)
        assert has_run
    finally:
        sys.setswitchinterval(interval)
        other.join()


@pytest.mark.parametrize("size", [None, 7, 50_000])
def test_threads_that_share_a_stream_get_each_position_once(any_cls, size):
    table, stream = any_cls(zipf(5000)), Stream(6)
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


@pytest.mark.parametrize("values", [(0, 1e300, 1, 1e-320, 3), (0, 1e308, np.nan, 1, 1e-320, 3)])
@pytest.mark.parametrize(
    "draw",
    [
        *(
            lambda weights, cls=cls: cls(weights).sample(100)
            for cls in (Vose, RobinHood, SquareHistogram, CondensedTable, Urn)
        ),
        lambda weights: RowTables(weights.reshape(-1, 3)).sample(5, 100),
        lambda weights: aliastable.sample(weights, 100, replace=False),
        lambda weights: aliastable.sample(weights.reshape(-1, 3)),
        lambda weights: aliastable.sample(weights.reshape(-1, 300), 2, replace=False),
    ],
)
def test_weights_that_change_while_they_are_read_give_draws_or_a_true_error(draw, values):
    weights, stop = np.tile([1.0, 1.0, 0.0], 10_000), threading.Event()

    def scribble():
        while not stop.is_set():
            for value in values:
                weights[::3] = value

    with ThreadPoolExecutor(1) as pool:
        pool.submit(scribble)
        try:
            for _ in range(40):
                try:
                    assert (draw(weights) % 3 < 2).all()
                except ValueError as error:
                    assert np.nan in values
                    assert "NaN" in str(error) or "overflows" in str(error)
        finally:
            stop.set()


@pytest.mark.parametrize(("length", "size"), [(8, 4), (3000, 50), (60_000, 20_000)])
def test_each_call_sees_one_state_of_an_urn_that_threads_write(length, size):
    """The weight lies on the even places or the odd ones, and each write moves all of it."""
    states = [np.resize(pair, length) for pair in ([1.0, 0.0], [0.0, 3.0])]
    urn, seen, stop = Urn(states[0]), set(), threading.Event()
    reads = [
        lambda urn: urn.sample(size, rng=1),
        lambda urn: urn.sample(size, replace=False, rng=1),
        lambda urn: urn.sample(size, exclude=[0, 1], rng=1),
        lambda urn: urn.quantile([0, 0.3, 1]),
        lambda urn: urn.weights,
        lambda urn: urn[::-1],
        lambda urn: urn.total,
        lambda urn: urn.min_weight,
    ]

    def write(state):
        while not stop.is_set():
            urn[:] = state
            # Refused only after it has been applied, and then undone.
            with pytest.raises(ValueError, match="rescale"):
                urn[:2] = 1e308
            time.sleep(0)

    def check(read):
        expected = [np.array(read(Urn(state))).tobytes() for state in states]
        for turn in range(100_000):
            seen.add(expected.index(np.array(read(urn)).tobytes()))
            if turn >= 40 and len(seen) == 2:
                break
            time.sleep(0)

    with ThreadPoolExecutor(6) as pool:
        writers = [pool.submit(write, state) for state in states]
        try:
            list(pool.map(check, reads))
        finally:
            stop.set()
    assert ([writer.result() for writer in writers], seen) == ([None, None], {0, 1})


@pytest.mark.parametrize("share", [1, 5000])
def test_no_write_is_lost_while_other_threads_draw_and_write(share):
    urn = Urn(np.ones(4 * share))

    def count_up(thread):
        for _ in range(100):
            urn[thread::4] += 1
            urn.sample(5000)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(count_up, range(4)))
    assert (set(urn.weights), urn.total) == ({101}, 404 * share)
