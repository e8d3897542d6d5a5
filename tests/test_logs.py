"""`log=True` keeps the promise against the exact softmax, wherever it is taken."""

import itertools
import math
import sys
import threading
import time
from fractions import Fraction

import numpy as np
import pytest
import reference_draws as reference
from aliastable import RowTables, sample
from reference import Saved, assert_fits, assert_promise
from reference_draws import Tree, exponentials, softmax_weights
from scipy import sparse

SIZES = [0.1, 709.9, 745.2, 2047.9, 2048, 2400.3, 1e6 / 3, 1e12 / 7, 1e15]
at_every_offset = pytest.mark.parametrize("offset", [0, *SIZES, *(-size for size in SIZES)])


def logs_at(offset):
    rng = np.random.default_rng(0)
    gaps = np.r_[0, rng.uniform(0, 3, 20), rng.uniform(3, 45, 20), 699, 701, 1e5, np.inf]
    return offset - rng.permutation(gaps)


def assert_row_keeps_the_promise(columns, names, weights):
    masses = dict(zip(names, columns.masses().tolist(), strict=True))
    assert_promise(
        [Fraction(masses.get(x, 0), columns.total) for x in range(len(weights))], weights
    )


@at_every_offset
def test_tables(cls, offset):
    logs = logs_at(offset)
    assert_promise(Saved.of(cls(logs, log=True)).probabilities(), softmax_weights(logs))


@at_every_offset
def test_each_row_has_its_own_offset(offset):
    logs = np.array([logs_at(offset), logs_at(-offset), logs_at(1)])
    indptr = np.arange(4) * logs.shape[1]
    for table in (RowTables(logs, log=True), RowTables(logs.ravel(), indptr=indptr, log=True)):
        for row, (columns, names) in zip(logs, Saved.of(table).rows(), strict=True):
            assert_row_keeps_the_promise(columns, np.array(names) % len(row), softmax_weights(row))


@at_every_offset
def test_duplicate_indices_add_up_as_weights(offset):
    logs = logs_at(offset)
    indices, weights = np.arange(len(logs)) * 5 % 7, softmax_weights(logs)
    table = RowTables(logs, indptr=[0, len(logs)], indices=indices, log=True)
    sums = [sum(weights[i] for i in np.flatnonzero(indices == x)) for x in range(7)]
    assert_row_keeps_the_promise(*next(Saved.of(table).rows()), sums)


@at_every_offset
def test_one_shot_draws(offset):
    logs = logs_at(offset)
    assert sample(logs, 100, log=True, rng=1).tolist() == reference.row(logs, 1, 100, log=True)
    assert_promise(Tree(exponentials(logs)).chances()[: len(logs)], softmax_weights(logs))


@pytest.mark.parametrize("offset", [0, -1700.1, 2047.9, 2048.1, -1e9])
def test_the_exponential_is_close_at_every_depth(offset):
    """Later distinct draws rest on weights far below the greatest."""
    logs = offset - np.r_[0, np.random.default_rng(0).uniform(0, 699, 400)]
    pairs = zip(exponentials(logs), softmax_weights(logs), strict=True)
    ratios = [Fraction(weight) / exact for weight, exact in pairs]
    assert max(ratios) / min(ratios) - 1 < 1e-15


def test_likelihoods_that_would_underflow(cls):
    logs, expected = [-900, -901, -903], [0.705, 0.259, 0.035]
    probabilities = [float(p) for p in Saved.of(cls(logs, log=True)).probabilities()]
    assert probabilities == pytest.approx(expected, abs=6e-4)
    assert_fits(np.bincount(sample(logs, 100_000, log=True, rng=1)), probabilities)
    assert cls({"no": -math.inf, "yes": -900}, log=True).choice() == "yes"


@pytest.mark.parametrize("width", [200, 50_000])
def test_a_masked_vocabulary_never_gives_a_masked_token(cls, width):
    rng, logits = np.random.default_rng(0), np.full((16, width), -np.inf, np.float32)
    allowed = np.sort([rng.choice(width, 5, replace=False) for _ in logits])
    np.put_along_axis(logits, allowed, [0, -1, -800, 2, np.finfo(np.float32).min], axis=1)
    assert np.array_equal(np.sort(sample(logits, 5, log=True, replace=False, rng=1)), allowed)
    for draws in (
        sample(logits, 1, log=True, rng=1),
        sample(logits, 1000, log=True, rng=1),
        RowTables(logits, log=True).sample(range(16), 1000, rng=1),
        cls(logits[0], log=True).sample((1, 1000), rng=1),
    ):
        assert (np.take_along_axis(logits[: len(draws)], draws, axis=1) >= -1).all()


def test_distinct_draws_where_the_rest_would_underflow():
    assert (sample([0, -1000, -2000], (500, 3), log=True, replace=False, rng=1) == [0, 1, 2]).all()
    order = np.random.default_rng(0).permutation(3000)
    draws = sample(-60.0 * order, 3000, log=True, replace=False, rng=1)
    assert np.array_equal(draws, np.argsort(order))


@pytest.mark.parametrize("depth", [30, 346, 347, 699, 1000, 1e15])
def test_the_second_draw_follows_the_softmax_of_the_rest(depth):
    rest = np.array([-2, 0, -0.5, -1.25])
    draws = sample(np.r_[rest - depth, 0], (50_000, 2), log=True, replace=False, rng=1)
    assert (draws[:, 0] == 4).all()
    assert_fits(np.bincount(draws[:, 1]), np.exp(rest) / np.exp(rest).sum())


@pytest.mark.parametrize(("bad", "fault"), [(math.nan, "NaN"), (math.inf, "infinite")])
@pytest.mark.parametrize("place", [0, 8, 18])
def test_nan_and_infinity_are_refused(cls, bad, fault, place):
    logs = np.r_[-np.ones(9), -np.inf, np.zeros(9)]
    logs[place] = bad
    with pytest.raises(ValueError, match=f"index {place} is {fault}"):
        cls(logs, log=True)
    with pytest.raises(ValueError, match=f"row 1, column {place} is {fault}"):
        RowTables([np.zeros(19), logs], log=True)


def test_negative_infinity_is_a_zero(cls):
    with pytest.raises(ValueError, match="zero"):
        cls([-math.inf] * 2, log=True)
    rows = RowTables([[-math.inf, 0], [-math.inf, -math.inf]], log=True)
    assert rows.sample([0, 1], empty=-1).tolist() == [1, -1]


@pytest.mark.parametrize("take", [RowTables, sample])
def test_a_sparse_matrix_is_refused(take):
    with pytest.raises((TypeError, ValueError), match="sparse"):
        take(sparse.csr_array([[0.0, -1]]), log=True)


@pytest.mark.parametrize(
    ("shape", "size", "settings"),
    [
        ((200_000,), None, {}),
        ((200_000,), 3, {}),
        ((200_000,), 2, {"replace": False}),
        ((200_000,), (3, 2), {"replace": False}),
        ((200_000,), None, {"top_k": 2, "top_p": 0.9}),
        ((200_000,), 2, {"temperature": 0.5, "top_k": 5, "replace": False}),
        ((50_000, 4), None, {}),
        ((50_000, 4), 2, {"replace": False}),
    ],
)
@pytest.mark.parametrize(("old", "new"), [(-2000, 1400), (1400, -2000), (-2000, math.nan)])
def test_a_row_that_another_thread_rewrites_gives_the_draws_of_one_mix(
    old, new, shape, size, settings
):
    """The last logit is either the greatest by far, or far below the first two."""
    logits, stop = np.full(shape, -9000, np.float32), threading.Event()
    logits[..., :2], logits[..., -1], last = (0, -1000), old, shape[-1] - 1

    def rewrite():
        for value in itertools.takewhile(lambda _: not stop.is_set(), itertools.cycle([new, old])):
            logits[..., -1] = value
            time.sleep(0)

    def has_met_the_writer():
        return len(results) > 1 or results <= errors

    errors = {"NaN", "the weights changed while they were being read"}
    results, writer = set(), threading.Thread(target=rewrite)
    writer.start()
    try:
        for calls in range(100_000):
            try:
                draws = np.reshape(
                    sample(logits, size, log=True, threads=1, **settings), (*shape[:-1], -1)
                )
                rows = draws.reshape(-1, draws.shape[-1])
                results |= {
                    tuple(rows[i].tolist())
                    for i in np.unique(rows[:, 0] * 7 + rows[:, -1], True)[1]
                }
            except ValueError as error:
                results.add("NaN" if "NaN" in str(error) else str(error))
            if calls >= 30 and has_met_the_writer():
                break
    finally:
        stop.set()
        writer.join()
    runs = [(0,), (last,)] if settings.get("replace", True) else [(0, 1), (last, 0)]
    possible = {
        run * (int(np.prod(size or 1)) // len(run)) for run in runs[: 1 if math.isnan(new) else 2]
    }
    assert has_met_the_writer()
    assert results <= possible | errors


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak from /proc")
@pytest.mark.parametrize(("size", "most"), [("2", 12), ("(1000, 2)", 32)])
def test_later_tiers_take_the_documented_memory(run_python, size, most):
    code = f"""
        import numpy as np
        from aliastable import sample

        def peak():
            return 1024 * int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])

        logits = np.random.default_rng(0).standard_normal(10**7, np.float32)
        logits[7] = 400
        before = peak()
        draws = sample(logits, {size}, log=True, replace=False, rng=1, threads=1)
        assert (draws[..., 0] == 7).all() and (draws[..., 1] != 7).all()
        print((peak() - before) / len(logits))
    """
    assert float(run_python(code)) < most
