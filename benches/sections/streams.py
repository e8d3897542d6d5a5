"""A draw that belongs to an id, beside hashing that id."""

import hashlib
from bisect import bisect
from typing import Any

import numpy as np
import pandas as pd
from aliastable import Stream, Vose
from checks import check
from measure import Times, race, race_small
from results import Goal, Results, duel

TITLE, COUNT = "A draw for each id, from 5 outcomes", 10**6
WEIGHTS = np.array([1.0, 2, 5, 1, 1])
ENDS = (np.cumsum(WEIGHTS)[:-1] / WEIGHTS.sum() * 2.0**64).astype(np.uint64)
TABLE, ROOT = Vose(WEIGHTS), Stream(42)


def mix(ids: Any) -> Any:
    """The finaliser of SplitMix64, in place."""
    bits = ids.view(np.uint64) + np.uint64(42)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits ^= bits >> np.uint64(shift)
        bits *= np.uint64(factor)
    bits ^= bits >> np.uint64(31)
    return bits


def many(work: str, ids: Any, peer: str, hashed: Any) -> Times:
    calls = {
        work: lambda: TABLE.sample(rng=ROOT.child(ids)),
        f"{peer} and `searchsorted`": lambda: ENDS.searchsorted(hashed(ids)),
    }
    for name, call in calls.items():
        check(name, WEIGHTS, call())
    return race(calls, COUNT)


def one() -> Times:
    statements = {
        "One id, one draw": "table.sample(rng=root.child(user))",
        "`hashlib.md5` and `bisect`": "bisect(ends, from_bytes(md5(user.encode()).digest()[:8]))",
    }
    names = {"table": TABLE, "root": ROOT, "ends": ENDS.tolist(), "bisect": bisect}
    names |= {"md5": hashlib.md5, "from_bytes": int.from_bytes}
    for name, code in statements.items():
        check(name, WEIGHTS, [eval(code, names | {"user": f"user-{i}"}) for i in range(3000)])
    return race_small(statements, 5000, user="user-123456", **names)


def run() -> Results:
    ids = np.random.default_rng(0).permutation(COUNT)
    yield from duel(TITLE, many("10^6 int ids", ids, "A mixing hash in NumPy", mix), Goal(1.5, 4))
    texts = np.array([f"user-{number}" for number in ids], object)

    def hashed(texts: Any) -> Any:
        return pd.util.hash_array(texts, categorize=False)

    times = many("10^6 text ids", texts, "pandas' `hash_array`", hashed)
    yield from duel(TITLE, times, Goal(1.5, 4))
    yield from duel(TITLE, one(), Goal(2, 4))
