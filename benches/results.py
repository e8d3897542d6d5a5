"""What a section yields: rows of figures for the docs, and targets for ourselves."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from measure import Times


class Figure(NamedTuple):
    value: float
    unit: str = ""


class Goal(NamedTuple):
    must: float
    aim: float | None = None
    at_most: bool = False
    unit: str = "x"


@dataclass
class Row:
    """Rows with the same title are printed as one table."""

    title: str
    header: Sequence[str]
    cells: Sequence[str | Figure]


@dataclass
class Target:
    """The goal holds if it does in the worst of the measured cases."""

    work: str
    beside: str
    goal: Goal
    measured: dict[str, float]


Results = Iterator[Row | Target]


def figures(values: Iterable[float], unit: str = "") -> list[Figure]:
    return [Figure(value, unit) for value in values]


def ratio(times: Times, slow: bool = False) -> float:
    """How many times as fast, or as slow, as the best of the rest the first is."""
    ours, *peers = times.values()
    return ours / min(peers) if slow else min(peers) / ours


def target(cases: Mapping[str, Times], goal: Goal) -> Target:
    work, *peers = next(iter(cases.values()))
    beside = peers[0] if len(peers) == 1 else f"The faster of {' and '.join(peers)}"
    ratios = {case: ratio(times, goal.at_most) for case, times in cases.items()}
    return Target(work, beside, goal, ratios)


def grid(
    title: str, cases: Mapping[str, Times], goal: Goal | None = None, slow: bool = False
) -> Results:
    """A column for each case, a row for each contender with ours first, and a row of ratios."""
    header = ["", *cases]
    for name in next(iter(cases.values())):
        yield Row(title, header, [name, *figures((times[name] for times in cases.values()), "ns")])
    label = "*Times as slow*" if slow else "*Times as fast*"
    yield Row(title, header, [label, *figures((ratio(t, slow) for t in cases.values()), "x")])
    if goal:
        yield target(cases, goal)


def duel(title: str, times: Times, goal: Goal | None = None) -> Results:
    """One row: ours, which is first, beside the fastest of the rest."""
    work, *peers = times
    peer = min(peers, key=times.__getitem__)
    ours, theirs = figures((times[work], times[peer]), "ns")
    header = ["Work", "Time", "Beside", "Its time", "Times as fast"]
    yield Row(title, header, [work, ours, peer, theirs, Figure(ratio(times), "x")])
    if goal:
        yield target({"": times}, goal)
