"""Urns whose outcomes come and go."""

import copy
import datetime
import enum
import gc
import math
import pickle
import sys
import tracemalloc
import weakref

import numpy as np
import pandas as pd
import pytest
from aliastable import Stream, Urn
from scipy import sparse


def assert_like_a_fresh_urn(urn):
    """Draws come first, since asking for `labels` makes later calls take another way."""

    def facts(urn):
        left = np.count_nonzero(urn.weights)
        draws = left and [
            urn.choice(rng=Stream(1)),
            urn.choice(rng=1),
            urn.choice((1, min(left, 3)), replace=False, rng=1).tolist(),
            urn.quantile(np.arange(9) / 8).tolist(),
            urn.choice(len(urn), rng=1).tolist(),
        ]
        return draws, len(urn), urn.total, urn.min_weight, repr(urn)

    assert facts(urn) == facts(Urn(urn.weights, labels=urn.labels))


class Colliding(int):
    def __hash__(self):
        return int(self) // 3


@pytest.mark.parametrize("name", [int, str, Colliding])
def test_any_history_follows_a_plain_model(name):
    rng, urn, weights, order = np.random.default_rng(0), Urn({}), {}, []
    # Across each change of the tree's height, in both directions.
    for goal in (9, 0, 66, 7, 520, 60, 4100, 500, 0, 10):
        while len(order) != goal:
            most = max(1, abs(goal - len(order)) // 6)
            picked = rng.integers(len(order), size=rng.integers(1, most + 1)) if order else []
            keys, step = [order[index] for index in picked], rng.random()
            new = rng.choice([0, 1, 0.1, 1e-30], most) * rng.integers(1, 4, most)
            if step < 0.2 and keys:
                urn[keys] = new[: len(keys)]
                weights.update(zip(keys, new, strict=False))
            elif (step < 0.85) == (len(order) < goal):
                labels = [name(number) for number in rng.choice(6000, most, replace=False)]
                added = {k: w for k, w in zip(labels, new, strict=True) if k not in weights}
                urn.extend(added)
                weights |= added
                order += added
            elif keys:
                if rng.random() < 0.3:
                    mask = np.isin(np.arange(len(order)), picked)
                    keys = [order[index] for index in np.flatnonzero(mask)]
                    del urn[mask]
                else:
                    del urn[keys if len(keys) > 1 else keys[0]]
                for key in dict.fromkeys(keys):
                    order[order.index(key)] = order[-1]
                    del order[-1], weights[key]
                    assert key not in urn
            assert urn[order].tolist() == urn.weights.tolist() == [weights[key] for key in order]
            assert_like_a_fresh_urn(urn)
            assert urn.labels.tolist() == order
            assert urn.nbytes <= 24 * len(urn) + 4096


def test_an_urn_without_labels_grows_and_never_shrinks():
    urn = Urn([])
    assert (len(urn), urn.total, urn.min_weight, urn.labels) == (0, 0, math.inf, None)
    for more in ([], [1, 2], np.ones(70, "f4"), iter([3]), range(600), np.arange(10**5)):
        urn.extend(more)
        assert_like_a_fresh_urn(urn)
    assert (len(urn), urn[72], urn[-1]) == (100_673, 3, 99_999)
    with pytest.raises(TypeError, match="write a zero"):
        del urn[0]
    with pytest.raises(TypeError, match="no labels"):
        assert 0 in urn


@pytest.mark.parametrize("weights", [{}, [], np.zeros(0), pd.Series([], dtype=float)], ids=type)
def test_an_urn_of_nothing(weights):
    for urn in (Urn(weights), pickle.loads(pickle.dumps(Urn(weights)))):
        assert (urn.labels is None) == isinstance(weights, list | np.ndarray)
        assert urn.weights.shape == urn.sample(0).shape == urn.choice(0).shape == (0,)
        for draw, arguments in ((urn.sample, ()), (urn.choice, ()), (urn.quantile, (0.5,))):
            with pytest.raises(ValueError, match="nothing to draw"):
                draw(*arguments)


REFUSED = [
    ({"c": 1, "d": math.nan}, None, ValueError, r"index 1 \(label 'd'\) is NaN"),
    ({"c": 1, "d": "1"}, None, TypeError, "index 1"),
    ({"c": 1, "a": 1}, None, ValueError, "'a' is in the urn already"),
    ({"c": 1e308, "d": 1e308}, None, ValueError, "rescale"),
    ([1e308] * 100, range(100), ValueError, "rescale"),
    ([1, 2], ["c", "c"], ValueError, "'c' repeats"),
    ([1, 2], ["c", []], TypeError, "unhashable"),
    ([1, 2], ["c"], ValueError, "length 2"),
    ([1, 2], None, ValueError, "labels="),
    (pd.Series([1, 2]), None, ValueError, "labels=weights.index"),
    (pd.Series([1, 2], [7, 9]), None, ValueError, "labels=weights.index"),
]


@pytest.mark.parametrize(("weights", "labels", "error", "message"), REFUSED)
def test_a_refused_extension_changes_nothing(weights, labels, error, message):
    urn = Urn([1, 2], labels=np.array(["a", "b"]))
    with pytest.raises(error, match=message):
        urn.extend(weights, labels=labels)
    assert (urn.weights.tolist(), urn.labels.tolist(), urn.labels.dtype) == ([1, 2], [*"ab"], "U1")
    assert "c" not in urn
    assert_like_a_fresh_urn(urn)


def test_a_series_brings_labels_that_are_no_numbers():
    urn, numbered = Urn({}), pd.Series([1, 2], [7, 9])
    urn.extend(pd.Series({"a": 3}))
    urn.extend(numbered, labels=numbered.index)
    assert urn[["a", 9]].tolist() == [3, 2]
    for weights in ({"a": 1}, numbered, pd.Series([1])):
        with pytest.raises(ValueError, match="no labels"):
            Urn([1]).extend(weights)


def test_a_refused_removal_changes_nothing():
    # Each small weight is lost beside the huge one, but two together tip it over.
    small = 0.75 * 2.0**970
    weights = dict(zip("abcde", [sys.float_info.max, 0, small, 1, small], strict=True))
    urn = Urn(weights)
    for key, error in ((["b", "x"], KeyError), (slice(1), KeyError), ([True], IndexError)):
        with pytest.raises(error):
            del urn[key]
    with pytest.raises(ValueError, match="rescale"):
        del urn["d"]
    assert {label: urn[label] for label in urn.labels} == weights


def test_a_write_to_an_unknown_label_adds_nothing():
    urn = Urn({"a": 1})
    for key in ("b", ["a", "b"]):
        with pytest.raises(KeyError, match=r"'b'.*extend"):
            urn[key] = 2
    assert urn.weights.tolist() == [1]


def test_labels_with_one_hash_are_told_apart():
    urn = Urn({-1: 1, 0.0: 2})
    assert (hash(-2), urn[-1], urn[0]) == (hash(-1), 1, 2)
    with pytest.raises(KeyError):
        urn[-2]
    urn.extend({-2: 3, "": 4})
    urn[-1] = 5
    assert [urn[key] for key in (-1, 0, -2, "")] == [5, 2, 3, 4]


def test_in_takes_one_label():
    urn = Urn({"a": 0, (1, 2): 1, 3: 1})
    there, absent = ["a", (1, 2), 3.0, np.int8(3), np.str_("a")], ["b", ("a",), 0, None, {}]
    assert [key in urn for key in there + absent] == [True] * 5 + [False] * 5
    for many in (["a"], [], np.array(["a"]), np.array(3), pd.Series(["a"]), range(3, 4)):
        with pytest.raises(TypeError, match="one label"):
            assert many in urn


@pytest.mark.parametrize(
    ("urn", "error"),
    [
        (Urn([1, 1], labels=["a", "a"]), ValueError),
        (Urn([1, 1], labels=["a", []]), TypeError),
        (Urn(pd.Series([1, 1], [1, 0])), ValueError),
    ],
)
def test_labels_that_cannot_be_looked_up_cannot_change(urn, error):
    changes = [(urn.extend, {"b": 1}), (urn.__contains__, "a"), (urn.__delitem__, "a")]
    for change, argument in [*changes, (urn.__delitem__, np.array([True, False]))]:
        with pytest.raises(error, match="labels"):
            change(argument)
    assert len(urn) == 2


class Colour(enum.StrEnum):
    RED = "red"


DAY, PAIR = np.datetime64("2020-01-01"), np.dtype("i4,f4")
OLD = {"i1": 1, "u8": 1, "f4": 0.5, "?": True, "U2": "ab", "S2": b"ab", "M8[D]": DAY, PAIR: (1, 1)}
KEPT = [("i1", 127), ("i1", np.int64(5)), ("u8", 2**64 - 1), ("f4", 0.25), ("?", False)]
KEPT += [("U2", "c"), ("M8[D]", np.datetime64("2021-01-01T00")), (PAIR, (2, 0.5))]
OBJECTS = [("i1", new) for new in (128, 2.0, False, "2", None, np.timedelta64(2, "ns"))]
OBJECTS += [("u8", -1), ("f4", 0.1), ("f4", 1e300), ("f4", 2), ("?", 0), ("U2", 1), ("U2", b"c")]
OBJECTS += [("U2", "c\0"), ("U2", Colour.RED), ("S2", "c"), (PAIR, (2, 0.1)), (PAIR, (2,))]
OBJECTS += [("M8[D]", np.datetime64("2021-01-01T01")), ("M8[D]", "2021-01-01"), ("M8[D]", 5)]


@pytest.mark.parametrize(
    ("dtype", "new", "expected"),
    [(dtype, new, dtype) for dtype, new in KEPT]
    + [("U2", "wider", "U5"), ("S2", b"wider", "S5")]
    + [(dtype, new, object) for dtype, new in OBJECTS],
    ids=repr,
)
def test_no_label_changes_its_value_or_its_kind(dtype, new, expected):
    urn = Urn([0], labels=np.array([OLD[dtype]], dtype))
    before = urn.labels
    urn.extend([1], labels=[new])
    one, many = urn.choice(), urn.choice(1)
    assert many.dtype == urn.labels.dtype == expected
    assert type(one) is type(many[0]) is type(urn.labels[1])
    if expected is object:
        assert one is new
        assert type(urn.labels[0]) is type(OLD[dtype])
    else:
        assert np.array_equal(urn.labels, np.array([OLD[dtype], new], expected))
    assert (urn[OLD[dtype]], urn[new]) == (0, 1)
    del urn[OLD[dtype]]
    assert (urn.labels.dtype, len(urn.labels)) == (expected, 1)
    assert np.array_equal(before, np.array([OLD[dtype]], dtype))


def test_a_date_is_known_in_any_form():
    urn = Urn([1], labels=np.array([DAY], "M8[ns]"))
    with pytest.raises(ValueError, match="already"):
        urn.extend({datetime.date(2020, 1, 1): 1})
    urn.extend({pd.Timestamp(2021, 1, 1): 2})
    del urn[datetime.datetime(2020, 1, 1)]
    assert (urn.labels.dtype, urn[np.datetime64("2021")]) == ("M8[ns]", 2)


def test_every_kind_of_call_follows_a_change():
    urn = Urn(dict.fromkeys("abcdef", 1))
    twin, labels = copy.copy(urn), urn.labels
    del urn[np.array([["a"], ["c"]])]
    urn.extend({"g": 1})
    assert urn.choice(exclude=set("fbed")) == "g"
    assert urn.choice(exclude=sparse.csr_array([[0, 1, 1, 1, 1]])) == "f"
    streams = Stream(1).child([5, 6])
    chosen = urn.choice(rng=copy.copy(streams))
    urn[["g", "b"]] = pd.Series({"g": 1, "b": 1})
    with pytest.raises(ValueError, match="indexes"):
        urn[["g", "b"]] = pd.Series({"b": 2, "g": 3})
    assert chosen.tolist() == urn.labels[urn.sample(rng=streams)].tolist()
    assert pickle.loads(pickle.dumps(urn)).labels.tolist() == list("fbedg")
    assert labels.tolist() == twin.labels.tolist() == list("abcdef")


def test_a_change_takes_no_pass_over_the_labels():
    """Any such pass would make an array or a tuple of them."""
    urn = Urn(np.ones(10**5), labels=np.arange(10**5))
    del urn[0]
    tracemalloc.start()
    urn.extend({-1: 2})
    urn[[5, 6]] = pd.Series([1, 2], [5, 6])
    assert urn.choice() in urn
    assert urn[urn.choice(3, exclude=[7])].all()
    del urn[[1, 2]]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10**5


class Node:
    pass


def test_labels_are_let_go():
    urn, node = Urn({}), Node()
    urn.extend({node: 1, (urn, Node()): 1})
    removed, in_a_cycle = weakref.ref(node), weakref.ref(urn.labels[1][1])
    del urn[node], node
    assert removed() is None
    del urn
    gc.collect()
    assert in_a_cycle() is None
