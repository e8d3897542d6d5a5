"""Calling the extension's functions from compiled code, which is cached for one release alone."""

from typing import Any

import numba
from llvmlite import binding, ir
from numba.core import cgutils

import aliastable

from .._core import _symbols

POINTER = cgutils.voidptr_t

for name, address in _symbols():
    binding.add_symbol(f"aliastable_{name}", address)


class Release:
    """Marks compiled code as this release's. Numba keeps it in its cache, beside that code."""

    def __call__(self) -> None:
        """Numba calls it after loading, by when it has done its work."""

    def __reduce__(self) -> tuple[Any, ...]:
        return same_release, (aliastable.__version__,)


RELEASE = Release()


def same_release(version: str) -> Release:
    """Caches name this function. Numba takes an `OSError` from one for a miss."""
    if version != aliastable.__version__:
        raise OSError(f"compiled with aliastable {version}")
    return RELEASE


def declare(context: Any, builder: Any, name: str, result: Any, arguments: list[Any]) -> Any:
    if numba.version_info.short < (0, 63):
        raise ImportError(f"aliastable needs Numba 0.63 or later, not {numba.__version__}")
    context.active_code_library._reload_init.add(RELEASE)
    kind = ir.FunctionType(result, arguments)
    return cgutils.get_or_insert_function(builder.module, kind, f"aliastable_{name}")


def call(context: Any, builder: Any, name: str, result: Any, *values: Any) -> Any:
    kinds = [value.type for value in values]
    return builder.call(declare(context, builder, name, result, kinds), values)
