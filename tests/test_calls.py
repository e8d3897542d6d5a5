"""Arguments: what a call returns for good ones, and that bad ones change nothing."""

import inspect
from functools import partial

import aliastable
import numpy as np
import pytest
from aliastable import BitSource, RowTables, Stream, Table, Urn, Vose


def walks(weights):
    """One walk on a complete graph, whose length stands for `size`."""
    graph = RowTables([weights] * len(weights))
    return lambda size, **arguments: graph.walks(0, size, **arguments)


# Each takes weights, and gives a function with the arguments of `Table.sample`.
SAMPLERS = {
    "table": lambda weights: Vose(weights).sample,
    "urn": lambda weights: Urn(weights).sample,
    "distinct": lambda weights: partial(Urn(weights).sample, replace=False),
    "excluding": lambda weights: partial(Urn(weights).sample, exclude=[1]),
    "one-shot": lambda weights: partial(aliastable.sample, weights),
    "logs": lambda weights: partial(aliastable.sample, weights, log=True, replace=False),
}
CHOOSERS = {
    "table's choice": lambda weights: Vose(weights, labels=range(len(weights))).choice,
    "urn's choice": lambda weights: Urn(weights, labels=range(len(weights))).choice,
}
EVERY_CALL = SAMPLERS | CHOOSERS | {"walks": walks}


@pytest.fixture(params=SAMPLERS)
def sampler(request):
    return SAMPLERS[request.param]


@pytest.mark.parametrize("size", [0, 1, (), (2, 0), (2, 3), [2, 3], np.int8(5), np.array(3)])
def test_shapes(sampler, size):
    draws = sampler([1] * 9)(size, rng=1)
    assert isinstance(draws, np.ndarray)
    assert (draws.shape, draws.dtype) == (np.empty(size).shape, np.int64)


def test_out_is_filled_and_returned(sampler):
    sample = sampler(range(1, 50))
    expected = sample((20, 30), rng=1)
    unaligned = np.zeros(600 * 8 + 1, np.uint8)[1:].view(np.int64).reshape(20, 30)
    for out in (np.zeros((20, 30), np.uint8), unaligned):
        assert sample(out=out, rng=1) is out
        assert np.array_equal(out, expected)
        assert sample((20, 30), dtype=out.dtype, out=out) is out


def test_the_narrowest_dtype_that_fits(any_cls):
    assert any_cls([0] * 255 + [1]).sample(3, dtype="u1").tolist() == [255] * 3
    assert any_cls([0] * 127 + [1]).sample(dtype="i1") == 127
    with pytest.raises(ValueError, match="dtype"):
        any_cls([1] * 129).sample(3, dtype="i1")


def read_only():
    return np.frombuffer(bytes(32), np.int64)


@pytest.mark.parametrize(
    ("name", "value", "error"),
    [
        ("size", -1, ValueError),
        ("size", (2, -2), ValueError),
        ("size", 4.0, TypeError),
        ("size", "4", TypeError),
        ("size", True, TypeError),
        ("size", 2**64, ValueError),
        ("size", (2**62, 1), ValueError),
        ("size", (2**40, 2**40, 0), ValueError),
        ("size", (1,) * 99, ValueError),
        ("dtype", "i1", ValueError),
        ("dtype", float, TypeError),
        ("dtype", bool, TypeError),
        ("dtype", "nonsense", TypeError),
        ("out", [0] * 4, TypeError),
        ("out", np.zeros(4), TypeError),
        ("out", np.zeros(4, "i1"), ValueError),
        ("out", np.zeros(4, ">i8"), ValueError),
        ("out", np.zeros(8, int)[::2], ValueError),
        ("out", np.zeros((2, 2), int), ValueError),
        ("out", read_only(), ValueError),
        ("threads", 0, ValueError),
        ("threads", 1.5, TypeError),
        ("rng", -1, ValueError),
        ("rng", 1.0, TypeError),
        ("rng", True, TypeError),
        ("rng", [1, 2.5], TypeError),
        ("rng", [1, -2], ValueError),
        ("rng", np.random.RandomState(0), TypeError),
    ],
)
@pytest.mark.parametrize("with_out", [False, True])
def test_a_bad_argument_is_named_and_changes_nothing(name, value, error, with_out):
    stream, generator, out = Stream(1), np.random.default_rng(1), np.full(4, -1)
    for call, make in EVERY_CALL.items():
        if call in CHOOSERS and (with_out or name in ("dtype", "out")):
            continue
        if call == "walks" and name == "size":
            continue
        draw = make(np.ones(300))
        for rng in (stream, generator):
            arguments = {"size": 4, "rng": rng} | ({"out": out} if with_out else {})
            with pytest.raises(error, match=name):
                draw(**arguments | {name: value})
    assert stream.position == 0
    assert generator.random() == np.random.default_rng(1).random()
    assert (out == -1).all()


@pytest.mark.parametrize(
    ("call", "name", "value", "error"),
    [
        ("urn", "replace", "no", TypeError),
        ("urn", "exclude", "ab", TypeError),
        ("urn", "exclude", 1, TypeError),
        ("urn", "exclude", [0.5], TypeError),
        ("urn", "exclude", [[0], [1]], ValueError),
        ("urn", "exclude", [True], IndexError),
        ("one-shot", "replace", "no", TypeError),
        ("one-shot", "log", "no", TypeError),
        ("walks", "p", 0, ValueError),
        ("walks", "p", "1", TypeError),
        ("walks", "q", np.nan, ValueError),
        pytest.param("walks", "q", 10**400, ValueError, id="q past float64"),
        ("walks", "dtype", "u8", ValueError),
    ],
)
def test_so_is_one_that_only_some_calls_take(call, name, value, error):
    stream = Stream(1)
    with pytest.raises(error, match=rf"\b{name}\b"):
        EVERY_CALL[call]([1, 2, 3])(2, rng=stream, **{name: value})
    assert stream.position == 0


@pytest.mark.parametrize(
    ("length", "error"),
    [(-1, ValueError), (2**64, ValueError), (4.0, TypeError), (True, TypeError), ((2,), TypeError)],
)
def test_a_bad_length_is_named(length, error):
    with pytest.raises(error, match="length"):
        walks([1])(length)


@pytest.mark.parametrize("call", [call for call in EVERY_CALL if "table" not in call])
def test_a_bit_source_is_for_tables_alone(call):
    source = BitSource(bytes)
    with pytest.raises(TypeError, match="BitSource"):
        EVERY_CALL[call]([1, 2, 3])(2, rng=source)
    assert source.bits_read == 0


@pytest.mark.parametrize("size", [None, 2])
@pytest.mark.parametrize("replace", [False, True])
def test_a_table_answers_replace_by_naming_urn(cls, size, replace):
    table = cls({"a": 1, "b": 2})
    for draw in (table.sample, table.choice):
        with pytest.raises(TypeError, match="Urn"):
            draw(size, replace=replace)


@pytest.mark.parametrize("call", ["table", "urn", "one-shot", "walks", *CHOOSERS])
def test_a_size_past_memory_leaves_the_stream_alone(call):
    stream = Stream(1)
    with pytest.raises(MemoryError):
        EVERY_CALL[call]([1])(2**58, rng=stream)
    assert stream.position == 0


def test_lookup_arguments(cls):
    table = cls([1, 1])
    uniforms = np.array([[0.75, 0.0], [-0.0, 0.5]], ">f8").T
    assert table.lookup(uniforms).tolist() == [[1, 0], [0, 1]]
    assert table.lookup(np.array(0.75)).shape == ()
    assert (table.lookup(0), table.lookup(np.float64(0.5))) == (0, 1)
    for u in (1.0, 1, -1e-300, np.nan, 10**400, np.r_[np.zeros(600_000), 1]):
        with pytest.raises(ValueError, match=r"u must be in \[0, 1\)"):
            table.lookup(u)
    for u in (
        np.float32(0.5),
        [0.5, np.float32(0.5)],
        np.zeros(2, np.float32),
        np.zeros(2, int),
        "0.5",
        None,
    ):
        with pytest.raises(TypeError, match="float64"):
            table.lookup(u)
    with pytest.raises(ValueError, match="is 2 at index 1"):
        table.lookup([0.5, 2.0])
    assert table.lookup(np.frombuffer(b"x", float, offset=1)).shape == (0,)
    with pytest.raises(ValueError, match="masked"):
        table.lookup(np.ma.array([0.5], mask=True))


def test_the_classes_introduce_themselves(cls):
    table = cls(np.ones(10_000), labels=range(10_000))
    assert isinstance(table, Table)
    assert len(table) == 10_000
    assert repr(table) == f"<aliastable.{cls.__name__} of 10000 labelled outcomes>"
    assert str(inspect.signature(cls)) == "(weights, *, labels=None, log=False)"
    with pytest.raises(TypeError):
        Table([1])


@pytest.mark.parametrize("name", aliastable.__all__)
def test_everything_public_has_a_docstring(name):
    public = getattr(aliastable, name)
    assert public.__doc__
    assert all(getattr(public, member).__doc__ for member in dir(public) if member[0] != "_")


def test_numpy_is_all_that_is_imported_and_extras_say_what_they_need(run_python):
    printed = run_python("""
        import sys
        for name in ("torch", "dask", "matplotlib", "pandas", "polars", "pyarrow", "scipy"):
            sys.modules[name] = None
        import aliastable
        table = aliastable.Vose({"a": 1})
        for use in ("import aliastable.torch", "import aliastable.dask", "table.plot()"):
            try:
                exec(use)
            except ImportError as error:
                print(str(error).split("`")[1])
    """)
    assert printed.splitlines() == [
        f"pip install {x}" for x in ("torch", "dask[array]", "matplotlib")
    ]


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_an_array_that_changes_its_dtype_during_the_call_is_an_error():
    weights = np.ones((4, 4), np.float32)

    class Size:
        def __index__(self):
            weights.dtype = np.float64
            return 2

    with pytest.raises(ValueError, match="changed"):
        aliastable.sample(weights, Size())


def test_the_shortcut_for_single_draws_is_installed(cls):
    for name in ("sample", "choice"):
        assert f"{cls.__name__}.{name}" in aliastable._core._shortcuts
        assert getattr(cls, name) is not getattr(Table, name)
