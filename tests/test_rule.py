"""The one rule for keys, as one table that runs against every call which takes keyed input."""

import io
import pickle

import aliastable
import dask.dataframe as dd
import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import torch
from aliastable import RowTables, Stream, Urn, Vose
from aliastable.torch import WeightedSampler
from scipy import sparse

# Keys of three items, and whether one of them could be taken for the index of another item.
KEYS = [
    ([0, 1, 2], False),
    (["0", "1", "2"], False),
    (["b", "a", "c"], False),
    ([2.5, 0.5, 1.5], False),
    (pd.date_range("2020", periods=3)[::-1], False),
    (["1st", "0th", "-1"], False),
    ([2, 0, 1], True),
    ([1, 2, 3], True),
    ([2.0, 0.0, 1.0], True),
    (pd.CategoricalIndex([2, 0, 1]), True),
    (pd.array([1, None, 0], "Int64"), True),
    (["2", "0", "1"], True),
    (["1.0", "2.0", "3.0"], True),
    (["01", "02", "03"], True),
    (pd.CategoricalIndex(["1", "2", "3"]), True),
    (["total", 0, 1], True),
]
WEIGHTS, ONES = [1, 2, 3], np.ones((3, 3))
EYE = sparse.eye_array(3, format="csr")


def series(keys, values=WEIGHTS):
    return pd.Series(values, pd.Index(keys))


def by_name(keys):
    return dict(zip(map(str, keys), ONES, strict=True))


# Each drops the keys, or pairs them with an index that is 0, 1, 2.
CALLS = {
    "sample": lambda keys: aliastable.sample(series(keys)),
    "sample of a frame": lambda keys: aliastable.sample(pd.DataFrame(ONES, None, keys)),
    "sample of Polars": lambda keys: aliastable.sample(pl.DataFrame(by_name(keys))),
    "sample of Arrow": lambda keys: aliastable.sample(pa.table(by_name(keys))),
    "sample of Series": lambda keys: aliastable.sample([series(keys)] * 2),
    "columns": lambda keys: RowTables(pd.DataFrame(ONES, list("xyz"), keys)),
    "rows": lambda keys: RowTables(pd.DataFrame(ONES, keys, list("xyz"))),
    "a column of rows": lambda keys: RowTables(series(keys, list(ONES))),
    "labels": lambda keys: Vose(series(keys), labels=pd.Series(list("xyz"))),
    "an urn's labels": lambda keys: Urn(pd.Series(WEIGHTS), labels=series(keys)),
    "indices": lambda keys: RowTables(series(keys), indptr=[0, 3], indices=pd.Series([7, 8, 9])),
    "a mask": lambda keys: Urn(WEIGHTS, labels=pd.Index(keys))[pd.Series([True] * 3)],
    "an excluding mask": lambda keys: Urn(series(keys)).sample(exclude=pd.Series([False] * 3)),
    "sparse exclusions": lambda keys: Urn(series(keys)).choice(3, exclude=EYE),
    "a sparse row": lambda keys: Urn(WEIGHTS, labels=list(keys)).choice(exclude=EYE[0]),
    "a dataset": lambda keys: WeightedSampler(series(keys), 1, seed=0),
}


@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize(("keys", "misleads"), KEYS, ids=lambda keys: str(keys)[:24])
def test_no_key_is_taken_for_an_index(call, keys, misleads):
    if misleads:
        with pytest.raises(ValueError, match=r"to_numpy\(\)|numbers of other columns"):
            CALLS[call](keys)
    else:
        CALLS[call](keys)


def test_popularity_counts_beside_a_matrix_of_users_by_item():
    counts = pd.Series([3, 2, 3, 0, 3, 1]).value_counts()
    urn, seen = Urn(counts), sparse.csr_array(np.eye(3, 4))
    with pytest.raises(ValueError, match="labels are numbers of other columns"):
        urn.choice((3, 1000), exclude=seen)
    advised = urn.labels[urn.sample((3, 1000), exclude=seen[:, urn.labels], rng=1)]
    in_order = Urn(counts.sort_index()).choice((3, 1000), exclude=seen, rng=1)
    for negatives in (advised, in_order):
        assert [set(row) for row in negatives.tolist()] == [{1, 2, 3}, {0, 2, 3}, {0, 1, 3}]
    assert Urn([1, 1], labels=[205, 101]).choice(2, exclude=EYE[:2, :2]).tolist() == [101, 205]


def test_the_advice_for_a_graph_leads_back_to_its_names():
    graph = nx.Graph([(2, 0), (0, 3), (3, 1)])
    with pytest.raises(TypeError, match=r"nodelist=names.*names = list\(graph\).*names\[i\]"):
        RowTables(graph)
    names = list(graph)
    walk = RowTables(nx.to_scipy_sparse_array(graph, nodelist=names)).walks(0, 100, rng=1)
    assert nx.is_path(graph, [names[node] for node in walk])


@pytest.mark.parametrize(
    "form", [pd.DataFrame, pl.DataFrame, lambda e: np.transpose([*e.values()])]
)
def test_an_edge_list_is_no_graph(form):
    edges = {"source": [0, 1, 2, 3], "target": [1, 2, 3, 0], "weight": [1, 1, 1, 1]}
    tables = RowTables(form(edges))
    with pytest.raises(ValueError, match=r"square.*coo_array\(\(weight, \(source, target\)\)"):
        tables.walks(0, 5)
    assert tables.sample(0) in (1, 2)
    matrix = sparse.coo_array((edges["weight"], (edges["source"], edges["target"])), shape=(4, 4))
    assert RowTables(matrix).walks(0, 5).tolist() == [0, 1, 2, 3, 0]


@pytest.mark.parametrize("states", [[0, 1, 2], [10, 20, 30]])
def test_a_crosstab_from_a_csv_file(states):
    chain = pd.crosstab(np.array(states), np.array(states)[[1, 2, 1]])
    with pytest.raises(ValueError, match="do not line up"):
        RowTables(pd.read_csv(io.StringIO(chain.to_csv()), index_col=0))
    whole = chain.reindex(columns=states, fill_value=0)
    again = RowTables(pd.read_csv(io.StringIO(whole.to_csv()), index_col=0))
    assert again.walks(0, 4).tolist() == [0, 1, 2, 1]


def test_text_labels_that_spell_numbers_are_still_subscripts():
    assert Urn(series(["2", "0", "1"]))["0"] == 2


@pytest.mark.parametrize("form", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_frame_of_one_column_is_no_batch(form):
    frame = form({"w": [0, 0, 5]})
    with pytest.raises(ValueError, match=r"pass the column itself, as in frame\['w'\]"):
        aliastable.sample(frame, 4)
    assert aliastable.sample(frame["w"], 4).tolist() == [2] * 4


@pytest.mark.parametrize("form", [np.array, list, iter, pd.Series, torch.tensor, np.uint8])
@pytest.mark.parametrize("labels", [None, [3, 2, 1, 0], list("abcd")])
def test_zeros_and_ones_for_each_outcome_could_be_a_mask(form, labels):
    urn, marks = Urn(np.ones(4), labels=labels), [0, 1, 1, 1]
    for draw in (urn.sample, urn.choice):
        with pytest.raises(ValueError, match=r"astype\(bool\).*set\("):
            draw(exclude=form(marks))
    assert urn.sample(exclude=np.asarray(marks).astype(bool)) == 0
    assert set(urn.sample(50, exclude=set(marks), rng=1)) == {2, 3}
    assert Urn([5, 6, 7, 8])[marks].tolist() == [5, 6, 6, 6]
    assert Urn([1, 1]).sample(exclude=np.array([0, 0])) == 1


@pytest.mark.parametrize("seeds", [[7, 8], (7, 8), range(7, 9), np.array([7, 8])])
def test_a_call_with_rows_takes_no_sequence_of_seeds(seeds):
    graph, urn = RowTables(ONES), Urn(WEIGHTS)
    for call in (
        lambda rng: aliastable.sample(ONES[:2], 9, rng=rng),
        lambda rng: graph.sample([0, 1], 9, rng=rng),
        lambda rng: graph.walks([0, 1], 9, rng=rng),
        lambda rng: urn.choice((2, 9), exclude=EYE[:2], rng=rng),
    ):
        with pytest.raises(TypeError, match=r"child\(sequence\).*Stream\(sequence\)"):
            call(seeds)
        assert call(Stream(seeds)).shape == (2, 9)
    for call in (
        lambda rng: aliastable.sample(WEIGHTS, (2, 9), rng=rng),
        lambda rng: graph.sample(0, 9, rng=rng),
        lambda rng: graph.walks(0, 9, rng=rng),
        lambda rng: urn.sample((2, 9), exclude=EYE[[0]], rng=rng),
    ):
        assert np.array_equal(call(seeds), call(Stream(seeds)))


SEEN = sparse.csr_array([[0, 1, 0, 0, 1]] * 2)


@pytest.mark.parametrize(
    "row",
    [
        SEEN[1],
        SEEN[[1]],
        sparse.csr_matrix(SEEN)[1],
        torch.tensor(SEEN.toarray()).to_sparse()[1],
    ],
)
@pytest.mark.parametrize("size", [None, 1, 3, (4, 2), (2, 2, 3)])
@pytest.mark.parametrize("replace", [True, False])
def test_one_sparse_row_holds_for_the_whole_call(row, size, replace):
    urn = Urn(np.arange(1, 6), labels=list("abcde"))
    expected = urn.choice(size, replace=replace, exclude=["b", "e"], rng=1)
    assert np.array_equal(urn.choice(size, replace=replace, exclude=row, rng=1), expected)


def test_advice_on_shapes_works(kind):
    row = SEEN[[0]].todense().view(np.matrix)
    with pytest.raises(ValueError, match=r"np\.ravel\(weights\)"):
        kind(row)
    with pytest.raises(ValueError, match=r"np\.ravel after toarray\(\)"):
        kind(SEEN[[0]])
    assert len(kind(np.ravel(row))) == len(kind(np.ravel(SEEN[[0]].toarray()))) == 5
    with pytest.raises(TypeError, match=r"toarray\(\).*sample_distinct"):
        aliastable.sample(SEEN, 2, replace=False)
    assert np.sort(aliastable.sample(SEEN.toarray(), 2, replace=False)).tolist() == [[1, 4]] * 2


def test_a_dask_series_is_a_series(kind):
    lazy = dd.from_pandas(pd.Series([0, 2, 0], list("abc")), npartitions=2)
    assert kind(lazy).choice() == "b"
    assert aliastable.sample(lazy) == 1
    assert list(WeightedSampler(lazy, 2, seed=0)) == [1, 1]


class Remote:
    def __array__(self, dtype=None, copy=None):
        raise RuntimeError("no implicit conversion")


@pytest.mark.parametrize(
    "container",
    [
        torch.nested.nested_tensor([torch.ones(2), torch.ones(3)], layout=torch.jagged),
        torch.ones(3, device="meta"),
        Remote(),
    ],
    ids=["jagged", "meta", "other"],
)
@pytest.mark.parametrize(
    "call",
    [
        Vose,
        Urn,
        RowTables,
        aliastable.sample,
        lambda given: aliastable.sample([given, given]),
        lambda given: Vose(WEIGHTS, labels=given),
        lambda given: Urn(WEIGHTS)[given],
        lambda given: Urn(WEIGHTS).sample(exclude=given),
        lambda given: Urn(WEIGHTS).quantile(given),
        lambda given: RowTables(ONES).sample(given),
    ],
)
def test_a_container_that_cannot_be_read_is_named(call, container):
    with pytest.raises(TypeError, match=f"this {type(container).__name__}: pass a list"):
        call(container)


def test_each_argument_is_converted_once():
    class Counted:
        def __init__(self, values):
            self.values, self.reads = values, 0

        def __array__(self, dtype=None, copy=None):
            self.reads += 1
            return np.array(self.values)

    urn = Urn(weights := Counted(WEIGHTS), labels=(labels := Counted(list("abc"))))
    urn[key := Counted(["a"])] = 1
    urn.choice(exclude=(exclude := Counted(["a"])))
    aliastable.sample(batch := Counted(ONES))
    assert [given.reads for given in (weights, labels, key, exclude, batch)] == [1] * 5


def test_an_arrow_scalar_is_not_an_array_of_its_bytes():
    text = pa.scalar("abc")
    assert Urn({"abc": 5})[text] == 5
    assert pickle.dumps(Stream(1).child(text)) == pickle.dumps(Stream(1).child("abc"))
    with pytest.raises(TypeError, match="not text"):
        Vose(text)
