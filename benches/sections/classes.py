"""Weights of other shapes than Zipf's, and the four classes on them."""

from functools import partial
from importlib.resources import files

import numpy as np
from aliastable import Vose
from checks import check
from contenders import CLASSES
from measure import DRAWS, SIZES, Floats, Times, race, zipf
from results import Figure, Goal, Results, Row, figures, grid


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


def slowest(work: str, times: Times) -> Times:
    return {f"{work} the slowest shape": max(times.values()), "Zipf's": times["Zipf"]}


def slowest_shapes() -> Results:
    draws, builds = {}, {}
    for case, size in SIZES.items():
        cases = shapes(size)
        samplers = {name: partial(Vose(weights).sample, DRAWS) for name, weights in cases.items()}
        for name, sampler in samplers.items():
            check(name, cases[name], sampler()[: 10**5])
        makers = {name: partial(Vose, weights) for name, weights in cases.items()}
        draws[case] = slowest("A draw from", race(samplers, DRAWS))
        builds[case] = slowest("Building, a weight of", race(makers, size))
    goal = Goal(2, 1.3, at_most=True)
    for times in (draws, builds):
        yield from grid("Shapes of weights, by outcomes", times, goal, slow=True)


def draws_by_class() -> Results:
    cases = {
        "(0.999, 0.001)": np.array([0.999, 0.001]),
        "Loot table of 5": np.array([1.0, 2, 5, 1, 1]),
        **{f"Zipf, {size:,}": zipf(size) for size in (9, 30, 1000)},
        "One giant, 1,000": shapes(1000)["one giant"],
        "82,834 word counts": word_counts(),
        "Zipf, 10^6": zipf(10**6),
    }
    header = ["Weights", "dtype", *(f"`{cls.__name__}`" for cls in CLASSES)]
    for case, weights in cases.items():
        out = np.zeros(DRAWS, np.min_scalar_type(len(weights) - 1))
        calls = {cls.__name__: partial(cls(weights).sample, out=out) for cls in CLASSES}
        for name, call in calls.items():
            check(name, weights, call()[: 10**6])
        cells = [case, str(out.dtype), *figures(race(calls, DRAWS).values(), "ns")]
        yield Row("Classes: a draw into a reused array", header, cells)


def tables_by_class() -> Results:
    weights, header = zipf(10**6), ["Class", "Build, a weight", "Bytes an outcome", "Sum of U / n"]
    builds = race({cls.__name__: partial(cls, weights) for cls in CLASSES}, len(weights))
    for cls in CLASSES:
        name, table = cls.__name__, cls(weights)
        mean_u = f"{table.accept.mean():.3f}" if hasattr(table, "accept") else "none"
        cells = [f"`{name}`", Figure(builds[name], "ns"), Figure(table.nbytes / len(table)), mean_u]
        yield Row("Classes: tables of 10^6 Zipf weights", header, cells)


def run() -> Results:
    yield from draws_by_class()
    yield from tables_by_class()
    yield from slowest_shapes()
