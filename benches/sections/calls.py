"""Calls so small that their overhead is what counts."""

import random
from itertools import islice, repeat
from typing import Any

import numpy as np
import vose
from aliastable import Stream, Vose
from checks import check, check_and_race
from contenders import RNG, SCIPY, VOSE, scipy_table
from measure import SIZES, by_size, race_small, zipf
from results import Goal, Results, duel, grid

LOOT = {"diamond": 1, "coin": 2, "silver": 5, "trinket": 1, "gear": 1}


def samplers(size: int) -> dict[str, Any]:
    weights = zipf(size)
    tables = {"table": Vose(weights), "vose": vose.Sampler(weights), "scipy": scipy_table(weights)}
    return tables | {"stream": Stream(1), "generator": RNG, "islice": islice, "repeat": repeat}


def built_tables() -> Results:
    names = by_size(samplers)

    def compare(statements: dict[str, str], goal: Goal, repeats: int, per: int = 1) -> Results:
        cases = {
            case: check_and_race(statements, zipf(size), repeats, per, **names[case])
            for case, size in SIZES.items()
        }
        return grid("Small calls, by outcomes", cases, goal)

    one = {VOSE: "vose.sample()"}
    yield from compare({"`sample()`": "table.sample()"} | one, Goal(1, 1.5), 100_000)
    ours = {"`sample(rng=stream)`": "table.sample(rng=stream)"}
    yield from compare(ours | one, Goal(0.7, 1), 100_000)
    ours = {"`sample(rng=generator)`": "table.sample(rng=generator)"}
    yield from compare(ours | {SCIPY: "scipy.rvs()"}, Goal(1, 2), 10_000)

    ten = {SCIPY: "scipy.rvs(10)"}
    ours = {"`sample(10)`": "table.sample(10)"}
    yield from compare(ours | ten | {VOSE: "vose.sample(10)"}, Goal(5, 10), 3000)
    ours = {"`sample(10, rng=generator)`": "table.sample(10, rng=generator)"}
    yield from compare(ours | ten, Goal(5, 10), 3000)

    items = {
        "An item of `draws()` in a comprehension": "[x for x in islice(table.draws(), 50_000)]",
        VOSE: "[vose.sample() for _ in repeat(0, 50_000)]",
    }
    yield from compare(items, Goal(2, 4), 1, per=50_000)


def first_example() -> Results:
    names = {"Vose": Vose, "choices": random.choices, "loot": LOOT}
    statements = {
        "`Vose(dict of five).choice()`": "Vose(loot).choice()",
        "`random.choices`": "choices(list(loot), loot.values())[0]",
    }
    for name, code in statements.items():
        draws = [list(LOOT).index(eval(code, names)) for _ in range(2000)]
        check(name, np.array([*LOOT.values()], float), draws)
    yield from duel("One draw, build included", race_small(statements, 2000, **names), Goal(1, 2))


def run() -> Results:
    yield from built_tables()
    yield from first_example()
