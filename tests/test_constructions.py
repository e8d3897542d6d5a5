"""Each class builds the table that its name stands for."""

from fractions import Fraction

import numpy as np
import pytest
import strategies
from aliastable import CondensedTable, RobinHood, SquareHistogram, Vose
from hypothesis import example, given
from numpy.testing import assert_allclose
from reference import Saved, zipf


def test_known_answers():
    vose = Vose([1 / 2, 1 / 3, 1 / 12, 1 / 12])
    assert_allclose(vose.accept, [2 / 3, 1, 1 / 3, 1 / 3], rtol=1e-14)
    assert vose.alias.tolist() == [1, 1, 0, 0]
    for table in (RobinHood([2, 7, 6]), SquareHistogram([2, 7, 6])):
        assert_allclose(table.accept, [0.4, 0.8, 1], rtol=1e-14)
        assert table.alias.tolist() == [1, 2, 2]
    assert_allclose(SquareHistogram([2, 7, 6]).bounds, [2 / 15, 9 / 15, 1], rtol=1e-14)
    assert Saved.of(CondensedTable([0.999, 0.001])).shares == {0: 255 * 256 + 190, 1: 65}


def greedy_oracle(masses, height):
    alias, unfilled = list(range(len(masses))), list(range(len(masses)))
    while masses[poorest := min(unfilled, key=masses.__getitem__)] < height:
        alias[poorest] = max(unfilled, key=masses.__getitem__)
        masses[alias[poorest]] -= height - masses[poorest]
        unfilled.remove(poorest)
    return masses, alias


def vose_oracle(masses, height):
    alias, turned = list(range(len(masses))), set()
    short = [column for column, mass in enumerate(masses) if mass < height]
    tall = [column for column, mass in enumerate(masses) if mass >= height]
    while tall:
        giver = tall.pop(0)
        # A tall column that has turned short is filled first, even from one that is just full.
        while short and (masses[giver] > height or short[0] in turned):
            column = short.pop(0)
            alias[column] = giver
            masses[giver] -= height - masses[column]
        if masses[giver] < height:
            short.insert(0, giver)
            turned.add(giver)
    return masses, alias


@pytest.mark.parametrize("cls", [RobinHood, SquareHistogram])
@given(strategies.weights)
@example(zipf(1500))
@example(np.random.default_rng(0).random(1500))
@example(np.random.default_rng(0).integers(0, 5, 1500))
@example(np.random.default_rng(0).pareto(0.7, 1500))
def test_robin_hood_equals_the_naive_oracle(cls, weights):
    columns = Saved.of(cls(weights)).columns
    expected = greedy_oracle(columns.masses().tolist(), columns.height)
    assert (columns.threshold.tolist(), columns.alias.tolist()) == expected


@given(strategies.weights)
@example(zipf(5000))
@example(np.random.default_rng(0).random(5000))
@example(np.random.default_rng(0).permutation([0, 1, 2, 3, 4] * 1000))
def test_vose_equals_the_textbook(weights):
    columns = Saved.of(Vose(weights)).columns
    expected = vose_oracle(columns.masses().tolist(), columns.height)
    assert (columns.threshold.tolist(), columns.alias.tolist()) == expected


@given(strategies.weights)
def test_accept_is_the_threshold_rounded_down(alias_cls, weights):
    table = alias_cls(weights)
    columns = Saved.of(table).columns
    assert table.alias.tolist() == columns.alias.tolist()
    assert ((table.accept == 1) == (table.alias == np.arange(len(table)))).all()
    for accept, threshold in zip(table.accept.tolist(), columns.threshold.tolist(), strict=True):
        assert accept <= Fraction(threshold, columns.height) < float(np.nextafter(accept, 2))


def test_each_class_has_its_own_arrays_alone_and_read_only(cls):
    table = cls([1, 2, 3], labels=["a", "b", "c"])
    assert hasattr(table, "bounds") == (cls is SquareHistogram)
    assert hasattr(table, "accept") == hasattr(table, "alias") == (cls is not CondensedTable)
    for name in ("probabilities", "labels", "accept", "alias", "bounds"):
        if hasattr(table, name):
            with pytest.raises(ValueError):
                getattr(table, name).setflags(write=True)
            with pytest.raises(AttributeError):
                setattr(table, name, None)
