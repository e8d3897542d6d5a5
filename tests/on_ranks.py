"""Tests that two CPU ranks run in step, each test in a process group of its own.

test_frameworks.py runs this script. To choose cases, run it with pytest's options, such as `-k`.
"""

import inspect
import multiprocessing
import os
import pkgutil
import re
import sys
import tempfile
from datetime import timedelta
from itertools import count, islice
from pathlib import Path

import accelerate
import lightning
import pytest
import torch
import torch.distributed as dist
from accelerate import Accelerator, DataLoaderConfiguration
from accelerate.state import AcceleratorState, GradientState
from aliastable.torch import WeightedSampler
from lightning.pytorch.callbacks import LambdaCallback, ModelCheckpoint
from torch.utils.data import BatchSampler, DataLoader, DistributedSampler
from torchdata.stateful_dataloader import StatefulDataLoader
from torchdata.stateful_dataloader.sampler import StatefulDistributedSampler

DATASET = range(1000)
WEIGHTS = range(1, 1001)
FOLDER_NUMBERS = count()

with_and_without_workers = pytest.mark.parametrize("workers", [0, 1])
before_and_after_the_group = pytest.mark.parametrize("early", [True, False], ids=["early", "late"])


def sampler(draws=64, **options):
    return WeightedSampler(WEIGHTS, draws, **{"seed": 0} | options)


def epoch(number, **options):
    alone = sampler(world_size=1, **options)
    alone.set_epoch(number)
    return list(alone)


def share(number):
    return epoch(number)[dist.get_rank() :: 2]


def items(batches):
    return [int(item) for batch in batches for item in batch]


def of_both_ranks(mine):
    both = [None, None]
    dist.all_gather_object(both, mine)
    return sorted(both[0] + both[1])


def state_at(number, consumed, **options):
    one = sampler(**options)
    one.set_epoch(number)
    list(islice(one, consumed))
    return one.state_dict()


@pytest.fixture(autouse=True)
def forget_accelerator():
    AcceleratorState._reset_state(reset_partial_state=True)
    GradientState._reset_state()


@pytest.fixture
def folder():
    """A new folder that is the same on both ranks."""
    path = Path(str(next(FOLDER_NUMBERS))).absolute()
    path.mkdir(exist_ok=True)
    return path


@pytest.fixture
def start(folder):
    """Starts the process group, and gives a sampler made before or after that."""

    def start(early=False, **options):
        made_early = sampler(**options) if early else None
        rank, store = int(os.environ["RANK"]), (folder / "store").as_uri()
        dist.init_process_group("gloo", store, timedelta(minutes=3), world_size=2, rank=rank)
        return made_early if early else sampler(**options)

    yield start
    dist.barrier()
    dist.destroy_process_group()


# Plain DDP


@before_and_after_the_group
@with_and_without_workers
def test_plain_ranks_share_each_epoch(start, early, workers):
    loader = DataLoader(DATASET, 4, sampler=start(early), num_workers=workers)
    assert len(loader) == 8
    for number in (2, 3):
        loader.sampler.set_epoch(number)
        assert items(loader) == share(number)


def test_plain_world_size_1_gives_each_rank_everything(start):
    assert items(DataLoader(DATASET, 4, sampler=start(world_size=1))) == epoch(0)


def test_an_early_sampler_needs_a_seed_too(start):
    with pytest.raises(
        ValueError, match=r"seed must be given.*DistributedSamplerWrapper.*world_size=1"
    ):
        list(start(early=True, seed=None))


def test_a_state_is_never_split_another_way(start):
    one = start()
    with pytest.raises(ValueError, match="world_size 1, not 2"):
        one.load_state_dict(state_at(3, 40, world_size=1))
        list(one)


# Lightning


class Model(lightning.LightningModule):
    """Records each epoch's items."""

    def __init__(self, loader):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.zeros(()))
        self.loader, self.seen = loader, {}

    def train_dataloader(self):
        return self.loader

    def training_step(self, batch):
        self.seen.setdefault(self.current_epoch, []).extend(batch.tolist())
        return self.weight * 1

    def validation_step(self, batch):
        pass

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), lr=0.1)


def fit(loader, *callbacks, model=Model, resume=None, validates=False, devices=2, **options):
    trainer = lightning.Trainer(
        accelerator="cpu",
        devices=devices,
        callbacks=list(callbacks),
        enable_checkpointing=any(isinstance(each, ModelCheckpoint) for each in callbacks),
        enable_model_summary=False,
        enable_progress_bar=False,
        logger=False,
        **options,
    )
    model, validation = model(loader), DataLoader(range(2)) if validates else None
    trainer.fit(model, val_dataloaders=validation, ckpt_path=resume)
    return list(model.seen.values())


def checkpoints(folder, **when):
    return ModelCheckpoint(folder, "{step}", save_top_k=-1, **when)


@before_and_after_the_group
@with_and_without_workers
@pytest.mark.parametrize("kind", [DataLoader, StatefulDataLoader])
@pytest.mark.parametrize("world_size", [None, 1])
def test_lightning_trains_on_every_draw_once(start, early, workers, kind, world_size):
    loader = kind(DATASET, 4, sampler=start(early, world_size=world_size), num_workers=workers)
    seen = fit(loader, max_epochs=2)
    assert [of_both_ranks(mine) for mine in seen] == [sorted(epoch(0)), sorted(epoch(1))]
    if world_size is None:
        assert seen == [share(0), share(1)]


@with_and_without_workers
def test_lightning_may_reload_its_loader(start, workers):
    loader = DataLoader(DATASET, 4, sampler=start(), num_workers=workers)
    seen = fit(loader, max_epochs=3, reload_dataloaders_every_n_epochs=1)
    assert seen == [share(0), share(1), share(2)]


@with_and_without_workers
@pytest.mark.parametrize("limit", [{"max_epochs": 3}, {"max_steps": 24}], ids=["epochs", "steps"])
@pytest.mark.parametrize(
    ("when", "steps"),
    [
        ({"every_n_train_steps": 1}, [5, 8, 15]),
        ({"save_on_train_epoch_end": True}, [16]),
        ({"save_on_train_epoch_end": False}, [16]),
    ],
    ids=["after a batch", "after an epoch", "after validation"],
)
def test_lightning_resumes_a_stateful_loader(start, folder, workers, limit, when, steps):
    def run(*callbacks, **options):
        loader = StatefulDataLoader(DATASET, 4, sampler=sampler(), num_workers=workers)
        return items(fit(loader, *callbacks, validates=True, **options))

    start()
    run(checkpoints(folder, **when), max_epochs=2)
    whole = share(0) + share(1) + share(2)
    for step in steps:
        assert run(resume=folder / f"step={step}.ckpt", **limit) == whole[4 * step :]


@with_and_without_workers
def test_lightning_resumes_a_run_that_max_steps_stopped(start, folder, workers):
    def loader():
        return StatefulDataLoader(DATASET, 4, sampler=sampler(), num_workers=workers)

    start()
    fit(loader(), checkpoints(folder), max_steps=5)
    assert fit(loader(), resume=folder / "step=5.ckpt", max_steps=16) == [share(0)[20:], share(1)]


@with_and_without_workers
@pytest.mark.parametrize("world_size", [None, 1])
def test_lightning_resumes_a_plain_loader_after_an_epoch(start, folder, workers, world_size):
    def loader():
        return DataLoader(DATASET, 4, sampler=sampler(world_size=world_size), num_workers=workers)

    start()
    fit(loader(), checkpoints(folder), max_epochs=2)
    seen = fit(loader(), resume=folder / "step=16.ckpt", max_epochs=4)
    assert [of_both_ranks(mine) for mine in seen] == [sorted(epoch(2)), sorted(epoch(3))]


@with_and_without_workers
def test_lightning_goes_on_from_a_state_that_the_program_loaded(start, workers):
    loader = DataLoader(DATASET, 4, sampler=start(), num_workers=workers)
    loader.sampler.load_state_dict(state_at(3, 20))
    assert fit(loader, max_epochs=2) == [share(3)[20:], share(4)]


def test_lightning_leaves_a_batch_sampler_alone_if_told_to(start, folder):
    def run(*callbacks, **options):
        batches = BatchSampler(sampler(), 4, drop_last=False)
        loader = StatefulDataLoader(DATASET, batch_sampler=batches, num_workers=1)
        return fit(loader, *callbacks, use_distributed_sampler=False, max_epochs=3, **options)

    start()
    run(checkpoints(folder, every_n_train_steps=13))
    assert run(resume=folder / "step=13.ckpt") == [share(1)[20:], share(2)]


def test_lightning_loses_any_loaders_place_if_it_estimates_its_steps(start, folder):
    """The manual warns of this, for as long as it holds."""

    class Estimates(Model):
        def configure_optimizers(self):
            assert self.trainer.estimated_stepping_batches == 8
            return super().configure_optimizers()

    def run(*callbacks, **options):
        torchdatas = StatefulDistributedSampler(range(64), shuffle=False)
        loader = StatefulDataLoader(DATASET, 4, sampler=torchdatas)
        return items(fit(loader, *callbacks, max_epochs=1, **options))

    start()
    seen = run(checkpoints(folder, every_n_train_steps=5))
    assert run(resume=folder / "step=5.ckpt") == seen[20:]
    assert run(resume=folder / "step=5.ckpt", model=Estimates) == seen[:12]


class TwoLoaders(Model):
    """Records the batches of the second loader alone."""

    def training_step(self, batch):
        return super().training_step(batch[1])


def laps(seen, length):
    """Both ranks' items in each pass of `length` that a loader made in the epochs `seen`."""
    passes = (one[start : start + length] for one in seen for start in range(0, len(one), length))
    return [tuple(of_both_ranks(mine)) for mine in passes]


@pytest.mark.parametrize(
    ("workers", "draws", "world_size"),
    [(0, 24, None), (0, 24, 1), (1, 24, None), (1, 8, None)],
    ids=["plain", "wrapped", "workers", "workers that read it all at once"],
)
def test_lightning_never_repeats_the_shorter_of_two_loaders(
    start, folder, workers, draws, world_size
):
    def run(*callbacks, **options):
        one = sampler(draws, world_size=world_size)
        short = DataLoader(DATASET, 4, sampler=one, num_workers=workers)
        loaders = [DataLoader(DATASET, 4, sampler=sampler(seed=1)), short]
        return fit(loaders, *callbacks, model=TwoLoaders, max_epochs=2, **options)

    start()
    seen = run(checkpoints(folder))
    passes = laps(seen, draws // 2)
    assert len(set(passes)) == len(passes) >= 6
    for number, mine in enumerate(seen):
        assert of_both_ranks(mine[: draws // 2]) == sorted(epoch(number, draws=draws))
    assert run(resume=folder / "step=8.ckpt") == seen[1:]


@pytest.mark.parametrize(
    ("workers", "draws", "steps"), [(0, 24, [3, 4, 6, 8]), (0, 20, [3, 6]), (1, 20, [6])]
)
def test_lightning_resumes_in_any_pass_of_the_shorter_loader(start, folder, workers, draws, steps):
    def run(*callbacks, **options):
        short = StatefulDataLoader(DATASET, 4, sampler=sampler(draws), num_workers=workers)
        loaders = [StatefulDataLoader(DATASET, 4, sampler=sampler(seed=1)), short]
        return fit(loaders, *callbacks, model=TwoLoaders, max_epochs=2, **options)

    start()
    seen = run(checkpoints(folder, every_n_train_steps=1))
    passes = laps(seen, draws // 2)
    assert len(set(passes)) == len(passes) == 6
    for step in steps:
        used = step // 3 * draws // 2 + step % 3 * 4
        assert items(run(resume=folder / f"step={step}.ckpt")) == items(seen)[used:]


def test_lightning_resumes_beside_a_loader_that_has_no_length(start, folder):
    class Unsized:
        def __iter__(self):
            return iter(range(8))

    def run(*callbacks, **options):
        loaders = [Unsized(), DataLoader(DATASET, 4, sampler=sampler(24))]
        return fit(loaders, *callbacks, model=TwoLoaders, max_epochs=2, **options)

    start()
    seen = run(checkpoints(folder))
    assert len(set(laps(seen, 12))) == 6
    assert run(resume=folder / "step=8.ckpt") == seen[1:]


def test_a_callbacks_pass_takes_no_epoch_from_lightning(start):
    loader, extra = DataLoader(DATASET, 4, sampler=start()), []
    callback = LambdaCallback(on_train_epoch_end=lambda *_: extra.append(items(loader)))
    seen = fit(loader, callback, max_epochs=2)
    assert seen == [share(0), share(1)]
    assert len(set(map(tuple, seen + extra))) == 4
    assert items(loader) == share(2)


def test_fabrics_new_loader_does_not_start_again(start):
    one = start()
    fabric = lightning.Fabric(accelerator="cpu", devices=2)
    fabric.launch()
    for number in range(2):
        assert items(fabric.setup_dataloaders(DataLoader(DATASET, 4, sampler=one))) == share(number)


def test_fabric_shares_and_resumes(start):
    one = start(early=True)
    fabric = lightning.Fabric(accelerator="cpu", devices=2)
    fabric.launch()
    loader = fabric.setup_dataloaders(DataLoader(DATASET, 4, sampler=one))
    assert items(loader) == share(0)
    one.load_state_dict(state_at(3, 20))
    assert [items(loader), items(loader)] == [share(3)[20:], share(4)]


# Accelerate


def accelerator(**options):
    return Accelerator(cpu=True, dataloader_config=DataLoaderConfiguration(**options))


def prepared(one, workers=0, **options):
    return accelerator(**options).prepare(DataLoader(DATASET, 4, sampler=one, num_workers=workers))


def assert_passes(loader, *expected):
    assert [of_both_ranks(items(loader)) for _ in expected] == [sorted(each) for each in expected]


@before_and_after_the_group
@with_and_without_workers
@pytest.mark.parametrize("world_size", [None, 1])
def test_accelerate_trains_on_every_draw_once(start, early, workers, world_size):
    loader = prepared(start(early, world_size=world_size), workers)
    assert len(loader) == 8
    assert_passes(loader, epoch(0), epoch(1))


@pytest.mark.parametrize(
    "option",
    ["split_batches", "dispatch_batches", "use_seedable_sampler", "use_stateful_dataloader"],
)
def test_accelerates_other_ways_of_loading(start, option):
    loader = prepared(start(world_size=2), workers=1, **{option: True})
    assert len(loader) == (16 if option == "split_batches" else 8)
    assert_passes(loader, epoch(0), epoch(1))


def test_accelerate_shares_distinct_draws(start):
    assert_passes(prepared(start(replacement=False)), epoch(0, replacement=False))


def test_a_loader_that_accelerate_did_not_prepare_is_split_by_the_sampler(start):
    one = start(early=True)
    assert len(prepared(one)) == 8
    assert items(DataLoader(DATASET, 4, sampler=one)) == share(0)


@with_and_without_workers
@pytest.mark.parametrize(("saved_by", "world_size"), [(2, None), (1, None), (1, 1)])
@pytest.mark.parametrize("done", [40, 64])
def test_accelerate_goes_on_from_a_loaded_state(start, workers, saved_by, world_size, done):
    one = start(world_size=world_size)
    loader = prepared(one, workers)
    one.load_state_dict(state_at(3, done // saved_by, world_size=saved_by))
    assert_passes(loader, epoch(3)[done:], epoch(4), epoch(5))


@with_and_without_workers
def test_accelerate_resumes_from_the_count_that_a_rank_used(start, workers):
    before, after = start(), sampler()
    before.set_epoch(3)
    used = len(items(islice(prepared(before, workers), 5)))
    after.load_state_dict(before.state_dict(consumed=used))
    assert_passes(prepared(after, workers), epoch(3)[40:], epoch(4))


def test_accelerate_keeps_a_registered_samplers_state(start, folder):
    def set_up():
        one, runner = sampler(), accelerator()
        runner.register_for_checkpointing(one)
        return runner, runner.prepare(DataLoader(DATASET, 4, sampler=one))

    start()
    runner, loader = set_up()
    items(loader), items(loader)
    runner.save_state(folder / "saved")
    dist.barrier()
    runner, loader = set_up()
    runner.load_state(folder / "saved")
    assert_passes(loader, epoch(2), epoch(3))


@with_and_without_workers
def test_accelerates_stateful_loader_resumes_once_told_the_epoch(start, workers):
    start()
    before, after = (prepared(sampler(), workers, use_stateful_dataloader=True) for _ in "ab")
    items(before)
    items(islice(before, 5))
    after.load_state_dict(before.state_dict())
    after.set_epoch(1)
    assert_passes(after, epoch(1)[40:], epoch(2))


def test_accelerates_stateful_loader_resumes_after_an_epoch(start):
    start()
    before, after = (prepared(sampler(), 1, use_stateful_dataloader=True) for _ in "ab")
    items(before)
    after.load_state_dict(before.state_dict())
    after.set_epoch(1)
    assert_passes(after, epoch(1), epoch(2))


@with_and_without_workers
def test_accelerate_repeats_an_epoch_that_was_only_peeked_at(start, workers):
    loader = prepared(start(), workers)
    for number in range(2):
        next(iter(loader))
        assert_passes(loader, epoch(number))


def test_accelerate_gives_new_batches_to_a_program_that_only_peeks(start):
    loader = prepared(start())
    seen = [of_both_ranks(items(islice(loader, 1))) for _ in range(4)]
    assert seen == [sorted(epoch(number)[:8]) for number in (0, 0, 1, 2)]


@pytest.mark.parametrize("batches", [2, 8])
def test_accelerate_goes_on_after_a_loop_that_broke(start, batches):
    loader = prepared(start())
    for number in range(3):
        seen = of_both_ranks(items(islice(loader, batches)))
        assert seen == sorted(epoch(number)[: 8 * batches])


def test_accelerates_new_loader_does_not_start_again(start):
    one = start()
    assert_passes(prepared(one), epoch(0), epoch(1))
    assert_passes(prepared(one), epoch(2), epoch(3))


@pytest.mark.parametrize("number", [0, 1, 2])
@pytest.mark.parametrize("told", ["the loader", "the skipping loader", "the sampler"])
@pytest.mark.parametrize("dispatch", [False, True])
def test_accelerate_skips_into_an_epoch(start, number, told, dispatch):
    one = start()
    loader = prepared(one, dispatch_batches=dispatch)
    if told != "the skipping loader":
        (loader if told == "the loader" else one).set_epoch(number)
    # A dispatcher counts the batches of both ranks.
    rest = accelerate.skip_first_batches(loader, 10 if dispatch else 5)
    if told == "the skipping loader":
        rest.set_epoch(number)
    assert_passes(rest, epoch(number)[40:])
    assert_passes(loader, epoch(number + 1), epoch(number + 2))


@pytest.mark.parametrize("number", [0, 2])
def test_accelerate_skips_back_into_an_epoch_that_was_used(start, number):
    loader = prepared(start(), workers=1)
    assert_passes(loader, epoch(0), epoch(1), epoch(2))
    rest = accelerate.skip_first_batches(loader, 5)
    rest.set_epoch(number)
    assert_passes(rest, epoch(number)[40:])


@pytest.mark.parametrize("batches", [5, 8])
def test_accelerate_skips_once_with_a_loaded_state(start, batches):
    before, after = start(), sampler()
    before.set_epoch(3)
    items(islice(prepared(before), batches))
    after.load_state_dict(before.state_dict())
    loader = prepared(after)
    assert_passes(accelerate.skip_first_batches(loader, batches), epoch(3)[8 * batches :])
    assert_passes(loader, epoch(4))


def test_accelerates_epoch_reaches_a_sampler_of_batches(start):
    batches = BatchSampler(start(), 4, drop_last=False)
    loader = accelerator().prepare(DataLoader(torch.arange(1000), None, sampler=batches))
    loader.set_epoch(3)
    assert_passes(loader, epoch(3), epoch(4))


def test_transformers_trainer_resumes_in_mid_epoch(start, folder):
    import transformers  # Here, since each worker imports this file.

    class Recorder(torch.nn.Linear):
        def forward(self, item):
            self.seen += item.tolist()
            return {"loss": self.weight.sum()}

    class Trainer(transformers.Trainer):
        def _get_train_sampler(self, *_):
            return sampler()

    def run(resume=None):
        model = Recorder(1, 1, bias=False)
        model.seen = []
        options = {"per_device_train_batch_size": 4, "num_train_epochs": 3, "save_steps": 5}
        arguments = transformers.TrainingArguments(folder, use_cpu=True, report_to=[], **options)
        trainer = Trainer(model, arguments, train_dataset=[{"item": item} for item in DATASET])
        trainer.train(resume and str(folder / f"checkpoint-{resume}"))
        dist.barrier()
        return model.seen

    start()
    seen = run()
    assert [of_both_ranks(seen[32 * n :][:32]) for n in range(3)] == [
        sorted(epoch(number)) for number in range(3)
    ]
    for step in (5, 10, 20):
        assert run(resume=step) == seen[4 * step :]


# Code that takes the sampler for a DistributedSampler


@pytest.mark.filterwarnings("error:Found distributed sampler")
def test_ignite_leaves_the_splitting_to_the_sampler(start):
    import ignite.distributed

    loader = ignite.distributed.auto_dataloader(DATASET, batch_size=8, sampler=start())
    assert [items(loader), items(loader)] == [share(0), share(1)]


@pytest.mark.parametrize("replacement", [True, False])
def test_the_public_attributes_are_a_distributed_samplers(start, replacement):
    ours = start(draws=999, replacement=replacement, seed=5)
    ours.weights = WEIGHTS[:999]
    theirs = DistributedSampler(range(999), seed=5, drop_last=not replacement)
    for each in (ours, theirs):
        each.set_epoch(3)
    # The one exception is `WeightedRandomSampler`'s: the draws of all ranks.
    assert {name: getattr(ours, name) for name in vars(theirs)} == vars(theirs) | {
        "num_samples": 999
    }


# A framework that has changed


def under_accelerate(one):
    return items(prepared(one))


def under_lightning(one):
    return items(fit(DataLoader(DATASET, 4, sampler=one), max_epochs=1))


def under_torchdata(one):
    return items(StatefulDataLoader(DATASET, 4, sampler=one))


def rename(monkeypatch, function):
    """Leaves `function` working, under another name on the stack."""
    monkeypatch.setattr(function, "__code__", function.__code__.replace(co_qualname="New.name"))


@pytest.mark.parametrize(
    ("package", "run"),
    [
        ("accelerate.", under_accelerate),
        ("lightning.fabric.", under_lightning),
        ("lightning.pytorch.", under_lightning),
        ("torchdata.stateful_dataloader.", under_torchdata),
    ],
)
def test_a_renamed_function_is_an_error_with_a_remedy(start, monkeypatch, package, run):
    from aliastable.torch._frameworks import FUNCTIONS

    start()
    top = sys.modules[package.partition(".")[0]]
    for path in FUNCTIONS[package]:
        with monkeypatch.context() as patch:
            rename(patch, inspect.unwrap(pkgutil.resolve_name(package + path)))
            message = re.escape(f"{top.__name__} {top.__version__} has no {path.split(':')[1]}")
            with pytest.raises(RuntimeError, match=message + ".*detect_frameworks=False"):
                run(sampler())
            assert list(sampler()) == share(0)
            split = {"world_size": 1} if top is accelerate else {}
            assert of_both_ranks(run(sampler(detect_frameworks=False, **split))) == sorted(epoch(0))


def test_a_removed_class_is_an_error(start, monkeypatch):
    loader = prepared(start())
    monkeypatch.delattr(accelerate.data_loader, "SkipBatchSampler")
    with pytest.raises(RuntimeError, match="has no SkipBatchSampler"):
        items(loader)


def test_a_removed_attribute_is_an_error(start, monkeypatch):
    monkeypatch.delattr(lightning.Trainer, "is_last_batch")
    with pytest.raises(RuntimeError, match=f"{lightning.__version__} has no is_last_batch"):
        under_lightning(start())


def test_a_function_that_someone_else_has_wrapped_is_still_known(start, monkeypatch):
    loader = accelerate.data_loader.DataLoaderShard
    original = loader.__iter__
    monkeypatch.setattr(loader, "__iter__", lambda self: original(self))
    assert of_both_ranks(under_accelerate(start())) == sorted(epoch(0))


# One process


@pytest.fixture
def alone(folder, monkeypatch):
    """Hides the other rank, and gives a folder of this one's own."""
    own = folder / os.environ["RANK"]
    for name in ("RANK", "LOCAL_RANK", "WORLD_SIZE", "LOCAL_WORLD_SIZE"):
        monkeypatch.delenv(name)
    return own


@with_and_without_workers
def test_lightning_resumes_on_one_device(alone, workers):
    def run(*callbacks, **options):
        loader = StatefulDataLoader(DATASET, 4, sampler=sampler(), num_workers=workers)
        return fit(loader, *callbacks, devices=1, max_epochs=3, **options)

    run(checkpoints(alone, every_n_train_steps=1))
    assert run(resume=alone / "step=5.ckpt") == [epoch(0)[20:], epoch(1), epoch(2)]
    assert run(resume=alone / "step=32.ckpt") == [epoch(2)]


@with_and_without_workers
def test_accelerate_resumes_in_one_process(alone, workers):
    one = sampler()
    loader = prepared(one, workers)
    items(loader)
    one.load_state_dict(state_at(3, 40))
    assert [items(loader), items(loader)] == [epoch(3)[40:], epoch(4)]


def run_rank(rank):
    ranks = {"RANK": str(rank), "LOCAL_RANK": str(rank), "WORLD_SIZE": "2", "LOCAL_WORLD_SIZE": "2"}
    os.environ.update(ranks, GLOO_SOCKET_IFNAME="lo", MASTER_ADDR="127.0.0.1")
    # A worker forked beside gloo's threads can inherit a lock that one of them holds, and hang.
    multiprocessing.set_start_method("forkserver", force=True)
    slow_imports = ["accelerate", "lightning", "pytest", "torchdata.stateful_dataloader"]
    multiprocessing.set_forkserver_preload(slow_imports)
    options = ["-qx", "--tb=short", "--disable-warnings", "-p", "no:cacheprovider"]
    sys.exit(pytest.main([SCRIPT, *options, *sys.argv[1:]]))


if __name__ == "__main__":
    SCRIPT = os.path.abspath(__file__)
    with tempfile.TemporaryDirectory() as shared:
        os.chdir(shared)
        # Forked, which spares each rank the imports.
        torch.multiprocessing.start_processes(run_rank, nprocs=2, start_method="fork")
