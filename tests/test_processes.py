"""Forks, signals and failing allocations, each in an interpreter of its own."""

import multiprocessing
import sys

import pytest

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")


@pytest.mark.parametrize("method", multiprocessing.get_all_start_methods())
def test_unseeded_workers_draw_different_values(run_python, method):
    code = """
        import multiprocessing, sys
        from aliastable import Urn, Vose, sample

        table, urn = Vose([1] * 1000), Urn([1] * 1000)
        items = table.draws()
        table.sample(), urn.sample(), next(items)

        def draw(queue):
            queue.put(tuple(next(items) for _ in range(6)))
            queue.put(tuple(table.sample() for _ in range(6)))
            queue.put(tuple(table.sample(6)))
            queue.put(tuple(urn.sample(6)))
            queue.put(tuple(sample([1] * 1000, 6)))

        if __name__ == "__main__":
            context = multiprocessing.get_context(sys.argv[1])
            context.set_forkserver_preload(["__main__"]) if sys.argv[1] == "forkserver" else None
            queue = context.Queue()
            for _ in range(3):
                context.Process(target=draw, args=(queue,)).start()
            draw(queue)
            print(len({queue.get(timeout=60) for _ in range(20)}))
    """
    assert run_python(code, method) == "20"


@linux_only
@pytest.mark.usefixtures("on_threads")
def test_a_child_forked_while_threads_draw_does_not_hang(run_python):
    code = """
        import os, signal, threading
        import numpy as np
        from aliastable import BitSource, Stream, Vose, _core

        weights, stream, stop = np.ones(50_000), Stream(1).spawn(1)[0], threading.Event()
        table, source = Vose(weights), BitSource(os.urandom)
        items = table.draws()

        def work(source):
            global table
            helpers = _core._helpers_called()
            table.sample(2**20, rng=stream), table.sample(5000, rng=source)
            assert _core._helpers_called() > helpers
            table.probabilities, next(items)
            table = Vose(weights)

        def keep_working():
            while not stop.is_set():
                work(source)

        threads = [threading.Thread(target=keep_working) for _ in range(3)]
        [thread.start() for thread in threads]
        codes = set()
        for _ in range(40):
            if (child := os.fork()) == 0:
                signal.alarm(20)
                work(BitSource(os.urandom))
                try:
                    table.sample(rng=source)
                except RuntimeError:
                    os._exit(7)
                os._exit(0)
            codes.add(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
        stop.set()
        print(codes)
    """
    assert run_python(code) == "{7}"


@linux_only
@pytest.mark.parametrize("length", [8, 60_000])
def test_a_child_forked_while_threads_use_an_urn_gets_one_whole_state(run_python, length):
    code = f"""
        import os, signal, threading
        import numpy as np
        from aliastable import Urn

        states = [np.resize(pair, {length}) for pair in ([1.0, 0.0], [0.0, 3.0])]
        urn, stop = Urn(states[0]), threading.Event()

        def facts(urn):
            return urn.weights.tobytes(), urn.total, urn.min_weight, urn.sample(99, rng=1).tolist()

        def keep_working(state):
            while not stop.is_set():
                urn[:] = state
                urn.sample(5000), urn.min_weight

        expected, codes = [facts(Urn(state)) for state in states], set()
        threads = [threading.Thread(target=keep_working, args=(state,)) for state in states]
        [thread.start() for thread in threads]
        for _ in range(40):
            if (child := os.fork()) == 0:
                signal.alarm(20)
                is_whole = facts(urn) in expected
                urn[:] = states[1]
                os._exit(7 if is_whole and facts(urn) == expected[1] else 1)
            codes.add(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
        stop.set()
        print(codes)
    """
    assert run_python(code) == "{7}"


@linux_only
def test_a_signal_handler_writes_to_an_urn_during_a_long_draw(run_python):
    code = """
        import signal
        import numpy as np
        from aliastable import Urn

        urn, out = Urn([0, 1, 0]), np.zeros(2**32, np.uint8)

        def write(*_):
            urn[:] = [0, 0, 1]
            print(out[0], out[-1], urn.sample())
            signal.signal(signal.SIGALRM, signal.default_int_handler)
            signal.setitimer(signal.ITIMER_REAL, 0.02)

        signal.signal(signal.SIGALRM, lambda *_: write() if out[0] else None)
        signal.setitimer(signal.ITIMER_REAL, 0.02, 0.02)
        try:
            urn.sample(out=out, threads=1)
        except KeyboardInterrupt:
            print(out[: 2**28].max(), urn.sample())
    """
    assert run_python(code).splitlines() == ["1 0 2", "1 2"]


@linux_only
@pytest.mark.parametrize(
    "call",
    [
        "table.sample(out=out, rng=stream, threads=1)",
        "table.sample(out=out, rng=stream)",
        "table.sample(out=out, rng=BitSource(os.urandom))",
        "RowTables([[0, 1]]).sample(0, out=out, rng=stream)",
        "Vose([1], labels=np.ones(1, 'u1')).choice(2**32, rng=stream)",
        "Urn([0, 1]).sample(out=out, rng=stream)",
        "Urn([1, 1]).sample(out=out.reshape(-1, 2), replace=False, rng=stream)",
        "sample([0, 1], out=out, rng=stream)",
        "sample([[0, 1]] * 2, out=out.reshape(2, -1), rng=stream)",
        "Urn([1, 1]).sample(exclude=[0], out=out, rng=stream)",
        "RowTables([[1]]).walks(0, 2**32, out=out.view('i1'), rng=stream)",
        "RowTables(np.ones((3, 3))).walks(0, 2**32, q=2, out=out.view('i1'), rng=stream)",
    ],
)
def test_a_signal_ends_a_long_call_part_way(run_python, call):
    """Memory is touched only as it is filled, so its peak shows how far the call got."""
    code = f"""
        import os, signal
        import numpy as np
        from aliastable import BitSource, RowTables, Stream, Urn, Vose, sample

        table, stream, out = Vose([0, 1]), Stream(1), np.zeros(2**32, np.uint8)
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_REAL, 0.02)
        try:
            {call}
        except KeyboardInterrupt:
            peak = [line for line in open("/proc/self/status") if "VmHWM" in line][0].split()[1]
            print(int(peak) < 2**21, table.sample())
    """
    assert run_python(code) == "True 1"


@linux_only
@pytest.mark.parametrize(
    "call",
    [
        "RobinHood, weights",
        "Urn(weights).sample, out=out, replace=False",
        "Urn(weights).sample, exclude=sparse.eye(1, len(weights)), out=out[None]",
        "sample, weights, out=out, replace=False",
        "sample, weights * 1e6, out=out, replace=False, log=True",
    ],
)
def test_a_signal_ends_one_long_row_or_build(run_python, call):
    """No Python code runs between the call's return and the keeping of its result."""
    if "sparse" in call:
        pytest.importorskip("scipy")
    code = f"""
        import operator, signal
        from functools import partial
        import numpy as np
        from aliastable import RobinHood, Urn, sample
        {"from scipy import sparse" * ("sparse" in call)}

        weights, out = np.random.default_rng(0).random(2**23), np.full(2**23, -1, "i4")
        call, results = partial({call}), []
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_REAL, 0.02)
        try:
            results.extend(map(operator.call, [call]))
        except KeyboardInterrupt:
            print(results, out[-1])
    """
    assert run_python(code) == "[] -1"


@linux_only
@pytest.mark.parametrize(
    "call",
    [
        "table.sample, rng=Stream(1).spawn(1)[0]",
        "table.sample, 5",
        "Urn({'a': 1}).__getitem__, 'a'",
    ],
)
def test_a_child_forked_during_another_threads_first_draw_does_not_hang(run_python, call):
    """One-time set-up lets go of the GIL while it holds a lock. The fork aims at that moment."""
    code = f"""
        import operator, os, signal, threading
        from functools import partial
        from aliastable import Stream, Urn, Vose

        table = Vose([1, 2])
        draw = partial({call})
        # No Python code runs between the two, so the draw starts while this thread wants the GIL.
        steps = map(operator.call, [partial(sum, range(1_500_000)), draw])
        threading.Thread(target=list, args=(steps,)).start()
        children = []
        for _ in range(8):
            sum(range(50_000))
            if (child := os.fork()) == 0:
                signal.alarm(5)
                draw()
                os._exit(0)
            children.append(child)
        print(max(os.waitpid(child, 0)[1] for child in children))
    """
    assert run_python(code) == "0"


def test_a_bit_source_at_shutdown_does_not_panic(run_python):
    code = """
        import os
        from aliastable import BitSource, Vose

        class Last:
            def __del__(self, table=Vose([1, 2]), source=BitSource(os.urandom), write=os.write):
                try:
                    table.sample(50_000, rng=source)
                except RuntimeError:
                    pass
                write(1, b"no panic")

        last = Last()
    """
    assert run_python(code) == "no panic"


LIMITED = """
    import os, pickle, resource, sys
    import numpy as np
    import aliastable
    from aliastable import BitSource, RowTables, Stream, Table, Urn, Vose

    weights = np.random.default_rng(0).random(2**20)
    table = Vose(weights, labels=range(len(weights)))
    data, out = table.to_bytes(), np.zeros(2**20, np.int32)
    rows = RowTables(weights.reshape(-1, 4))
    row_data, listed = rows.to_bytes(), weights.tolist()
    urn, ids, graph = Urn(weights), np.arange(2**19), RowTables(np.ones((4, 4)))

    def within(headroom, call):
        used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + headroom, resource.RLIM_INFINITY))
        try:
            call()
            return "done"
        except MemoryError:
            return "refused"
        finally:
            resource.setrlimit(resource.RLIMIT_AS, (resource.RLIM_INFINITY,) * 2)
"""
# So that allocators hold nothing in reserve, and the limit means the same at every step.
STRICT_MALLOC = {
    "MALLOC_MMAP_THRESHOLD_": "131072",
    "MALLOC_ARENA_MAX": "1",
    "MIMALLOC_ARENA_RESERVE": "0",
}


@linux_only
@pytest.mark.parametrize(
    "call",
    [
        "Vose(listed)",
        "aliastable.RobinHood(weights)",
        "aliastable.CondensedTable(weights)",
        "RowTables(weights.reshape(-1, 4))",
        "RowTables(weights, indptr=[0, 2**20], indices=out)",
        "Table.from_bytes(data), RowTables.from_bytes(row_data)",
        "table.to_bytes(), table.probabilities, table.accept, table.alias",
        "table.sample(2**20), table.choice(2**20), table.lookup(weights)",
        "table.sample(rng=BitSource(os.urandom))",
        "Stream(1).spawn(250_000)",
        "table.sample(rng=Stream(1).child(ids, 'a', ids))",
        "Urn(listed).min_weight, Vose(weights, log=True)",
        "urn.weights, urn[:], urn.quantile(weights), pickle.dumps(urn)",
        "urn.__setitem__(slice(None), weights), urn.__setitem__(ids, 1)",
        "urn.sample(2**18, replace=False, exclude=ids)",
        "aliastable.sample(weights, 2**17, replace=False, log=True)",
        "aliastable.sample(weights.reshape(2, -1), 2**16, replace=False)",
        "graph.walks(ids[: 2**16] % 4, 8, q=2)",
    ],
)
def test_a_failed_allocation_is_a_memory_error(run_python, call):
    code = f"""
    steps = [2**20 * step for step in (*range(1, 40, 3), 200)]
    print(*sorted({{within(headroom, lambda: ({call})) for headroom in steps}}))
    """
    assert run_python(LIMITED + code, **STRICT_MALLOC) == "done refused"


@linux_only
@pytest.mark.parametrize("flat", ["np.broadcast_to(1.0, 2**31)", "range(2**31)"])
@pytest.mark.parametrize(
    ("indptr", "answer"), [([0, 2**30, 2**31], "refused"), ([0, 2**31], "too many weights")]
)
def test_flat_weights_have_a_limit_for_each_row_alone(run_python, flat, indptr, answer):
    """Two rows get as far as asking for memory. One that is too long is refused before that."""
    code = f"""
    try:
        print(within(2**26, lambda: RowTables({flat}, indptr={indptr})))
    except ValueError as error:
        print(error)
    """
    assert run_python(LIMITED + code, **STRICT_MALLOC).startswith(answer)


@linux_only
@pytest.mark.usefixtures("on_threads")
def test_a_call_finishes_when_its_threads_cannot_start(run_python):
    code = """
    helpers = aliastable._core._helpers_called()
    print(within(2**24, lambda: table.sample(out=out, rng=1, threads=2)))
    assert aliastable._core._helpers_called() > helpers
    print(np.array_equal(out, table.sample(len(out), rng=1, threads=1)))
    """
    assert run_python(LIMITED + code, RUST_MIN_STACK=str(2**30)).split() == ["done", "True"]


@linux_only
def test_a_refused_choice_of_objects_gives_its_memory_back(run_python):
    code = """
    def refused():
        try:
            table.choice(10**8, rng="no generator")
        except TypeError:
            pass

    print(within(10**9, lambda: [refused() for _ in range(4)]))
    """
    assert run_python(LIMITED + code) == "done"


@linux_only
@pytest.mark.parametrize("sampler", ["Vose", "Urn"])
def test_a_signal_ends_a_long_choice_of_objects(run_python, sampler):
    code = f"""
        import signal, sys
        from aliastable import {sampler}

        label = object()
        sampler = {sampler}([1], labels=[label])

        def stop(*_):
            if sys.getrefcount(label) > 100:
                raise KeyboardInterrupt(sys.getrefcount(label))

        signal.signal(signal.SIGALRM, stop)
        signal.setitimer(signal.ITIMER_REAL, 0.001, 0.001)
        try:
            sampler.choice(2**25)
        except KeyboardInterrupt as stopped:
            signal.setitimer(signal.ITIMER_REAL, 0)
            print(stopped.args[0] < 2**25, sys.getrefcount(label) < 100)
    """
    assert run_python(code) == "True True"


@linux_only
def test_a_signal_ends_a_long_call_in_a_child_that_another_thread_forked(run_python):
    """That thread is the child's main one. It also is the first to import the package."""
    code = """
        import os, signal, threading
        import numpy as np

        def is_interrupted():
            from aliastable import Vose

            out = np.zeros(2**32, np.uint8)
            signal.signal(signal.SIGALRM, signal.default_int_handler)
            signal.setitimer(signal.ITIMER_REAL, 0.02)
            try:
                Vose([0, 1]).sample(out=out, threads=1)
            except KeyboardInterrupt:
                return out[-1] == 0

        def fork():
            import aliastable

            if (child := os.fork()) == 0:
                os._exit(7 if is_interrupted() else 1)
            print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))

        thread = threading.Thread(target=fork)
        thread.start(), thread.join()
        print(is_interrupted())
    """
    assert run_python(code).split() == ["7", "True"]
