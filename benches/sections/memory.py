"""Resident memory, on Linux with glibc. Each figure comes from a process of its own."""

import ctypes
import re
from collections.abc import Callable
from pathlib import Path

import aliastable
import graphs
import numpy as np
from aliastable import RowTables, Urn, Vose
from checks import check, check_distinct
from measure import Floats, Ints, T, in_fresh_process
from results import Figure, Goal, Results, Row, Target, figures


def resident(field: str = "VmRSS") -> int:
    return 1024 * int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def in_use() -> int:
    """The resident bytes, less the freed ones that a later allocation could take unseen."""
    ctypes.CDLL(None).malloc_trim(0)
    return resident()


def with_peak(call: Callable[[], T]) -> tuple[T, int]:
    """What `call` gives, and the most bytes that it added at any time."""
    before = in_use()
    Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
    return call(), max(0, resident("VmHWM") - before)


def ramp(size: int) -> Floats:
    weights = np.arange(1.0, size + 1)
    weights[::32] *= 9
    return weights


def check_ramp(name: str, weights: Floats, draws: Ints) -> None:
    check(name, weights, draws)
    assert abs(draws.mean() / len(weights) - 2 / 3) < 2e-3, f"{name} does not follow the ramp"


def table_peak(size: int) -> float:
    weights = ramp(size)
    table, peak = with_peak(lambda: Vose(weights))
    check_ramp("a large table", weights, table.sample(10**6, rng=1))
    return peak / size


def urn_bytes(size: int) -> tuple[float, float]:
    """An outcome's bytes in an urn that has been drawn from, before and after `min_weight`."""
    weights = ramp(size)
    before = in_use()
    urn = Urn(weights)
    check_ramp("a large urn", weights, urn.sample(10**6, rng=1))
    check_distinct("a large urn", 1000, urn.sample(1000, replace=False))
    plain = in_use() - before
    assert urn.min_weight == 2
    urn[size - 1] = 0.5
    assert urn.min_weight == 0.5
    return plain / size, (in_use() - before) / size


def grown_urn_bytes(size: int) -> float:
    """The most that an outcome holds, `min_weight` included, while an urn grows to `size`."""
    weights, most = ramp(size // 20), 0.0
    before = in_use()
    urn = Urn([])
    for _ in range(20):
        urn.extend(weights)
        assert urn.min_weight == 2
        most = max(most, (in_use() - before) / len(urn))
    return most


def one_shot_peak(rows: int, columns: int, log: bool) -> int:
    weights = np.random.default_rng(0).random((rows, columns), np.float32)
    out = np.full(rows, -1)
    _, peak = with_peak(lambda: aliastable.sample(weights, log=log, out=out))
    assert out.min() >= 0, "a row was left out"
    return peak


def walks_peak(nodes: int, degree: int) -> int:
    rows, starts = RowTables(graphs.power_law(nodes, degree)), np.arange(10**5) % nodes
    out = np.full((len(starts), 20), -1)
    _, peak = with_peak(lambda: rows.walks(starts, 20, p=0.25, q=4, out=out))
    assert out.min() >= 0, "a step was left out"
    return peak


def tables_and_urns() -> Results:
    title, sizes = "Resident bytes an outcome", {"10^7": 10**7, "10^8": 10**8}
    header = ["Outcomes", *sizes]
    peaks = [in_fresh_process(table_peak, size) for size in sizes.values()]
    yield Row(title, header, ["Peak of building `Vose`, beyond the weights", *figures(peaks)])
    plain, least = zip(*(in_fresh_process(urn_bytes, size) for size in sizes.values()), strict=True)
    grown = [in_fresh_process(grown_urn_bytes, size) for size in sizes.values()]
    for work, most, held in (
        ("`Urn`", 20, plain),
        ("`Urn` after `min_weight`", 24, least),
        ("`Urn` that grows, at its most", 24, grown),
    ):
        yield Row(title, header, [work, *figures(held)])
        goal = Goal(most, at_most=True, unit="bytes")
        yield Target(f"An outcome of {work}", "", goal, dict(zip(sizes, held, strict=True)))


def calls() -> Results:
    def row(work: str, peak: int) -> Row:
        title = "Peak memory of a call, beyond its input and result"
        return Row(title, ["Call", "Peak"], [work, Figure(peak / 2**20, "MiB")])

    for rows, columns in ((10**5, 4), (10**7, 4), (8, 128_000), (512, 128_000)):
        peak = max(in_fresh_process(one_shot_peak, rows, columns, log) for log in (False, True))
        yield row(f"`aliastable.sample` on {rows:,} x {columns:,} float32", peak)
    for nodes, degree in ((10**4, 20), (10**4, 200), (10**6, 10)):
        peak = in_fresh_process(walks_peak, nodes, degree)
        yield row(f"10^5 biased walks on {nodes:,} nodes with about {degree} edges each", peak)


def run() -> Results:
    yield from tables_and_urns()
    yield from calls()
