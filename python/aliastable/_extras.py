"""Optional dependencies."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


@contextmanager
def needs(package: str, extra: str) -> Iterator[None]:
    """Wraps the imports of `package`, so that their failure says what to install."""
    try:
        yield
    except ImportError as error:
        advice = f"`pip install {package}`, or install aliastable with its [{extra}] extra"
        raise ImportError(f"this part of aliastable needs {package}: {advice}") from error


def plot(table: Any, ax: Any) -> Any:
    """`Table.plot`, which is the first to need Matplotlib."""
    from ._plot import plot

    return plot(table, ax)
