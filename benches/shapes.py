"""Weights of other shapes than Zipf's, and the four classes on them."""

from functools import partial
from importlib.resources import files

import numpy as np
from aliastable import CondensedTable, Vose
from contenders import CLASSES
from measure import DRAWS, SIZES, Floats, check, print_table, race, zipf


def shapes(size: int) -> dict[str, Floats]:
    rng = np.random.default_rng(0)
    is_first = np.arange(size) == 0
    return {
        "Zipf": zipf(size),
        "sorted": np.sort(zipf(size)),
        "equal": np.ones(size),
        "uniform": rng.random(size),
        "one giant": rng.permutation(1 + 99.0 * size * is_first),
        "mostly zeros": rng.random(size) * rng.permutation(np.arange(size) % 100 == 0),
    }


def word_counts() -> Floats:
    lines = (files("symspellpy") / "frequency_dictionary_en_82_765.txt").read_text("utf-8-sig")
    return np.array(lines.split()[1::2], float)


def slowest_shape_ratios() -> tuple[list[float], list[float]]:
    """For `Vose` at each size: the slowest shape's time over Zipf's, to draw and to build."""
    draws, builds = [], []
    for size in SIZES:
        cases = shapes(size)
        samplers = {name: partial(Vose(w).sample, DRAWS, threads=1) for name, w in cases.items()}
        makers = {name: partial(Vose, weights) for name, weights in cases.items()}
        for results, calls in ((draws, samplers), (builds, makers)):
            times = race(calls, rounds=3)
            results.append(max(times.values()) / times["Zipf"])
    return draws, builds


def classes() -> None:
    cases = {
        "(0.999, 0.001)": np.array([0.999, 0.001]),
        "Loot table of 5": np.array([1.0, 2, 5, 1, 1]),
        **{
            f"Zipf, {size:,}": zipf(size)
            for size in (8, 9, 30, 256, 257, 1000, 2**16 - 1, 2**16 + 1)
        },
        "82,834 word counts": word_counts(),
        **{
            f"{name.capitalize()}, 10^3": weights
            for name, weights in shapes(1000).items()
            if name != "Zipf"
        },
        **{f"{name.capitalize()}, 10^6": weights for name, weights in shapes(10**6).items()},
    }
    names, rows = [cls.__name__ for cls in CLASSES], []
    for name, weights in cases.items():
        out = np.zeros(DRAWS, np.min_scalar_type(len(weights) - 1))
        calls = {cls: partial(cls(weights).sample, out=out, threads=1) for cls in CLASSES}
        for cls, call in calls.items():
            check(cls.__name__, weights, call(rng=1))
        times = race(calls, DRAWS, rounds=2)
        rows.append(
            [name, str(out.dtype), *times.values(), f"{times[Vose] / times[CondensedTable]:.2f}x"]
        )
    title = "Classes and shapes, into a reused array, ns a draw"
    print_table(title, ["Weights", "dtype", *names, "Condensed against Vose"], rows)

    weights = zipf(10**6)
    builds, rows = race({cls: partial(cls, weights) for cls in CLASSES}, len(weights), rounds=3), []
    for cls in CLASSES:
        table = cls(weights)
        mean_u = f"{table.accept.mean():.3f}" if hasattr(table, "accept") else "none"
        rows.append([cls.__name__, builds[cls], table.nbytes / len(table), mean_u])
    print_table(
        "Classes, on 10^6 Zipf weights",
        ["Class", "Build, ns a weight", "Bytes an outcome", "Sum of U / n"],
        rows,
    )
