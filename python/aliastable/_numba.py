"""Tables, rows, urns and streams in Numba, which imports this module before it first compiles.

A value is a counted pointer to a handle, and each operation is a call of the function of that name
in `src/python/numba/functions.rs`.
"""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any, NoReturn, Self

import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.core.errors import TypingError
from numba.core.imputils import lower_constant
from numba.core.typing.typeof import Purpose, typeof_impl
from numba.extending import (
    NativeValue,
    box,
    intrinsic,
    models,
    overload,
    overload_attribute,
    overload_method,
    register_model,
    unbox,
)

import aliastable

from . import _core

POINTER, INT, FLAG = cgutils.voidptr_t, ir.IntType(64), ir.IntType(8)
Implementation = Callable[..., Any] | None


def init() -> None:
    """Numba's entry point. Importing the module has done the work."""


class Handle(types.Type):
    def __init__(self) -> None:
        super().__init__(f"aliastable.{type(self).__name__}")


class Table(Handle): ...


class RowTables(Handle): ...


class Urn(Handle): ...


class Stream(Handle): ...


class Model(models.StructModel):
    def __init__(self, manager: Any, kind: Handle) -> None:
        members = [("meminfo", types.MemInfoPointer(types.voidptr)), ("handle", types.voidptr)]
        super().__init__(manager, kind, members)


def not_an_argument(*_: Any) -> NoReturn:
    raise TypingError(
        "aliastable's objects cannot be globals, defaults or a closure's variables in compiled "
        "code, which would freeze them: pass them as arguments"
    )


def register(kind: type[Handle]) -> None:
    register_model(kind)(Model)
    lower_constant(kind)(not_an_argument)
    typeof_impl.register(
        getattr(_core, kind.__name__),
        lambda _, c: kind() if c.purpose == Purpose.argument else not_an_argument(),
    )


for kind in Handle.__subclasses__():
    register(kind)
for name, address in _core._symbols():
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


class Failure(Exception):
    """What compiled code raises. Once that leaves it, the real exception takes its place."""

    def __new__(cls) -> Self:
        _core._raise_failure()
        return super().__new__(cls)


def declare(context: Any, builder: Any, name: str, result: Any, arguments: list[Any]) -> Any:
    context.active_code_library._reload_init.add(RELEASE)
    kind = ir.FunctionType(result, arguments)
    return cgutils.get_or_insert_function(builder.module, kind, f"aliastable_{name}")


def call(context: Any, builder: Any, name: str, result: Any, *values: Any) -> Any:
    kinds = [value.type for value in values]
    return builder.call(declare(context, builder, name, result, kinds), values)


def counted(context: Any, builder: Any, kind: Handle, handle: Any) -> Any:
    """The value that owns a new handle."""
    release = declare(
        context, builder, "release", ir.VoidType(), [POINTER, cgutils.intp_t, POINTER]
    )
    meminfo = context.nrt.meminfo_alloc_dtor_unchecked(builder, cgutils.intp_t(8), release)
    # With no memory for a count, the handle still works, and is never freed.
    with cgutils.if_likely(builder, cgutils.is_not_null(builder, meminfo)):
        slot = context.nrt.meminfo_data(builder, meminfo)
        builder.store(handle, builder.bitcast(slot, POINTER.as_pointer()))
    return cgutils.pack_struct(builder, [meminfo, handle])


def invocation(context: Any, builder: Any) -> Any:
    """Where the call from Python keeps its state; null if `builder` is writing another function.

    Numba has no hook at the end of that call, so this puts `finish` before each of its returns.
    """
    if not isinstance(builder.function.return_value.type, ir.PointerType):
        return POINTER(None)
    if not hasattr(builder, "aliastable_invocation"):
        slot = builder.aliastable_invocation = cgutils.alloca_once(builder, POINTER)
        plain_return, arguments = builder.ret, builder.function.args[1]
        builder.ret = lambda result: plain_return(
            call(context, builder, "finish", result.type, builder.load(slot), arguments, result)
        )
    return builder.bitcast(builder.aliastable_invocation, POINTER)


@unbox(Handle)
def unbox_handle(kind: Handle, value: Any, c: Any) -> Any:
    handle = call(c.context, c.builder, "unbox", POINTER, value, invocation(c.context, c.builder))
    is_error = cgutils.is_null(c.builder, handle)
    return NativeValue(counted(c.context, c.builder, kind, handle), is_error=is_error)


@box(Handle)
def box_handle(kind: Handle, value: Any, c: Any) -> Any:
    result = call(c.context, c.builder, "rebox", c.pyapi.pyobj, c.builder.extract_value(value, 1))
    c.context.nrt.decref(c.builder, kind, value)
    return result


def as_c(context: Any, builder: Any, kind: Any, value: Any) -> list[Any]:
    """What a function takes for one argument."""
    if isinstance(kind, Handle):
        return [builder.extract_value(value, 1)]
    if is_missing(kind):
        return [POINTER(None)]
    if isinstance(kind, types.Array):
        array = context.make_array(kind)(context, builder, value)
        return [builder.bitcast(array.data, POINTER), array.nitems]
    if isinstance(kind, types.Float):
        return [context.cast(builder, value, kind, types.float64)]
    value = context.cast(builder, value, kind, types.int64)
    if kind == types.uint64:  # Too large an index must not pass for one from the end.
        return [builder.select(builder.icmp_signed("<", value, INT(0)), INT(2**63 - 1), value)]
    return [value]


def foreign(name: str, result: Any) -> Any:
    """An operation, to be called from compiled code with its arguments in a tuple."""

    def write(context: Any, builder: Any, signature: Any, packed: Any) -> Any:
        arguments = zip(signature.args[0], cgutils.unpack_tuple(builder, packed[0]), strict=True)
        values = [part for pair in arguments for part in as_c(context, builder, *pair)]
        is_handle = isinstance(result, Handle)
        out = cgutils.alloca_once(builder, POINTER if is_handle else context.get_value_type(result))
        is_done = call(context, builder, name, FLAG, *values, out)
        with cgutils.if_unlikely(builder, builder.not_(builder.trunc(is_done, cgutils.bool_t))):
            context.call_conv.return_user_exc(builder, Failure, ())
        value = builder.load(out)
        return counted(context, builder, result, value) if is_handle else value

    def typed(_: Any, *arguments: Any) -> Any:
        return result(types.StarArgTuple.from_types(arguments)), write

    return intrinsic(typed)


length, position = foreign("len", types.int64), foreign("position", types.int64)
draw_table, draw_row, draw_urn, draw_f32, draw_f64 = (
    foreign(f"draw_{name}", types.int64) for name in ("table", "row", "urn", "f32", "f64")
)
total, weight = foreign("total", types.float64), foreign("weight", types.float64)
set_weight, one_child = foreign("set", types.none), foreign("child", Stream())


# A strict overload would want each lambda to repeat its function's annotations.
function, method, attribute = (
    partial(decorator, strict=False)
    for decorator in (overload, overload_method, overload_attribute)
)


def is_missing(kind: Any) -> bool:
    return kind is None or isinstance(kind, types.NoneType | types.Omitted)


def require(holds: bool, rule: str) -> None:
    if not holds:
        raise TypingError(f"in compiled code, {rule}")


def check_draw(size: Any, rng: Any) -> None:
    require(is_missing(size), "a call makes one draw, and takes no size")
    require(is_missing(rng) or isinstance(rng, Stream), f"rng must be a Stream, not {rng}")


def check_int(name: str, kind: Any) -> None:
    require(isinstance(kind, types.Integer), f"{name} must be an int, not {kind}")


@function(len)
def _len(sampler: Any) -> Implementation:
    return (
        (lambda sampler: length(sampler)) if isinstance(sampler, Table | RowTables | Urn) else None
    )


@method(Table, "sample")
def _table_sample(table: Any, size: Any = None, rng: Any = None) -> Implementation:
    check_draw(size, rng)
    return lambda table, size=None, rng=None: draw_table(table, rng)


@method(Urn, "sample")
def _urn_sample(urn: Any, size: Any = None, rng: Any = None) -> Implementation:
    check_draw(size, rng)
    return lambda urn, size=None, rng=None: draw_urn(urn, rng)


@method(RowTables, "sample")
def _rows_sample(
    tables: Any, rows: Any, size: Any = None, rng: Any = None, empty: Any = None
) -> Implementation:
    check_draw(size, rng)
    check_int("the row", rows)
    if is_missing(empty):
        return lambda tables, rows, size=None, rng=None, empty=None: draw_row(
            tables, rows, 0, 0, rng
        )
    check_int("empty", empty)
    return lambda tables, rows, size=None, rng=None, empty=None: draw_row(
        tables, rows, 1, empty, rng
    )


@function(aliastable.sample)
def _sample(weights: Any, size: Any = None, log: Any = False, rng: Any = None) -> Implementation:
    check_draw(size, rng)
    draw = {types.float32: draw_f32, types.float64: draw_f64}.get(getattr(weights, "dtype", None))
    is_row = isinstance(weights, types.Array) and weights.ndim == 1 and draw is not None
    require(is_row, f"weights must be a flat array of float32 or float64, not {weights}")
    require(isinstance(log, bool | types.Boolean | types.Omitted), f"log must be a bool, not {log}")
    if weights.is_c_contig and weights.aligned:
        return lambda weights, size=None, log=False, rng=None: draw(weights, log, rng)
    return lambda weights, size=None, log=False, rng=None: draw(weights.copy(), log, rng)


@attribute(Urn, "total")
def _total(urn: Any) -> Implementation:
    return lambda urn: total(urn)


@function(operator.getitem)
def _getitem(urn: Any, index: Any) -> Implementation:
    if not isinstance(urn, Urn):
        return None
    check_int("an urn's subscript", index)
    return lambda urn, index: weight(urn, index)


@function(operator.setitem)
def _setitem(urn: Any, index: Any, new: Any) -> Implementation:
    if not isinstance(urn, Urn):
        return None
    check_int("an urn's subscript", index)
    is_real = isinstance(new, types.Float | types.Integer | types.Boolean)
    require(is_real, f"a weight must be a real number, not {new}")
    return lambda urn, index, new: set_weight(urn, index, np.float64(new))


@attribute(Stream, "position")
def _position(stream: Any) -> Implementation:
    return lambda stream: position(stream)


@method(Stream, "child")
def _child(stream: Any, *names: Any) -> Implementation:
    # Numba gives the names as one tuple, or one by one.
    kinds = (
        names[0]
        if len(names) == 1 and isinstance(names[0], types.StarArgTuple | types.StarArgUniTuple)
        else names
    )
    require(len(kinds) > 0, "child needs at least one name")
    check_int("a name", kinds[0])
    is_signed = kinds[0].signed
    if len(kinds) == 1:
        return lambda stream, *names: one_child(stream, np.int64(names[0]), is_signed)
    return lambda stream, *names: one_child(stream, np.int64(names[0]), is_signed).child(*names[1:])
