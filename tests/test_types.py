"""Tables and urns are generic in their labels, for mypy and at run time."""

import typing
from pathlib import Path

import aliastable
from mypy import api

PROGRAM = """
from typing import Any, assert_type

import numpy as np
from aliastable import *
from numpy.typing import NDArray

class Item: ...

Integers = NDArray[np.integer[Any]]
for_any_class: list[Table[object]] = [Vose({"a": 1}), CondensedTable([1])]
chest: Urn[Item] = Urn({Item(): 1})
chest[Item()] *= 1.5

assert_type(next(Vose({"a": 1}).draws()), str)
assert_type(chest[Item()], float)
assert_type(chest[[Item()]], NDArray[np.float64])
assert_type(Stream(1).child("a", 2), Stream)
assert_type(chest.choice(rng=Stream(1).child("a", [2])), NDArray[Any])
assert_type(chest.sample(rng=Stream(1).child(np.arange(2))), Integers)
assert_type(chest.quantile(0.5), int)
assert_type(sample([1.0, 2.0]), int)
assert_type(sample(np.ones((2, 2)), 3, log=True), Integers)
assert_type(RowTables([[1]]).walks([0], 5, q=0.5), Integers)

# In strict mode, each of these fails the check unless the line is an error.
wrong: int = Vose({"a": 1}).choice()  # type: ignore
chest.sample(rng=BitSource(bytes))  # type: ignore
Vose([1]).sample(2, replace=False)  # type: ignore
"""
FOR_EACH_CLASS = """
assert_type(Class({"a": 1}).choice(), str)
assert_type(Class([1, 2]).choice(), int)
assert_type(Class(np.ones(1), labels=[Item()]).choice(), Item)
assert_type(Class({"a": 1}, labels=[Item()]).choice(), Item)
assert_type(Class({"a": 1}).sample(), int)
assert_type(Class({"a": 1}).sample(3), Integers)
"""


def test_mypy_knows_what_a_draw_is(tmp_path, monkeypatch):
    classes = ["Vose", "RobinHood", "SquareHistogram", "CondensedTable", "Urn"]
    program = PROGRAM + "".join(FOR_EACH_CLASS.replace("Class", name) for name in classes)
    # The stubs alone, and no Matplotlib, which would triple the time.
    (package := tmp_path / "aliastable").mkdir()
    (package / "__init__.pyi").write_text("from ._core import *")
    stubs = Path(aliastable.__file__).with_name("_core.pyi").read_text()
    (package / "_core.pyi").write_text(stubs)
    (tmp_path / "mypy.ini").write_text("[mypy]\n[mypy-matplotlib.*]\nfollow_imports = skip")
    monkeypatch.chdir(tmp_path)
    report, errors, status = api.run(["--strict", "-c", program])
    assert status == 0, report + errors


def test_a_subscript_works_at_run_time(any_cls):
    alias = any_cls[str]
    assert (typing.get_origin(alias), typing.get_args(alias)) == (any_cls, (str,))
    assert alias({"a": 1}).choice() == "a"
