"""A compiled function gives the results, and leaves the states, that its `py_func` would."""

import gc
import sys
import time
import weakref
from concurrent.futures import ThreadPoolExecutor

import aliastable
import numba
import numpy as np
import pytest
from aliastable import RowTables, Stream, Urn, Vose
from numba import njit, prange
from numba.core.errors import TypingError
from reference import zipf

GRAPH = RowTables([[0, 9, 1], [5, 0, 5], [0, 0, 0]])


def state(thing):
    if isinstance(thing, Stream):
        return thing.__reduce__()
    return (thing.weights.tolist(), thing.total) if isinstance(thing, Urn) else None


def outcome(function, arguments):
    try:
        result = function(*arguments)
    except Exception as error:
        result = type(error), str(error)
    return result, list(map(state, arguments))


def compare(function, make):
    """Compiled and interpreted calls take turns, beside interpreted ones alone."""
    mixed, plain = make(), make()
    for turn in (function, function.py_func, function):
        expected = outcome(function.py_func, plain)
        assert outcome(turn, mixed) == expected
    return expected[0]


@njit
def draws(sampler, stream):
    return [sampler.sample(rng=stream) for _ in range(300)], len(sampler), stream.position


def test_draws(any_cls):
    compare(draws, lambda: (any_cls(zipf(70_000), labels=range(1, 70_001)), Stream(1)))


@njit
def step(graph, row, stream):
    return graph.sample(row, rng=stream), len(graph)


@njit
def walk(graph, empty, stream):
    nodes = [0]
    for _ in range(50):
        nodes.append(graph.sample(nodes[-1], rng=stream, empty=empty))
    return nodes


def test_rows():
    assert compare(walk, lambda: (GRAPH, -7, Stream(1)))[-1] == -7
    assert compare(walk, lambda: (GRAPH, 0, Stream(1)))[0] is ValueError
    results = [compare(step, lambda row=row: (GRAPH, row, Stream(1)))[0] for row in (1, 2, 3, -1)]
    assert results[1:] == [ValueError, IndexError, IndexError]


def test_mapped_tables(cls, tmp_path):
    for built, function, more in ((cls(zipf(300)), draws, ()), (GRAPH, walk, (-1,))):
        built.save(tmp_path / "file")
        mapped = type(built).load(tmp_path / "file", mmap=True)
        assert function(mapped, *more, Stream(1)) == function(built, *more, Stream(1))
        with open(tmp_path / "file", "r+b") as file:
            file.write(np.random.default_rng(0).bytes((tmp_path / "file").stat().st_size))
        try:
            drawn = function(mapped, *more, Stream(1))
        except ValueError:
            continue
        assert max(drawn if more else drawn[0]) < len(built)


@njit
def halve(rates, stream):
    for _ in range(200):
        if rates.total == 0:
            break
        event = rates.sample(rng=stream)
        rates[event] *= 0.5
        rates[-1] = event


@njit
def write(urn, index, weight):
    urn[index] = weight
    return urn[index]


@pytest.mark.parametrize(
    ("index", "weight", "expected"),
    [
        (1, 2.5, 2.5),
        (np.int8(-3), 7, 7),
        (np.uint64(2), np.float32(0.5), 0.5),
        (3, 1.0, IndexError),
        (-4, 1.0, IndexError),
        (0, -1.0, ValueError),
        (0, np.nan, ValueError),
        (0, 1e308, ValueError),
    ],
)
def test_subscripts(index, weight, expected):
    result = compare(write, lambda: (Urn([1, 1, 1e308]), index, weight))
    assert expected == (result[0] if isinstance(result, tuple) else result)


def test_urns():
    compare(halve, lambda: (Urn(zipf(100)), Stream(1)))
    for weights in ([0, 0], []):
        assert compare(draws, lambda w=weights: (Urn(w), Stream(1)))[0] is ValueError
    with pytest.raises(TypeError, match="index would pass for a label"):
        write(Urn({0: 1}), 0, 1.0)
    with pytest.raises(IndexError):
        write(Urn([1, 2]), np.uint64(2**64 - 1), 1.0)


@njit
def once(weights, log, stream):
    return [aliastable.sample(weights, log=log, rng=stream) for _ in range(50)]


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("log", [False, True])
def test_one_row(dtype, log):
    rows = [zipf(100), zipf(5000), [1], [1, -1], [1, np.nan], [0, 0], [-np.inf], []]
    for row in [*(np.array(row, dtype) for row in rows), zipf(99).astype(dtype)[::-2]]:
        compare(once, lambda row=row: (row, log, Stream(1)))


def test_defaults_of_the_compiled_function_itself():
    @njit
    def passing(graph, row, rng=None, empty=None, log=False):
        return graph.sample(1, rng=rng, empty=empty), aliastable.sample(row, log=log, rng=rng)

    assert passing(RowTables([[1, 0], [0, 1]]), np.array([0.0, 1])) == (1, 1)


def test_a_loop_counts_no_references():
    """Threads would fight over the counts."""

    @njit
    def loop(table, urn, stream, count):
        for _ in range(count):
            urn[table.sample(rng=stream)] = urn[urn.sample(rng=stream)] / urn.total

    loop(Vose([1]), Urn([1]), Stream(1), 1)
    body = loop.inspect_llvm(loop.signatures[0]).split("\n}\n")[0]
    assert "aliastable_draw_urn" in body and body.count("call void @NRT_incref") <= 3


def test_rng_may_be_left_out():
    @njit
    def unseeded(table, urn, graph, row):
        return table.sample(), urn.sample(rng=None), graph.sample(0), aliastable.sample(row)

    row = np.ones(1000)
    results = [unseeded(Vose(row), Urn(row), RowTables([row]), row) for _ in range(5)]
    assert all(len(set(column)) > 1 for column in zip(*results, strict=True))


@njit
def children(table, stream, name):
    child = stream.child(name)
    return table.sample(rng=child), table.sample(rng=stream.child(name, -1, 2)), child.position


@pytest.mark.parametrize("name", [0, -5, np.uint8(5), np.uint64(2**64 - 1), -(2**63)])
def test_children(name):
    compare(children, lambda: (Vose(np.ones(10**5)), Stream(1), name))


def test_a_stream_that_cannot_draw(forked):
    table, stream = Vose([1, 1]), Stream(1)
    for sampler in (table, Urn([1, 1])):
        assert compare(draws, lambda s=sampler: (s, Stream(1, position=2**63 - 2)))[0] is ValueError
    step(GRAPH, 0, stream), once(np.ones(2), False, stream), children(table, stream, 1)
    for call in (
        lambda: draws(table, stream),
        lambda: draws(Urn([1]), stream),
        lambda: step(GRAPH, 0, stream),
        lambda: once(np.ones(2), False, stream),
    ):
        with pytest.raises(RuntimeError, match="inherited by fork"):
            forked(call)
    assert forked(lambda: children(table, stream, 1)) == children(table, stream, 1)


def test_objects_are_passed_on_and_returned():
    @njit
    def pass_on(table, urn, stream):
        child = stream.child(1)
        draws(table, child)
        return table, urn, child, child

    table, urn = Vose({"a": 1}), Urn([1])
    same_table, same_urn, child, again = pass_on(table, urn, Stream(1))
    assert same_table is table and same_urn is urn and child is again
    expected = Stream(1).child(1)
    expected.position = 300
    assert state(child) == state(expected)


TABLE = Vose([1])


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda urn, stream: TABLE.sample(), "pass them as arguments"),
        (lambda urn, stream: urn.sample(5), "has only urn, rng"),
        (lambda urn, stream: urn.sample(rng=42), "rng must be a Stream"),
        (lambda urn, stream: urn.sample(replace=False), "replace"),
        (lambda urn, stream: urn.choice(), "choice"),
        (lambda urn, stream: urn is urn, "cannot compare"),
        (lambda urn, stream: urn[0.5], "must be an int"),
        (lambda urn, stream: urn[True], "must be an int"),
        (lambda urn, stream: stream.child("a"), "must be an int"),
        (lambda urn, stream: stream.child(), "at least one name"),
        (lambda urn, stream: aliastable.sample(np.ones((2, 2))), "flat array"),
        (lambda urn, stream: aliastable.sample(np.arange(2)), "float32 or float64"),
    ],
)
def test_other_uses_do_not_compile(function, message):
    with pytest.raises(TypingError, match=message):
        njit(function)(Urn([1]), Stream(1))


@njit(parallel=True)
def in_parallel(urn, rows, stream, shared):
    own, dealt = np.full(len(rows), -1), np.full(len(rows), -1)
    for i in prange(len(rows)):
        child = stream.child(i)
        own[i] = aliastable.sample(rows[i], rng=child) + 1000 * urn.sample(rng=child)
        dealt[i] = urn.sample(rng=shared)
    return own, dealt


@njit(parallel=True)
def thread_ids():
    """Each iteration is long enough for every thread to get some."""
    ids = np.empty(64, np.int64)
    for i in prange(64):
        ids[i] = numba.get_thread_id() + (np.sort(np.random.random(20_000))[0] > 1)
    return ids


@pytest.fixture(params=[1, 2])
def threads(request):
    if request.param > numba.config.NUMBA_NUM_THREADS:
        pytest.skip("needs two CPUs")
    numba.set_num_threads(request.param)
    assert len(set(thread_ids())) == request.param
    yield
    numba.set_num_threads(numba.config.NUMBA_NUM_THREADS)


@pytest.mark.usefixtures("threads")
def test_prange():
    urn, rows = Urn(zipf(1000)), np.random.default_rng(0).random((20_000, 9))
    own, dealt = in_parallel(urn, rows, Stream(1), Stream(2))
    streams = Stream(1).child(range(len(rows)))
    expected = aliastable.sample(rows, rng=streams) + 1000 * urn.sample(rng=streams)
    assert np.array_equal(own, expected)
    assert np.array_equal(np.sort(dealt), np.sort(urn.sample(len(rows), rng=2)))


@pytest.mark.usefixtures("threads")
@pytest.mark.parametrize("row", [0, 999])
def test_an_exception_in_prange_fails_the_call(row):
    rows = np.ones((1000, 9))
    rows[row, 4] = -1
    with pytest.raises(ValueError, match="index 4 is negative"):
        in_parallel(Urn([1]), rows, Stream(1), Stream(2))
    assert in_parallel(Urn([1]), abs(rows), Stream(1), Stream(2))[0].min() == 0


@pytest.mark.usefixtures("threads")
def test_one_that_is_caught_does_not():
    @njit
    def attempt(urn, index):
        try:
            return urn[index]
        except Exception:
            return -1.0

    @njit(parallel=True)
    def look(urn):
        weights = np.empty(4)
        for i in prange(4):
            weights[i] = attempt(urn, i)
        return weights

    assert look(Urn([5, 6])).tolist() == [5, 6, -1, -1]


@njit
def scale(urn, index, factor):
    urn[index] *= factor


def draw_then_write(urn, stream):
    draws = np.empty(len(urn), np.int64)
    for i in prange(len(urn)):
        draws[i] = urn.sample(rng=stream.child(i))
    for i in prange(len(urn)):
        urn[i] = 1.0
    return list(draws)


def read_between_loops(urn, stream):
    for i in prange(len(urn)):
        scale(urn, i, 2)
    total, shares = urn.total, np.empty(len(urn))
    for i in prange(len(urn)):
        shares[i] = urn[i] / total
    return list(shares)


def read_in_a_loop(urn, stream):
    seen = np.empty((4, 3))
    for i in prange(4):
        scale(urn, urn.sample(rng=stream), 0.5)
        seen[i, 0], seen[i, 1], seen[i, 2] = urn.total, urn[9], stream.position
    return list(seen.ravel())


def write_unread(urn, stream):
    for each in (urn, urn):
        each[0] = 7.0
    return float(np.ones(3).sum())


@pytest.mark.parametrize(
    "function", [draw_then_write, read_between_loops, read_in_a_loop, write_unread]
)
def test_parallel_functions_keep_their_order(function):
    numba.set_num_threads(1)
    try:
        compare(njit(parallel=True)(function), lambda: (Urn([0] * 9 + [16]), Stream(1)))
    finally:
        numba.set_num_threads(numba.config.NUMBA_NUM_THREADS)


@pytest.mark.usefixtures("threads")
def test_a_stream_carries_out_the_exception_of_an_urn_in_a_typed_list():
    @njit(parallel=True)
    def each(urns, stream):
        for i in prange(len(urns)):
            urns[np.int64(i)].sample(rng=stream.child(i))

    with pytest.raises(ValueError, match="all weights are zero"):
        each(numba.typed.List([Urn([1]), Urn([1]), Urn([1]), Urn([0])]), Stream(1))


@pytest.mark.filterwarnings("ignore::numba.NumbaPendingDeprecationWarning")
def test_a_failed_call_leaves_alone_a_list_that_another_is_using():
    @njit(nogil=True)
    def wait(urns, fails):
        if fails:
            raise KeyError("mine")
        urns[0][0] = 1
        while urns[0][1] == 0:
            pass
        return urns[0].total

    urns = [Urn([0, 0])]
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(wait, urns, False)
        while urns[0][0] == 0 and not waiting.done():
            time.sleep(0.001)
        with pytest.raises(KeyError):
            wait(urns, True)
        urns[0][1] = 2
    assert waiting.result() == 3


def test_an_exception_keeps_no_argument_alive():
    @njit
    def own_error(urn, row, stream):
        halve(urn, stream)
        if len(row):
            raise KeyError("mine")

    @njit
    def our_error(urn, row, stream):
        kept = [urn, urn]
        return kept[aliastable.sample(row, rng=stream)].total

    for function in (own_error, our_error):
        urn, row = Urn([1, 1]), np.array([1.0, -1.0])
        reference = weakref.ref(urn)
        with pytest.raises((KeyError, ValueError)):
            function(urn, row, Stream(1))
        del urn, row
        gc.collect()
        assert reference() is None


def test_a_handle_that_outlives_its_call_keeps_its_urn_and_the_indices():
    @njit
    def keep(kept, urn):
        kept.append(urn)
        raise KeyError("mine")

    urn = Urn({"a": 1, "b": 2})
    kept, reference = numba.typed.List([urn]), weakref.ref(urn)
    with pytest.raises(RuntimeError, match="compiled code holds this urn"):
        del urn["a"]
    urn.extend({"c": 4})
    del urn
    gc.collect()
    assert njit(lambda kept: kept[0].total)(kept) == 7
    urn = reference()
    kept.clear()
    del urn["a"]
    with pytest.raises(KeyError, match="mine"):
        keep(kept, Urn([3]))
    assert kept[0].total == 3


def test_an_object_that_only_the_running_function_holds_stays_alive():
    draws(Urn([1]), Stream(1))
    kind = numba.typeof(Urn([1]))

    @njit
    def outlive(stream):
        with numba.objmode(urn=kind):
            urn = Urn([0, 1, 0])
        with numba.objmode():
            gc.collect()
        return urn.sample(rng=stream)

    assert outlive(Stream(1)) == 1


linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")


@linux_only
def test_ten_million_children_leak_nothing():
    @njit
    def many(table, stream, count):
        total = 0
        for i in range(count):
            total += table.sample(rng=stream.child(i))
        return total

    def resident():
        with open("/proc/self/statm") as file:
            return int(file.read().split()[1]) * 4096

    many(Vose([0, 1]), Stream(1), 1)
    before = resident()
    assert many(Vose([0, 1]), Stream(1), 10**7) == 10**7
    assert resident() - before < 2**23


def test_the_cache_serves_this_release_alone(run_python, tmp_path):
    (tmp_path / "loops.py").write_text(
        "import aliastable, numba\n"
        "inner = numba.njit(lambda row: aliastable.sample(row))\n"
        "@numba.njit(cache=True)\n"
        "def draw(table, stream): return table.sample(rng=stream.child(3))\n"
        "@numba.njit(cache=True)\n"
        "def once(row): return inner(row)\n"
    )
    code = """
        import sys
        import aliastable, numpy as np
        assert "numba" not in sys.modules
        aliastable.__version__ = sys.argv[1]
        from loops import draw, once

        table, stream = aliastable.Vose(np.ones(10**5)), aliastable.Stream(1)
        assert once(np.array([0.0, 1])) == 1 and draw(table, stream) == draw.py_func(table, stream)
        print(len(draw.stats.cache_hits), len(once.stats.cache_hits))
    """
    assert [run_python(code, version) for version in "1122"] == ["0 0", "1 1", "0 0", "1 1"]


@linux_only
def test_compiled_threads_write_while_python_draws_and_forks(run_python):
    code = """
        import os, signal, threading
        import numba, numpy as np
        from aliastable import Urn

        @numba.njit(nogil=True)
        def churn(urn, stop, index):
            while stop.total == 0:
                urn[index] = 1 + urn.sample() % 7

        weights = np.resize([1.0, 0.0], 5000)
        urn, stop, codes = Urn(weights), Urn([0]), set()
        churn(urn, Urn([1]), 0)
        threads = [threading.Thread(target=churn, args=(urn, stop, i)) for i in (0, 4998)]
        [thread.start() for thread in threads]
        while urn[0] == 1 or urn[4998] == 1:
            pass
        for _ in range(30):
            assert not (urn.sample(5000) % 2).any()
            if (child := os.fork()) == 0:
                signal.alarm(20)
                urn[2] = 5
                os._exit(7 if urn.total == Urn(urn.weights).total else 1)
            codes.add(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
        stop[0] = 1
        print(codes)
    """
    assert run_python(code) == "{7}"
