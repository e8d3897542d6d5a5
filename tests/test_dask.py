import os
import pickle
import signal

import dask
import numpy as np
import pytest
from aliastable import BitSource, CondensedTable, Stream, Vose
from aliastable.dask import sample
from distributed import Client, LocalCluster
from reference import zipf

TABLE = Vose(zipf(1000))


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as client:
        yield client


@pytest.mark.parametrize(
    ("size", "chunks"),
    [
        (100_000, "auto"),
        (100_000, 7777),
        (10, ((3, 0, 7),)),
        ((50, 7), (8, -1)),
        ((5, 6, 7), (2, 4, 3)),
        ((5, 6, 7), (5, 1, 7)),
        (0, "auto"),
        ((), "auto"),
    ],
)
def test_any_chunking_equals_the_local_draw(client, size, chunks):
    for table, dtype in ((TABLE, None), (CondensedTable([1, 2, 5]), "u1")):
        draws = sample(table, size, chunks=chunks, rng=4, dtype=dtype).compute()
        np.testing.assert_array_equal(draws, table.sample(size, rng=4, dtype=dtype), strict=True)


def test_losing_a_worker_changes_nothing(client, tmp_path):
    def die_once_half_way(block, block_id=None):
        if block_id == (20,) and not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return block

    draws = sample(TABLE, 400_000, chunks=10_000, rng=4).map_blocks(die_once_half_way, dtype=int)
    assert np.array_equal(draws.compute(), TABLE.sample(400_000, rng=4))
    assert (tmp_path / "died").exists()


def test_rng_is_resolved_when_the_array_is_made(client):
    stream = Stream(4, position=5)
    first, second = sample(TABLE, 100, rng=stream), sample(TABLE, 100, rng=stream)
    assert stream.position == 205
    assert np.array_equal(np.concatenate([first, second]).compute(), TABLE.sample(205, rng=4)[5:])
    unseeded = sample(TABLE, 100, chunks=30)
    assert np.array_equal(unseeded.compute(), unseeded.compute())
    assert (unseeded != sample(TABLE, 100, chunks=30)).any().compute()
    seeded = sample(TABLE, 100, rng=np.random.default_rng(1)).compute()
    assert np.array_equal(seeded, TABLE.sample(100, rng=np.random.default_rng(1)))


def test_the_table_is_in_the_graph_once_without_its_labels():
    table = Vose(zipf(100_000), labels=[lambda: None] * 100_000)
    (draws,) = dask.optimize(sample(table, 10**10, chunks=10**8, rng=1))
    size = sum(len(pickle.dumps(task)) for task in dict(draws.dask).values())
    assert table.nbytes < size < 2 * table.nbytes


def test_bad_arguments_fail_at_once_and_leave_the_stream_alone():
    stream = Stream(1)
    for name, value in (("size", -1), ("size", 1.5), ("size", None), ("dtype", "u1")):
        with pytest.raises((TypeError, ValueError), match=name):
            sample(TABLE, **{"size": 5, "rng": stream, name: value})
    assert stream.position == 0
    with pytest.raises(TypeError, match="BitSource"):
        sample(TABLE, 5, rng=BitSource(os.urandom))
