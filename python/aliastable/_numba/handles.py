"""The package's objects as Numba's values: each is a counted pointer to a handle."""

from typing import Any, NoReturn

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.errors import TypingError
from numba.core.imputils import lower_constant
from numba.core.typing.typeof import Purpose, typeof_impl
from numba.extending import NativeValue, box, models, register_model, unbox

from .. import _core
from .symbols import POINTER, call, declare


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
            call(context, builder, "finish", result.type, slot, arguments, result)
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
