"""Fast, exact weighted random sampling: alias tables, urns, one-shot draws and walks.

>>> loot = Vose({"diamond": 1, "coin": 2, "silver": 5})
>>> loot.choice() in loot.labels
True
>>> loot.sample(1000, rng=42).shape
(1000,)
"""

# The extension calls these. Importing them now means that a forked child never finds one locked
# by another thread's import.
from . import _input  # noqa: F401
from ._core import (
    BitSource,
    CondensedTable,
    RobinHood,
    RowTables,
    SquareHistogram,
    Stream,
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
    "Table",
    "Urn",
    "Vose",
    "sample",
]
