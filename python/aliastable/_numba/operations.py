"""What compiles. Each operation below checks its arguments' types and gives its signature. It
becomes a call of the function of its name in `src/python/numba/functions.rs`.

They are written straight into their caller. As overloads they would raise from a function of their
own, and Numba would then count references around each call, which takes as long as a draw.
"""

import inspect
import operator
from collections.abc import Callable
from typing import Any, Self

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.errors import TypingError
from numba.core.typing.templates import AbstractTemplate, AttributeTemplate, infer_global
from numba.extending import infer_getattr, lower_builtin, lower_getattr

from .. import _core
from .handles import Handle, RowTables, Stream, Table, Urn, counted
from .symbols import POINTER, call

INT = ir.IntType(64)
Typer = Callable[..., Any]


class Failure(Exception):
    """What compiled code raises. Once that leaves it, the real exception takes its place."""

    def __new__(cls) -> Self:
        _core._raise_failure()
        return super().__new__(cls)


def run(context: Any, builder: Any, name: str, result: Any, *values: Any) -> Any:
    """Calls a function, and raises if it fails."""
    is_handle = isinstance(result, Handle)
    out = cgutils.alloca_once(builder, POINTER if is_handle else context.get_value_type(result))
    is_done = call(context, builder, name, ir.IntType(8), *values, out)
    with cgutils.if_unlikely(builder, builder.not_(builder.trunc(is_done, cgutils.bool_t))):
        context.call_conv.return_user_exc(builder, Failure, ())
    value = builder.load(out)
    return counted(context, builder, result, value) if is_handle else value


def as_c(context: Any, builder: Any, kind: Any, value: Any) -> list[Any]:
    """What a function takes for one argument."""
    if isinstance(kind, Handle):
        return [builder.extract_value(value, 1)]
    if isinstance(kind, types.NoneType):
        return [POINTER(None)]
    if isinstance(kind, types.Optional):
        optional = context.make_helper(builder, kind, value)
        return [builder.zext(optional.valid, INT), optional.data]
    if isinstance(kind, types.Array):
        array = context.make_array(kind)(context, builder, value)
        stride = builder.extract_value(array.strides, 0)
        return [builder.bitcast(array.data, POINTER), array.nitems, stride, array.itemsize]
    if kind == types.uint64:  # Too large an index must not pass for one from the end.
        return [builder.select(builder.icmp_signed("<", value, INT(0)), INT(2**63 - 1), value)]
    return [value if kind == types.float64 else context.cast(builder, value, kind, types.int64)]


def lowering(typer: Typer) -> Callable[..., Any]:
    def write(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pairs = zip(signature.args, arguments, strict=True)
        values = [part for pair in pairs for part in as_c(context, builder, *pair)]
        return run(context, builder, typer.__name__, signature.return_type, *values)

    return write


def signature_for(typer: Typer, arguments: Any, keywords: Any) -> Any:
    declared = inspect.signature(typer)
    try:
        declared.bind(*arguments, **keywords)
    except TypeError as error:
        names = ", ".join(declared.parameters)
        raise TypingError(
            f"in compiled code, this call has only {names}: {error}. Numba drops the names of "
            "keywords inside `try`, so there make the call in a function of its own"
        ) from None
    # Numba fills in defaults by this, and mistakes keyword-only parameters.
    parameters = [
        each.replace(kind=each.POSITIONAL_OR_KEYWORD) if each.kind == each.KEYWORD_ONLY else each
        for each in declared.parameters.values()
    ]
    return typer(*arguments, **keywords).replace(pysig=declared.replace(parameters=parameters))


def function(key: Any, *firsts: Any) -> Callable[[Typer], Typer]:
    """The function `key`, for a first argument of these types."""

    def register(typer: Typer) -> Typer:
        class Template(AbstractTemplate):
            key: Any

            def generic(self, arguments: Any, keywords: Any) -> Any:
                is_ours = key is _core.sample or (arguments and isinstance(arguments[0], firsts))
                return signature_for(typer, arguments, keywords) if is_ours else None

        Template.key = key
        infer_global(key, types.Function(Template))
        for first in firsts:
            lower_builtin(key, first, types.VarArg(types.Any))(lowering(typer))
        return typer

    return register


def member(owner: type[Handle], name: str, resolve: Callable[[Handle], Any]) -> None:
    members = {"key": owner, f"resolve_{name}": staticmethod(resolve)}
    infer_getattr(type(name, (AttributeTemplate,), members))


def method(owner: type[Handle], name: str, write: Any = None) -> Callable[[Typer], Typer]:
    def register(typer: Typer) -> Typer:
        class Template(AbstractTemplate):
            key = f"aliastable.{owner.__name__}.{name}"
            this: Handle

            def generic(self, arguments: Any, keywords: Any) -> Any:
                return signature_for(typer, (self.this, *arguments), keywords).as_method()

        member(owner, name, lambda this: types.BoundFunction(Template, this))
        lower_builtin(Template.key, owner, types.VarArg(types.Any))(write or lowering(typer))
        return typer

    return register


def attribute(owner: type[Handle]) -> Callable[[Typer], Typer]:
    """An attribute of the typer's name, for which the typer itself also stands as a function."""

    def register(typer: Typer) -> Typer:
        def write(context: Any, builder: Any, kind: Any, value: Any) -> Any:
            return lowering(typer)(context, builder, typer(kind), [value])

        member(owner, typer.__name__, lambda kind: typer(kind).return_type)
        lower_getattr(owner, typer.__name__)(write)
        return function(typer, owner)(typer)

    return register


def require(holds: bool, rule: str) -> None:
    if not holds:
        raise TypingError(f"in compiled code, {rule}")


def is_none(kind: Any) -> bool:
    return kind is None or isinstance(kind, types.NoneType) or kind == types.Omitted(None)


def source(rng: Any) -> Any:
    require(is_none(rng) or isinstance(rng, Stream), f"rng must be a Stream or None, not {rng}")
    return types.none if is_none(rng) else rng


def integer(name: str, kind: Any) -> Any:
    require(isinstance(kind, types.Integer), f"{name} must be an int, not {kind}")
    return types.unliteral(kind)


@lower_builtin(operator.is_, Handle, Handle)
def identity(*_: Any) -> None:
    require(False, "`is` cannot compare two of aliastable's objects")


@attribute(Urn)
def total(urn: Any) -> Any:
    return types.float64(urn)


@attribute(Stream)
def position(stream: Any) -> Any:
    return types.int64(stream)


@function(len, Table, RowTables, Urn)
def length(sampler: Any) -> Any:
    return types.int64(sampler)


@method(Table, "sample")
def draw_table(table: Any, *, rng: Any = None) -> Any:
    return types.int64(table, source(rng))


@method(Urn, "sample")
def draw_urn(urn: Any, *, rng: Any = None) -> Any:
    return types.int64(urn, source(rng))


@method(RowTables, "sample")
def draw_row(tables: Any, rows: Any, *, rng: Any = None, empty: Any = None) -> Any:
    require(is_none(empty) or integer("empty", empty).signed, "empty must be negative")
    return types.int64(tables, integer("the row", rows), source(rng), types.Optional(types.int64))


@function(_core.sample, types.Array)
def draw_once(weights: Any, *, log: Any = False, rng: Any = None) -> Any:
    is_row = isinstance(weights, types.Array) and weights.ndim == 1
    rule = f"weights must be a flat array of float32 or float64, not {weights}"
    require(is_row and weights.dtype in (types.float32, types.float64), rule)
    require(isinstance(log, bool | types.Boolean | types.Omitted), f"log must be a bool, not {log}")
    return types.int64(weights, types.boolean, source(rng))


@function(operator.getitem, Urn)
def weight(urn: Any, index: Any) -> Any:
    return types.float64(urn, integer("a subscript", index))


@function(operator.setitem, Urn)
def set_weight(urn: Any, index: Any, new: Any) -> Any:
    is_real = isinstance(new, types.Float | types.Integer | types.Boolean)
    require(is_real, f"a weight must be a real number, not {new}")
    return types.none(urn, integer("a subscript", index), types.float64)


def descend(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    (kind, kinds), (parent, names) = signature.args, arguments
    pairs = zip(kinds, cgutils.unpack_tuple(builder, names), strict=True)
    numbers = [context.cast(builder, name, own, types.int64) for own, name in pairs]
    signs = [INT(int(own.signed)) for own in kinds]
    path = cgutils.pack_array(
        builder, [part for name in zip(numbers, signs, strict=True) for part in name]
    )
    pointer = builder.bitcast(cgutils.alloca_once_value(builder, path), POINTER)
    handle = builder.extract_value(parent, 1)
    return run(context, builder, "child", kind, handle, pointer, cgutils.intp_t(len(kinds)))


@method(Stream, "child", descend)
def child(parent: Any, *names: Any) -> Any:
    require(bool(names), "child needs at least one name")
    return parent(parent, types.Tuple([integer("a name", name) for name in names]))
