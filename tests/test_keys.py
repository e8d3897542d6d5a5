"""Keys are never dropped where they would change the answer."""

from collections import OrderedDict

import aliastable
import dask.dataframe as dd
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from aliastable import RowTables, Urn, Vose


class DictLike:
    """Not registered as a Mapping."""

    def __init__(self, entries):
        self.entries = entries

    def __iter__(self):
        return iter(self.entries)

    def keys(self):
        return self.entries.keys()

    def values(self):
        return self.entries.values()


def frame(rows, columns):
    weights = np.arange(len(rows) * len(columns)).reshape(len(rows), -1)
    return pd.DataFrame(weights, pd.Index(rows), pd.Index(columns))


@pytest.mark.parametrize("form", [pd.Series, OrderedDict, DictLike])
@pytest.mark.parametrize(
    ("keys", "index"),
    [
        (["a", "b"], ["b", "a"]),
        (["a", "b"], ["a", "c"]),
        (["a", "b"], ["c", "d"]),
        (["a", "b"], pd.array(["a", None], "string")),
        ([1, 0], None),
        ([0, 5], None),
        ([0, 1], [1, 0]),
        ([("a", 1), ("a", 2)], [("a", 2), ("a", 1)]),
    ],
)
def test_labels_under_other_keys_are_refused(kind, form, keys, index):
    weights = form(dict(zip(keys, [1, 0], strict=True)))
    with pytest.raises(ValueError, match="indexes of weights and labels differ"):
        kind(weights, labels=pd.Series(["A", "B"], index))


@pytest.mark.parametrize("form", [pd.Series, OrderedDict])
@pytest.mark.parametrize(
    ("keys", "index"),
    [
        (["b", "a"], ["b", "a"]),
        (["b", "a"], pd.CategoricalIndex(["b", "a"])),
        ([1, 0], pd.array([1, 0], "Int64")),
        ([np.nan, 1], [np.nan, 1]),
        (["b", "a"], None),
        ([10, 20], None),
        ([0, 1], ["b", "a"]),
    ],
)
def test_labels_that_pair_in_only_one_way_are_taken(kind, form, keys, index):
    weights = form(dict(zip(keys, [1, 0], strict=True)))
    assert kind(weights, labels=pd.Series(["A", "B"], index)).choice() == "A"


def test_indices_under_other_keys_are_refused():
    edges = pd.DataFrame({"weight": [1, 0], "to": [7, 8]})[::-1]
    assert RowTables(edges.weight, indptr=[0, 2], indices=edges.to).sample(0) == 7
    with pytest.raises(ValueError, match="indexes of weights and indices differ"):
        RowTables(edges.weight, indptr=[0, 2], indices=edges.to.sort_index())


@pytest.mark.parametrize("form", [list, iter, lambda rows: pd.Series(rows, dtype=object)])
@pytest.mark.parametrize("other", ["abb", "aac", "aaabbc"])
def test_rows_under_different_keys_are_refused(form, other):
    counts, others = (pd.Series(list(text)).value_counts() for text in ("aab", other))
    assert RowTables(form([counts, counts])).to_bytes() == RowTables([[2, 1]] * 2).to_bytes()
    for read in (RowTables, aliastable.sample):
        with pytest.raises(ValueError, match="indexes of row 1 and row 2 differ"):
            read(form([[1, 1], counts, others]))


@pytest.mark.parametrize(
    "weights",
    [
        pd.crosstab(np.array([0, 1, 2]), np.array([1, 2, 1])),
        pd.crosstab(np.array(list("abc")), np.array(list("bcb"))),
        dd.from_pandas(frame([0, 1, 2], [1, 2])),
        frame(["a", "b"], ["b", "a"]),
        frame(["a", "b"], ["a", "c"]),
        frame([10, 20, 30], [20, 30]),
        frame([1, 2, 3], [1, 2, 3]),
        frame([1, 0], ["a", "b"]),
        frame(["a", "b"], [1.0, 2.0]),
        frame(["a", "b"], pd.CategoricalIndex([1, 0])),
        pd.Series([[1, 0], [0, 1]], [1, 0]),
        [pd.Series([1, 1, 0]).value_counts()] * 2,
    ],
)
def test_keys_that_would_mislead_are_refused(weights):
    with pytest.raises(ValueError, match=r"reindex, or pass to_numpy\(\)"):
        RowTables(weights)


@pytest.mark.parametrize(
    ("rows", "columns"),
    [
        (range(3), range(2)),
        ([0, 1], [0, 1, 2]),
        (range(3), ["x", "y"]),
        (["b", "a"], ["b", "a"]),
        (["a", "b"], ["a", "b", "end"]),
        (["ann", "bob"], ["x", "y"]),
        ([20, 10], [20, 10]),
        ([101, 205], [2020, 2021]),
        ([10**400, "a"], ["x", "y"]),
        ([("a", "a"), ("a", "b"), ("b", "a")], ["a", "b"]),
        (pd.date_range("2020", periods=2), ["x", "y"]),
    ],
)
def test_keys_that_cannot_mislead_are_dropped(rows, columns):
    weights = frame(rows, columns)
    assert RowTables(weights).to_bytes() == RowTables(weights.to_numpy()).to_bytes()


def test_a_dict_like_is_a_mapping(kind):
    weights = DictLike({5: 0, 7: 1})
    assert kind(weights).choice(20, rng=0).tolist() == [7] * 20
    with pytest.raises(TypeError, match="Urn"):
        aliastable.sample(weights)
    with pytest.raises(TypeError, match="row 0 is a mapping"):
        RowTables([weights])
    with pytest.raises(TypeError, match="must be flat"):
        RowTables(weights, indptr=[0, 2])
    with pytest.raises(TypeError, match="labels"):
        kind([1, 1], labels=weights)
    with pytest.raises(TypeError, match="must be a matrix"):
        RowTables(weights.entries.items())


class Roads(nx.MultiDiGraph): ...


@pytest.mark.parametrize(
    "build",
    [Vose, Urn, aliastable.sample, RowTables, lambda graph: RowTables(graph, indptr=[0, 3])],
)
@pytest.mark.parametrize(
    "graph",
    [
        nx.grid_2d_graph(3, 3),
        nx.path_graph(3),
        nx.path_graph(3, Roads),
        nx.path_graph(3).degree,
        nx.path_graph(4).edges(data="weight", default=1),
    ],
)
def test_node_names_are_not_weights(build, graph):
    with pytest.raises(TypeError, match="to_scipy_sparse_array"):
        build(graph)
