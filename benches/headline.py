"""Bulk draws beside every contender, and the project's speed targets."""

import json
import subprocess
import sys
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from itertools import islice, repeat
from pathlib import Path
from typing import Any

import numpy as np
import vose
from aliastable import RobinHood, Stream, Table, Vose
from contenders import OURS, PEERS, RNG, SLOWER, scipy_table
from measure import (
    DRAWS,
    SIZE_NAMES,
    SIZES,
    Floats,
    check,
    geometric_mean,
    print_table,
    race,
    race_new_arrays,
    race_small,
    ratios,
    zipf,
)
from shapes import slowest_shape_ratios

WRITING = "Only writing the output"
LABEL_DTYPES = ["int64", "object", "U7"]
Figures = dict[str, list[float]]


@cache
def bulk_times(names: tuple[str, ...] = (*OURS, *SLOWER, WRITING)) -> Figures:
    """Nanoseconds a draw into a new int64 array, at each size, for `names` and the peers."""
    times = defaultdict(list)
    for size in SIZES:
        weights = zipf(size)
        samplers = {
            name: make(weights) for name, make in (OURS | PEERS).items() if name in (*names, *PEERS)
        }
        for name, sampler in samplers.items():
            check(name, weights, sampler(10**6))
        calls = {name: partial(sampler, DRAWS) for name, sampler in samplers.items()}
        results = race_new_arrays(calls | {WRITING: partial(np.full, DRAWS, 1)}, DRAWS, rounds=3)
        for name in filter(SLOWER.__contains__, names):
            sampler, count = SLOWER[name][0](weights), SLOWER[name][1](size)
            check(name, weights, sampler(count))
            results |= race({name: partial(sampler, count)}, count, rounds=1)
        for name, time in results.items():
            times[name].append(time)
    return times


def against_peer(times: Figures, name: str) -> list[float]:
    return list(np.min([times[peer] for peer in PEERS], axis=0) / times[name])


def bulk() -> None:
    times = bulk_times()
    rows = [[name, *row] for name, row in times.items()]
    rows += [[f"{name} against the peer", *ratios(against_peer(times, name))] for name in OURS]
    print_table("Bulk draws into a new int64 array, ns a draw", ["Outcomes", *SIZE_NAMES], rows)


@cache
def rust_times() -> Figures:
    """The best sample of each Criterion benchmark, in nanoseconds an item."""
    subprocess.run(
        ["cargo", "bench", "--quiet", "--bench", "rust"], check=True, capture_output=True
    )
    times = defaultdict(list)
    for folder in Path("target/criterion/aliastable").iterdir():
        for size in SIZES:
            sample, about = (
                json.loads((folder / f"{size}/new/{name}.json").read_text())
                for name in ("sample", "benchmark")
            )
            times[folder.name].append(
                min(np.divide(sample["times"], sample["iters"])) / about["throughput"]["Elements"]
            )
    return times


def rust() -> None:
    times = rust_times()
    names = {
        "fill": "`Vose::fill`",
        "draw": "`Vose::draw`",
        "distribution": "`Vose` as a `Distribution`",
        "padded": "The strongest known design",
        "alias_index": "`WeightedAliasIndex`",
        "index": "`WeightedIndex`",
        "build": "Building `Vose`, a weight",
        "alias_index_build": "Building `WeightedAliasIndex`, a weight",
    }
    peer = np.minimum(times["alias_index"], times["index"])
    rows = [[title, *times[name]] for name, title in names.items()]
    rows += [
        [f"{names[name]} against the faster `rand` type", *ratios(peer / times[name])]
        for name in ("fill", "distribution")
    ]
    print_table("Rust, into a reused `u64` slice, ns a draw", ["Outcomes", *SIZE_NAMES], rows)


def small_calls(size: int) -> dict[str, float]:
    weights = zipf(size)
    table, peer = Vose(weights), vose.Sampler(weights)
    names = {"table": table, "peer": peer, "urn": scipy_table(weights), "stream": Stream(1)}
    calls = {"peer": "peer.sample()", "one": "table.sample()", "stream": "table.sample(rng=stream)"}
    one = race_small(calls, 100_000, **names)
    loops = {
        "peer": "for _ in repeat(0, 50_000): peer.sample()",
        "ours": "for _ in islice(table.draws(), 50_000): pass",
    }
    loop = race_small(loops, 1, repeat=repeat, islice=islice, **names)
    ten = race_small(
        {"vose": "peer.sample(10)", "urn": "urn.rvs(10)", "ours": "table.sample(10)"}, 3000, **names
    )
    return {
        "one": one["peer"] / one["one"],
        "stream": one["peer"] / one["stream"],
        "draws": loop["peer"] / loop["ours"],
        "ten": min(ten["vose"], ten["urn"]) / ten["ours"],
    }


def choice_ratio(weights: Floats, labels: Any) -> float:
    numpy = partial(RNG.choice, labels, 10**6, p=weights / weights.sum())
    ours = partial(Vose(weights, labels=labels).choice, 10**6, threads=1)
    times = race({"numpy": numpy, "ours": ours}, rounds=2)
    return times["numpy"] / times["ours"]


def large_calls(size: int) -> dict[str, float]:
    weights = zipf(size)
    table = Vose(weights)
    makers = {"vose": vose.Sampler, "urn": scipy_table, "ours": Vose, "robin": RobinHood}
    calls = {name: partial(make, weights) for name, make in makers.items()}
    build = race(calls | {"load": partial(Table.from_bytes, Vose(weights).to_bytes())}, rounds=3)

    def keep_drawing(threads: int) -> None:
        # Long enough for the system to give each thread a core.
        for _ in range(5):
            table.sample(DRAWS, threads=threads)

    with ThreadPoolExecutor(2) as pool:
        calls = {"one": partial(keep_drawing, 1), "inside": partial(keep_drawing, 2)}
        threads = race_new_arrays(calls | {"python": lambda: list(pool.map(keep_drawing, [1, 1]))})
    return {
        "build": min(build["vose"], build["urn"]) / build["ours"],
        "robin": build["robin"] / build["urn"],
        "load": build["ours"] / build["load"],
        **{kind: choice_ratio(weights, np.arange(size).astype(kind)) for kind in LABEL_DTYPES},
        "inside": threads["one"] / threads["inside"],
        "python": 2 * threads["one"] / threads["python"],
    }


def list_of_five() -> float:
    # `vose` takes only a buffer, so it pays for making one.
    calls = {"vose": "Sampler(array(five))", "urn": "urn(five)", "ours": "Vose(five)"}
    times = race_small(
        calls,
        1000,
        five=[1.0, 2.0, 5.0, 1.0, 1.0],
        Sampler=vose.Sampler,
        array=np.array,
        urn=scipy_table,
        Vose=Vose,
    )
    return min(times["vose"], times["urn"]) / times["ours"]


def with_avx2() -> list[float]:
    code = "import headline as h; print(*h.against_peer(h.bulk_times(('Vose',)), 'Vose'))"
    command = ["env", "ALIASTABLE_SIMD=avx2", sys.executable, "-c", code]
    return [
        float(ratio)
        for ratio in subprocess.check_output(command, cwd=Path(__file__).parent).split()
    ]


def targets() -> None:
    measured = defaultdict(list)
    for size in SIZES:
        for name, ratio in (small_calls(size) | large_calls(size)).items():
            measured[name].append(ratio)
    new_array, reused = (
        against_peer(bulk_times(), "Vose"),
        np.divide(rust_times()["padded"], rust_times()["fill"]),
    )
    draws, builds = slowest_shape_ratios()

    def row(
        work: str, must: float, aim: float, values: list[float], at_most: bool = False
    ) -> list[str]:
        worst = max(values) if at_most else min(values)
        met = [worst <= goal if at_most else worst >= goal for goal in (must, aim)]
        verdict = "Aim" if met[1] else "Must" if met[0] else "**missed**"
        return [work, f"{must}x", f"{aim}x", ", ".join(ratios(values)), verdict]

    rows = [
        row("Bulk draws into a new array, against the peer", 8, 20, new_array),
        row("The same, geometric mean", 12, 20, [geometric_mean(new_array)]),
        row("The same with `ALIASTABLE_SIMD=avx2`", 6, 10, [geometric_mean(with_avx2())]),
        row(
            "Bulk draws into a reused array, against the strongest known design", 1, 2, list(reused)
        ),
        row("Two threads against one, inside one call", 1.6, 1.9, measured["inside"]),
        row("Two Python threads against one", 1.6, 1.9, measured["python"]),
        row("One `sample()`, against one `vose` draw", 1, 1.5, measured["one"]),
        row("The same with `rng=stream`", 0.7, 1, measured["stream"]),
        row(
            "One item of `draws()`, against one `vose` draw, each in a `for` loop",
            2,
            4,
            measured["draws"],
        ),
        row("`sample(10)`, against the peer", 5, 10, measured["ten"]),
        row("Building from a list of five, against the peer", 5, 10, [list_of_five()]),
        row(
            "Building `Vose` from 10^5 weights up, against the peer", 2.5, 5, measured["build"][2:]
        ),
        row(
            "Building `RobinHood`, times slower than SciPy", 10, 3, measured["robin"], at_most=True
        ),
        *(
            row(
                f"`choice` of 10^6 `{kind}` labels, against `Generator.choice`",
                10,
                20,
                measured[kind],
            )
            for kind in LABEL_DTYPES
        ),
        row("`from_bytes`, against building", 1, 3, measured["load"]),
        row("Drawing from the slowest shape, times slower than Zipf", 2, 1.3, draws, at_most=True),
        row("Building the slowest shape, times slower than Zipf", 2, 1.3, builds, at_most=True),
    ]
    print_table("Targets", ["Work", "Must", "Aim", "Measured, by size", "Meets"], rows)
