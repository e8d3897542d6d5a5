"""`multiprocessing` hands a stream to a worker once for each position."""

import copy
import multiprocessing
import pickle
from multiprocessing.reduction import ForkingPickler

import pytest
from aliastable import Stream, Vose

TABLE = Vose([1] * 1000)
REFUSAL = "handed to a second worker.*child.*position"
streams = pytest.mark.parametrize("make", [lambda: Stream(1), lambda: Stream(1).child([1, 2])])


def handed(stream):
    return pickle.loads(ForkingPickler.dumps(stream))


def draw(stream):
    return TABLE.sample((2, 3), rng=stream).tolist()


@streams
def test_only_the_first_copy_at_a_position_draws(make):
    stream = make()
    first, second = handed(stream), handed(stream)
    assert draw(first) == draw(make())
    for refused in (second, handed(second), copy.deepcopy(second), handed(copy.copy(stream))):
        with pytest.raises(RuntimeError, match=REFUSAL):
            draw(refused)
        assert refused.position == 0
    assert draw(second.child("mine")) == draw(make().child("mine"))
    second.position = 0
    assert draw(second) == draw(pickle.loads(pickle.dumps(stream))) == draw(make())


@streams
def test_a_new_position_allows_another(make):
    stream = make()
    handed(stream)
    stream.position = 0
    assert draw(handed(stream)) == draw(stream)
    assert draw(handed(stream)) == draw(stream)
    there_and_back = handed(handed(handed(stream.child(1))))
    assert draw(there_and_back) == draw(stream.child(1))


@streams
def test_the_rules_for_forks_hold_too(forked, make):
    stream = make()
    for inherited in (lambda: stream, lambda: handed(stream)):
        with pytest.raises(RuntimeError, match="inherited by fork"):
            forked(lambda inherited=inherited: draw(inherited()))
    assert forked(lambda: draw(stream.child(1))) == draw(stream.child(1))


def test_a_child_from_spawn_is_exempt_also_after_a_pickle(forked):
    child = pickle.loads(pickle.dumps(Stream(1).spawn(1)[0]))
    assert draw(handed(child)) == draw(handed(child)) == forked(lambda: draw(child)) == draw(child)


@pytest.mark.parametrize("method", multiprocessing.get_all_start_methods())
def test_real_workers(run_python, method):
    code = """
        import multiprocessing, sys
        from aliastable import Stream, Vose

        def draw(stream):
            try:
                return tuple(Vose([1] * 1000).sample(5, rng=stream)), stream
            except RuntimeError:
                return "refused", stream

        if __name__ == "__main__":
            root = Stream(1)
            with multiprocessing.get_context(sys.argv[1]).Pool(2) as pool:
                print([x == "refused" for x, _ in pool.map(draw, [root] * 3, chunksize=1)])
                print(len({x for x, _ in pool.map(draw, [root.child(i) for i in range(9)])}))
                stream, seen = Stream(2), set()
                for _ in range(4):
                    draws, stream = pool.apply(draw, (stream,))
                    seen.add(draws)
                print(len(seen), stream.position)
    """
    assert run_python(code, method).splitlines() == ["[False, True, True]", "9", "4 20"]


def test_a_dataset_that_holds_a_stream_under_spawn(run_python):
    code = """
        from torch.utils.data import DataLoader
        from aliastable import Stream, Vose

        class Negatives:
            def __init__(self):
                self.table, self.stream = Vose([1] * 1000), Stream(0)

            def __len__(self):
                return 2

            def __getitem__(self, index):
                return self.table.sample(5, rng=self.stream)

        if __name__ == "__main__":
            try:
                list(DataLoader(Negatives(), num_workers=2, multiprocessing_context="spawn"))
            except RuntimeError as error:
                print("second worker" in str(error))
    """
    assert run_python(code) == "True"
