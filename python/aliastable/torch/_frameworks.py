"""What a training framework is doing with a sampler, read from the call stack.

Lightning and Accelerate tell a sampler nothing, and call it just as a plain loop would. That they
are imported, or running, does not say whether they hold this sampler. Being called by them does.
"""

import inspect
import operator
import pkgutil
import sys
from types import FrameType
from typing import Any, NamedTuple

_FABRIC = (
    "utilities.data:_set_sampler_epoch",
    "utilities.distributed:_DatasetSamplerWrapper.__len__",
    "wrappers:_FabricDataLoader.__iter__",
)
_TRAINER = (
    "loops.fetchers:_DataFetcher.__iter__",
    "loops.fetchers:_PrefetchDataFetcher.__iter__",
    "loops.fit_loop:_FitLoop.on_advance_start",
    "loops.fit_loop:_FitLoop.setup_data",
)
# The functions that `Callers` looks for, by package. One that is renamed would only seem never to
# call, so each is looked up whenever its package is on the stack.
FUNCTIONS = {
    "accelerate.": (
        "data_loader:BatchSamplerShard.__len__",
        "data_loader:DataLoaderDispatcher.__iter__",
        "data_loader:DataLoaderShard.__iter__",
        "data_loader:SkipBatchSampler.__iter__",
    ),
    "lightning.fabric.": _FABRIC,
    "lightning.pytorch.": _TRAINER,
    "lightning_fabric.": _FABRIC,
    "pytorch_lightning.": _TRAINER,
    "torchdata.stateful_dataloader.": (
        "stateful_dataloader:StatefulDataLoader._get_iterator",
        "stateful_dataloader:_StatefulBaseDataLoaderIter.__init__",
        "stateful_dataloader:_StatefulMultiProcessingDataLoaderIter.__init__",
    ),
}
_PACKAGES = tuple(FUNCTIONS)
_ACCELERATES_LOADERS = ("DataLoaderShard.__iter__", "DataLoaderDispatcher.__iter__")


class TrainerPlace(NamedTuple):
    """Where Lightning's `Trainer` takes its next step."""

    epoch: int
    step: int
    follows_last_batch: bool


class LoaderPlace(NamedTuple):
    """Where one of Accelerate's loaders begins a pass."""

    # Its count of whole passes, which its `set_epoch` overwrites.
    iteration: int
    # How many batches it leaves out, if `skip_first_batches` made it.
    skipped: int | None
    # How many batches it has, or 0 if it cannot say, and how many it reads to give the first.
    batches: int
    batches_ahead: int


class Callers:
    """The frameworks' functions that are now on the stack, or none if `detect` is false."""

    def __init__(self, detect: bool) -> None:
        self._frames: list[FrameType] = []
        frame = inspect.currentframe() if detect else None
        while frame := frame and frame.f_back:
            if _module(frame).startswith(_PACKAGES):
                self._frames.append(frame)
        for package, functions in FUNCTIONS.items():
            if any(_module(frame).startswith(package) for frame in self._frames):
                for function in functions:
                    _check_exists(package, function)

    def splits_epoch(self) -> bool:
        """Whether the caller shares out among the ranks whatever it is given."""
        splitters = ("BatchSamplerShard.", "DataLoaderDispatcher.", "_DatasetSamplerWrapper.")
        return bool(self._find(*splitters))

    def counts_passes(self) -> bool:
        """Whether the caller is a loader that takes its own count of passes for the epoch."""
        return bool(self._find(*_ACCELERATES_LOADERS, "_FabricDataLoader.__iter__"))

    def loader_beginning_pass(self) -> LoaderPlace | None:
        """The place of Accelerate's loader, whose `set_epoch` does not reach every sampler."""
        if not (frame := self._find(*_ACCELERATES_LOADERS)):
            return None
        iteration, workers, each = _read(frame, "iteration", "num_workers", "prefetch_factor")
        skipper = self._find("SkipBatchSampler.__iter__")
        skipped = _read(skipper, "skip_batches") if skipper else None
        batches = operator.length_hint(frame.f_locals["self"])
        return LoaderPlace(iteration, skipped, batches, 2 + workers * (each or 0))

    def discards_pass(self) -> bool:
        """Whether the caller is a `StatefulDataLoader` that will drop this `iter` for another."""
        makers = ("_StatefulMultiProcessingDataLoaderIter", "_StatefulBaseDataLoaderIter")
        is_first_of_two = all(self._find(f"{maker}.__init__") for maker in makers)
        return is_first_of_two or self.loads_finished_pass()

    def loads_finished_pass(self) -> bool:
        """Whether the caller is a `StatefulDataLoader` with a state from after its loop ended."""
        frame = self._find("StatefulDataLoader._get_iterator")
        if not frame or not (state := _read(frame, "next_iter_state")):
            return False
        if "_iterator_finished" not in state:
            raise _name_is_gone(_module(frame), "_iterator_finished")
        return bool(state["_iterator_finished"])

    def is_fitting(self) -> bool:
        """Whether the caller is anywhere in the training loop of Lightning's `Trainer`."""
        return bool(self._find("_FitLoop."))

    def opens_loaders(self) -> bool:
        """Whether the caller is the trainer's `iter` on all its loaders, to start an epoch."""
        return bool(self._find("_DataFetcher.__iter__", "_PrefetchDataFetcher.__iter__"))

    def trainer_setting_epoch(self) -> TrainerPlace | None:
        """The trainer's place, if it is calling `set_epoch` on its training loader."""
        return self._trainer_place("on_advance_start") if self._find("_set_sampler_epoch") else None

    def trainer_opening_loader(self) -> TrainerPlace | None:
        """The trainer's place, if it is calling `iter` on a loader before it sets the epoch."""
        return self._trainer_place("setup_data") if self.opens_loaders() else None

    def _trainer_place(self, method: str) -> TrainerPlace | None:
        if not (frame := self._find(f"_FitLoop.{method}")):
            return None
        is_over, step = _read(frame, "trainer.is_last_batch", "total_batch_idx")
        # In a checkpoint from an epoch's last batch, that epoch is started but not processed.
        epoch = _read(frame, "epoch_progress.current." + ("started" if is_over else "processed"))
        return TrainerPlace(epoch, step + 1, is_over)

    def _find(self, *name_starts: str) -> FrameType | None:
        found = (each for each in self._frames if each.f_code.co_qualname.startswith(name_starts))
        return next(found, None)


def _module(frame: FrameType) -> str:
    return frame.f_globals.get("__name__") or ""


def _read(frame: FrameType, *attributes: str) -> Any:
    """Attributes of the object whose method `frame` runs."""
    try:
        return operator.attrgetter(*attributes)(frame.f_locals["self"])
    except AttributeError as error:
        raise _name_is_gone(_module(frame), error.name) from error


def _check_exists(package: str, path: str) -> None:
    name = path.partition(":")[2]
    try:
        function = inspect.unwrap(pkgutil.resolve_name(package + path))
        # An alias or a base class gives its frames another name. Someone else's patch still calls
        # the original.
        if function.__module__.startswith(_PACKAGES) and function.__code__.co_qualname != name:
            raise _name_is_gone(package, name)
    except (ImportError, AttributeError) as error:
        raise _name_is_gone(package, name) from error


def _name_is_gone(module: str, name: str | None) -> RuntimeError:
    package = module.partition(".")[0]
    return RuntimeError(
        f"{package} {sys.modules[package].__version__} has no {name}, by which WeightedSampler "
        "tells what it is doing, so draws could be repeated or lost. Install a version that has "
        "it, or pass detect_frameworks=False. The sampler then goes by set_epoch alone: call that "
        "on the sampler itself before each pass, and under Accelerate pass world_size=1 too"
    )
