"""`save`, `load`, and mapped tables in other processes."""

import copy
import errno
import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
import time
from dataclasses import replace
from multiprocessing.reduction import ForkingPickler
from pathlib import Path

import numpy as np
import pytest
from aliastable import BitSource, CondensedTable, RobinHood, RowTables, SquareHistogram, Table, Vose
from reference import Saved, zipf

DATA = Path(__file__).parent / "data"
GRAPH = RowTables(zipf(900).reshape(30, 30))
both_ways = pytest.mark.parametrize("mmap", [False, True])
on_unix = pytest.mark.skipif(sys.platform == "win32", reason="the promise is for Unix")
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


@pytest.fixture
def path(tmp_path):
    (tmp_path / "tables").mkdir()
    return tmp_path / "tables" / "table"


def mapped(table, path, **labels):
    table.save(path)
    return type(table).load(path, mmap=True, **labels)


def is_mapped(path):
    return str(path) in Path("/proc/self/maps").read_text()


def draws(table):
    if isinstance(table, Table):
        return table.choice(3000, rng=1).tolist()
    rows = np.arange(len(table))
    results = table.sample(rows, 9, rng=1), table.walks(rows, 9, q=2, rng=1)
    return [result.tolist() for result in (*results, *table.sample_distinct(rows, 3, rng=1))]


@both_ways
@pytest.mark.parametrize("n", [1, 5, 70_001])
def test_a_table_opens_as_it_was(cls, path, n, mmap):
    table = cls(zipf(n))
    table.save(path)
    opened = Table.load(path, mmap=mmap)
    assert type(opened) is cls and opened.nbytes == table.nbytes
    assert path.read_bytes() == table.to_bytes() == opened.to_bytes()
    assert draws(opened) == draws(table)
    assert np.array_equal(opened.probabilities, table.probabilities)


@both_ways
def test_rows_open_as_they_were(path, mmap):
    GRAPH.save(path)
    opened = RowTables.load(path, mmap=mmap)
    assert path.read_bytes() == GRAPH.to_bytes() == opened.to_bytes()
    assert draws(opened) == draws(GRAPH)


@on_linux
@pytest.mark.parametrize("table", [Vose([1, 2]), GRAPH], ids=repr)
def test_a_file_is_mapped_and_open_for_as_long_as_its_table_lives(path, table):
    table.save(path)
    before, loaded = os.listdir("/proc/self/fd"), type(table).load(path)
    assert not is_mapped(path)
    opened = type(table).load(path, mmap=True)
    assert is_mapped(path) and draws(opened) == draws(loaded)
    del opened
    assert not is_mapped(path) and os.listdir("/proc/self/fd") == before


@on_linux
@pytest.mark.parametrize("name", ["Vose", "CondensedTable", "rows-columns"])
def test_version_1_is_loaded_into_memory(name):
    old, load = DATA / f"version-1-{name}.bin", (RowTables if "rows" in name else Table).load
    opened = load(old, mmap=True)
    assert not is_mapped(old.resolve())
    assert opened.to_bytes() == (DATA / f"version-2-{name}.bin").read_bytes()


@both_ways
def test_labels_are_given_again(path, mmap):
    Vose({"a": 0, "b": 1}).save(path)
    assert Vose.load(path, labels=["a", "b"], mmap=mmap).choice() == "b"
    with pytest.raises(ValueError, match="labels"):
        Vose.load(path, mmap=mmap).choice()
    with pytest.raises(ValueError, match="labels"):
        Vose.load(path, labels=["a"], mmap=mmap)


def test_any_form_of_path(path, monkeypatch):
    monkeypatch.chdir(path.parent)
    for name in ("bare", b"bytes", Path("é"), "x" * 255):
        Vose([0, 1]).save(name)
        assert Table.load(name).sample() == 1
    assert len(os.listdir()) == 4
    for wrong in (None, 3):
        with pytest.raises(TypeError, match="PathLike"):
            Vose([1]).save(wrong)
    with pytest.raises(TypeError, match="mmap must be a bool"):
        Table.load("bare", mmap="r")


@both_ways
@pytest.mark.parametrize("table", [CondensedTable([1, 2, 3]), GRAPH], ids=repr)
def test_damage_is_named(path, table, mmap):
    data = table.to_bytes()
    for contents, message in [
        (b"", "cut short"),
        (data[:20], "cut short"),
        (data[:-1], "cut short"),
        (data + b"\0", "added to"),
        (data[:44] + bytes([data[44] ^ 1]) + data[45:], "changed"),
        (b"\x93NUMPY" + data, "foreign"),
        (replace(Saved.of(table), version=3).pack(), "version 3 is newer"),
        ((Vose([1]) if table is GRAPH else GRAPH).to_bytes(), "hold a"),
    ]:
        path.write_bytes(contents)
        with pytest.raises(ValueError, match=message):
            type(table).load(path, mmap=mmap)


@on_unix
def test_the_systems_errors_carry_the_path(path):
    save, load = Vose([1]).save, Table.load
    for call, where, code in [
        (load, path, errno.ENOENT),
        (save, path / "below", errno.ENOENT),
        (load, path.parent, errno.EISDIR),
        (save, path.parent, errno.EISDIR),
    ]:
        with pytest.raises(OSError) as caught:
            call(where)
        error = caught.value
        assert (error.errno, error.strerror, error.filename) == (
            code,
            os.strerror(code),
            str(where),
        )
        assert type(error) is type(OSError(code, ""))
    assert list(path.parent.parent.rglob("*")) == [path.parent]


@on_unix
def test_a_pipe_is_neither_replaced_nor_waited_for(path):
    os.mkfifo(path)
    for call in (Vose([1]).save, Table.load):
        with pytest.raises(ValueError, match="not a regular file"):
            call(path)
    assert path.is_fifo()


@on_unix
def test_permissions_and_links_are_as_after_a_plain_write(path):
    plain, link = path.with_name("plain"), path.with_name("link")
    plain.write_bytes(b"")
    Vose([1]).save(path)
    assert path.stat().st_mode == plain.stat().st_mode
    path.chmod(0o640)
    link.symlink_to(path)
    Vose([1, 2]).save(link)
    assert link.is_symlink() and len(Table.load(path)) == 2
    assert path.stat().st_mode & 0o777 == 0o640


@on_unix
def test_a_write_that_fails_leaves_only_the_old_file(path, run_python):
    Vose([1, 2]).save(path)
    code = """
        import resource, sys, numpy, aliastable
        resource.setrlimit(resource.RLIMIT_FSIZE, (3_000_000, 3_000_000))
        try:
            aliastable.Vose(numpy.ones(10**6)).save(sys.argv[1])
        except OSError as error:
            print(error.errno, error.filename)
    """
    assert run_python(code, path) == f"{errno.EFBIG} {path}"
    assert list(path.parent.iterdir()) == [path] and len(Table.load(path)) == 2


@on_unix
@pytest.mark.parametrize("name", ["SIGKILL", "SIGINT"])
def test_a_save_that_is_stopped_in_the_middle_leaves_the_old_file(path, name):
    old = mapped(Vose([1, 2]), path)
    code = f"""if True:
        import signal, numpy, aliastable
        signal.signal(signal.SIGINT, signal.default_int_handler)
        aliastable.Vose(numpy.ones(2 * 10**7)).save({str(path)!r})
    """
    with subprocess.Popen([sys.executable, "-c", code], stderr=subprocess.PIPE) as saver:
        while not any(new.stat().st_size for new in path.parent.glob(".*")):
            assert saver.poll() is None
            time.sleep(0.001)
        # It stands still for longer than a call may leave a signal unanswered.
        saver.send_signal(signal.SIGSTOP)
        time.sleep(0.1)
        saver.send_signal(getattr(signal, name))
        saver.send_signal(signal.SIGCONT)
        assert (b"KeyboardInterrupt" in saver.communicate()[1]) == (name == "SIGINT")
    assert path.read_bytes() == old.to_bytes()
    assert len(list(path.parent.iterdir())) == (2 if name == "SIGKILL" else 1)


@on_unix
@pytest.mark.parametrize("table", [SquareHistogram(zipf(5000)), GRAPH], ids=repr)
def test_a_mapped_table_and_its_pickle_outlive_the_file(path, table):
    opened = mapped(table, path)
    opened.save(path)
    Vose([1]).save(path)
    stored, twin = pickle.dumps(opened), copy.deepcopy(opened)
    path.unlink()
    assert draws(opened) == draws(table)
    del opened
    assert draws(pickle.loads(stored)) == draws(twin) == draws(table)


def report(table, path):
    return type(table), draws(table), is_mapped(path)


def serve(table, path, requests, replies):
    while requests.get():
        replies.put(report(table, path))


@on_linux
@pytest.mark.parametrize("method", ["spawn", "forkserver"])
def test_a_new_worker_maps_that_very_table(path, method):
    labels, context = np.arange(5000) * 3, multiprocessing.get_context(method)
    table = CondensedTable(zipf(5000), labels=labels)
    requests, replies = context.Queue(), context.Queue()
    arguments = mapped(table, path, labels=labels), path, requests, replies
    worker = context.Process(target=serve, args=arguments, daemon=True)
    Vose([1]).save(path)
    worker.start()
    for change in (path.exists, lambda: Vose([1, 2]).save(path), path.unlink):
        change()
        requests.put(True)
        assert replies.get(timeout=60) == (CondensedTable, draws(table), True)
    requests.put(False)
    worker.join()


@on_linux
def test_a_pools_tasks_map_it_and_their_results_hold_it_whole(path):
    tables = [cls(zipf(5000)) for cls in (Vose, RobinHood, SquareHistogram)]
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        for table in [*tables, CondensedTable([1, 2, 3]), GRAPH]:
            opened = mapped(table, path)
            path.unlink()
            result = pool.apply_async(report, (opened, path)).get(60)
            assert result == (type(table), draws(table), True)
        [result] = pool.apply_async(list, ([opened],)).get(60)
        assert pool.apply_async(report, (GRAPH, path)).get(60)[1] == draws(GRAPH)
    del opened
    assert not is_mapped(path) and draws(result) == draws(GRAPH)


@on_unix
def test_a_forked_child_sends_the_whole_table(path, forked):
    opened = mapped(GRAPH, path)
    assert draws(pickle.loads(forked(lambda: bytes(ForkingPickler.dumps(opened))))) == draws(GRAPH)


def spoil(path):
    with path.open("r+b") as file:
        file.write(np.random.default_rng(1).bytes(path.stat().st_size))


@on_unix
def test_a_table_stays_in_range_whatever_is_written_to_its_file(cls, path):
    n, source = 1025, BitSource(np.random.default_rng(1).bytes)
    opened, named = (mapped(cls(zipf(n)), path), Table.load(path, labels=range(n), mmap=True))
    spoil(path)
    assert draws(opened) != draws(cls(zipf(n)))
    # It is not checked again on the way.
    sent = pickle.loads(ForkingPickler.dumps(opened))
    for result in (
        draws(opened),
        draws(named),
        draws(sent),
        [opened.sample(rng=seed) for seed in range(300)],
        opened.sample(300, rng=source),
        opened.lookup(np.linspace(0, 0.999, 300)),
        getattr(opened, "alias", [0]),
    ):
        assert set(result) <= set(range(n))
    assert opened.probabilities.sum() == pytest.approx(1)
    for call in (opened.to_bytes, lambda: pickle.dumps(opened), lambda: opened.save(path)):
        with pytest.raises(ValueError, match="changed after it was loaded"):
            call()
    assert list(path.parent.iterdir()) == [path]
