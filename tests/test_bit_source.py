import copy
import gc
import io
import os
import pickle
import random
import weakref
import zlib
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import islice

import numpy as np
import pytest
from aliastable import BitSource, CondensedTable, RowTables, Vose
from reference import assert_fits, zipf

SHAPES = {"coin": [1, 1], "lopsided": [0.999, 0.001], "loot": [1, 2, 5, 1, 1], "zipf": zipf(10**5)}
BYTES = random.Random(0).randbytes(3_000_000)
READ_AHEAD = 8 * 512


def recorded():
    return BitSource(io.BytesIO(BYTES).read)


def information(table, draws):
    return -np.log2(table.probabilities[draws]).sum()


@pytest.mark.parametrize("shape", SHAPES)
def test_bulk_draws_fit_and_cost_their_information(cls, shape):
    table, source = cls(SHAPES[shape]), recorded()
    draws = table.sample(10**6, rng=source)
    assert 0 <= source.bits_read - information(table, draws) <= READ_AHEAD
    bins = np.arange(len(table)) % 100
    assert_fits(np.bincount(bins[draws]), np.bincount(bins, table.probabilities))


@pytest.mark.parametrize("shapes", [*([shape] for shape in SHAPES), list(SHAPES)], ids="+".join)
def test_so_do_single_draws_also_from_tables_in_turn(shapes):
    tables, source = [Vose(SHAPES[shape]) for shape in shapes], recorded()
    turns = zip(*(table.draws(rng=source) for table in tables), strict=True)
    draws = np.array(list(islice(turns, 10**6 // len(tables))))
    assert 0 <= source.bits_read - sum(map(information, tables, draws.T)) <= READ_AHEAD


def test_consecutive_draws_are_independent(cls):
    table = cls([1, 2, 0, 5, 1, 1])
    first, second, third = table.sample((300_000, 3), rng=recorded()).T
    p = table.probabilities
    counts = np.bincount(first * 36 + second * 6 + third, minlength=216)
    assert_fits(counts, np.einsum("i,j,k", p, p, p))


@pytest.mark.parametrize("byte", [0, 255])
def test_extreme_bits_never_draw_a_zero_weight(cls, byte):
    source = BitSource(lambda count: bytes([byte]) * count)
    assert set(cls([0, 1, 3, 0]).sample(500, rng=source).tolist()) == {2 if byte else 1}


def test_the_same_bytes_give_the_same_draws_however_they_are_read_and_drawn():
    table = CondensedTable(zipf(50), labels=np.arange(50))
    expected = table.sample(20_000, rng=recorded()).tolist()
    file = io.BytesIO(BYTES)
    source = BitSource(lambda count: bytearray(file.read(min(count, 3))))
    draws = [table.sample(rng=source), *table.choice(9000, rng=source)]
    draws += [*islice(table.draws(rng=source), 999), *table.sample(10_000, rng=source, threads=2)]
    assert draws == expected
    assert source.bits_read == 8 * file.tell()


def test_a_reader_is_asked_for_the_same_sizes_wherever_the_draws_go():
    """`randbytes` gives other bytes when it is asked in other pieces."""
    count, weights = 10**6, [1, 2, 5]
    table, room = Vose(weights), np.zeros(2 * count, "i4")
    calls = [
        *(partial(table.sample, dtype=dtype) for dtype in (None, "u1", "i2", ">u4")),
        *(partial(table.sample, out=room[start:][:count]) for start in (0, 1, 300_001)),
        partial(table.sample, threads=2),
        Vose(weights, labels=np.arange(3)).choice,
        Vose(weights, labels=[0, 1, 2]).choice,
    ]
    results = set()
    for call in calls:
        source = BitSource(random.Random(1).randbytes)
        results.add((zlib.crc32(call(count, rng=source).astype("u1")), source.bits_read))
    assert len(results) == 1


def test_pinned_draws_from_a_reader_that_minds_the_sizes():
    source = BitSource(random.Random(1).randbytes)
    assert Vose(np.arange(1, 1001)).sample(4, rng=source).tolist() == [979, 807, 580, 988]
    assert source.bits_read == 2072


@pytest.mark.parametrize(
    ("failure", "error"),
    [
        (lambda count: b"", EOFError),
        (lambda count: "text", TypeError),
        (lambda count: None, TypeError),
        (lambda count: count, TypeError),
        (lambda count: bytes(count + 1), ValueError),
        (lambda count: 1 / 0, ZeroDivisionError),
        (lambda count: (_ for _ in ()).throw(InterruptedError()), InterruptedError),
    ],
)
def test_a_failed_read_raises_and_leaves_later_draws_as_they_were(failure, error):
    table, file, calls = Vose(zipf(1000)), io.BytesIO(BYTES), iter(range(10**6))
    source = BitSource(lambda count: file.read(5) if next(calls) % 3 else failure(count))
    draws, failures = [], 0
    while len(draws) < 200:
        try:
            draws.append(table.sample(rng=source))
        except error:
            failures += 1
    assert failures > 10
    assert draws == table.sample(200, rng=recorded()).tolist()


def test_a_file_is_used_to_its_last_sixteen_bytes():
    items, tosses = Vose([1, 1]).draws(rng=BitSource(io.BytesIO(BYTES[:100]).read)), []
    with pytest.raises(EOFError):
        while True:
            tosses.append(next(items))
    assert len(tosses) >= 8 * 84
    assert tosses == np.unpackbits(np.frombuffer(BYTES, np.uint8))[: len(tosses)].tolist()


@pytest.mark.parametrize("size", [1, 10_000])
def test_threads_never_use_the_same_bits(size):
    table, file = Vose(zipf(1000)), io.BytesIO(BYTES)
    # A system call in the reader lets other threads in while the source is held.
    source = BitSource(lambda count: os.urandom(0) + file.read(count))
    with ThreadPoolExecutor(4) as pool:
        draws = list(pool.map(lambda _: table.sample(size, rng=source).tolist(), range(60)))
    assert sorted(draws) == sorted(table.sample((60, size), rng=recorded()).tolist())


@pytest.mark.parametrize("size", [None, 10_000])
def test_a_reader_cannot_draw_from_its_own_source(size):
    table = Vose([1, 1])
    source = BitSource(lambda count: bytes([source.bits_read, table.sample(rng=source)]))
    with pytest.raises(RuntimeError, match="reader"):
        table.sample(size, rng=source)


def test_a_stuck_device_and_a_reader_that_stops_are_errors():
    with pytest.raises(OSError, match="stuck"):
        Vose([1, 1, 1]).sample(rng=BitSource(lambda count: b"\xff" * count))
    with pytest.raises(RuntimeError, match="StopIteration"):
        list(Vose([1, 1]).draws(rng=BitSource(lambda count: next(iter(())))))


def test_refusals():
    source = BitSource(os.urandom)
    for misuse in (pickle.dumps, copy.copy, lambda s: RowTables([[1]]).sample(0, rng=s)):
        with pytest.raises(TypeError, match="BitSource"):
            misuse(source)
    with pytest.raises(TypeError, match="read"):
        BitSource(b"bytes")


def test_a_cycle_through_the_reader_is_collected():
    class Device:
        def read(self, count): ...

    device = Device()
    device.items = Vose([1]).draws(rng=BitSource(device.read))
    reference = weakref.ref(device)
    del device
    gc.collect()
    assert reference() is None
