"""Which epoch a sampler's next pass uses, and from where."""

import operator
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from ._frameworks import LoaderPlace, TrainerPlace


@dataclass
class Pass:
    """One run through an epoch. Its places count the draws of all ranks."""

    epoch: int
    drawn: int = 0
    finished: bool = False
    loaded: bool = False
    # How many passes came before it in one of Lightning's epochs. Each lap has draws of its own.
    lap: int = 0
    # Begun by Lightning's `iter`, as a loader with workers is, and not by a request for a batch.
    began_early: bool = False
    # The sampler's layout when the pass began or was saved.
    layout: dict[str, int] | None = None
    # Drawn and not yet handed out. Asking this for its length spares counting every item.
    waiting: Iterator[int] = field(default_factory=lambda: iter(()))
    draws_per_item: int = 1

    @property
    def place(self) -> int:
        return self.drawn - self.draws_per_item * operator.length_hint(self.waiting)

    def to_dict(self) -> dict[str, Any]:
        fields = vars(self) | {"drawn": self.place}
        del fields["waiting"]
        return fields

    def was_only_peeked_at(self, loader: LoaderPlace) -> bool:
        """Whether no more was read than `loader` reads to give its first batch."""
        if self.finished or self.loaded or not self.layout or not loader.batches:
            return False
        draws = self.layout["length"] * self.layout["world_size"]
        # The last batch may be short, so a batch is less than the draws over all other batches.
        return self.place * (loader.batches - 1) < loader.batches_ahead * draws


@dataclass
class Schedule:
    """The pass begun last, and the one planned by `set_epoch` or by a loaded state.

    Pickles hold the fields by name, and take the default of any that they lack.
    """

    last: Pass = field(default_factory=lambda: Pass(epoch=-1))
    _planned: Pass | None = field(default_factory=lambda: Pass(epoch=0))
    _progress_when_planned: tuple[int, bool] = (0, False)
    # The epoch that the program itself has asked for, until a pass begins.
    chosen: int | None = None

    # Whether Lightning's trainer sets this sampler's epochs.
    has_trainer: bool = False
    # From the trainer's count of epochs to the sampler's.
    _shift: int = 0
    # The trainer's step at which a loaded state goes on, and the epoch for that step.
    _resumed_step: int = -1
    _resumed_epoch: int = 0

    # The count of Accelerate's loader at its last pass, and the epoch that it got.
    _iteration: int = -1
    _iterations_epoch: int = -1
    _follows_peek: bool = False

    def current(self) -> Pass:
        """The pass that a saved state describes."""
        return self._planned if self._planned and not self._has_gone_on() else self.last

    def upcoming(self) -> Pass:
        planned = self._planned
        # A loader with workers begins at `iter`, so `set_epoch` may have meant the pass under way.
        if not planned or (planned.epoch == self.last.epoch and self._has_gone_on()):
            return Pass(self.last.epoch + 1)
        return Pass(planned.epoch + 1, loaded=True) if planned.finished else replace(planned)

    def begin(self) -> Pass:
        self.last, self._planned, self.chosen = self.upcoming(), None, None
        return self.last

    def load(self, saved: Pass) -> None:
        self.last, self.chosen = Pass(epoch=-1), None
        self._plan(saved)

    def choose(self, epoch: int) -> None:
        self._plan_epoch(epoch)
        self.chosen = epoch

    def follow_loader(self, loader: LoaderPlace) -> None:
        """Go by the count of Accelerate's loader where it says more than "the next epoch".

        It stands still when a loop breaks, and starts again in each new loader. So it only leads
        back to an epoch that the program is skipping into, or has peeked at.
        """
        if loader.skipped and self._planned and self._planned.loaded:
            # The loader leaves out what was used, so a loaded state must not do that too.
            self._plan(Pass(self._planned.epoch, loaded=True))
        steps = loader.iteration - self._iteration
        was_set, skips = steps not in (0, 1), loader.skipped is not None
        epoch = loader.iteration if was_set else self._iterations_epoch + steps
        upcoming = self.upcoming()
        follows_peek = epoch == self.last.epoch and self.last.was_only_peeked_at(loader)
        if self.chosen is not None or upcoming.loaded:
            is_followed = skips and was_set
        else:
            # A program that takes one batch after another by peeking wants new ones.
            is_first_peek = follows_peek and not self._follows_peek
            is_followed = skips or is_first_peek or epoch > upcoming.epoch
        if is_followed:
            self._plan_epoch(epoch)
        self._iteration, self._iterations_epoch = loader.iteration, self.upcoming().epoch
        self._follows_peek = follows_peek

    def follow_trainer(self, trainer: TrainerPlace, epoch: int) -> None:
        """Go by Lightning's `epoch`, which may count a resumed epoch twice, or an empty one."""
        saved = self._planned
        if saved and saved.loaded:
            is_over = saved.finished or (trainer.follows_last_batch and saved.drawn > 0)
            self._resumed_step, self._resumed_epoch = trainer.step, saved.epoch + is_over
        if trainer.step == self._resumed_step:
            self._shift = self._resumed_epoch - epoch
        self._plan_epoch(epoch + self._shift)

    def stay_in_trainers_epoch(self, begins_early: bool) -> None:
        """Make a further pass in one of Lightning's epochs a lap, since the next epoch is taken.

        Laps count from each epoch's start, so a run that resumes there needs no state.
        """
        is_plan_under_way = self.last.began_early and not begins_early
        if self.has_trainer and (not self._planned or is_plan_under_way):
            self._plan(Pass(self.last.epoch, lap=self.last.lap + 1))

    def to_dict(self) -> dict[str, Any]:
        """The fields as built-in types, which `torch.load` takes on trust."""
        planned = self._planned and self._planned.to_dict()
        return vars(self) | {"last": self.last.to_dict(), "_planned": planned}

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> "Schedule":
        planned = fields["_planned"] and Pass(**fields["_planned"])
        fields = fields | {"last": Pass(**fields["last"]), "_planned": planned}
        return cls(**fields)

    def _plan_epoch(self, epoch: int) -> None:
        saved, epoch = self._planned, max(epoch, 0)
        if saved and saved.loaded and saved.epoch == epoch:
            self._plan(replace(saved, finished=False))
        else:
            self._plan(Pass(epoch))

    def _plan(self, planned: Pass) -> None:
        self._planned, self._progress_when_planned = planned, self._progress()

    def _has_gone_on(self) -> bool:
        return self._progress() != self._progress_when_planned

    def _progress(self) -> tuple[int, bool]:
        return self.last.place, self.last.finished
