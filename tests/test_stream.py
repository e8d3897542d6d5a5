import copy
import pickle

import numpy as np
import pytest
from aliastable import CondensedTable, Stream, Vose
from hypothesis import given
from hypothesis import strategies as st
from reference import CHILD, Saved, assert_fits, block, key_of

TABLE = Vose(np.arange(1, 1001))


def first_draws(rng):
    return tuple(TABLE.sample(8, rng=rng).tolist())


@given(st.integers(0, 2**200))
def test_seeds_of_any_size(seed):
    expected = tuple(Saved.of(TABLE).draws(seed, 8))
    assert first_draws(seed) == first_draws(Stream(seed)) == expected


def test_numpy_seeds_and_generators():
    assert first_draws(np.uint64(7)) == first_draws(7) != first_draws(7 + 2**64)
    sequence = np.random.SeedSequence(7)
    assert first_draws(sequence) == first_draws(sequence) == first_draws(Stream(sequence))
    assert len({first_draws(child) for child in [sequence, *sequence.spawn(3)]}) == 4
    for kind in (np.random.PCG64, np.random.MT19937):
        generator = np.random.Generator(kind(7))
        assert first_draws(generator) == first_draws(kind(7)) != first_draws(generator)
    assert first_draws(None) != first_draws(None)


@pytest.mark.parametrize(
    ("seed", "first", "second"),
    [
        (np.random.SeedSequence, [571, 842, 781, 994], [571, 842, 781, 994]),
        (np.random.default_rng, [873, 417, 721, 523], [906, 643, 373, 976]),
        (np.random.MT19937, [864, 932, 358, 586], [803, 648, 474, 935]),
    ],
)
def test_pinned_draws_from_numpy(seed, first, second):
    rng = seed(7)
    assert [TABLE.sample(4, rng=rng).tolist() for _ in range(2)] == [first, second]


def test_a_stored_pickle():
    stream = Stream(5, position=17)
    stream.spawn(3)
    stored = pickle.loads(
        b"\x80\x04\x95Z\x00\x00\x00\x00\x00\x00\x00\x8c\x08builtins\x94\x8c\x07getattr\x94\x93\x94"
        b"\x8c\naliastable\x94\x8c\x06Stream\x94\x93\x94\x8c\x08_restore\x94\x86\x94R\x94"
        b"C\x10\xa8Ml;\x08\x9f\xcd\xacP\xd1\xe0\xbfb8\x147\x94K\x11K\x03\x87\x94R\x94."
    )
    assert stored.__reduce__() == stream.__reduce__()


def test_every_way_to_draw_moves_one_position_a_draw(cls):
    table, stream = cls([1, 2, 3], labels=[0, 1, 2]), Stream(1)
    items = table.draws(rng=stream)
    assert stream.position == 0
    draws = [*table.sample(3, rng=stream), next(items), table.choice(rng=stream), next(items)]
    draws += [*table.choice(3, rng=stream), table.sample(rng=stream)]
    assert stream.position == 10
    assert draws == table.sample(10, rng=1).tolist()
    stream.position = 4
    assert next(items) == draws[4]


def test_the_end_of_a_stream():
    stream, out = Stream(1, position=2**63 - 2), np.full(3, -1)
    with pytest.raises(ValueError, match="ends"):
        TABLE.sample(out=out, rng=stream)
    assert (stream.position, out.tolist()) == (2**63 - 2, [-1] * 3)
    TABLE.sample(2, rng=stream)
    with pytest.raises(ValueError, match="ends"):
        TABLE.sample(rng=copy.copy(stream))


def test_bad_arguments():
    for seed, error in ((None, TypeError), (1.0, TypeError), ("1", TypeError), (-1, ValueError)):
        with pytest.raises(error, match="seed"):
            Stream(seed)
    stream = Stream(1)
    for position, error in ((-1, ValueError), (2**63, ValueError), (1.0, TypeError)):
        with pytest.raises(error, match="position"):
            Stream(1, position=position)
        with pytest.raises(error, match="position"):
            stream.position = position
    for count, error in ((-1, ValueError), (2**60, MemoryError)):
        with pytest.raises(error):
            stream.spawn(count)
    assert first_draws(stream.spawn(1)[0]) == first_draws(Stream(1).spawn(1)[0])


def test_children_are_new_at_each_call():
    parent = Stream(1)
    children = parent.spawn(2) + parent.spawn(1)
    key = block(key_of(1), 2, CHILD)
    expected = tuple(Saved.of(TABLE).draw(key, position) for position in range(8))
    assert first_draws(copy.copy(children[2])) == expected
    family = [parent, *children, *children[0].spawn(2), Stream(0), Stream(2)]
    assert len(set(map(first_draws, family))) == len(family)


@pytest.mark.parametrize(
    "clone", [copy.copy, copy.deepcopy, lambda s: pickle.loads(pickle.dumps(s))]
)
def test_copies_keep_position_and_spawn_count(clone):
    stream = Stream(5, position=17)
    stream.spawn(3)
    twin = clone(stream)
    assert first_draws(twin) == first_draws(stream)
    assert twin.position == stream.position == 25
    assert first_draws(twin.spawn(1)[0]) == first_draws(stream.spawn(1)[0])


@pytest.mark.parametrize("lag", [0, 1, 2, 3])
def test_condensed_draws_are_independent_of_other_classes_on_one_stream(lag):
    """Were bytes and words cut from one key stream, byte 4i + lag would be part of word i."""
    n, count = 16, 100_000
    words = Vose(np.ones(n)).sample(count, rng=8)
    digits = CondensedTable(np.ones(n)).sample(4 * count, rng=8)
    for others in (digits[lag::4], digits[lag : lag + count]):
        assert_fits(np.bincount(words * n + others, minlength=n * n), np.full(n * n, n**-2))


def test_a_bit_generator_written_in_python():
    class Counting(np.random.BitGenerator):
        def random_raw(self, size):
            return np.arange(1, size + 1, dtype=np.uint64)

    assert first_draws(Counting(0)) == first_draws(1 + (2 << 64) + (3 << 128) + (4 << 192))
