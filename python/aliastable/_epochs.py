"""Which epoch a sampler's next pass uses, and from where."""

import operator
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .torch._frameworks import TrainerPlace


@dataclass
class Pass:
    """One run through an epoch. Its places count the draws of all ranks."""

    epoch: int
    drawn: int = 0
    finished: bool = False
    loaded: bool = False
    # The sampler's layout when the pass began or was saved.
    layout: dict[str, int] | None = None
    # Drawn and not yet handed out. Asking this for its length spares counting every item.
    waiting: Iterator[int] = field(default_factory=lambda: iter(()))
    draws_per_item: int = 1

    @property
    def place(self) -> int:
        return self.drawn - self.draws_per_item * operator.length_hint(self.waiting)


class Schedule:
    """The pass begun last, and the one planned by `set_epoch` or by a loaded state."""

    def __init__(self) -> None:
        self.last = Pass(epoch=-1)
        self._planned: Pass | None = Pass(epoch=0)
        self._progress_when_planned = self._progress()
        # The epoch that the program itself has asked for, until a pass begins.
        self.chosen: int | None = None
        # From a framework's count of epochs to the sampler's.
        self._shift = 0
        # The trainer's step at which a loaded state goes on, and the epoch for that step.
        self._resumed_step, self._resumed_epoch = -1, 0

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

    def follow_count(self, count: int) -> None:
        """Go by a loader's count of passes, which knows nothing of states or chosen epochs."""
        upcoming = self.upcoming()
        # The last pass may have been loaded after its count, or been too short to be counted.
        if self.chosen is not None or upcoming.loaded or self.last.loaded:
            self._shift = upcoming.epoch - count
        self._plan_epoch(count + self._shift)
        self.chosen = None

    def follow_trainer(self, trainer: "TrainerPlace", epoch: int) -> None:
        """Go by Lightning's `epoch`, which may count a resumed epoch twice, or an empty one."""
        saved = self._planned
        if saved and saved.loaded:
            is_over = saved.finished or (trainer.follows_last_batch and saved.drawn > 0)
            self._resumed_step, self._resumed_epoch = trainer.step, saved.epoch + is_over
        if trainer.step == self._resumed_step:
            self._shift = self._resumed_epoch - epoch
        self._plan_epoch(epoch + self._shift)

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
