import io
import tracemalloc
from itertools import islice

import numpy as np
import pytest
import torch
from aliastable.torch import WeightedSampler
from reference import assert_fits
from torch.utils.data import DataLoader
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
