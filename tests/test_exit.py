"""The interpreter exits with 0, whichever call a daemon thread is in."""

import os
import platform
import sys

import pytest

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")

# Each line of calls gets a process, and in it a thread that makes no other call: any guarded call
# would protect the thread for life. Prints the calls that did not exit with 0.
SCRIPT = """
    import copy, fractions, gc, os, pickle, signal, sys, threading, time, weakref
    import numpy as np
    from aliastable import *
    from aliastable import _core

    under_way, ballast = threading.Event(), []

    def linger(*args, **kwargs):
        while threading.current_thread().daemon:
            under_way.set()
            time.sleep(0.001)
        return 0

    def slow(*methods, base=object):
        return type("Slow", (base,), dict.fromkeys(methods, linger))()

    class Shutdown:
        '''Gives the thread time to ask for the GIL once the interpreter is finalising.'''

        def __del__(self, sleep=time.sleep):
            sleep(0.02)

    def watched(thing):
        references.append(weakref.ref(thing, linger))
        return thing

    def collect_after(allocations):
        gc.collect()
        ballast.extend([] for _ in range(100))
        gc.callbacks.append(linger)
        gc.set_threshold(gc.get_count()[0] + allocations)

    def loop(call):
        while True:
            exec(call, globals())
            under_way.set()

    threading.excepthook = lambda hook: (print(repr(hook.exc_value), flush=True), os._exit(1))
    index, iterable, array = slow("__index__"), slow("__iter__"), slow("__array__")
    number = slow("__float__", base=fractions.Fraction)
    weights, names, references = np.ones(40_000), list(map(str, range(40_000))), []
    table, urn = Vose(weights, labels=names), Urn(weights, labels=names)
    plain_urn, rows = Urn(weights), RowTables(weights.reshape(200, 200))
    data, row_data = table.to_bytes(), rows.to_bytes()

    for line in sys.argv[1:]:
        if (child := os.fork()) == 0:
            signal.alarm(30)
            stream, generator, last = Stream(1), np.random.default_rng(1), Shutdown()
            set_up, _, call = line.rpartition("; ")
            exec(set_up)
            call = compile(call, "call", "exec")
            threading.Thread(target=loop, args=(call,), daemon=True).start()
            under_way.wait()
            # The thread keeps this module's globals alive, but not those of `sys`.
            sys.last, last = last, None
            break
        if status := os.waitpid(child, 0)[1]:
            print(os.waitstatus_to_exitcode(status), line, flush=True)
"""

CALLS = {
    "builds": [
        "Vose({'a': 1})",
        "Vose(weights)",
        "RobinHood(weights.astype('f4'))",
        "SquareHistogram(weights, log=True)",
        "CondensedTable(weights, labels=names)",
        "RowTables(weights.reshape(-1, 4))",
        "Urn(weights)",
    ],
    "draws": [
        "table.sample(256, rng=np.random.default_rng())",
        "table.sample(rng=generator)",
        "stream.child(names, 1)",
        "table.choice(1000)",
        "table.lookup(weights / 2)",
        "rows.sample([0, 1])",
        "rows.walks(0, 5000, q=2)",
        "urn.sample(5000, replace=False)",
        "urn.choice(5000, exclude=['7'])",
        "urn.quantile(weights)",
        "sample(weights)",
        "source = BitSource(os.urandom); table.sample(50_000, rng=source)",
    ],
    "members": [
        "table.probabilities",
        "table.accept",
        "table.alias",
        "histogram = SquareHistogram(weights); histogram.bounds",
        "table.to_bytes()",
        "Table.from_bytes(data)",
        "rows.to_bytes()",
        "RowTables.from_bytes(row_data)",
        "pickle.dumps(table)",
        "copy.copy(plain_urn)",
        "urn.weights",
        "plain_urn[:]",
        "plain_urn[:] = weights",
        "fresh = [Urn(weights) for _ in range(50)]; fresh and fresh.pop().min_weight",
    ],
    "slow arguments": [
        "Vose(iterable)",
        "Vose([number])",
        "Vose([1], labels=array)",
        "Urn(array)",
        "RowTables(iterable)",
        "RowTables([1], indptr=array)",
        "Table.from_bytes(data, labels=iterable)",
        "table.sample(index)",
        "table.sample(rng=index)",
        "table.choice(rng=index)",
        "table.choice(threads=index)",
        "table.draws(rng=index)",
        "table.lookup(array)",
        "rows.sample(array)",
        "rows.sample(0, empty=index)",
        "rows.walks(0, index)",
        "rows.walks(0, 2, p=number)",
        "urn.sample(exclude=iterable)",
        "urn.quantile(array)",
        "urn[slow('__hash__')]",
        "plain_urn[index:]",
        "plain_urn[0] = number",
        "sample(array)",
        "Stream(index)",
        "stream.child(array)",
        "Stream(1, position=index)",
        "stream.position = index",
        "stream.spawn(index)",
    ],
    "blocked readers": [
        "source = BitSource(linger); table.sample(rng=source)",
        "source = BitSource(linger); table.choice(50_000, rng=source)",
        "items = table.draws(rng=BitSource(linger)); next(items)",
    ],
    "finalisers": [
        "held = Vose([1], labels=[slow('__del__')]); del held",
        "held = CondensedTable([1], labels=[slow('__del__')]); del held",
        "held = Vose([1], labels=[slow('__del__')]).draws(); del held",
        "held = Vose([1], labels=[slow('__del__')]).labels; del held",
        "held = Urn([1], labels=[slow('__del__')]); del held",
        "held = BitSource(slow('__call__', '__del__')); del held",
        "held = watched(Urn([1])); del held",
    ],
    # Before 3.12, an allocation can start a collection, which runs any garbage's finalisers.
    "collections": [
        "collect_after(0) or Stream(1)",
        "collect_after(0) or stream.__copy__()",
        "collect_after(0) or table.draws()",
        "collect_after(0) or stream.child(1)",
    ],
}


@pytest.mark.parametrize("kind", CALLS)
def test_a_daemon_thread_does_not_abort_the_exit(run_python, kind):
    assert run_python(SCRIPT, *CALLS[kind]) == ""


@pytest.mark.usefixtures("on_threads")
def test_nor_does_one_that_has_helpers(run_python):
    set_up = "helpers = _core._helpers_called()"
    call = "table.sample(2**20).size / (_core._helpers_called() > helpers)"
    assert run_python(SCRIPT, f"{set_up}; {call}") == ""


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="there is no guard to turn off")
def test_without_the_guard_a_long_call_does_not_ask_for_signals(run_python):
    """A thread that asked during shutdown would be ended there, in the middle of the call."""
    code = """
        import os, sys, threading, time
        import numpy as np
        from aliastable import Urn, _core

        class Shutdown:
            def __init__(self, marks):
                self.marks, self.sleep, self.write = marks, time.sleep, os.write

            def __del__(self):
                # Long enough for the thread to have asked twice.
                self.sleep(0.1)
                before = self.marks.tobytes()
                for _ in range(200):
                    self.sleep(0.01)
                    if self.marks.tobytes() != before:
                        return self.write(1, b"still drawing")

        _core._turn_exit_guard_off()
        out = np.zeros(2**32, np.uint8)
        sys.last = Shutdown(out[:: 2**16])
        options = {"out": out, "threads": 1}
        threading.Thread(target=Urn([0, 1]).sample, kwargs=options, daemon=True).start()
        while not out[0]:
            time.sleep(0.001)
    """
    assert run_python(code) == "still drawing"
    if sys.version_info < (3, 14):
        # This shows that the guard was off.
        assert run_python(SCRIPT, "_core._turn_exit_guard_off(); Vose(iterable)") != ""
