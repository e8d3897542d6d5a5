import gc
import sys
import weakref
from itertools import count, islice

import numpy as np
import pytest
from aliastable import Stream, Urn


def singles(sampler, rng=None):
    if isinstance(sampler, Urn):
        return (sampler.choice(rng=rng) for _ in count())
    return sampler.draws(rng=rng)


@pytest.mark.parametrize(
    "labels", [[(1, 2), (3, 4), (5, 6)], [1, "1", 1.5], [[1], [], None], list(np.eye(3))]
)
@pytest.mark.parametrize("form", [list, tuple, iter])
def test_objects_come_back_as_they_went_in(any_cls, labels, form):
    table = any_cls([1, 2, 3], labels=form(labels))
    chosen = table.choice((4, 5), rng=1)
    assert (chosen.shape, chosen.dtype) == ((4, 5), object)
    ones = islice(singles(table, Stream(1)), 20)
    for index, many, one in zip(table.sample(20, rng=1), chosen.flat, ones, strict=True):
        assert labels[index] is many is one
    assert table.choice(rng=1) is chosen[0, 0]


DTYPES = [
    "u1",
    "i2",
    ">i4",
    "f8",
    "c16",
    "U3",
    "U7",
    "U13",
    "S3",
    "S5",
    "M8[D]",
    "O",
    "i4,f8",
    "i4,O",
    "V0",
    "T",
]


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("size", [0, (), 7, (2, 150_000)])
def test_arrays_keep_their_dtype(kind, dtype, size):
    labels = np.zeros(3, "V0") if dtype == "V0" else np.arange(6).astype(dtype)[::-2]
    if labels.dtype.kind in "SU":
        labels = np.char.multiply(labels, 20).astype(dtype)
    table = kind([1, 2, 3], labels=labels)
    chosen, indices = table.choice(size, rng=4), table.sample(size, rng=4)
    assert isinstance(chosen, np.ndarray)
    assert (chosen.dtype, chosen.shape) == (labels.dtype, indices.shape)
    assert (chosen == labels[indices]).all()
    assert table.choice(rng=4) == labels[table.sample(rng=4)]


def test_choices_hold_their_own_references(kind):
    label = object()
    table = kind([1], labels=[label])
    before = sys.getrefcount(label)
    chosen = [table.choice(1000), table.choice(), next(singles(table))]
    assert sys.getrefcount(label) == before + 1002
    del chosen
    assert sys.getrefcount(label) == before


def test_a_node_that_is_a_label_of_its_own_table_is_freed_once_nobody_has_the_labels(any_cls):
    class Node: ...

    node = Node()
    node.items = singles(table := any_cls([1], labels=[node]))
    reference, labels = weakref.ref(node), table.labels
    del node, table
    gc.collect()
    assert next(labels[0].items) is reference()
    del labels
    gc.collect()
    assert reference() is None


def test_so_is_one_that_an_urn_has_looked_up():
    class Node: ...

    node = Node()
    node.urn = Urn({node: 1})
    node.urn[node] = 2
    reference = weakref.ref(node)
    del node
    gc.collect()
    assert reference() is None


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_the_base_of_the_labels_is_no_way_in(kind):
    table = kind([0, 0, 1], labels=np.array([5, 6, 7]))
    with pytest.raises(ValueError):
        table.labels.base.resize(1)
    table.labels.base.dtype = np.int8
    assert table.choice(2).tolist() == [7, 7]


def test_without_labels_choice_gives_indices(any_cls):
    table = any_cls([1, 2, 3])
    assert table.labels is None
    assert table.choice(9, rng=2).tolist() == table.sample(9, rng=2).tolist()
    assert type(table.choice()) is type(next(singles(table))) is int


@pytest.mark.parametrize("form", [list, np.array])
def test_labels_are_copied(kind, form):
    labels = form(["a", "b"])
    table = kind([0, 1], labels=labels)
    labels[1] = "c"
    assert table.choice() == "b"


def test_dict_keys_are_not_taken_for_a_set(kind):
    weights = {"a": 0, "b": 1}
    assert kind(weights.values(), labels=weights.keys()).choice() == "b"


@pytest.mark.parametrize(
    ("labels", "error"),
    [
        ([1], ValueError),
        ([1, 2, 3], ValueError),
        (iter([1]), ValueError),
        (count(), ValueError),
        (np.broadcast_to(1, 2**40), ValueError),
        (np.ones((2, 2)), ValueError),
        (np.ma.array([1, 2], mask=[0, 1]), ValueError),
        ("ab", TypeError),
        (b"ab", TypeError),
        ({1, 2}, TypeError),
        ({0: "cat", 1: "dog"}, TypeError),
        (2, TypeError),
    ],
)
def test_refusals(kind, labels, error):
    with pytest.raises(error, match="labels"):
        kind([1, 2], labels=labels)


@pytest.mark.parametrize("n", [3, 1000, 2**14 + 1])
def test_unseeded_draws_stay_right_as_the_iterator_warms_up(cls, n):
    weights = np.zeros(n)
    weights[[1, -1]] = 1
    draws = list(islice(cls(weights).draws(), 40_000))
    assert set(draws[:100]) == set(draws[-100:]) == set(draws) == {1, n - 1}
    assert set(map(type, draws)) == {int}
