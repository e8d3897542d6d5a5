"""What an urn promises: its keys, its writes, the law of its draws, and its quantiles."""

import copy
import datetime
import math
import pickle
import signal
from bisect import bisect_right
from collections import Counter
from fractions import Fraction
from itertools import accumulate, permutations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import reference_draws as reference
import strategies
from aliastable import BitSource, Stream, Urn, _core
from hypothesis import given
from hypothesis import strategies as st
from reference import assert_fits, assert_promise, zipf
from reference_draws import Tree
from scipy import sparse

LOOT = {"sword": 1, "shield": 3, "potion": 6}
finite_weights = strategies.weights.filter(lambda weights: sum(weights) < 1e308)


def assert_tree_keeps_the_promise(weights):
    assert Urn(weights).total == Tree(weights).total
    assert_promise(Tree(weights).chances()[: len(weights)], weights)


@given(finite_weights)
def test_the_tickets_keep_the_promise(weights):
    assert_tree_keeps_the_promise(weights)


def test_the_promise_holds_for_what_is_left_over_600_orders_of_magnitude():
    weights = 10 ** np.random.default_rng(0).uniform(-300, 300, 600)
    drawn = Urn(weights).sample(600, replace=False, rng=1)
    assert drawn.tolist() == reference.row(weights, 1, 600, replace=False)
    for count in range(0, 600, 23):
        weights[drawn[:count]] = 0
        assert_tree_keeps_the_promise(weights.tolist())


def test_widening_makes_room_for_sums_that_round_down():
    """Each addition on the way from the first weight to the total loses half an ulp."""
    weights = np.zeros(8**4)
    weights[0], weights[2 ** np.arange(12)] = 1, 2.0**-53
    assert Urn(weights).total == 1
    chances = Tree(weights).chances()
    assert [float(chance / chances[0]) for chance in chances] == weights.tolist()


@given(finite_weights, st.booleans(), st.data())
def test_any_weights_and_exclusions_draw_as_the_reference(weights, replace, data):
    exclude = data.draw(st.lists(st.integers(0, len(weights) - 1)))
    left, rules = np.count_nonzero(np.delete(weights, exclude)), {"replace": replace}
    if left:
        draws = Urn(weights).sample(left, exclude=exclude, rng=1, **rules)
        assert draws.tolist() == reference.row(weights, 1, left, exclude=exclude, **rules)
    with pytest.raises(ValueError, match=f"{left + 1} wanted, but {left} left"):
        Urn(weights).sample(left + 1, replace=replace and not left, exclude=exclude)


@pytest.mark.parametrize("weights", [[1, 2, 3, 0, 4], [60, 1, 30, 2, 7]])
@pytest.mark.parametrize("exclude", [[], [0], [2, 3]])
def test_every_permutation_has_its_exact_probability(weights, exclude):
    left = [x for x, weight in enumerate(weights) if weight and x not in exclude]
    orders = list(permutations(left))
    probabilities = [
        math.prod(weights[x] / sum(weights[y] for y in order[i:]) for i, x in enumerate(order))
        for order in orders
    ]
    draws = Urn(weights).sample((300_000, len(left)), replace=False, exclude=exclude, rng=1)
    digits = 5 ** np.arange(len(left))
    counts = np.bincount(draws @ digits, minlength=5**5)[orders @ digits]
    assert counts.sum() == len(draws)
    assert_fits(counts, probabilities)


def test_distinct_draws_know_the_order_of_tiny_weights():
    assert (Urn([1, 1e-20, 1e-40]).sample((1000, 3), replace=False, rng=1) == [0, 1, 2]).all()
    draws = Urn(0.5 ** np.arange(1000)).sample(1000, replace=False, rng=1)
    assert sorted(draws) == list(range(1000))
    assert np.abs(draws - np.arange(1000)).max() < 30


@pytest.mark.parametrize("n", [10, 100_000])
@pytest.mark.parametrize("replace", [True, False])
def test_excluding_all_but_a_speck_of_the_weight(n, replace):
    weights = np.r_[np.ones(n), 1e-30, 0, 3e-30]
    draws = Urn(weights).sample((20_000, 1), replace=replace, exclude=weights == 1, rng=1)
    assert_fits(np.bincount(draws.ravel() - n), [0.25, 0, 0.75])


def test_a_row_depends_on_its_first_position_and_not_on_its_length():
    urn, rules = Urn(zipf(200) ** 3), {"replace": False, "exclude": [4, 9]}
    block = urn.sample((2, 3, 198), rng=1, **rules).reshape(6, 198)
    for row, length in enumerate([1, 2, 8, 9, 100, 198]):
        alone = urn.sample(length, rng=Stream(1, position=198 * row), **rules)
        assert np.array_equal(alone, block[row, :length])
    assert np.array_equal(urn.weights, zipf(200) ** 3)


def test_splitting_draws_with_replacement_changes_nothing():
    urn, stream = Urn(zipf(200)), Stream(3)
    sizes = [None, 0, 1, 31, 33, (2, 129), None]
    pieces = [np.ravel(urn.sample(size, exclude=[7], rng=stream)) for size in sizes]
    assert np.array_equal(np.concatenate(pieces), urn.sample(325, exclude=[7], rng=3))


def test_out_sets_the_length_of_a_row():
    urn, out = Urn(zipf(6)), np.zeros((50, 6), np.int16)
    assert urn.sample(replace=False, out=out, rng=1) is out
    assert np.array_equal(out, urn.sample((50, 6), replace=False, rng=1))


def test_a_million_writes_leave_no_drift():
    rng, n = np.random.default_rng(0), 5000
    urn, weights = Urn(np.zeros(n)), np.zeros(n)
    assert urn.min_weight == math.inf
    for size in [1, 2, 30, 167, 800, 9000] * 100:
        keys, new = rng.integers(n, size=size), rng.choice([0, 1e300, 1, 1e-300], size)
        urn[keys] = weights[keys] = new * rng.random(size)
    for key in np.flatnonzero(weights > 1e-300).tolist():
        urn[key] = weights[key] = 1e-300
    fresh = Urn(weights)
    assert np.array_equal(urn.weights, weights)
    assert (urn.total, urn.min_weight) == (fresh.total, weights[weights > 0].min())
    for size, replace in ((10_000, True), (np.count_nonzero(weights), False)):
        draws = [each.sample(size, replace=replace, rng=1) for each in (urn, fresh)]
        assert np.array_equal(*draws)


@pytest.mark.parametrize("n", [1, 8, 9, 64, 65, 513, 4097])
def test_every_write_leaves_the_urn_as_if_built_afresh(n):
    rng, urn, weights = np.random.default_rng(n), Urn(np.zeros(n)), np.zeros(n)
    for size in rng.choice([1, 1, 1, 2, 5, 20, 200], 150):
        keys = rng.integers(-n, n, size) if rng.random() < 0.7 else np.flatnonzero(weights)[:size]
        new = rng.choice([0, -0.0, 5e-324, 1, 3, 1e100], len(keys)) * rng.uniform(1, 2)
        urn[keys] = weights[keys] = new
        left = np.count_nonzero(weights)
        assert urn.total == Tree(weights).total
        assert urn.min_weight == weights[weights > 0].min(initial=math.inf)
        assert np.array_equal(urn.sample(left, rng=1), Urn(weights).sample(left, rng=1))
        with pytest.raises(ValueError, match=f"but {left} left" if left else "are zero"):
            urn.sample(left + 1, replace=False)


KEYS = [0, -1, np.int8(2), slice(None), slice(None, None, -2), slice(3, 99), slice(2, 2), []]
KEYS += [[4, -5], range(2), np.array([[0, 1], [3, 2]]), np.array([1], "u8"), np.arange(5) > 2]


@pytest.mark.parametrize("key", [*KEYS, [True, False, True, False, False]], ids=repr)
def test_positions_read_and_write_as_in_numpy(key):
    weights = np.arange(1.0, 6)
    urn = Urn(weights)
    assert np.array_equal(urn[key], weights[key])
    assert isinstance(urn[key], float) == (np.ndim(weights[key]) == 0)
    for new in (weights[key] * 1.5, 7):
        urn[key] = weights[key] = new
        assert np.array_equal(urn.weights, weights)


def test_labels_are_the_keys():
    chest = Urn(LOOT)
    chest["sword"] *= 1.5
    chest[["potion", "shield", "potion"]] = [1, 2, 4]
    assert (chest["sword"], chest.total, chest.labels.tolist()) == (1.5, 7.5, list(LOOT))
    assert chest[np.array([["potion"], ["sword"]])].tolist() == [[4], [1.5]]
    chest[chest.weights > 1.5] = 0
    assert chest[chest.choice(2, rng=1)].tolist() == [1.5, 1.5]

    numbered = Urn([1, 2, 3], labels=[2, 0, -1])
    assert (numbered[0], numbered[[-1, 2]].tolist()) == (2, [3, 1])
    assert set(numbered.choice(50, exclude=[0, 2], rng=1)) == {-1}
    assert set(numbered.sample(50, exclude=[0, 2], rng=1)) == {1}


def test_a_tuple_is_one_key():
    grid = Urn({(0, 1): 1, 0: 2, 1: 3})
    grid[0, 1] = 9
    assert (grid[0, 1], grid[[(0, 1), 1]].tolist()) == (9, [9, 3])
    assert grid.choice(exclude=[(0, 1), 0]) == 1


@pytest.mark.parametrize(
    ("labels", "key"),
    [(None, key) for key in (3, -4, 2**32, 2**70, [0, 3], (0, 1), 1.0, "a", None, [True], [0.5])]
    + [(None, np.array([2**64 - 1], "u8")), (None, True)]
    + [(list(LOOT), key) for key in ("axe", 0, ["sword", "axe"], ("sword",), slice(1), {})],
    ids=repr,
)
def test_unknown_keys(labels, key):
    urn, error = Urn([1, 3, 6], labels=labels), KeyError if labels else IndexError
    with pytest.raises(error):
        urn[key]
    with pytest.raises(error):
        urn[key] = 0
    assert urn.weights.tolist() == [1, 3, 6]


@pytest.mark.parametrize(
    ("new", "message"),
    [
        ([0, 0, 0, math.nan], "index 2 is NaN"),
        ([0, -1, 0, 0], "index 1 is negative"),
        ([math.inf, 0, 0, 0], "index 0 is infinite"),
        ([5, 1e308, 0.5, 1e308], "rescale"),
        (1e308, "rescale"),
        ([1, 2], "shape"),
    ],
)
def test_a_write_is_all_or_nothing(new, message):
    weights = np.r_[2.0, 0, 4, np.full(100, 3)]
    urn = Urn(weights)
    assert urn.min_weight == 2
    with pytest.raises(ValueError, match=message):
        urn[[0, 1, 0, 2]] = new
    assert (urn.weights.tolist(), urn.total, urn.min_weight) == (weights.tolist(), 306, 2)
    draws = [each.sample(102, replace=False, rng=1) for each in (urn, Urn(weights))]
    assert np.array_equal(*draws)


def test_a_total_that_overflows_is_refused():
    with pytest.raises(ValueError, match="rescale"):
        Urn([1e308, 1e308])
    urn = Urn([1e308, 0])
    urn[[1, 0]] = [1e308, 0]
    assert urn.sample() == 1


@pytest.mark.parametrize(
    ("labels", "error", "message"),
    [(["a", "b", "a"], ValueError, "'a' repeats"), (["a", {}, "c"], TypeError, "unhashable")],
)
def test_labels_that_cannot_be_looked_up_still_draw(labels, error, message):
    urn = Urn([1, 1, 0], labels=labels)
    for look_up in (lambda: urn["a"], lambda: urn.choice(exclude=["a"])):
        with pytest.raises(error, match=message):
            look_up()
    assert urn.choice(exclude=np.array([True, False, False])) == labels[1]
    assert urn.sample(exclude=[1]) == 0


def test_an_integer_index_is_no_subscript():
    series = pd.Series([0.0, 2, 0], index=[2, 0, 1])
    for urn in (Urn(series), pickle.loads(pickle.dumps(Urn(series)))):
        with pytest.raises(ValueError, match=r"labels=.*to_numpy\(\)"):
            urn[0]
        with pytest.raises(ValueError, match="labels="):
            urn[0] = 1
        assert (urn.choice(), urn.sample()) == (0, 1)
    assert Urn(series, labels=series.index)[0] == Urn(series.reset_index(drop=True))[1] == 2


def test_an_urn_owns_its_weights_and_is_no_container():
    source = np.array([1, 2.5])
    urn = Urn(source)
    before, source[0], urn[1] = urn.weights, 9, 4
    assert (before.tolist(), urn.weights.tolist(), before.dtype) == ([1, 2.5], [1, 4], "f8")
    assert (len(urn), urn.labels) == (2, None)
    assert repr(urn) == "<aliastable.Urn of 2 outcomes with total 5.0>"
    with pytest.raises(ValueError, match="read-only"):
        urn.weights[0] = 0
    with pytest.raises(TypeError, match="not iterable"):
        iter(urn)


def test_an_empty_urn_draws_nothing():
    urn = Urn(np.zeros(9))
    assert (urn.total, urn.min_weight) == (0, math.inf)
    for draw in (urn.sample, urn.choice, lambda: urn.quantile(0.5)):
        with pytest.raises(ValueError, match="zero"):
            draw()


@pytest.mark.parametrize(
    "clone", [copy.copy, copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))]
)
def test_copies_are_independent(clone):
    chest = Urn(LOOT)
    chest["sword"] = 5
    other = clone(chest)
    assert np.array_equal(other.choice(50, rng=1), chest.choice(50, rng=1))
    other["sword"], chest["potion"] = 0, 0
    assert (other.weights.tolist(), chest.weights.tolist()) == ([0, 3, 6], [5, 3, 0])
    assert clone(Urn([0, 0])).total == 0


def test_version_1_still_opens():
    """This file stands for what users have stored: never write it anew."""
    plain, chest = pickle.loads((Path(__file__).parent / "data/urn-version-1.pickle").read_bytes())
    assert (plain.weights.tolist(), plain.labels) == ([1, 0, 2.5, 1e-300, 6], None)
    assert plain.sample(4, replace=False, rng=1).tolist() == reference.row(
        [1, 0, 2.5, 1e-300, 6], 1, 4, replace=False
    )
    assert {label: chest[label] for label in chest.labels} == LOOT


@pytest.mark.parametrize("n", [1000, 4097, 10**6])
def test_bytes_an_outcome(n):
    urn = Urn(np.ones(n))
    before = urn.nbytes
    assert urn.min_weight == 1
    assert 8 * n < before <= 20 * n
    assert before < urn.nbytes <= 24 * n


@pytest.mark.parametrize("kind", [list, tuple, set, iter, np.array, pd.Series, pd.Index])
def test_exclude_is_any_flat_collection(kind):
    chest = Urn(LOOT)
    assert set(chest.sample(50, exclude=kind([2, 0, 2]), rng=1)) == {1}
    assert set(chest.choice(50, exclude=kind(["potion", "sword"]), rng=1)) == {"shield"}
    assert np.array_equal(chest.sample(50, exclude=kind([]), rng=1), chest.sample(50, rng=1))


@pytest.mark.parametrize("kind", [sparse.csr_array, sparse.csc_matrix, sparse.coo_array])
def test_a_matrix_excludes_its_non_zero_columns(kind):
    seen = kind(([1, -2, 0, 0.5, 1], ([0, 0, 0, 1, 1], [0, 1, 2, 1, 2])), (2, 3))
    assert Urn(LOOT).choice(2, exclude=seen).tolist() == ["potion", "sword"]
    assert Urn(LOOT).sample((2, 4), exclude=seen).tolist() == [[2] * 4, [0] * 4]


def test_entries_of_a_matrix_that_cancel_exclude_nothing():
    seen = sparse.coo_array(([1, -1, 1], ([0, 0, 0], [0, 0, 1])), (1, 2))
    assert seen.toarray().tolist() == [[0, 1]]
    assert Urn([1, 1]).sample(1, exclude=seen).tolist() == [0]


@pytest.mark.parametrize("values", [[0, 1], [False, True], [-1, 0, 1]])
def test_a_long_matrix_excludes_what_its_dense_form_holds(values):
    """Its entries repeat, and are read in several blocks."""
    rng, rows = np.random.default_rng(0), 200_000
    indptr = np.r_[0, rng.integers(12, size=rows).cumsum()]
    entries = rng.choice(values, indptr[-1]), rng.integers(4, size=indptr[-1])
    seen, urn = sparse.csr_array((*entries, indptr), (rows, 5)), Urn(np.ones(5))
    draws = urn.sample((rows, 3), exclude=seen, rng=1)
    assert (seen.dtype, seen.nnz > 2**20) == (entries[0].dtype, True)
    assert np.array_equal(
        draws, urn.sample((rows, 3), exclude=sparse.csr_array(seen.toarray()), rng=1)
    )


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs a timer signal")
def test_a_signal_ends_the_sorting_of_exclusions(run_python):
    """No Python code runs between the call's start and the keeping of its result."""
    code = """
        import operator, signal
        from functools import partial
        import numpy as np
        from aliastable import Stream, Urn

        exclude, stream = np.random.default_rng(0).integers(2**20, size=2**25), Stream(1)
        call, results = partial(Urn(np.ones(2**22)).sample, exclude=exclude, rng=stream), []
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_REAL, 0.02)
        try:
            results.extend(map(operator.call, [call]))
        except KeyboardInterrupt:
            print(results, stream.position)
    """
    assert run_python(code) == "[] 0"


@pytest.mark.parametrize(
    ("method", "arguments", "error", "message"),
    [
        ("sample", {"exclude": [3]}, IndexError, "index 3"),
        ("sample", {"exclude": [-1]}, IndexError, "index -1"),
        ("sample", {"exclude": [2**32]}, IndexError, "out of range"),
        ("sample", {"exclude": [0.5]}, TypeError, "exclude"),
        ("sample", {"exclude": ["sword"]}, TypeError, "exclude"),
        ("sample", {"exclude": 1}, TypeError, "collection"),
        ("sample", {"exclude": b"\0"}, TypeError, "bytes"),
        ("sample", {"exclude": [[0], [1]]}, ValueError, "flat"),
        ("sample", {"exclude": np.eye(2, 3, dtype=bool)}, ValueError, "flat"),
        ("sample", {"exclude": [True, False]}, IndexError, "mask"),
        ("sample", {"exclude": sparse.eye(2, 4)}, ValueError, r"shape \(m, 3\)"),
        ("sample", {"exclude": sparse.eye(3, 3)}, ValueError, "size must be 3"),
        ("choice", {"exclude": "sword"}, TypeError, "str"),
        ("choice", {"exclude": ["axe"]}, KeyError, "axe"),
        ("choice", {"exclude": [0]}, KeyError, "0"),
        ("choice", {"exclude": [["sword"]]}, KeyError, "sword"),
        ("sample", {"exclude": [0, 1, 2]}, ValueError, "0 left"),
        ("sample", {"exclude": [0, 1], "replace": False}, ValueError, "2 wanted, but 1 left"),
        ("sample", {"exclude": sparse.csr_array([[0, 0, 1], [1, 1, 1]])}, ValueError, "row 1 has"),
    ],
)
def test_a_refused_call_draws_nothing(method, arguments, error, message):
    stream, out = Stream(1), np.full(2, -7)
    where = {"out": out} if method == "sample" else {}
    with pytest.raises(error, match=message):
        getattr(Urn(LOOT), method)(2, rng=stream, **where, **arguments)
    assert (stream.position, out.tolist()) == (0, [-7, -7])


def test_a_bit_source_is_refused():
    source = BitSource(bytes)
    with pytest.raises(TypeError, match="BitSource"):
        Urn(LOOT).sample(rng=source)


@pytest.mark.parametrize("method", ["sample", "choice"])
def test_tables_point_to_the_urn(cls, method):
    with pytest.raises(TypeError, match="Urn"):
        getattr(cls(LOOT), method)(2, replace=False)


def assert_exact_quantiles(weights, shares):
    ends = list(accumulate(map(Fraction, weights)))
    last = ends.index(ends[-1])
    expected = [min(bisect_right(ends, Fraction(u) * ends[-1]), last) for u in shares]
    urn = Urn(weights)
    assert urn.quantile(shares).tolist() == expected
    assert [urn.quantile(u) for u in shares] == expected


def around_boundaries(weights):
    ends = list(accumulate(map(Fraction, weights), initial=0))
    shares = [float(end / ends[-1]) for end in ends]
    return [math.nextafter(u, toward) for u in shares for toward in (1, u, 0) if u] + [0.0, -0.0]


@pytest.mark.parametrize("n", [1, 8, 9, 65, 600])
@pytest.mark.parametrize("scale", [1, 0.1, 1e300, 5e-324])
def test_quantiles_at_and_between_boundaries(n, scale):
    rng = np.random.default_rng(n)
    counts = rng.multinomial(1024, rng.dirichlet(np.full(n, 0.3)))
    weights = (counts * scale).tolist()
    assert_exact_quantiles(weights, around_boundaries(weights) + rng.random(300).tolist())


def test_a_boundary_belongs_to_the_later_outcome():
    urn = Urn([0, 1, 0, 0, 1, 2, 0], labels=list("abcdefg"))
    assert urn.quantile([[0, 0.25], [0.5, 1]]).tolist() == [[1, 4], [5, 5]]
    assert type(urn.quantile(0.25)) is int
    assert Urn([1e-300, 1, 1e-300]).quantile([0, 1]).tolist() == [0, 2]


@pytest.mark.parametrize(
    ("weights", "u"), [([1e-60, 1], 1e-50), ([1e-60, 1e-45, 1], 1e-50), ([2e-40, 1, 1, 1e-40], 0.5)]
)
def test_quantiles_tell_tiny_weights_apart(weights, u):
    assert_exact_quantiles(weights, [u])


@pytest.mark.parametrize("u", [-1e-300, 1 + 2**-52, math.nan, math.inf, [0.5, 2]])
def test_quantiles_are_of_shares(u):
    with pytest.raises(ValueError, match=r"\[0, 1\]"):
        Urn(LOOT).quantile(u)


@pytest.mark.parametrize("weights", [zipf(1000) ** 3, np.ones(1024), np.arange(64) % 2 * 0.1])
@pytest.mark.parametrize("shift", [0, 0.37, 1 - 2**-30])
def test_systematic_resampling_gives_the_floor_or_the_ceiling(weights, shift):
    n, total = len(weights), sum(map(Fraction, weights))
    copies = Counter(Urn(weights).quantile((np.arange(n) + shift) / n).tolist())
    for particle, weight in enumerate(weights):
        assert abs(copies[particle] - n * Fraction(weight) / total) < 1


def test_subnormal_weights_draw_alike_in_flush_to_zero_mode(run_python):
    code = """
        import torch
        from aliastable import Urn

        urn = Urn([1e-308] * 10)
        expected = urn.sample(20, rng=1).tolist()
        torch.set_flush_denormal(True)
        print(urn.sample(20, rng=1).tolist() == expected)
    """
    assert run_python(code) == "True"


def test_flush_to_zero_mode_gives_draws_or_an_error(run_python):
    code = """
        import signal, torch
        from aliastable import Urn

        urns = Urn([1e-310] * 300 + [5e-324]), Urn([2e-308] * 300 + [3e-308])
        assert torch.set_flush_denormal(True)
        signal.alarm(20)
        for urn in urns:
            for size, replace, barred in ((301, False, 0), (5, True, 300), (1, False, 300)):
                try:
                    print(300 in urn.sample(size, replace=replace, exclude=range(barred), rng=1))
                except ValueError as error:
                    print("to draw" in str(error))
    """
    assert run_python(code).split() == ["True"] * 6


def test_single_draws_take_the_shortcut_and_agree_with_the_general_way():
    assert {"Urn.sample", "Urn.choice"} <= set(_core._shortcuts)
    urn, stream = Urn(zipf(300_000), labels=np.arange(300_000) * 2), Stream(1)
    draws = [2 * urn.sample(rng=stream) for _ in range(50)]
    draws += [urn.choice(rng=stream) for _ in range(50)]
    assert draws == urn.choice(100, rng=1).tolist()
    with pytest.raises(ValueError, match="zero"):
        Urn([0]).sample(rng=stream)
    assert stream.position == 100


def test_min_weight_is_kept_up_by_a_write_that_copies_the_urn():
    urn = Urn(np.ones(10**4))
    assert urn.min_weight == 1
    with_least = urn.nbytes

    def write_during_the_call():
        urn[5] = 0.5
        yield from ()

    # The call holds the old state, in which the weight is 1.
    draws = urn.sample(10**4, exclude=write_during_the_call(), rng=1)
    assert np.array_equal(draws, Urn(np.ones(10**4)).sample(10**4, rng=1))
    assert (urn.nbytes, urn.min_weight) == (with_least, 0.5)


def test_a_mask_needs_no_label_looked_up():
    urn = Urn([1, 2, 3], labels=["a", "a", []])
    urn[np.array([True, False, True])] = 0
    assert urn.weights.tolist() == [0, 2, 0]


def test_a_default_index_that_is_the_keys_in_another_order_is_refused():
    frame, urn = pd.DataFrame({"id": [2, 0, 1], "weight": [20, 0, 10]}), Urn([1, 2, 3, 4])
    for keys, weights in (
        ([2, 0, 1], frame.groupby("id").weight.sum()),
        (frame.sort_values("id").id, frame.weight),
    ):
        with pytest.raises(ValueError, match="indexes"):
            urn[keys] = weights
    urn[frame.id] = frame.weight
    assert urn.weights.tolist() == [0, 10, 20, 4]
    with pytest.raises(ValueError, match="indexes"):
        Urn({2: 1, 0: 1, 1: 1}).choice(exclude=pd.Series([True, False, False]))


@pytest.mark.parametrize("unit", ["D", "s", "ns"])
def test_dates_and_durations_are_looked_up_in_any_form(unit):
    days = Urn([1, 2], labels=np.array(["2020-01-01", "2020-01-02"], f"M8[{unit}]"))
    second = datetime.datetime(2020, 1, 2)
    forms = [second, second.date(), pd.Timestamp(second), np.datetime64(second, "ms")]
    assert [days[key] for key in forms] == days[forms].tolist() == [2] * 4
    for other in (pd.Timestamp(second) + pd.Timedelta(1), second.replace(tzinfo=datetime.UTC)):
        with pytest.raises(KeyError):
            days[other]
    spans = Urn([1, 2], labels=np.array([1, 2], "m8[D]").astype(f"m8[{unit}]"))
    assert spans[datetime.timedelta(2)] == spans[pd.Timedelta(days=2)] == 2
