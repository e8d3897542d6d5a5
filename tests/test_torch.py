import copy
import io
import json
import multiprocessing
import pickle
import re
import tracemalloc
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from aliastable.torch import WeightedSampler
from reference import assert_fits
from torch.utils.data import BatchSampler, DataLoader
from torchdata.stateful_dataloader import StatefulDataLoader

WEIGHTS = torch.arange(100.0)


def sampler(count=50, seed=1, **ranks):
    return WeightedSampler(WEIGHTS, count, seed=seed, **ranks)


def epochs(count, how_many=3, **ranks):
    one = sampler(count, **ranks)
    return [list(one) for _ in range(how_many)]


def items(batches):
    return [int(item) for batch in batches for item in batch]


def through_a_file(state):
    file = io.BytesIO()
    torch.save(state, file)
    return torch.load(io.BytesIO(file.getvalue()), weights_only=True)


def test_an_epoch_is_python_ints_that_fit_the_weights():
    draws = list(sampler(100_000))
    assert set(map(type, draws)) == {int}
    assert_fits(np.bincount(draws), (WEIGHTS / WEIGHTS.sum()).numpy())


def test_seeded_epochs_are_those_of_version_0_1():
    assert epochs(8) == [
        [70, 56, 80, 80, 83, 34, 36, 96],
        [68, 99, 76, 68, 54, 77, 88, 45],
        [85, 19, 74, 75, 55, 62, 52, 12],
    ]
    long = sampler(40_000, rank=2, world_size=3)
    long.set_epoch(5)
    draws = list(long)
    assert (len(draws), sum(draws), draws[-4:]) == (13334, 883941, [65, 87, 53, 70])
    torch.manual_seed(3)
    assert list(sampler(8, seed=None)) == [77, 87, 92, 42, 46, 75, 41, 58]


def test_a_state_from_version_0_1_loads():
    state = {"seed": 1, "epoch": 2, "consumed": 3, "finished": False, "length": 8, "world_size": 1}
    one = sampler(8, seed=99)
    one.load_state_dict(state)
    assert list(one) == [75, 55, 62, 52, 12]
    with pytest.raises(ValueError, match="replacement"):
        sampler(8, replacement=False).load_state_dict(state)


def test_which_epoch_a_pass_uses():
    first, second, third = epochs(50)
    assert first != second != third
    one = sampler()
    iter(one), iter(one)
    assert list(one) == first
    one.set_epoch(2)
    assert list(one) == third
    one.set_epoch(0)
    assert next(iter(one)) == first[0]
    assert list(one) == second
    one.set_epoch(1)
    assert list(one) == second


def test_no_seed_follows_torch():
    torch.manual_seed(3)
    first, second = list(sampler(seed=None)), list(sampler(seed=None))
    torch.manual_seed(3)
    assert list(sampler(seed=None)) == first != second


@pytest.mark.parametrize(("count", "world_size"), [(50, 3), (40_000, 7), (2, 4)])
def test_ranks_interleave_to_the_one_rank_epoch(count, world_size):
    ranks = [sampler(count, rank=rank, world_size=world_size) for rank in range(world_size)]
    assert {len(rank) for rank in ranks} == {-(-count // world_size)}
    assert items(zip(*ranks, strict=True))[:count] == list(sampler(count))


def test_ranks_come_from_torch_distributed(run_python):
    code = """
        import torch, torch.distributed as dist
        from aliastable.torch import WeightedSampler

        def work(rank, path):
            dist.init_process_group("gloo", f"file://{path}", rank=rank, world_size=2)
            whole = list(WeightedSampler(range(100), 10, seed=1, rank=0, world_size=1))
            assert list(WeightedSampler(range(100), 10, seed=1)) == whole[rank::2]
            dist.barrier()
            dist.destroy_process_group()

        if __name__ == "__main__":
            import os
            torch.multiprocessing.start_processes(
                work, (os.path.abspath("store"),), nprocs=2, start_method="fork"
            )
            print("agreed")
    """
    assert run_python(code, GLOO_SOCKET_IFNAME="lo") == "agreed"


@pytest.mark.parametrize("taken", [0, 1, 8192, 9000, 20_000])
@pytest.mark.parametrize("sets_epoch", [False, True])
def test_a_resume_neither_skips_nor_repeats(taken, sets_epoch):
    ranks = {"rank": 1, "world_size": 2}
    _, second, third = epochs(40_000, **ranks)
    before, after = sampler(40_000, **ranks), sampler(40_000, seed=99, **ranks)
    before.set_epoch(1)
    head = list(islice(before, taken))
    after.load_state_dict(through_a_file(before.state_dict()))
    if sets_epoch:
        after.set_epoch(1)
    assert head + list(after) == second
    assert list(after) == third


def test_a_state_from_after_a_pass_resumes_with_the_next():
    before, after = sampler(), sampler()
    list(before)
    after.load_state_dict(before.state_dict())
    assert list(after) == list(before) == epochs(50)[1]


def test_a_plain_loader_with_workers_resumes_from_the_true_count():
    def loader(one):
        return DataLoader(range(100), batch_size=4, sampler=one, num_workers=2)

    before, after = sampler(), sampler()
    head = items(islice(loader(before), 3))
    assert before.state_dict()["consumed"] > 12
    after.load_state_dict(before.state_dict(consumed=12))
    assert [head + items(loader(after)), items(loader(after))] == epochs(50, 2)


@pytest.mark.filterwarnings("ignore:.*set_vital.*")
@pytest.mark.parametrize("workers", [0, 2])
@pytest.mark.parametrize("count", [12, 14])
@pytest.mark.parametrize("stop", ["start", "middle", "last batch", "after the loop"])
def test_a_stateful_loader_resumes_anywhere(workers, count, stop):
    def loader():
        return StatefulDataLoader(range(100), 4, sampler=sampler(count), num_workers=workers)

    _, second, third = epochs(count)
    before, after = loader(), loader()
    items(before)
    batches = {"start": 0, "middle": 2, "last batch": len(before), "after the loop": None}[stop]
    head = items(islice(iter(before), batches))
    after.load_state_dict(before.state_dict())
    if stop != "after the loop":
        assert head + items(after) == second
    assert items(after) == third


@pytest.mark.filterwarnings("ignore:.*set_vital.*")
@pytest.mark.parametrize("workers", [0, 2])
@pytest.mark.parametrize("batches", [1, None])
def test_a_later_epoch_set_after_a_stateful_loader_was_loaded_is_used(workers, batches):
    before, after = (
        StatefulDataLoader(range(100), 4, sampler=sampler(14), num_workers=workers) for _ in "ab"
    )
    items(islice(iter(before), batches))
    after.load_state_dict(before.state_dict())
    after.sampler.set_epoch(2)
    assert items(after) == epochs(14)[2]


def test_more_weights_than_multinomial_takes():
    weights = np.zeros(2**25, np.float32)
    weights[[5, -1]] = 1
    assert set(WeightedSampler(weights, 100, seed=1)) == {5, 2**25 - 1}


def test_an_epoch_is_never_held_whole():
    tracemalloc.start()
    assert len(list(islice(sampler(10**12), 10))) == 10
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2**21


@pytest.mark.parametrize(
    ("arguments", "error", "name"),
    [
        ({"count": 0}, ValueError, "num_samples"),
        ({"count": 5.0}, TypeError, "num_samples"),
        ({"seed": -1}, ValueError, "seed"),
        ({"seed": None, "rank": 0, "world_size": 2}, ValueError, "seed"),
        ({"generator": torch.Generator()}, ValueError, "seed or generator"),
        ({"seed": None, "generator": 5}, TypeError, "generator"),
        ({"replacement": 0}, TypeError, "replacement"),
        ({"count": 100, "replacement": False}, ValueError, "only 99 weights are positive"),
        ({"count": 1, "replacement": False, "rank": 0, "world_size": 2}, ValueError, "world_size"),
        ({"world_size": 2}, ValueError, "rank"),
        ({"rank": 2, "world_size": 2}, ValueError, "rank"),
    ],
)
def test_bad_arguments(arguments, error, name):
    with pytest.raises(error, match=name):
        sampler(**arguments)


def test_keys_are_not_dropped_in_silence():
    with pytest.raises(TypeError, match="mapping"):
        WeightedSampler({5: 1, 9: 1}, 6)


def test_states_that_do_not_fit_are_refused():
    with pytest.raises(ValueError, match="consumed"):
        sampler().state_dict(consumed=1)
    with pytest.raises(ValueError, match="world_size"):
        sampler(100, rank=0, world_size=2).load_state_dict(sampler(50).state_dict())


@pytest.mark.parametrize(
    ("other", "message"),
    [
        ({"weights": [1, 2, 3]}, "num_weights 3, not 100"),
        ({"rank": 0, "world_size": 2}, "world_size 2, not 1.*pass rank and world_size"),
        ({"replacement": False}, "replacement False, not True"),
        ({"num_samples": 60}, "length 60, not 50"),
    ],
)
def test_a_refused_state_names_what_differs(other, message):
    state = WeightedSampler(
        **{"weights": WEIGHTS, "num_samples": 50, "seed": 1} | other
    ).state_dict()
    with pytest.raises(ValueError, match=message):
        sampler().load_state_dict(state)


@pytest.mark.parametrize("count", [8, 64])
def test_set_epoch_may_follow_iter(count):
    before, after = sampler(count), sampler(count)
    batches = iter(DataLoader(range(100), 4, sampler=before, num_workers=1))
    before.set_epoch(0)
    head = items(islice(batches, 1))
    after.load_state_dict(before.state_dict(consumed=4))
    assert [head + list(after), list(after)] == epochs(count, 2)


def test_a_pass_named_after_it_began_counts_as_used():
    one = sampler(64)
    batches = iter(DataLoader(range(100), 4, sampler=one, num_workers=1))
    one.set_epoch(0)
    head = items(islice(batches, 5))
    assert one.state_dict()["consumed"] >= 20
    assert [head + items(batches), list(one)] == epochs(64, 2)


@pytest.mark.filterwarnings("ignore:.*set_vital.*")
@pytest.mark.parametrize("workers", [0, 1])
def test_torchs_batch_sampler_resumes_once_told_the_epoch(workers):
    def loader(epoch):
        one = sampler()
        one.set_epoch(epoch)
        batches = BatchSampler(one, 4, drop_last=False)
        return StatefulDataLoader(range(100), batch_sampler=batches, num_workers=workers)

    before, after = loader(1), loader(1)
    head = items(islice(before, 5))
    after.load_state_dict(before.state_dict())
    assert [head + items(after), items(after)] == epochs(50)[1:]


@pytest.mark.filterwarnings("ignore:.*set_vital.*")
@pytest.mark.parametrize("batches", [3, None], ids=["last batch", "after the loop"])
@pytest.mark.parametrize("count", [12, 14])
def test_the_epoch_set_after_loading_a_used_up_one_is_neither_empty_nor_skipped(batches, count):
    before, after = (
        StatefulDataLoader(range(100), 4, sampler=sampler(count), num_workers=1, drop_last=True)
        for _ in "ab"
    )
    items(islice(iter(before), batches))
    after.load_state_dict(before.state_dict())
    after.sampler.set_epoch(1)
    assert items(after) == epochs(count)[1][:12]


def test_a_generator_gives_one_seed():
    generator, twin = (torch.Generator().manual_seed(5) for _ in "ab")
    one = WeightedSampler(WEIGHTS, 50, True, generator)
    seed = int(torch.randint(2**63 - 1, (), generator=twin))
    assert [list(one), list(one)] == epochs(50, 2, seed=seed)
    assert generator.get_state().equal(twin.get_state())


@pytest.mark.parametrize("replacement", [True, False])
def test_assignment_takes_effect_at_the_next_pass(replacement):
    one = sampler(replacement=replacement)
    running = iter(one)
    head = [next(running)]
    one.num_samples = 3
    one.weights = [0, 1, 2, 3]
    assert (len(one), one.num_samples, one.weights.tolist()) == (3, 3, [0, 1, 2, 3])
    assert head + list(running) == list(sampler(replacement=replacement))
    fresh = WeightedSampler([0, 1, 2, 3], 3, replacement, seed=1)
    fresh.load_state_dict(one.state_dict())
    assert list(one) == list(fresh)


def test_a_long_pass_keeps_the_weights_that_it_began_with():
    one = sampler(40_000)
    running = iter(one)
    head = [next(running)]
    one.weights, one.num_samples = [1], 5
    assert one.state_dict()["length"] == 40_000
    assert head + list(running) == list(sampler(40_000))
    assert list(one) == [0] * 5


def test_a_refused_assignment_changes_nothing():
    one = sampler(replacement=False)
    for name, value in [("weights", [1, 2]), ("weights", [-1] * 100), ("num_samples", 100)]:
        with pytest.raises(ValueError, match=r"positive|negative"):
            setattr(one, name, value)
    assert list(one) == list(sampler(replacement=False))


def test_changes_that_would_be_ignored_raise():
    given = np.ones(3)
    one = WeightedSampler(given, 5)
    given[0] = 7
    for each in (one, copy.deepcopy(one)):
        with pytest.raises(ValueError, match="read-only"):
            each.weights[0] = 2
        with pytest.raises(ValueError, match="read-only"):
            each.weights *= 2
        assert each.weights.tolist() == [1, 1, 1]
    for name in ("replacement", "generator", "seed", "rank", "num_replicas", "shuffle"):
        with pytest.raises(AttributeError, match=name):
            setattr(one, name, None)


@pytest.mark.parametrize("replacement", [True, False])
def test_a_ranks_sampler_pickles(replacement):
    one = sampler(replacement=replacement, rank=1, world_size=2)
    list(one)
    twin = pickle.loads(pickle.dumps(one))
    assert type(twin) is WeightedSampler
    assert list(twin) == list(one)


@pytest.mark.parametrize(("count", "world_size"), [(99, 1), (100, 3), (50, 4)])
def test_without_replacement_no_index_comes_twice_over_all_ranks(count, world_size):
    ranks = [
        sampler(count, replacement=False, rank=rank, world_size=world_size)
        for rank in range(world_size)
    ]
    assert {len(rank) for rank in ranks} == {count // world_size}
    first, second = (items(zip(*ranks, strict=True)) for _ in "ab")
    assert len(set(first) - {0}) == count - count % world_size
    assert first == list(sampler(len(first), replacement=False)) != second


def test_without_replacement_draws_come_in_proportion_to_the_weights_left():
    one = WeightedSampler([1, 3, 6], 2, replacement=False, seed=1)
    pairs = [3 * first + second for first, second in (one for _ in range(3000))]
    p = np.array([0.1, 0.3, 0.6])
    expected = np.outer(p / (1 - p), p) * (1 - np.eye(3))
    assert_fits(np.bincount(pairs, minlength=9), expected.ravel())


def test_without_replacement_a_resume_neither_skips_nor_repeats():
    options = {"replacement": False, "rank": 1, "world_size": 2}
    before, after = sampler(**options), sampler(seed=99, **options)
    head = list(islice(before, 7))
    after.load_state_dict(through_a_file(before.state_dict()))
    assert [head + list(after), list(after)] == epochs(50, 2, **options)


@pytest.mark.parametrize("index", [[2, 0, 1], [0, 5, 9], pd.Index([2, 0, 1], dtype=object)])
def test_a_series_whose_index_could_be_other_positions_is_refused(index):
    with pytest.raises(ValueError, match="to_numpy"):
        WeightedSampler(pd.Series([1, 0, 0], index), 5)


@pytest.mark.parametrize("index", [None, [0, 1, 2], list("cab"), pd.date_range("2000", periods=3)])
def test_any_other_series_is_read_in_order(index):
    assert set(WeightedSampler(pd.Series([0, 0, 1], index), 5)) == {2}


def test_the_manuals_streams_differ_by_worker_and_epoch_and_repeat_by_seed(run_python):
    page = (Path(__file__).parents[1] / "docs/pytorch.md").read_text("utf-8")
    recipe = re.search(r"```python\n([^`]*get_worker_info[^`]*)```", page)[1]
    trial = """
if __name__ == "__main__":
    import json, multiprocessing, torch

    def two_epochs(method, persistent):
        loader = torch.utils.data.DataLoader(
            dataset, 4, num_workers=2, generator=torch.Generator().manual_seed(0),
            multiprocessing_context=method, persistent_workers=persistent,
        )
        return [str(batch.tolist()) for _ in range(2) for batch in loader]

    dataset = Negatives()
    # The parent has a stream too, which a forked worker inherits.
    assert len({str(each[0]) for each in (dataset, dataset, Negatives(rank=1))}) == 3
    multiprocessing.set_forkserver_preload(["torch"])
    methods = multiprocessing.get_all_start_methods()
    print(json.dumps([[two_epochs(m, persists) for m in methods] for persists in (False, True)]))
"""
    for runs in json.loads(run_python(recipe + trial)):
        assert runs == [runs[0]] * len(multiprocessing.get_all_start_methods())
        assert len(set(runs[0])) == 4  # Two epochs of one batch from each worker.


def test_samplers_pickled_by_version_1_go_on_as_they_would_have():
    """A new one, one part-way through a pass, one after it, and one that has loaded a state."""
    stored = (Path(__file__).parent / "data" / "sampler-version-1.pickle").read_bytes()
    for one, state, next_passes in pickle.loads(stored):
        assert state.items() <= one.state_dict().items()
        assert [list(one), list(one)] == next_passes


def test_samplers_and_states_stored_by_0_2_go_on_as_they_would_have():
    stored = (Path(__file__).parent / "data" / "sampler-0.2.0.pickle").read_bytes()
    cases = pickle.loads(stored)
    assert len(cases) == 20  # Five stages, with and without replacement, on one rank and on two.
    for case in cases:
        old = case["sampler"]
        for one in (pickle.loads(pickle.dumps(old)), old):
            assert one.state_dict() == case["state"]
            assert [list(one), list(one)] == case["next_passes"]
        resumed = WeightedSampler(**case["arguments"], seed=0)
        resumed.load_state_dict(case["state"])
        assert [list(resumed), list(resumed)] == case["resumed_passes"]


@pytest.mark.parametrize("replacement", [True, False])
@pytest.mark.parametrize("ranks", [{}, {"rank": 1, "world_size": 2}])
def test_torch_loads_a_sampler_once_its_class_is_allowed(replacement, ranks):
    one = sampler(replacement=replacement, **ranks)
    list(islice(one, 7))
    assert re.findall(rb"aliastable.*", pickle.dumps(one, 0)) == [b"aliastable.torch"]
    generator_state = torch.get_rng_state()
    with torch.serialization.safe_globals([WeightedSampler]):
        twin = through_a_file({"sampler": one})["sampler"]
    assert torch.get_rng_state().equal(generator_state)
    assert twin.state_dict() == one.state_dict()
    assert twin.weights.tolist() == WEIGHTS.tolist()
    assert list(twin) == list(one)


class Named(WeightedSampler):
    def __init__(self, name):
        super().__init__(WEIGHTS, 50, seed=1, rank=0, world_size=2)
        self.name = name


def test_a_subclass_pickles():
    twin = pickle.loads(pickle.dumps(Named("train")))
    assert (type(twin), twin.name, list(twin)) == (Named, "train", list(Named("")))


def test_assigning_the_epoch_sets_it():
    one = sampler()
    one.epoch = 2
    assert (list(one), one.epoch) == (epochs(50)[2], 2)


@pytest.mark.filterwarnings("ignore:.*set_vital.*")
def test_torchs_batch_sampler_resumes_after_its_loop():
    def loader():
        batches = BatchSampler(sampler(), 4, drop_last=False)
        return StatefulDataLoader(range(100), batch_sampler=batches, num_workers=1)

    before, after = loader(), loader()
    items(before)
    after.load_state_dict(before.state_dict())
    after.batch_sampler.sampler.set_epoch(1)
    assert items(after) == epochs(50)[1]
