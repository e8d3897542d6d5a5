"""Fast, exact weighted random sampling: alias tables, urns, one-shot draws and walks.

>>> loot = Vose({"diamond": 1, "coin": 2, "silver": 5})
>>> loot.choice() in loot.labels
True
>>> loot.sample(1000, rng=42).shape
(1000,)
"""

import types as _types
from multiprocessing.reduction import ForkingPickler as _ForkingPickler

from . import _core, _extras, _input, _mapped  # noqa: F401
from ._core import (
    BitSource,
    CondensedTable,
    RobinHood,
    RowTables,
    SquareHistogram,
    Stream,
    Streams,
    Table,
    Urn,
    Vose,
    sample,
)
from ._core import __version__ as __version__

__all__ = [
    "BitSource",
    "CondensedTable",
    "RobinHood",
    "RowTables",
    "SquareHistogram",
    "Stream",
    "Streams",
    "Table",
    "Urn",
    "Vose",
    "sample",
]

_core._connect(vars(_input) | {"plot": _extras.plot})
Table.__class_getitem__ = Urn.__class_getitem__ = classmethod(_types.GenericAlias)  # type: ignore
_ForkingPickler.register(Stream, Stream._hand_over)
_ForkingPickler.register(Streams, Streams._hand_over)
