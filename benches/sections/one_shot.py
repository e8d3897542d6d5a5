"""Weights used once: `aliastable.sample` on float32 probabilities and logits."""

import random
from collections.abc import Callable
from functools import partial
from typing import Any

import aliastable
import numpy as np
import torch
from checks import check, check_and_race, check_distinct, check_rows
from contenders import NUMPY, RNG
from measure import Floats, Times, in_fresh_process, race
from numpy.typing import NDArray
from results import Goal, Results, Target, duel, grid
from scipy.special import softmax
from torch import Tensor

from sections.memory import with_peak

SHAPES = {"10^6 x 4": (10**6, 4), "10^4 x 100": (10**4, 100), "32 x 128,000": (32, 128_000)}
MULTINOMIAL, CUMSUM = "`torch.multinomial`", "PyTorch's `cumsum` and `searchsorted`"
OTHERS = "One row, used once"


def search_sums(probabilities: Tensor) -> Tensor:
    sums = probabilities.cumsum(1)
    return torch.searchsorted(sums, torch.rand(len(sums), 1) * sums[:, -1:])


def random_logits(*shape: int) -> Tensor:
    return 3 * torch.randn(shape)


def contenders(work: str, logits: Tensor, count: int, log: bool) -> dict[str, Callable[[], Any]]:
    """Calls for `count` distinct draws a row. Given logits, the peers pay for their softmax."""
    given = logits if log else logits.softmax(-1)
    plain = partial(given.softmax, -1) if log else lambda: given
    calls = {
        work: partial(aliastable.sample, given, count, log=log, replace=count == 1),
        MULTINOMIAL: lambda: torch.multinomial(plain(), count),
    }
    if count == 1:
        calls[CUMSUM] = lambda: search_sums(plain())
    if logits.ndim == 1:
        array = given.numpy()
        calls[NUMPY] = lambda: RNG.choice(
            len(array), count, False, softmax(array) if log else array
        )
    return calls


def batch(work: str, shape: tuple[int, int], count: int, log: bool) -> Times:
    logits = random_logits(*shape)
    calls = contenders(work, logits, count, log)
    for name, call in calls.items():
        draws = call()
        check_distinct(name, count, draws)
        check_rows(name, logits.softmax(-1), draws[:, 0])
    return race(calls, logits.numel())


def batches(kind: str, log: bool) -> Results:
    work = f"One draw a row of {kind}"
    cases = {case: batch(work, shape, 1, log) for case, shape in SHAPES.items()}
    for peer, goal in ((MULTINOMIAL, Goal(5, 20)), (CUMSUM, Goal(1, 2))):
        pairs = {case: {work: times[work], peer: times[peer]} for case, times in cases.items()}
        yield from grid("One draw a row, for each entry of the batch", pairs, goal)
    work = f"Five distinct a row of {kind}"
    cases = {case: batch(work, shape, 5, log) for case, shape in SHAPES.items() if shape[1] >= 100}
    yield from grid("Five distinct draws a row, for each entry of the batch", cases, Goal(4, 10))


def long_row(kind: str, log: bool) -> Results:
    work = f"10 distinct of 10^6 {kind}"
    # First draws need thousands of calls, so they are checked on a shorter row.
    short = torch.randn(1000)
    for name, call in contenders(work, short, 10, log).items():
        check(name, short.exp().numpy(), [int(call()[0]) for _ in range(3000)])
    calls = contenders(work, random_logits(10**6), 10, log)
    for name, call in calls.items():
        check_distinct(name, 10, call())
    yield from duel(OTHERS, race(calls), Goal(8, 20))


def with_a_giant(gap: float) -> NDArray[np.float32]:
    logits = np.random.default_rng(0).standard_normal(10**7, np.float32)
    logits[12_345] += gap
    return logits


def gumbel_pair(logits: NDArray[np.float32]) -> NDArray[np.intp]:
    keys = logits + RNG.gumbel(size=len(logits))
    pair = np.argpartition(keys, -2)[-2:]
    return pair[np.argsort(-keys[pair])]


def bytes_an_outcome() -> float:
    """What a call adds to the peak memory of a new process."""
    logits = with_a_giant(400)
    _, peak = with_peak(lambda: aliastable.sample(logits, 2, log=True, replace=False))
    return peak / len(logits)


def giant() -> Results:
    work, logits = "2 distinct of 10^7 logits, one of them 400 above the rest", with_a_giant(400)
    ours = partial(aliastable.sample, log=True, replace=False, threads=1)
    short = logits[12_000:13_000]
    rest = np.exp(np.where(short > 100, -np.inf, short))
    for name, pairs in (
        (work, ours(short, (3000, 2))),
        ("Gumbel keys", np.array([gumbel_pair(short) for _ in range(3000)])),
    ):
        assert (pairs[:, 0] == 345).all(), f"{name} misses the giant"
        check(name, rest, pairs[:, 1])
    calls = {work: lambda: ours(logits, 2), "Gumbel keys in NumPy": lambda: gumbel_pair(logits)}
    yield from duel(OTHERS, race(calls), Goal(2, 10))
    memory = {"": in_fresh_process(bytes_an_outcome)}
    yield Target(f"Memory for {work}", "An outcome", Goal(12, at_most=True, unit="B"), memory)


def pairs_from_narrow_rows(kind: str, log: bool) -> Results:
    logits = random_logits(10**6, 4)
    probabilities = logits.softmax(-1)
    draw = partial(aliastable.sample, logits if log else probabilities, log=log, threads=1)
    one, cases = f"One draw a row of {kind}", {}
    for case, replace in (("With replacement", True), ("Distinct", False)):
        pairs = draw(2, replace=replace)
        check_rows(case, probabilities, pairs[:, 0])
        rest = probabilities.double().scatter(1, torch.tensor(pairs[:, :1]), 0)
        check_rows(case, probabilities if replace else rest / rest.sum(1, True), pairs[:, 1])
        calls = {f"Two draws a row of {kind}": partial(draw, 2, replace=replace), one: draw}
        cases[case] = race(calls, len(logits))
    goal = Goal(4, 2, at_most=True)
    yield from grid("Two draws from each of 10^6 rows of 4, for each row", cases, goal, slow=True)


def resampling() -> Results:
    """Where building a table pays off, as in a particle filter."""
    cases = {}
    for name, count in (("10^3", 10**3), ("10^6", 10**6)):
        logs = RNG.standard_normal(count)
        for part in (16, 4, 1):
            draws = count // part
            calls = {
                "`aliastable.sample`": partial(aliastable.sample, logs, log=True, threads=1),
                "A new `Vose`": partial(by_table, logs),
            }
            for contender, call in calls.items():
                check(contender, np.exp(logs), call(10**4))
            timed = {contender: partial(call, draws) for contender, call in calls.items()}
            cases[f"{draws:,} of {name}"] = race(timed, count)
    yield from grid("Many draws from new log-weights, for each weight", cases)


def by_table(logs: Floats, draws: int) -> Any:
    return aliastable.Vose(logs, log=True).sample(draws, threads=1)


def list_of_five() -> Results:
    five = [1, 2, 5, 1, 1]
    statements = {
        "One draw from a list of five": "sample(five)",
        "`random.choices`": "choices(outcomes, five)[0]",
    }
    names = {"sample": aliastable.sample, "choices": random.choices, "outcomes": range(5)}
    times = check_and_race(statements, np.array(five, float), 5000, five=five, **names)
    yield from duel(OTHERS, times, Goal(1.5, 3))


def run() -> Results:
    torch.set_num_threads(1)
    torch.manual_seed(0)
    for measure in (batches, long_row, pairs_from_narrow_rows):
        yield from measure("probabilities", log=False)
        yield from measure("logits", log=True)
    yield from list_of_five()
    yield from giant()
    yield from resampling()
