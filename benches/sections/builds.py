"""Building and loading tables."""

from functools import partial

import numpy as np
import vose
from aliastable import Table, Vose
from contenders import CLASSES, SCIPY, VOSE, scipy_table
from measure import Times, by_size, race, race_small, zipf
from results import Goal, Results, duel, grid, target

BY_SIZE, OTHERS = "Building, a weight, by outcomes", "Other builds"


def building(size: int) -> Times:
    makers = {"Building `Vose`": Vose, SCIPY: scipy_table, VOSE: vose.Sampler}
    return race({name: partial(make, zipf(size)) for name, make in makers.items()}, size)


def loading(size: int) -> Times:
    load = partial(Table.from_bytes, Vose(zipf(size)).to_bytes())
    return race({"`from_bytes`": load, "Building": partial(Vose, zipf(size))}, size)


def list_of_five() -> Results:
    # `vose` takes only a buffer, so it pays for making one.
    statements = {
        "`Vose` from a list of five": "Vose(five)",
        SCIPY: "scipy_table(five)",
        VOSE: "Sampler(array(five))",
    }
    names = {"Vose": Vose, "scipy_table": scipy_table, "Sampler": vose.Sampler, "array": np.array}
    times = race_small(statements, 1000, five=[1.0, 2.0, 5.0, 1.0, 1.0], **names)
    yield from duel(OTHERS, times, Goal(5, 10))


def other_dtypes() -> Results:
    counts = np.round(zipf(1000) * 10**6)
    for dtype in ("float32", "int64"):
        statements = {f"`Vose` from 10^3 {dtype} weights": "Vose(other)", "float64": "Vose(counts)"}
        times = race_small(statements, 200, Vose=Vose, counts=counts, other=counts.astype(dtype))
        yield from duel(OTHERS, times, Goal(0.7, 1))


def sorting_classes() -> Results:
    weights = zipf(10**6)
    for cls in CLASSES[1:]:
        calls = {
            f"`{cls.__name__}` from 10^6 weights": partial(cls, weights),
            "NumPy's `argsort`": partial(np.argsort, weights),
        }
        yield from duel(OTHERS, race(calls), Goal(1, 2))


def run() -> Results:
    builds = by_size(building)
    yield from grid(BY_SIZE, builds)
    yield target({case: builds[case] for case in ("10^5", "10^6", "10^7")}, Goal(2.5, 5))
    yield from grid(BY_SIZE, by_size(loading), Goal(1, 3))
    yield from list_of_five()
    yield from other_dtypes()
    yield from sorting_classes()
