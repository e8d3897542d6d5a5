"""A weighted sampler for PyTorch's `DataLoader`."""

import inspect
import operator
from collections.abc import Generator, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, SupportsIndex

from numpy.random import SeedSequence

from ._arrays import is_integer
from ._core import Stream, Vose
from ._extras import needs

with needs("torch", "torch"):
    import torch
    from torch.utils.data import Sampler

__all__ = ["WeightedSampler"]

# Draws made at a time, for all ranks together.
_CHUNK = 2**14


class WeightedSampler(Sampler[int]):
    """Draws `num_samples` indices an epoch, with replacement, in proportion to `weights`.

    An epoch's draws depend on the weights, the seed and the epoch alone. `seed=None` takes a seed
    from torch's global generator; several ranks need a given one.

    `rank` and `world_size` default to those of `torch.distributed`, if it is initialised. Rank r
    takes every `world_size`-th draw from r on, and `num_samples` is rounded up so that all ranks
    get as many.

    A pass begins at its first item. It uses the epoch last set if that is unused, else the next.
    """

    def __init__(
        self,
        weights: Any,
        num_samples: SupportsIndex,
        *,
        seed: int | None = None,
        rank: int | None = None,
        world_size: int | None = None,
    ) -> None:
        is_distributed = torch.distributed.is_available() and torch.distributed.is_initialized()
        if world_size is None:
            world_size = torch.distributed.get_world_size() if is_distributed else 1
        self._world_size = _at_least(1, "world_size", world_size)
        if rank is None and self._world_size > 1 and not is_distributed:
            raise ValueError("rank must be given with world_size, or all ranks would be rank 0")
        if rank is None:
            rank = torch.distributed.get_rank() if self._world_size > 1 else 0
        self._rank = _at_least(0, "rank", rank)
        if self._rank >= self._world_size:
            raise ValueError(f"rank must be below world_size, {world_size}, not {rank}")
        if seed is None and self._world_size > 1:
            raise ValueError("seed must be given with several ranks, and be the same on all")

        self._length = -(-_at_least(1, "num_samples", num_samples) // self._world_size)
        if isinstance(weights, Mapping):
            raise TypeError("weights cannot be a mapping: give one for each item of the dataset")
        self._table = Vose(weights)
        if seed is None:
            seed = int(torch.randint(2**63 - 1, (), device="cpu"))
        self._seed = _at_least(0, "seed", seed)
        self._pass = _Pass(epoch=0)
        self._epoch_before_load = 0

    def __len__(self) -> int:
        return self._length

    def __iter__(self) -> Iterator[int]:
        return _Items(self)

    def set_epoch(self, epoch: int) -> None:
        """Choose the next pass's epoch. Naming the epoch just loaded keeps its place."""
        epoch = _at_least(0, "epoch", epoch)
        keeps_place = epoch == self._pass.epoch and not self._pass.begun
        self._pass = _Pass(epoch, self._pass.drawn if keeps_place else 0)

    def state_dict(self, consumed: int | None = None) -> dict[str, int]:
        """The place in the epoch: after the items handed out, or after the first `consumed`.

        A plain `DataLoader` with workers reads ahead, so tell it how many items of this epoch this
        rank has really used. `StatefulDataLoader(sampler=...)` needs no help.
        """
        handed_out = self._pass.drawn - operator.length_hint(self._pass.waiting)
        finished = self._pass.finished and consumed is None
        consumed = handed_out if consumed is None else _at_least(0, "consumed", consumed)
        if consumed > handed_out:
            raise ValueError(f"consumed is {consumed}, but this epoch has given only {handed_out}")
        return {
            "seed": self._seed,
            "epoch": self._pass.epoch,
            "consumed": consumed,
            "finished": finished,
            **self._layout(),
        }

    def load_state_dict(self, state_dict: Mapping[str, int]) -> None:
        """Make the next pass go on from where `state_dict` was taken, on any rank."""
        for name, value in self._layout().items():
            if state_dict[name] != value:
                raise ValueError(f"the state was saved with {name} {state_dict[name]}, not {value}")
        seed, epoch, consumed = (
            _at_least(0, name, state_dict[name]) for name in ("seed", "epoch", "consumed")
        )
        self._epoch_before_load = 0 if self._pass.begun else self._pass.epoch
        self._pass = _Pass(epoch, min(consumed, self._length), bool(state_dict["finished"]))
        self._seed = seed

    def _layout(self) -> dict[str, int]:
        """What must not change for a place in an epoch to keep its meaning."""
        return {"length": self._length, "world_size": self._world_size}

    def _chunks(self) -> Generator[Iterator[int], None, None]:
        if self._pass.begun or self._pass.finished:
            self._pass = _Pass(self._pass.epoch + 1)
        this, ranks = self._pass, self._world_size
        this.begun = True
        seed = SeedSequence(self._seed, spawn_key=(this.epoch,))
        stream = Stream(seed, position=this.drawn * ranks)
        while count := min(self._length - this.drawn, -(-_CHUNK // ranks)):
            draws = self._table.sample(count * ranks, rng=stream)[self._rank :: ranks]
            this.drawn, this.waiting = this.drawn + count, iter(draws.tolist())
            yield this.waiting
        this.finished = True


@dataclass
class _Pass:
    """How far one rank is through one epoch."""

    epoch: int
    drawn: int = 0
    finished: bool = False
    begun: bool = False
    # Drawn and not yet handed out. Asking this for its length spares counting every item.
    waiting: Iterator[int] = field(default_factory=lambda: iter(()))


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
        sampler = self._sampler
        if state_dict["begun"] and sampler._pass.drawn == len(sampler):
            sampler._pass.finished = True
            self._chunks.close()
        # The loader loads as late as this, after a `set_epoch` that was meant to come second.
        if sampler._epoch_before_load > sampler._pass.epoch:
            sampler.set_epoch(sampler._epoch_before_load)


def _at_least(least: int, name: str, value: Any) -> int:
    if not is_integer(value):
        raise TypeError(f"{name} must be an int, not {type(value).__name__}")
    if value < least:
        raise ValueError(f"{name} must be at least {least}, not {value}")
    return operator.index(value)
