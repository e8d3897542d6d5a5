"""The accuracy promise, checked on the integer cells in exact arithmetic."""

import math
from fractions import Fraction

import numpy as np
import pytest
import strategies
from aliastable import CondensedTable, SquareHistogram, Vose
from hypothesis import given
from hypothesis import strategies as st
from reference import CONDENSED, Saved, assert_fits, assert_promise, zipf


@given(strategies.weights)
def test_cells_and_probabilities_keep_the_promise(cls, weights):
    table = cls(weights)
    exact = Saved.of(table).probabilities()
    assert sum(exact) == 1
    assert_promise(exact, weights)
    assert_promise(table.probabilities.tolist(), weights)


@pytest.mark.parametrize(
    "weights",
    [
        [7],
        [10, 20, 60, 10, 10],
        [0, 1, 1, 1],
        [0.25, 0.25, 0],
        [-0.0, 1],
        [0.1, 0.7, 0.1, 0.1, 0.7, 0.1, 0],
        [1.5e308, 0, 5e307],
        [1.7e308] * 40 + [5e-324],
        [5e-324, 0, 1.5e-323],
        [0, 5e-324, 0],
        [1, 1e-15],
        [10.0**power for power in range(-300, 301)],
        zipf(4097).tolist(),
    ],
    ids=lambda weights: str(weights[:3]),
)
def test_awkward_weights(cls, weights):
    assert_promise(Saved.of(cls(weights)).probabilities(), weights)


# At 2**21 + 1 outcomes a unit is at its coarsest, 2.2e-19.
@pytest.mark.parametrize(
    ("dwarf", "giant", "spacing"),
    [(1, 1e6, 1), (0.1, 0.1, 1), (0.9e-19, 1, 1), (3.3e-19, 1, 2), (1e-300, 1e300, 1), (1, 3, 999)],
)
def test_one_giant_among_millions_of_dwarfs_and_zeros(cls, dwarf, giant, spacing):
    weights = np.zeros(2**21 + 1)
    weights[1::spacing] = dwarf
    weights[1_234_567] = giant
    saved = Saved.of(cls(weights))
    masses = saved.columns.masses()
    values, counts = np.unique(weights, return_counts=True)
    total = sum(Fraction(value) * int(count) for value, count in zip(values, counts, strict=True))
    for value in values.tolist():
        # Equal weights have equal digits, so the extreme masses are the worst cases.
        outcomes = np.flatnonzero(weights == value)
        worst = outcomes[[masses[outcomes].argmin(), masses[outcomes].argmax()]].tolist()
        assert_promise([saved.probability(i, int(masses[i])) for i in worst], [value] * 2, total)


@given(st.floats(5e-324, allow_infinity=False), st.integers(1, 300))
def test_equal_weights_fill_every_column_exactly(weight, n):
    assert (Vose([weight] * n).accept == 1).all()


@pytest.mark.parametrize("weights", [[0.999, 0.001], [1, 2, 0, 5, 1, 1], zipf(1000), zipf(70_000)])
def test_counts_fit(cls, weights):
    counts = np.bincount(cls(weights).sample(3_000_000, rng=1), minlength=len(weights))
    assert_fits(counts, np.divide(weights, np.sum(weights)))


@given(strategies.weights, st.lists(st.floats(0, 1, exclude_max=True), max_size=20))
def test_lookup_uses_the_exact_value_of_u(cls, weights, uniforms):
    table = cls(weights)
    saved = Saved.of(table)
    columns = saved.columns
    for column in range(min(len(table), 9)):
        for ticket in (0, int(columns.threshold[column])):
            edge = (column * columns.height + ticket) / columns.total
            uniforms += [
                u for u in (math.nextafter(edge, 0), edge, math.nextafter(edge, 1)) if u < 1
            ]

    def expected(u):
        u, slots = Fraction(u), saved.slots
        if saved.kind == CONDENSED and u * 2**16 < len(slots):
            return slots[int(u * 2**16)]
        return columns.owner(int((u * 2**16 - len(slots)) / (2**16 - len(slots)) * columns.total))

    outcomes = [table.lookup(u) for u in uniforms]
    assert outcomes == [expected(u) for u in uniforms]
    assert outcomes == table.lookup(np.array(uniforms)).tolist()
    assert all(weights[outcome] > 0 for outcome in outcomes)


@pytest.mark.parametrize("n", [1, 300, 65_536, 100_001])
def test_size_in_memory(cls, n):
    each = 12 if cls in (SquareHistogram, CondensedTable) else 8
    constant = 2**20 if cls is CondensedTable else 256
    for weights in (zipf(n), np.ones(n)):
        assert each * n <= cls(weights).nbytes <= each * n + constant
