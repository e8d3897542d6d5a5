"""What a training framework is doing with a sampler, read from the call stack.

Lightning and Accelerate tell a sampler nothing, and call it just as a plain loop would. That they
are imported, or running, does not say whether they hold this sampler. Being called by them does.
"""

import inspect
from collections.abc import Iterator
from types import FrameType
from typing import NamedTuple

_PACKAGES = ("accelerate.", "lightning.", "lightning_fabric.", "pytorch_lightning.", "torchdata.")


class TrainerPlace(NamedTuple):
    """Where Lightning's `Trainer` takes its next step."""

    epoch: int
    step: int
    follows_last_batch: bool


def splits_epoch() -> bool:
    """Whether the caller shares out among the ranks whatever it is given."""
    return any(_frames("BatchSamplerShard.", "DataLoaderDispatcher.", "_DatasetSamplerWrapper."))


def counts_passes() -> bool:
    """Whether the caller is a loader that takes its own count of passes for the epoch."""
    loaders = ("DataLoaderShard", "DataLoaderDispatcher", "_FabricDataLoader")
    return any(_frames(*(f"{loader}.__iter__" for loader in loaders)))


def discards_pass() -> bool:
    """Whether the caller is at the first of two `iter`s by a `StatefulDataLoader` with workers."""
    makers = ("_StatefulMultiProcessingDataLoaderIter", "_StatefulBaseDataLoaderIter")
    return all(any(_frames(f"{maker}.__init__")) for maker in makers)


def loads_finished_pass() -> bool:
    """Whether the caller is a `StatefulDataLoader` whose state was saved after its loop ended."""
    loaders = (frame.f_locals["self"] for frame in _frames("StatefulDataLoader._get_iterator"))
    return any(loader.next_iter_state["_iterator_finished"] for loader in loaders)


def trainer_setting_epoch() -> TrainerPlace | None:
    """The trainer's place, if it is calling `set_epoch` on its training loader."""
    return _trainer_place("on_advance_start") if any(_frames("_set_sampler_epoch")) else None


def trainer_opening_loader() -> TrainerPlace | None:
    """The trainer's place, if it is calling `iter` on a loader whose epoch it has yet to set."""
    return _trainer_place("setup_data") if any(_frames("_DataFetcher.__iter__")) else None


def _trainer_place(method: str) -> TrainerPlace | None:
    for frame in _frames(f"_FitLoop.{method}"):
        loop = frame.f_locals["self"]
        epochs, is_over = loop.epoch_progress.current, loop.trainer.is_last_batch
        # In a checkpoint from an epoch's last batch, that epoch is started but not processed.
        epoch = epochs.started if is_over else epochs.processed
        return TrainerPlace(epoch, loop.total_batch_idx + 1, is_over)
    return None


def _frames(*name_starts: str) -> Iterator[FrameType]:
    frame = inspect.currentframe()
    while frame := frame and frame.f_back:
        module = frame.f_globals.get("__name__") or ""
        if frame.f_code.co_qualname.startswith(name_starts) and module.startswith(_PACKAGES):
            yield frame
