"""Keeping operations in their order under `parallel=True`.

Numba follows the effects of arrays alone. It would fuse two loops over one urn, lift `urn.total`
out of a loop that writes, and drop a write that it thinks nobody reads. It leaves calls where
they are, so attributes and subscripts become calls, and the function's loops stay apart.
"""

import operator
from typing import Any

from numba.core import ir
from numba.core.rewrites.registry import Rewrite, register_rewrite

from .handles import Handle
from .operations import position, total

ATTRIBUTES = {"position": position, "total": total}


def operation(statement: Any) -> tuple[Any, list[Any]]:
    """The function that does what a statement does, if there is one, and its arguments."""
    if isinstance(statement, ir.SetItem | ir.StaticSetItem):
        index = statement.index if isinstance(statement, ir.SetItem) else statement.index_var
        return operator.setitem, [statement.target, index, statement.value]
    value: Any = getattr(statement, "value", None)
    kind = value.op if isinstance(value, ir.Expr) else None
    if kind in ("getitem", "static_getitem"):
        return operator.getitem, [
            value.value,
            value.index if kind == "getitem" else value.index_var,
        ]
    if kind == "getattr" and value.attr in ATTRIBUTES:
        return ATTRIBUTES[value.attr], [value.value]
    return None, []


@register_rewrite("after-inference")
class KeepOrder(Rewrite):
    def __init__(self, state: Any) -> None:
        self.state, options = state, state.flags.auto_parallel
        self.is_needed = options.enabled and any(map(holds_handle, state.typemap.values()))
        if self.is_needed:
            options.fusion = False

    def match(self, _function: Any, block: Any, *_: Any) -> bool:
        self.block = block
        return self.is_needed and any(map(self.is_ours, block.body))

    def apply(self) -> Any:
        parts = (self.as_call(each) if self.is_ours(each) else [each] for each in self.block.body)
        self.block.body = [statement for part in parts for statement in part]
        return self.block

    def is_ours(self, statement: Any) -> bool:
        function, arguments = operation(statement)
        return bool(function) and isinstance(self.state.typemap[arguments[0].name], Handle)

    def as_call(self, statement: Any) -> list[Any]:
        function, arguments = operation(statement)
        state, place = self.state, statement.loc
        callee, result = (self.block.scope.redefine("$aliastable", place) for _ in range(2))
        call = ir.Expr.call(callee, arguments, (), place)
        kind = state.typemap[callee.name] = state.typingctx.resolve_value_type(function)
        kinds = [state.typemap[argument.name] for argument in arguments]
        state.calltypes[call] = state.typingctx.resolve_function_type(kind, kinds, {})
        state.typemap[result.name] = state.calltypes[call].return_type
        target = statement.target if isinstance(statement, ir.Assign) else result
        naming = ir.Assign(ir.Global(function.__name__, function, place), callee, place)
        return [naming, ir.Assign(call, target, place)]


def holds_handle(kind: Any) -> bool:
    """A handle may be inside a tuple, a list or a class that only a callee opens."""
    return "aliastable." in str(kind)
