"""Checks that a contender draws what it should, made before it is timed."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from measure import Floats, Times, race_small

BINS = 32


def check(name: str, weights: Floats, draws: Any) -> None:
    """Pearson's test on bins of outcomes."""
    counts = np.bincount(np.asarray(draws, np.int64) % BINS, minlength=BINS)
    shares = np.bincount(np.arange(len(weights)) % BINS, weights, BINS) / np.sum(weights)
    expected = shares * counts.sum()
    statistic = np.sum((counts - expected) ** 2 / np.maximum(expected, 1e-9))
    assert counts.any() and statistic < 100, f"the draws of {name} do not fit the weights"


def check_rows(name: str, probabilities: Any, draws: Any) -> None:
    """Tests one draw from each row of probabilities, none of which are equal within a row.

    The mass of the outcomes less likely than a draw, plus a random part of its own, is uniform.
    """
    rows = np.asarray(probabilities)
    own = np.take_along_axis(rows, np.asarray(draws).reshape(-1, 1), axis=1)
    below = np.sum(rows, axis=1, dtype=float, where=rows < own)
    uniform = below + own[:, 0] * np.random.default_rng(0).random(len(rows))
    check(name, np.ones(BINS), uniform * BINS)


def check_distinct(name: str, count: int, draws: Any) -> None:
    """Tests that the last axis holds `count` different outcomes."""
    ordered = np.sort(np.asarray(draws))
    assert ordered.shape[-1] == count, f"{name} gives the wrong number of draws"
    assert np.diff(ordered).all(), f"{name} repeats an outcome"


def check_and_race(
    statements: Mapping[str, str], weights: Floats, repeats: int, per: int = 1, **names: Any
) -> Times:
    """As `race_small`, for expressions that each give `per` draws from `weights`."""
    for name, code in statements.items():
        check(name, weights, np.ravel(eval(f"[{code} for _ in range({repeats})]", names)))
    return race_small(statements, repeats, per, **names)
