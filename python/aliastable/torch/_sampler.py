"""The sampler: its arguments, its share of each epoch, and its saved states."""

import inspect
import operator
import sys
from collections.abc import Generator, Iterator, Mapping
from itertools import chain
from typing import Any, SupportsIndex

import numpy as np
from numpy.random import SeedSequence
from numpy.typing import NDArray

from .._core import Stream, Table, Urn, Vose
from .._extras import needs
from .._input import dataset_weights, is_integer
from ._epochs import Pass, Schedule
from ._frameworks import Callers

with needs("torch", "torch"):
    import torch
    from torch.utils.data import DistributedSampler, Sampler

# Draws made at a time, for all ranks together.
_CHUNK = 2**14
# Stands for the weights in a pickle's call of the class, which `__setstate__` follows.
_IN_STATE = "in the pickled state"


class WeightedSampler(Sampler[int]):
    """Draws `num_samples` indices an epoch, in proportion to `weights`.

    An epoch's draws depend on the weights, the seed and the epoch alone. `seed=None` takes a seed
    from `generator`, or from torch's global one; several ranks need a given seed.

    `rank` and `world_size` default to those of `torch.distributed`, once it is initialised. Rank r
    takes every `world_size`-th draw from r on, unless Accelerate is sharing them out. So that all
    ranks get as many, `num_samples` is rounded up, or down if `replacement` is false.

    A pass begins at its first item. It uses the epoch last set if that is unused, else the next.

    The sampler sees from the call stack what Lightning, Accelerate and torchdata are doing with it.
    With `detect_frameworks=False` it treats them as it does a plain loop.
    """

    # Neither readable nor writable: Accelerate would replace it, and that could have no effect.
    generator = property()
    # For pickles that are older than the argument.
    _detects_frameworks = True

    def __init__(
        self,
        weights: Any,
        num_samples: SupportsIndex,
        replacement: bool = True,
        generator: torch.Generator | None = None,
        *,
        seed: int | None = None,
        rank: int | None = None,
        world_size: int | None = None,
        detect_frameworks: bool = True,
    ) -> None:
        if isinstance(weights, str) and weights == _IN_STATE:
            return
        if not isinstance(replacement, bool):
            raise TypeError(f"replacement must be a bool, not {type(replacement).__name__}")
        if not isinstance(generator, torch.Generator | None):
            raise TypeError(f"generator must be a torch.Generator, not {type(generator).__name__}")
        if generator is not None and seed is not None:
            raise ValueError("give seed or generator, not both")
        self._replacement = replacement
        self._detects_frameworks = bool(detect_frameworks)
        self._has_shared_seed = seed is not None
        self._rank = None if rank is None else _at_least(0, "rank", rank)
        self._world_size = None if world_size is None else _at_least(1, "world_size", world_size)
        self._num_samples = _at_least(1, "num_samples", num_samples)
        self.weights = weights
        if seed is None:
            device = "cpu" if generator is None else generator.device
            seed = int(torch.randint(2**63 - 1, (), generator=generator, device=device))
        self._seed = _at_least(0, "seed", seed)
        self._schedule = Schedule()
        self._epoch_before_load = 0

    @property
    def weights(self) -> NDArray[np.float64]:
        """The sampler's read-only copy. Assigning to it takes effect at the next pass."""
        view = self._weights.view()
        view.setflags(write=False)
        return view

    @weights.setter
    def weights(self, weights: Any) -> None:
        values = dataset_weights(weights)
        self._check_enough(values, self._num_samples)
        self._source: Table[int] | Urn[int] = Vose(values) if self._replacement else Urn(values)
        self._weights = values

    @property
    def num_samples(self) -> int:
        """An epoch's draws over all ranks. Assigning to it takes effect at the next pass."""
        return self._num_samples

    @num_samples.setter
    def num_samples(self, num_samples: SupportsIndex) -> None:
        num_samples = _at_least(1, "num_samples", num_samples)
        self._check_enough(self._weights, num_samples)
        self._num_samples = num_samples

    @property
    def replacement(self) -> bool:
        """Whether an index may come twice in an epoch."""
        return self._replacement

    # The other public attributes of a `DistributedSampler`, for code that takes this for one.

    @property
    def rank(self) -> int:
        """This process's rank."""
        return self._ranks()[0]

    @property
    def num_replicas(self) -> int:
        """The world size."""
        return self._ranks()[1]

    @property
    def total_size(self) -> int:
        """`num_samples`, rounded to a multiple of the world size."""
        return self._share(self._num_samples, self.num_replicas) * self.num_replicas

    @property
    def epoch(self) -> int:
        """The epoch last set, loaded or begun. Assigning to it is `set_epoch`."""
        return self._schedule.current().epoch

    @epoch.setter
    def epoch(self, epoch: int) -> None:
        WeightedSampler.set_epoch(self, epoch)  # A subclass's own may be what is assigning.

    @property
    def seed(self) -> int:
        """The seed that was given, drawn or loaded."""
        return self._seed

    @property
    def dataset(self) -> range:
        """The indices that have weights. The sampler never sees the items themselves."""
        return range(len(self._weights))

    @property
    def drop_last(self) -> bool:
        """Whether `num_samples` is rounded down, and not up."""
        return not self._replacement

    @property
    def shuffle(self) -> bool:
        """True, since the order is random."""
        return True

    def __len__(self) -> int:
        _, ranks = self._ranks()
        length = self._share(self._num_samples, ranks)
        return length * ranks if self._callers().splits_epoch() else length

    def __iter__(self) -> Iterator[int]:
        return _Items(self)

    def set_epoch(self, epoch: int) -> None:
        """Choose the next pass's epoch. Naming the epoch just loaded or begun keeps its place."""
        epoch, callers = _at_least(0, "epoch", epoch), self._callers()
        if trainer := callers.trainer_setting_epoch():
            self._schedule.has_trainer = True
            self._schedule.follow_trainer(trainer, epoch)
        elif not callers.counts_passes():
            self._schedule.choose(epoch)

    def state_dict(self, consumed: int | None = None) -> dict[str, int]:
        """The place in the epoch: after the items handed out, or after the first `consumed`.

        A plain `DataLoader` with workers reads ahead, as does Accelerate's, so tell it how many
        items of this epoch this rank has really used. `StatefulDataLoader(sampler=...)` needs no
        help.
        """
        this, last = self._schedule.current(), self._schedule.last
        if consumed is not None and this.epoch == last.epoch:
            this = last  # Workers may have read all of it before `set_epoch` named it.
        finished = this.finished and consumed is None
        layout = this.layout or self._layout(self._ranks()[1])
        handed_out = this.place // layout["world_size"]
        consumed = handed_out if consumed is None else _at_least(0, "consumed", consumed)
        if consumed > handed_out:
            raise ValueError(f"consumed is {consumed}, but this epoch has given only {handed_out}")
        return {
            "seed": self._seed,
            "epoch": this.epoch,
            **({"lap": this.lap} if this.lap else {}),
            "consumed": consumed,
            "finished": finished,
            **(self._layout(layout["world_size"]) if finished else layout),
        }

    def load_state_dict(self, state_dict: Mapping[str, int]) -> None:
        """Make the next pass go on from where `state_dict` was taken, on any rank."""
        ranks = state_dict["world_size"]
        # Accelerate can share out one rank's place, and only a pass shows whether it is in charge.
        if ranks != 1 or "accelerate" not in sys.modules:
            self._check_saved_ranks(ranks)
        layout = self._layout(ranks)
        saved = {"lap": 0, "replacement": True, "num_weights": len(self._weights), **state_dict}
        for name, value in layout.items():
            if saved[name] != value:
                raise ValueError(f"the state was saved with {name} {saved[name]}, not {value}")
        seed, epoch, lap, consumed = (
            _at_least(0, name, saved[name]) for name in ("seed", "epoch", "lap", "consumed")
        )
        drawn, finished = min(consumed, layout["length"]) * ranks, bool(saved["finished"])
        self._epoch_before_load = self._schedule.chosen or 0
        self._schedule.load(Pass(epoch, drawn, finished, loaded=True, lap=lap, layout=layout))
        self._seed = seed

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        # Lightning splits any sampler that is not a `DistributedSampler`, and hides it from the
        # loader's state. A base class would also stop that for `world_size=1`, which relies on it.
        return DistributedSampler if (self._world_size or _group()[1]) > 1 else type(self)

    def __reduce__(self) -> tuple[Any, ...]:
        # The default would go by `__class__`. And `torch.load` calls nothing but the classes that
        # it is told to allow, so all else is of built-in types.
        state = vars(self) | {
            "_weights": self._weights.astype("<f8", copy=False).tobytes(),
            "_source": self._source.to_bytes() if isinstance(self._source, Table) else None,
            "_schedule": self._schedule.to_dict(),
        }
        if type(self) is WeightedSampler:
            return WeightedSampler, (_IN_STATE, 0), state
        return object.__new__, (type(self),), state  # A subclass may take other arguments.

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "_table" in state:
            self._restore_version_1(state)
            return
        vars(self).update(state)
        # A pickle of 0.2.0 holds the objects themselves.
        if isinstance(state["_schedule"], dict):
            self._weights = np.frombuffer(state["_weights"], "<f8").astype(np.float64)
            table = state["_source"]
            self._source = Table.from_bytes(table) if table else Urn(self._weights)
            self._schedule = Schedule.from_dict(state["_schedule"])

    def _restore_version_1(self, state: dict[str, Any]) -> None:
        """That version kept a table in place of the weights, and counted one rank's draws."""
        table, ranks, saved = state["_table"], state["_world_size"], state["_pass"]
        place = {"seed": state["_seed"], "rank": state["_rank"], "world_size": ranks}
        WeightedSampler.__init__(self, table.probabilities, state["_length"] * ranks, **place)
        self._source = table
        drawn = (saved.drawn - operator.length_hint(saved.waiting)) * ranks
        this = Pass(saved.epoch, drawn, saved.finished, loaded=not saved.begun)
        self._schedule.load(this)
        if saved.begun:
            self._schedule.begin()
            self._schedule.last = this

    def _callers(self) -> Callers:
        return Callers(self._detects_frameworks)

    def _ranks(self) -> tuple[int, int]:
        """The rank and the world size. The process group may start after the sampler is made."""
        group_rank, group_size = _group()
        rank, ranks = self._rank, self._world_size or group_size
        if rank is None:
            rank = group_rank if ranks > 1 else 0
        if rank is None:
            raise ValueError("rank must be given with world_size, or all ranks would be rank 0")
        if rank >= ranks:
            raise ValueError(f"rank must be below world_size, {ranks}, not {rank}")
        if ranks > 1:
            if not self._has_shared_seed:
                raise ValueError(
                    "seed must be given with several ranks, and be the same on all; if other code "
                    "splits this sampler among them, as a DistributedSamplerWrapper does, pass "
                    "world_size=1 too"
                )
            # A state may be saved after the group has ended.
            self._rank, self._world_size = rank, ranks
        return rank, ranks

    def _share(self, num_samples: int, ranks: int) -> int:
        if self._replacement:
            return -(-num_samples // ranks)
        if num_samples < ranks:
            raise ValueError(
                f"without replacement, num_samples must be at least world_size, {ranks}"
            )
        return num_samples // ranks

    def _check_enough(self, weights: NDArray[np.float64], num_samples: int) -> None:
        _, ranks = self._ranks()
        wanted = self._share(num_samples, ranks) * ranks
        if not self._replacement and (positive := np.count_nonzero(weights)) < wanted:
            raise ValueError(
                f"num_samples asks for {wanted} distinct indices, "
                f"but only {positive} weights are positive"
            )

    def _check_saved_ranks(self, saved: int) -> None:
        _, ranks = self._ranks()
        if saved != ranks:
            advice = "; load it once the process group has started, or pass rank and world_size"
            raise ValueError(
                f"the state was saved with world_size {saved}, not {ranks}"
                + (advice if self._world_size is None else "")
            )

    def _layout(self, ranks: int) -> dict[str, int]:
        """What must not change for a place in an epoch to keep its meaning."""
        return {
            "world_size": ranks,
            "replacement": self._replacement,
            "num_weights": len(self._weights),
            "length": self._share(self._num_samples, ranks),
        }

    def _begin_pass(self, ranks: int) -> Pass:
        schedule, callers = self._schedule, self._callers()
        is_whole = callers.splits_epoch()
        if not is_whole and (saved := schedule.upcoming().layout):
            self._check_saved_ranks(saved["world_size"])
        if trainer := callers.trainer_opening_loader():
            schedule.follow_trainer(trainer, trainer.epoch)
        elif callers.is_fitting():
            schedule.stay_in_trainers_epoch(callers.opens_loaders())
        elif loader := callers.loader_beginning_pass():
            schedule.follow_loader(loader)
        # Workers and Lightning's wrapper read from every `iter`, even one that is thrown away.
        this = schedule.upcoming() if callers.discards_pass() else schedule.begin()
        this.layout, this.draws_per_item = self._layout(ranks), 1 if is_whole else ranks
        this.began_early = callers.opens_loaders()
        return this

    def _chunks(self) -> Generator[Iterator[int], None, None]:
        rank, ranks = self._ranks()
        this = self._begin_pass(ranks)
        mine = slice(rank % this.draws_per_item, None, this.draws_per_item)
        key = (this.epoch, this.lap) if this.lap else (this.epoch,)
        starts = range(this.drawn, self.total_size, -(-_CHUNK // ranks) * ranks)
        for draws in _draws(self._source, SeedSequence(self._seed, spawn_key=key), starts):
            this.drawn, this.waiting = this.drawn + len(draws), iter(draws[mine].tolist())
            yield this.waiting
        this.finished = True


class _Items(chain[int]):
    """One pass, at the speed of a list's iterator.

    Its state is for `StatefulDataLoader`, which resumes an epoch that was at its end by one pass
    that it may or may not start, and then makes another for the next epoch.
    """

    _sampler: WeightedSampler
    _chunks: Generator[Iterator[int], None, None]

    def __new__(cls, sampler: WeightedSampler) -> "_Items":
        chunks = sampler._chunks()
        items: Any = cls.from_iterable(chunks)
        items._sampler, items._chunks = sampler, chunks
        return items  # type: ignore[no-any-return]

    def state_dict(self) -> dict[str, bool]:
        return {"begun": inspect.getgeneratorstate(self._chunks) != inspect.GEN_CREATED}

    def load_state_dict(self, state_dict: Mapping[str, bool]) -> None:
        sampler, schedule = self._sampler, self._sampler._schedule
        callers, saved = sampler._callers(), schedule.current()
        if trainer := callers.trainer_opening_loader():
            # The shorter of two loaders finishes passes in the middle of the trainer's epoch.
            saved.finished &= trainer.follows_last_batch
            # Lightning makes no other pass: this one must serve for its next step.
            schedule.follow_trainer(trainer, trainer.epoch)
            return
        # The loader loads as late as this, after a `set_epoch` that was meant to come second.
        is_overtaken = sampler._epoch_before_load > saved.epoch
        is_at_end = state_dict["begun"] and sampler.state_dict()["consumed"] == len(sampler)
        if callers.loads_finished_pass() or (is_at_end and not is_overtaken):
            saved.finished = True
            self._chunks.close()
        if is_overtaken:
            schedule.choose(sampler._epoch_before_load)


def _draws(source: Table | Urn, seed: SeedSequence, starts: range) -> Iterator[NDArray[Any]]:
    """An epoch of `starts.stop` draws, as a chunk from each of `starts`."""
    if isinstance(source, Urn):
        # Each distinct draw depends on those before it.
        epoch = source.sample(starts.stop, replace=False, rng=Stream(seed))
        return (epoch[start : start + starts.step] for start in starts)
    return (
        source.sample(min(starts.step, starts.stop - start), rng=Stream(seed, position=start))
        for start in starts
    )


def _group() -> tuple[int | None, int]:
    """This process's rank, if there is a process group, and the number of ranks."""
    if torch.distributed.is_available() and torch.distributed.is_initialized():
        return torch.distributed.get_rank(), torch.distributed.get_world_size()
    return None, 1


def _at_least(least: int, name: str, value: Any) -> int:
    if not is_integer(value):
        raise TypeError(f"{name} must be an int, not {type(value).__name__}")
    if value < least:
        raise ValueError(f"{name} must be at least {least}, not {value}")
    return operator.index(value)
