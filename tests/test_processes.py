"""Forks, signals and failing allocations, each in an interpreter of its own."""

import multiprocessing
import sys

import pytest

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")


@pytest.mark.parametrize("method", multiprocessing.get_all_start_methods())
def test_unseeded_workers_draw_different_values(run_python, method):
    code = """
        import multiprocessing, sys
        from aliastable import Vose

        table = Vose([1] * 1000)
        items = table.draws()
        table.sample(), next(items)

        def draw(queue):
            queue.put(tuple(next(items) for _ in range(6)))
            queue.put(tuple(table.sample() for _ in range(6)))
            queue.put(tuple(table.sample(6)))

        if __name__ == "__main__":
            context = multiprocessing.get_context(sys.argv[1])
            context.set_forkserver_preload(["__main__"]) if sys.argv[1] == "forkserver" else None
            queue = context.Queue()
            for _ in range(3):
                context.Process(target=draw, args=(queue,)).start()
            draw(queue)
            print(len({queue.get(timeout=60) for _ in range(12)}))
    """
    assert run_python(code, method) == "12"


@linux_only
def test_a_child_forked_while_threads_draw_does_not_hang(run_python):
    code = """
        import os, signal, threading
        import numpy as np
        from aliastable import BitSource, Stream, Vose

        weights, stream, stop = np.ones(50_000), Stream(1).spawn(1)[0], threading.Event()
        table, source = Vose(weights), BitSource(os.urandom)
        items = table.draws()

        def work(source):
            global table
            table.sample(600_000, rng=stream), table.sample(5000, rng=source)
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
@pytest.mark.parametrize(
    "call",
    [
        "table.sample(out=out, rng=stream, threads=1)",
        "table.sample(out=out, rng=stream)",
        "table.sample(out=out, rng=BitSource(os.urandom))",
        "RowTables([[0, 1]]).sample(0, out=out, rng=stream)",
        "Vose([1], labels=np.ones(1, 'u1')).choice(2**32, rng=stream)",
        "Vose([1], labels=['a']).choice(2**28, rng=stream)",
    ],
)
def test_a_signal_ends_a_long_call_part_way(run_python, call):
    """Memory is touched only as it is filled, so its peak shows how far the call got."""
    code = f"""
        import os, signal
        import numpy as np
        from aliastable import BitSource, RowTables, Stream, Vose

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
@pytest.mark.parametrize("call", ["table.sample, rng=Stream(1).spawn(1)[0]", "table.sample, 5"])
def test_a_child_forked_during_another_threads_first_draw_does_not_hang(run_python, call):
    """One-time set-up lets go of the GIL while it holds a lock. The fork aims at that moment."""
    code = f"""
        import operator, os, signal, threading
        from functools import partial
        from aliastable import Stream, Vose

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
    from aliastable import BitSource, RowTables, Stream, Table, Vose

    weights = np.random.default_rng(0).random(2**20)
    table = Vose(weights, labels=range(len(weights)))
    data, out = table.to_bytes(), np.zeros(2**20, np.int32)
    rows = RowTables(weights.reshape(-1, 4))
    row_data, listed = rows.to_bytes(), weights.tolist()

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
        "Stream(1).spawn(50_000)",
    ],
)
def test_a_failed_allocation_is_a_memory_error(run_python, call):
    code = f"""
    steps = [2**20 * step for step in (*range(1, 40, 3), 200)]
    print(*sorted({{within(headroom, lambda: ({call})) for headroom in steps}}))
    """
    assert run_python(LIMITED + code, **STRICT_MALLOC) == "done refused"


@linux_only
def test_a_call_finishes_when_its_threads_cannot_start(run_python):
    code = """
    print(within(2**24, lambda: table.sample(out=out, rng=1, threads=2)))
    print(np.array_equal(out, table.sample(len(out), rng=1, threads=1)))
    """
    assert run_python(LIMITED + code, RUST_MIN_STACK=str(2**30)).split() == ["done", "True"]
