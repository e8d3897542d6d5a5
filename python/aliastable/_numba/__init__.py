"""Tables, rows, urns and streams in Numba, which imports this package before it first compiles."""

from . import operations, parallel  # noqa: F401


def init() -> None:
    """Numba's entry point. The import has done the work."""
