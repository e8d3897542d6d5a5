"""A stream that is inherited by fork refuses to repeat its parent's draws."""

import copy
import pickle

import aliastable
import numpy as np
import pytest
from aliastable import RowTables, Stream, Urn, Vose

WEIGHTS = np.arange(1, 41)
TABLE, URN = Vose(WEIGHTS, labels=range(40)), Urn(WEIGHTS)
ROWS = RowTables([WEIGHTS] * 40)
DRAWS = {
    "one": lambda rng: TABLE.sample(rng=rng),
    "one label": lambda rng: TABLE.choice(rng=rng),
    "many": lambda rng: TABLE.sample(50_000, rng=rng),
    "many labels": lambda rng: TABLE.choice(9, rng=rng),
    "iterator": lambda rng: next(TABLE.draws(rng=rng)),
    "rows": lambda rng: ROWS.sample([0, 1], rng=rng),
    "walks": lambda rng: ROWS.walks([0, 1], 5, rng=rng),
    "urn": lambda rng: URN.sample(rng=rng),
    "distinct": lambda rng: URN.sample(5, replace=False, rng=rng),
    "one-shot": lambda rng: aliastable.sample(WEIGHTS, 5, rng=rng),
}
REMEDIES = r"inherited by fork.*new Stream.*spawn\(\).*position"


def first_draws(rng):
    return TABLE.sample(8, rng=rng).tolist()


@pytest.mark.parametrize("draw", DRAWS.values(), ids=DRAWS)
def test_an_inherited_stream_is_refused_and_the_parents_is_not(forked, draw):
    stream = Stream(1)
    with pytest.raises(RuntimeError, match=REMEDIES):
        forked(lambda: draw(stream))
    assert np.array_equal(draw(stream), draw(Stream(1)))


@pytest.mark.parametrize("clone", [copy.copy, copy.deepcopy])
def test_so_are_its_copies_from_either_side_of_the_fork(forked, clone):
    stream = Stream(1)
    twin, loaded = clone(stream), pickle.loads(pickle.dumps(stream))
    for inherited in (lambda: twin, lambda: loaded, lambda: clone(stream)):
        with pytest.raises(RuntimeError, match=REMEDIES):
            forked(lambda inherited=inherited: first_draws(inherited()))


@pytest.mark.parametrize(
    "seed", [int, Stream, np.random.SeedSequence, np.random.default_rng, np.random.MT19937]
)
def test_so_is_a_seeded_iterator(forked, seed):
    items = TABLE.draws(rng=seed(1))
    with pytest.raises(RuntimeError, match=REMEDIES):
        forked(lambda: next(items))
    assert next(items) == TABLE.choice(rng=seed(1))


def test_setting_the_position_frees_a_stream_in_that_process_alone(forked):
    stream = Stream(1)
    items = TABLE.draws(rng=stream)

    def after_a_jump(draw):
        stream.position = 5
        return draw()

    expected = first_draws(Stream(1, position=5))
    assert forked(lambda: after_a_jump(lambda: first_draws(stream))) == expected
    assert forked(lambda: after_a_jump(lambda: next(items))) == expected[0]
    with pytest.raises(RuntimeError, match=REMEDIES):
        forked(lambda: after_a_jump(lambda: forked(lambda: first_draws(stream))))


def test_spawned_new_and_unpickled_streams_draw(forked):
    child, saved = Stream(1).spawn(1)[0], pickle.dumps(Stream(1))
    child.position = 0
    assert forked(lambda: first_draws(copy.copy(child))) == first_draws(copy.copy(child))
    assert forked(lambda: first_draws(child)) == first_draws(child)
    assert forked(lambda: first_draws(Stream(1))) == first_draws(1)
    assert forked(lambda: first_draws(pickle.loads(saved))) == first_draws(1)
