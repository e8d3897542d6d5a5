"""`aliastable.sample`: draws from weights that are used once."""

import math

import numpy as np
import pandas as pd
import pytest
import torch
from aliastable import Stream, Urn, sample
from reference import assert_fits, zipf

BATCH = np.random.default_rng(0).integers(1, 99, (2, 3, 5)).astype(float)
on_both_scales = pytest.mark.parametrize("log", [False, True], ids=["plain", "log"])


@pytest.mark.parametrize("size", [None, (), 0, 1, 4, (2, 3), (0, 3), (3, 0)])
@pytest.mark.parametrize("replace", [True, False])
def test_each_row_in_turn_draws_as_an_urn(size, replace):
    stream, other = Stream(1), Stream(1)
    draws = sample(BATCH, size, replace=replace, rng=stream)
    expected = [[Urn(row).sample(size, replace=replace, rng=other) for row in b] for b in BATCH]
    assert (draws.shape, draws.tolist()) == (np.shape(expected), np.array(expected).tolist())
    assert stream.position == other.position == draws.size


def test_one_draw_from_one_row_is_an_int():
    assert type(draw := sample([0, 0, 5])) is int
    assert draw == 2


def test_a_batch_of_no_rows():
    assert sample(np.ones((0, 4)), 3).shape == (0, 3)


@on_both_scales
@pytest.mark.parametrize("width", [4, 100, 300])
@pytest.mark.parametrize(("size", "replace"), [(None, True), (3, True), (3, False)])
def test_two_halves_equal_the_whole(width, size, replace, log):
    batch, stream = np.random.default_rng(0).random((601, width)), Stream(2)
    rules = {"log": log, "replace": replace}
    halves = [sample(half, size, rng=stream, **rules) for half in (batch[:299], batch[299:])]
    whole = sample(batch, size, rng=2, **rules)
    assert np.array_equal(np.concatenate(halves), whole)
    batch[::2] *= 1e200
    assert np.array_equal(sample(batch, size, rng=2, **rules)[1::2], whole[1::2])


def test_rows_are_independent():
    first, second = np.array([0.1, 0.2, 0, 0.7]), np.array([0.5, 0, 0.3, 0.2])
    draws = sample(np.tile([first, second], (100_000, 1, 1)), rng=1)
    assert_fits(np.bincount(draws @ [4, 1]), np.outer(first, second))


CONTAINERS = {
    "lists": np.ndarray.tolist,
    "arrays in a tuple": tuple,
    "iterators": lambda rows: map(iter, rows),
    "Fortran order": np.asfortranarray,
    "strided": lambda rows: rows.repeat(2, axis=1)[:, ::2],
    "frame": pd.DataFrame,
    **{dtype: lambda rows, d=dtype: rows.astype(d) for dtype in ("f2", "f4", ">f8", "u1", "O")},
    "tensor": torch.tensor,
    "transposed tensor": lambda rows: torch.tensor(rows.T.copy()).float().T,
    "half tensor": lambda rows: torch.tensor(rows).half(),
    "bfloat16 tensor": lambda rows: torch.tensor(rows).bfloat16(),
    "tensor with a gradient": lambda rows: torch.tensor(rows, requires_grad=True),
}


@on_both_scales
@pytest.mark.parametrize("container", CONTAINERS)
def test_containers_change_nothing(container, log):
    rows = BATCH[0] % 4 + 1
    draws = sample(CONTAINERS[container](rows), 30, log=log, rng=1)
    assert np.array_equal(draws, sample(rows, 30, log=log, rng=1))


def test_out_and_dtype():
    out = np.zeros((2, 3, 5), np.uint8)
    assert sample(BATCH, replace=False, out=out, rng=1) is out
    assert np.array_equal(out, sample(BATCH, 5, replace=False, rng=1))
    with pytest.raises(ValueError, match="narrow"):
        sample(zipf(129), 2, dtype="i1")


def test_out_may_be_the_memory_of_the_weights():
    batch = np.random.default_rng(0).random((600, 4))
    expected = sample(batch, 4, rng=1)
    assert np.array_equal(sample(batch, 4, out=batch.view(np.int64), rng=1), expected)


@pytest.mark.parametrize(
    ("bad", "log", "fault"),
    [
        (math.nan, False, "is NaN"),
        (math.nan, True, "is NaN"),
        (math.inf, False, "is infinite"),
        (math.inf, True, "is infinite"),
        (-5e-324, False, "is negative.*log=True"),
        (-math.inf, False, "is (negative|infinite).*log=True"),
    ],
)
@pytest.mark.parametrize(
    ("shape", "index", "place"),
    [
        ((20,), 17, "index 17"),
        ((1, 9), (0, 8), "row 0, column 8"),
        ((9000, 3), (8999, 1), "row 8999, column 1"),
        ((2, 3, 300), (1, 2, 7), r"row \(1, 2\), column 7"),
    ],
)
def test_a_bad_weight_is_named_and_nothing_is_drawn(shape, index, place, bad, log, fault):
    weights, stream, out = np.ones(shape), Stream(1), np.full((*shape[:-1], 1), -7)
    weights[index] = bad
    for given in (weights, weights.tolist()):
        with pytest.raises(ValueError, match=f"{place} {fault}"):
            sample(given, 1, log=log, rng=stream, out=out)
    assert stream.position == 0
    assert (out == -7).all()


@on_both_scales
@pytest.mark.parametrize(("size", "left"), [(None, 0), (3, 2)])
def test_a_row_with_too_little_is_named(size, left, log):
    weights = BATCH.copy()
    weights[1, 1, left:] = -np.inf if log else 0
    for given, place in (
        (weights, r"row \(1, 1\) has "),
        (weights[1], "row 1 has "),
        (weights[1, 1], "^"),
    ):
        with pytest.raises(ValueError, match=f"{place}too little.* {left} left"):
            sample(given, size, log=log, replace=False)


def test_a_row_whose_total_overflows_is_named():
    with pytest.raises(ValueError, match=r"row 1 .*rescale"):
        sample([[1e308, 1], [1e308, 1e308]])


@pytest.mark.parametrize(
    ("weights", "error", "message"),
    [
        ({"a": 1}, TypeError, "Urn"),
        (3.0, TypeError, "sequence"),
        ([], ValueError, "empty"),
        (np.ones((3, 0)), ValueError, "empty"),
        ([[1, 2], [3]], ValueError, "row 1"),
    ],
)
def test_what_is_no_batch(weights, error, message):
    with pytest.raises(error, match=message):
        sample(weights)
