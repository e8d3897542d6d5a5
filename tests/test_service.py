"""The bridge, through the separately built extension in examples/service."""

import contextlib
import ctypes
import gc
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection

import pytest
from aliastable import RowTables, Stream, Urn, Vose
from loot_service import Service, adverts_for, deal, drops, stroll
from reference import zipf


def ask(connection, path="/loot"):
    connection.request("GET", path)
    response = connection.getresponse()
    assert response.status == 200
    return response.read().decode()


def test_python_and_rust_share_one_stream_and_the_handles_outlive_their_objects(cls):
    table, stream = cls(zipf(300)), Stream(4)
    expected = table.sample(5060, rng=4).tolist()
    assert drops(table, stream, 5000) + table.sample(10, rng=stream).tolist() == expected[:5010]

    service = Service(table, [str(outcome) for outcome in range(300)], stream)
    del table, stream
    gc.collect()
    connection = HTTPConnection("127.0.0.1", service.port)
    assert [int(ask(connection)) for _ in range(50)] == expected[5010:]


def test_every_answer_through_a_thousand_swaps_is_from_a_live_table():
    """Table number k can only draw k."""
    names = [str(number) for number in range(1001)]
    service, begun, done = Service(Vose([1] + [0] * 1000), names, Stream(1)), 0, 0
    answered = threading.Semaphore(0)

    def client():
        connection, answers = HTTPConnection("127.0.0.1", service.port), set()
        for _ in range(200_000):
            oldest, answer, newest = done, int(ask(connection)), begun
            assert oldest <= answer <= newest
            answers.add(answer)
            answered.release()
            if oldest == 1000:
                break
        return answers

    with ThreadPoolExecutor(3) as pool:
        clients = [pool.submit(client) for _ in range(3)]
        for begun in range(1, 1001):
            service.swap(Vose([0] * begun + [1] + [0] * (1000 - begun)), names)
            done = begun
            # Keeps the load going, by waiting for answers newer than the last swap.
            while answered.acquire(blocking=False):
                pass
            assert all(answered.acquire(timeout=30) for _ in range(4))
    assert set().union(*(client.result() for client in clients)) >= set(range(1, 1001))


@pytest.mark.skipif(sys.platform == "win32", reason="needs usleep")
def test_requests_are_answered_while_python_holds_the_gil():
    stream = Stream(1)
    service = Service(Vose([1]), ["coin"], stream)
    client = f"""
from http.client import HTTPConnection
connection = HTTPConnection("127.0.0.1", {service.port})
input()
for _ in range(200):
    connection.request("GET", "/loot")
    assert connection.getresponse().read() == b"coin"
"""
    # Calls through `PyDLL` keep the GIL, and with this interval nothing takes it away.
    libc, interval, deadline = ctypes.PyDLL(None), sys.getswitchinterval(), time.monotonic() + 60
    with subprocess.Popen([sys.executable, "-c", client], stdin=subprocess.PIPE) as process:
        sys.setswitchinterval(1000)
        try:
            libc.write(process.stdin.fileno(), b"\n", ctypes.c_size_t(1))
            while stream.position < 200 and time.monotonic() < deadline:
                libc.usleep(10_000)
            served = stream.position
        finally:
            sys.setswitchinterval(interval)
    assert (served, process.returncode) == (200, 0)


def test_wrong_objects_and_errors_cross_over():
    table, stream = Vose([1]), Stream(1, position=2**63 - 1)
    for wrong in (None, [1], stream, Vose, RowTables([[1]])):
        with pytest.raises(TypeError, match=r"expected an aliastable\.Table"):
            drops(wrong, stream, 1)
    with pytest.raises(TypeError, match=r"expected an aliastable\.Stream"):
        drops(table, table, 1)
    with pytest.raises(ValueError, match="ends"):
        drops(table, stream, 2)


def test_rust_cannot_draw_from_an_inherited_stream_either(forked):
    table, stream = Vose(zipf(300)), Stream(1)
    with pytest.raises(RuntimeError, match="inherited by fork"):
        forked(lambda: drops(table, stream, 5))
    child = stream.spawn(1)[0]
    assert forked(lambda: drops(table, child, 5)) == table.sample(5, rng=child).tolist()


def test_another_version_of_the_bridge_is_named():
    signature = ctypes.PYFUNCTYPE(ctypes.py_object, *[ctypes.c_void_p] * 3)
    version, name = ctypes.c_uint32(99), ctypes.c_char_p(b"aliastable.Table")

    class FromTheFuture:
        def _capsule(self):
            return signature(("PyCapsule_New", ctypes.pythonapi))(ctypes.byref(version), name, None)

    with pytest.raises(ImportError, match=r"version mismatch.* 99"):
        drops(FromTheFuture(), Stream(1), 1)


def test_an_outcome_set_to_zero_is_never_served_afterwards():
    urn, retired = Urn([1] * 301), 0
    service, answered = Service(Vose([1]), ["coin"], Stream(1), urn), threading.Semaphore(0)

    def client():
        connection, answers = HTTPConnection("127.0.0.1", service.port), set()
        for _ in range(200_000):
            before, answer = retired, int(ask(connection, "/advert"))
            assert answer >= before
            answers.add(answer)
            answered.release()
            if before == 300:
                break
        return answers

    with ThreadPoolExecutor(3) as pool:
        clients = [pool.submit(client) for _ in range(3)]
        for outcome in range(300):
            urn[outcome] = 0
            retired = outcome + 1
            while answered.acquire(blocking=False):
                pass
            assert all(answered.acquire(timeout=30) for _ in range(3))
    assert len(set().union(*(client.result() for client in clients))) > 100


def test_rust_reads_writes_and_draws_on_pythons_own_urn():
    urn, stream = Urn(zipf(300), labels=range(1, 301)), Stream(1)
    users = Stream(1).child("adverts", range(200))
    assert adverts_for(urn, stream, range(200)) == urn.sample(rng=users).tolist()
    hand = urn.sample(290, replace=False, rng=1).tolist()
    assert deal(urn, stream, 290) == list(zip(hand, zipf(300)[hand], strict=True))
    assert not urn.weights[hand].any()
    with pytest.raises(ValueError, match="11 wanted, but 10 left"):
        deal(urn, stream, 11)
    with pytest.raises(ValueError, match="ends"):
        deal(urn, Stream(1, position=2**63 - 1), 2)
    assert stream.position == 290


def test_a_handle_holds_the_indices_still():
    urn = Urn({"a": 0})
    service = Service(Vose([1]), ["coin"], Stream(1), urn)
    with pytest.raises(RuntimeError, match="holds this urn"):
        del urn["a"]
    urn.extend({"b": 1})
    assert ask(HTTPConnection("127.0.0.1", service.port), "/advert") == "1"
    del service
    del urn["a"]


def test_built_loaded_and_mapped_tables_cross_over(cls, tmp_path):
    table, graph = cls(zipf(300)), RowTables(zipf(900).reshape(30, 30))
    table.save(tmp_path / "table"), graph.save(tmp_path / "graph")
    for mmap in (False, True):
        opened = (
            cls.load(tmp_path / "table", mmap=mmap),
            RowTables.load(tmp_path / "graph", mmap=mmap),
        )
        assert drops(opened[0], Stream(1), 500) == table.sample(500, rng=1).tolist()
        assert stroll(opened[1], Stream(1), 3, 500) == graph.walks(3, 500, rng=1).tolist()
    with pytest.raises(IndexError, match="row 30 is out of range"):
        stroll(graph, Stream(1), 30, 5)
    for path in tmp_path.iterdir():
        with open(path, "r+b") as file:
            file.write(b"\xfe" * path.stat().st_size)
    assert max(drops(opened[0], Stream(1), 500)) < 300
    with contextlib.suppress(ValueError):
        assert max(stroll(opened[1], Stream(1), 3, 500)) < 30
