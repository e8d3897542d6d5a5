"""Saving, loading and mapping a table of 5 x 10^7 outcomes and a graph of as many edges."""

import multiprocessing
import os
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from aliastable import RowTables, Table, Vose, _core
from measure import Times, in_fresh_process, race
from results import Figure, Goal, Results, Row, Target, grid

from sections.memory import in_use, ramp, resident, with_peak

SIZE, DEGREE, DRAWS, WORKERS = 5 * 10**7, 20, 4 * 10**6, 4
NODES = SIZE // DEGREE
BOTH, ALONE = "`load` on two threads", "`load` on one thread"
NUMPY = "`np.load` of as many bytes"
KINDS: dict[str, Any] = {"Table": Table, "Graph": RowTables}


def build(kind: str) -> Any:
    if kind == "Table":
        return Vose(ramp(SIZE))
    rng = np.random.default_rng(0)
    indptr = np.r_[0, np.sort(rng.integers(0, SIZE, NODES - 1)), SIZE]
    # Rows wrap round the nodes in steps that leave no duplicates.
    indices = (np.arange(SIZE) * 7919 % NODES).astype(np.int32)
    return RowTables(rng.random(SIZE, np.float32) + 0.1, indptr=indptr, indices=indices)


def drawing(table: Any, count: int) -> Any:
    out = np.full(count, -1, np.int32)
    if isinstance(table, Table):
        return partial(table.sample, out=out, threads=1)
    rows = np.random.default_rng(1).integers(0, NODES, count)
    return partial(table.sample, rows, empty=-1, out=out, threads=1)


def draw_in_worker(table: Any, results: Any) -> None:
    """Reports its first draws, and its private bytes once it has drawn from all over the table."""
    draw = drawing(table, 10**4)
    first = draw(rng=1).copy()
    for _ in range(100):
        draw()
    in_use()
    results.put((first, resident("RssAnon")))


def worker_bytes(table: Any, count: int) -> int:
    """The most private memory of workers that are started as a `DataLoader` starts them."""
    context = multiprocessing.get_context("spawn")
    results = context.Queue()
    workers = [context.Process(target=draw_in_worker, args=(table, results)) for _ in range(count)]
    for worker in workers:
        worker.start()
    draws, held = zip(*(results.get(timeout=60) for _ in workers), strict=True)
    for worker in workers:
        worker.join()
    assert (np.array(draws) == drawing(table, 10**4)(rng=1)).all(), "a worker draws otherwise"
    return int(max(held))


def extra_shares(kind: str, path: Path) -> tuple[float, float]:
    table, loading = with_peak(lambda: KINDS[kind].load(path))
    _, saving = with_peak(lambda: table.save(path))
    return saving / table.nbytes, max(0, loading / table.nbytes - 1)


def on_threads(count: int, call: Any) -> None:
    os.environ["OMP_NUM_THREADS"] = str(count)
    helpers = _core._helpers_called()
    call()
    assert (_core._helpers_called() > helpers) == (count > 1), "threads did not start as asked"


def measure(kind: str, folder: Path) -> tuple[list[float], Times, Times]:
    path, array, built = folder / "table", folder / "array.npy", build(kind)
    built.save(path)
    extras = in_fresh_process(extra_shares, kind, path)
    np.save(array, np.fromfile(path, np.uint8))
    load = partial(KINDS[kind].load, path)
    calls = {BOTH: partial(on_threads, 2, load), ALONE: partial(on_threads, 1, load)}
    loads = race(calls | {NUMPY: partial(np.load, array)}, rounds=5)
    loaded, mapped = load(), load(mmap=True)
    assert str(path) in Path("/proc/self/maps").read_text(), "the file is not mapped"
    calls = {"A draw when mapped": drawing(mapped, DRAWS), "When loaded": drawing(loaded, DRAWS)}
    expected = drawing(built, DRAWS)(rng=1)
    assert all(np.array_equal(call(rng=1), expected) for call in calls.values())
    gain = max(0, worker_bytes(mapped, WORKERS) - worker_bytes(Vose([1]), 1))
    return [gain / mapped.nbytes, *extras], loads, race(calls, DRAWS)


def run() -> Results:
    shares, loads, draws = {}, {}, {}
    for kind in KINDS:
        with tempfile.TemporaryDirectory() as folder:
            shares[kind], loads[kind], draws[kind] = measure(kind, Path(folder))
    title = "Files of 5 x 10^7 outcomes or edges"
    goals = {
        "Private memory of a `spawn` worker that draws from a mapped one": (5, 1),
        "Extra memory of `save`": (5, None),
        "Extra memory of `load`": (5, None),
    }
    for place, (work, (must, aim)) in enumerate(goals.items()):
        percent = {kind: 100 * shares[kind][place] for kind in KINDS}
        yield Row(title, ["", *KINDS], [work, *(Figure(value, "%") for value in percent.values())])
        yield Target(work, "Its size", Goal(must, aim, at_most=True, unit="%"), percent)
    for work, goal in ((BOTH, Goal(0.7, 1)), (ALONE, None)):
        cases = {
            kind: {name: times[name] for name in (work, NUMPY)} for kind, times in loads.items()
        }
        yield from grid(title, cases, goal)
    yield from grid(title, draws, Goal(0.5, 0.9))
