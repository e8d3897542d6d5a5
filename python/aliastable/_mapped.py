"""Hands a mapped table to a worker of `multiprocessing` as its open file, and not as a copy."""

import multiprocessing
import os
import sys
from multiprocessing import context, reduction
from typing import Any

from ._core import CondensedTable, RobinHood, RowTables, SquareHistogram, Vose

IMPORTER = os.getpid()


def can_send_a_file() -> bool:
    """A new process inherits it. Any other fetches it from the sender, which must be alive."""
    is_main = multiprocessing.parent_process() is None and os.getpid() == IMPORTER
    return is_main or context.get_spawning_popen() is not None


def send(table: Any) -> Any:
    mapped = table._receipt() if can_send_a_file() else None
    if mapped is None:
        return table.__reduce__()
    descriptor, receipt = mapped
    labels = () if isinstance(table, RowTables) else (table.labels,)
    return receive, (type(table), reduction.DupFd(descriptor), receipt, *labels)


def receive(cls: Any, duplicate: Any, *arguments: Any) -> Any:
    with open(duplicate.detach(), "rb", buffering=0) as file:
        return cls._map_again(file, *arguments)


if sys.platform != "win32":
    for cls in (Vose, RobinHood, SquareHistogram, CondensedTable, RowTables):
        reduction.ForkingPickler.register(cls, send)
