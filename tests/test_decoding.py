"""Temperature, top-k, top-p and min-p give the plain call's draws on what they leave."""

import math
import sys
from decimal import Decimal
from fractions import Fraction
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from aliastable import Stream, sample
from hypothesis import given
from hypothesis import strategies as st

NEVER, LARGEST = -math.inf, sys.float_info.max


def decoded_row(logits, temperature=1, top_k=0, top_p=1, min_p=0):
    """The row divided and cut, by way of a sort."""
    logits = np.asarray(logits, np.float64)
    if temperature == 0:
        return np.where(np.arange(len(logits)) == logits.argmax(), 0, NEVER)
    with np.errstate(over="ignore"):
        logs = logits / temperature
        if math.isinf(logs.max()):
            return np.where(logits == logits.max(), 0, NEVER)
        if 0 < top_k < len(logs):
            logs[logs < np.sort(logs)[-top_k]] = NEVER
        if top_p < 1:
            falling = np.sort(logs)[::-1]
            sums = np.exp(falling - falling[0]).astype(np.longdouble).cumsum()
            logs[logs < falling[np.searchsorted(sums, top_p * sums[-1])]] = NEVER
        if min_p > 0:
            logs[logs - logs.max() < math.log(min_p)] = NEVER
    return logs


def decoded(logits, **settings):
    columns = {
        name: np.broadcast_to(np.ravel(each), len(logits)) for name, each in settings.items()
    }
    return np.array(
        [
            decoded_row(row, **{name: column[i] for name, column in columns.items()})
            for i, row in enumerate(logits)
        ]
    )


def assert_keeps(logits, expected, **settings):
    """Draws all that is expected, and is told that there is no more."""
    count = len(expected)
    draws = sample(logits, count, log=True, replace=False, rng=1, **settings)
    assert sorted(draws.tolist()) == list(expected)
    with pytest.raises(ValueError, match=f"{count + 1} wanted, but {count} left"):
        sample(logits, count + 1, log=True, replace=False, **settings)


def assert_equals_the_plain_call(logits, **settings):
    logs = decoded(logits, **settings)
    most = np.isfinite(logs).sum(1).min()
    calls = [(None, True)] * 5 + [(3, True), (min(most, 3), False), ((2, min(most, 40)), False)]
    for seed, (size, replace) in enumerate(calls):
        rules = {"size": size, "replace": replace, "log": True, "rng": seed}
        assert np.array_equal(sample(logits, **rules, **settings), sample(logs, **rules))
        first = {name: np.ravel(each)[0] for name, each in settings.items()}
        assert np.array_equal(sample(logits[0], **rules, **first), sample(logs[0], **rules))
    first_kept = np.flatnonzero(np.isfinite(logs[0]))
    assert_keeps(logits[0], first_kept, **first)


def logits_of(kind, rows, width):
    rng = np.random.default_rng(width)
    noise = rng.normal(size=(rows, width))
    masked = np.where(rng.random((rows, width)) < 0.9, NEVER, noise)
    masked[:, width // 2] = 0
    return {
        "noise": noise.astype(np.float32),
        "float64": 2 * noise + 1e4,
        "peaked": (2 * rng.gumbel(size=(rows, width)) - 90).astype(np.float32),
        "half": (3 * noise).astype(np.float16),
        "integers": (2 * noise).astype(np.int64),
        "equal": np.zeros((rows, width), np.float32),
        "rising": np.sort(3 * noise).astype(np.float32),
        "masked": masked.astype(np.float32),
        "masked by the least": np.maximum(masked, -LARGEST),
    }[kind]


KINDS = ["noise", "float64", "peaked", "half", "integers", "equal", "rising", "masked"]
SETTINGS = [
    {"temperature": 0.7},
    {"temperature": 0},
    {"top_k": 1},
    {"top_k": 50, "temperature": 1.3},
    {"top_k": 2000},
    {"top_p": 0.9},
    {"top_p": 0.11, "temperature": 2.5},
    {"top_p": 0.9999},
    {"min_p": 0.05, "temperature": 0.9},
    {"min_p": 1},
    {"temperature": 0.8, "top_k": 40, "top_p": 0.95, "min_p": 0.02},
    {"temperature": 3, "top_k": 3000, "top_p": 0.7, "min_p": 0.3},
]


@pytest.mark.parametrize("width", [1, 5, 64, 257, 20_011])
@pytest.mark.parametrize("kind", [*KINDS, "masked by the least"])
def test_the_draws_are_those_of_the_plain_call(kind, width):
    for settings in SETTINGS:
        assert_equals_the_plain_call(logits_of(kind, 9 if width < 999 else 2, width), **settings)


@pytest.mark.parametrize("width", [6, 100, 5000])
@pytest.mark.parametrize("kind", KINDS)
def test_a_setting_for_each_row(kind, width):
    logits, defaults = logits_of(kind, len(SETTINGS), width), {"temperature": 1, "top_k": 0}
    defaults |= {"top_p": 1, "min_p": 0}
    settings = {name: [row.get(name, x) for row in SETTINGS] for name, x in defaults.items()}
    assert_equals_the_plain_call(logits, **settings)
    assert_equals_the_plain_call(logits, temperature=np.linspace(0.1, 3, len(logits)))
    assert_equals_the_plain_call(logits, temperature=0.5, top_k=np.arange(len(logits)), min_p=0.01)


EXTREMES = [
    0.0,
    -0.0,
    5e-324,
    1e-310,
    1e-300,
    1e-9,
    1.0,
    1 + 2**-52,
    3.0,
    700.0,
    1e15,
    1e300,
    LARGEST,
]


@given(
    st.lists(st.sampled_from([NEVER, *EXTREMES, *(-x for x in EXTREMES)]), max_size=90),
    st.sampled_from(EXTREMES),
    st.integers(0, 9),
    st.sampled_from([1, 5e-324, 0.3141, 0.9371]),
    st.sampled_from([0, 5e-324, 1e-300, 0.3]),
    st.sampled_from([-LARGEST, -1e300, -3, 0]),
)
def test_extreme_numbers(logits, temperature, top_k, top_p, min_p, last):
    settings = {"temperature": temperature, "top_k": top_k, "top_p": top_p, "min_p": min_p}
    assert_equals_the_plain_call(np.array([[*logits, last]] * 5), **settings)


@pytest.mark.parametrize(
    ("logits", "settings", "kept"),
    [
        ([1, 3, 3, 2], {"top_k": 1}, [1, 2]),
        ([1, 3, 3, 2], {"top_p": 0.01}, [1, 2]),
        ([1, 3, 3, 2], {"temperature": 0}, [1]),
        ([1, 3, 3, 2], {"temperature": 1e-310}, [1, 2]),
        ([-5, -3, -3], {"temperature": 1e-310}, [1, 2]),
        ([1, -LARGEST, 0], {"temperature": 0.5}, [0, 2]),
        ([1e-30, 2e-30, -1], {"temperature": 1e300, "top_k": 1}, [0, 1]),
        (np.log([0.4, 0.3, 0.2, 0.1]), {"top_p": 0.75}, [0, 1, 2]),
        (np.log([0.4, 0.3, 0.2, 0.1]), {"top_k": 3, "top_p": 0.75}, [0, 1]),
        (np.log([0.4, 0.3, 0.2, 0.1]), {"top_p": 0.75, "min_p": 0.6}, [0, 1]),
        ([0, -744, -745], {"min_p": 5e-324}, [0, 1]),
        ([1e15, 1e15 - 0.125, 1e15 - 0.25], {"min_p": math.exp(-0.24)}, [0, 1]),
        ([1, 2, 3], {"top_k": 10**400}, [0, 1, 2]),
    ],
)
def test_known_answers(logits, settings, kept):
    assert_keeps(logits, kept, **settings)


@pytest.mark.parametrize("temperature", [1, 0.7])
@pytest.mark.parametrize(("kind", "rank"), [(k, r) for k in KINDS[:3] for r in (0, 30, 900, 9000)])
def test_a_cut_right_beside_a_logit(kind, rank, temperature):
    """These gaps are within the error of the rough sums, down to the contract's 1e-12."""
    [logits] = logits_of(kind, 1, 20_000)
    order = np.argsort(-logits)
    logs = logits[order].astype(float) / temperature
    weights = np.exp(logs - logs[0])
    share = math.fsum(weights[: rank + 1]) / math.fsum(weights)
    for gap in (1e-7, 1e-8, 1e-10, 1.1e-12):
        for sign in (-1, 1):
            for cut in (
                {"top_p": share * (1 + sign * gap)},
                {"min_p": weights[rank + 1] * (1 + sign * gap)},
            ):
                if cut.get("top_p", 0) < 1:
                    kept = np.isfinite(decoded_row(logits, temperature, **cut))
                    assert_keeps(logits, np.flatnonzero(kept), temperature=temperature, **cut)


def counts_kept_at_near_ties():
    counts = []
    for kind in KINDS[:3]:
        [logits] = logits_of(kind, 1, 5000)
        weights = np.exp(np.sort(logits.astype(float) - logits.max())[::-1])
        for rank in (3, 2000):
            share = math.fsum(weights[:rank]) / math.fsum(weights)
            for name, value in (("top_p", share), ("min_p", weights[rank])):
                for ulps in range(-12, 13):
                    with pytest.raises(ValueError, match="left") as refusal:
                        sample(
                            logits,
                            5001,
                            log=True,
                            replace=False,
                            **{name: value * (1 + ulps * 2**-52)},
                        )
                    counts.append(int(str(refusal.value).split("but ")[1].split()[0]))
    return counts


def test_lower_instruction_sets_pass_too_and_settle_near_ties_alike(
    lower_set, pass_on_lower_set, run_python
):
    code = f"import sys; sys.path.insert(0, {str(Path(__file__).parent)!r}); import test_decoding\n"
    counts = counts_kept_at_near_ties()
    printed = run_python(code + "print(test_decoding.counts_kept_at_near_ties())", **lower_set)
    assert printed == str(counts)
    assert {3, 4, 2000, 2001} <= set(counts)
    pass_on_lower_set(__file__, "-k", "not transformers")


@pytest.mark.parametrize("kind", ["noise", "peaked", "masked"])
def test_what_is_kept_agrees_with_transformers(kind):
    transformers = pytest.importorskip("transformers")
    warpers = {
        "temperature": lambda x: transformers.TemperatureLogitsWarper(float(x)),
        "top_k": transformers.TopKLogitsWarper,
        "top_p": transformers.TopPLogitsWarper,
        "min_p": transformers.MinPLogitsWarper,
    }
    # In float64 their rounding does not show, and no two logits tie.
    logits = logits_of(kind, 1, 5000) + np.linspace(0, 1e-6, 5000)
    for settings in SETTINGS[:1] + SETTINGS[2:]:
        scores = torch.tensor(logits)
        for name in filter(settings.__contains__, warpers):
            scores = warpers[name](settings[name])(None, scores)
        assert_keeps(logits[0], np.flatnonzero(scores[0].isfinite()), **settings)


@pytest.mark.parametrize("width", [5, 3000])
@pytest.mark.parametrize(("size", "replace"), [(None, True), (3, True), (3, False)])
@pytest.mark.parametrize("cuts", [{}, {"top_k": 4, "min_p": 1e-9}])
def test_a_request_draws_alike_in_any_batch(cuts, size, replace, width):
    logits, seeds, root = logits_of("noise", 21, width), np.arange(21) * 7, Stream(3)
    temperatures, rules = np.linspace(0.5, 2, 21), {"log": True, "replace": replace, **cuts}
    alone = [
        sample(row, size, temperature=temperature, rng=root.child(seed, 9), **rules)
        for row, temperature, seed in zip(logits, temperatures, seeds, strict=True)
    ]
    for rows in (np.arange(21), np.array([20, 3, 8])):
        rng = root.child(seeds[rows], 9)
        draws = sample(logits[rows], size, temperature=temperatures[rows], rng=rng, **rules)
        assert np.array_equal(draws, np.array(alone)[rows])


def test_one_row_with_many_streams():
    [logits], root = logits_of("noise", 1, 999), Stream(3)
    alone = [sample(logits, log=True, top_p=0.5, rng=root.child(i)) for i in range(20)]
    assert sample(logits, log=True, top_p=0.5, rng=root.child(np.arange(20))).tolist() == alone


def test_threads_change_nothing():
    logits, top_k = logits_of("peaked", 300, 30_000), np.arange(300)
    draws = [sample(logits, log=True, top_k=top_k, top_p=0.9, rng=1, threads=n) for n in (1, 2)]
    assert np.array_equal(*draws)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_half_precision_needs_no_cast(dtype):
    logits = torch.tensor(logits_of("noise", 4, 3000), requires_grad=True).to(dtype)
    top_p = torch.tensor([[0.5], [0.75], [0.875], [1]], dtype=dtype)
    logs = decoded(logits.detach().double().numpy(), top_k=50, top_p=top_p.double().numpy())
    assert np.isfinite(logs[3]).sum() >= 50
    draws = sample(logits, 20, log=True, top_k=50, top_p=top_p, rng=1)
    assert np.array_equal(draws, sample(logs, 20, log=True, rng=1))


@pytest.mark.parametrize(
    "hold",
    [
        np.array,
        lambda x: np.array(x, ">f2")[..., None],
        lambda x: np.asfortranarray(np.array(x, object)),
        torch.tensor,
        lambda x: [[Fraction(x[0][0]), Decimal(x[0][1]), np.float32(x[0][2])], torch.tensor(x[1])],
    ],
)
def test_settings_with_several_axes_in_any_container(hold):
    logits, temperatures = logits_of("noise", 6, 50), [[0.5, 1, 2], [0.25, 4, 0]]
    draws = sample(logits.reshape(2, 3, 50), 9, log=True, temperature=hold(temperatures), rng=1)
    expected = sample(decoded(logits, temperature=temperatures), 9, log=True, rng=1)
    assert np.array_equal(draws.reshape(6, 9), expected)


def test_the_defaults_change_nothing_and_anything_else_needs_logs():
    weights = np.arange(1.0, 13).reshape(3, 4)
    for name, default, other in (
        ("temperature", 1, 2),
        ("top_k", 0, 9),
        ("top_p", 1, 0.5),
        ("min_p", 0, 1),
    ):
        for value in (None, default, [default] * 3):
            assert np.array_equal(
                sample(weights, 9, rng=1, **{name: value}), sample(weights, 9, rng=1)
            )
        with pytest.raises(ValueError, match=f"{name} .*log=True"):
            sample(weights, **{name: [default, other, default]})


def test_a_batch_of_no_rows():
    assert sample(np.ones((0, 4)), log=True, temperature=[], top_k=2).shape == (0,)


def assert_refused(error, message, logits, size=1, **settings):
    stream, out = Stream(1), np.full((*np.shape(logits)[:-1], size), -7)
    with pytest.raises(error, match=message):
        sample(logits, log=True, rng=stream, out=out, **settings)
    assert stream.position == 0
    assert (out == -7).all()


@pytest.mark.parametrize(
    ("name", "bad", "rule"),
    [
        *(("temperature", bad, "finite") for bad in (-1, math.inf, math.nan, 10**400)),
        *(("top_k", bad, "0 keeps all") for bad in (-1, -(10**400))),
        *(("top_p", bad, "above 0") for bad in (0, 1.01, math.nan)),
        *(("min_p", bad, "0 to 1") for bad in (-0.1, 1.01, math.nan)),
    ],
)
def test_a_setting_out_of_range_is_named_with_its_row(name, bad, rule):
    other = {"min_p" if name == "top_k" else "top_k": [1, 1]}
    assert_refused(
        ValueError, f"^a bad setting: {name} .*{rule}", np.ones((2, 5)), **{name: bad}, **other
    )
    assert_refused(ValueError, f"^row 1 .*{name} .*{rule}", np.ones((2, 5)), **{name: [1, bad]})
    assert_refused(ValueError, f"^row 0 .*{name}", np.ones((1, 5)), **{name: [bad]})
    assert_refused(
        ValueError, rf"^row \(1, 0\) .*{name}", np.ones((2, 1, 5)), **{name: [[1], [bad]]}
    )


@pytest.mark.parametrize(
    ("settings", "error", "message"),
    [
        ({"top_k": 2.0}, TypeError, "top_k must be an int"),
        ({"top_k": np.ones(3)}, TypeError, "top_k must be an int"),
        ({"top_k": True}, TypeError, "top_k must be an int"),
        ({"top_p": [1, True, 1]}, TypeError, "top_p .* True in row 1"),
        ({"top_p": [1, 1, None]}, TypeError, "top_p .* None in row 2"),
        ({"temperature": "0.5"}, TypeError, "temperature must be a number"),
        ({"temperature": np.ones(3, "m8[ns]")}, TypeError, "temperature must be a number"),
        ({"min_p": np.ma.array([0, 0, 0], mask=[0, 1, 0])}, ValueError, "min_p is masked"),
        *(
            ({"top_p": np.ones(shape)}, ValueError, "top_p has shape")
            for shape in (1, 5, (1, 3), (3, 5))
        ),
    ],
)
def test_a_setting_of_the_wrong_kind_or_shape_is_named(settings, error, message):
    assert_refused(error, message, np.ones((3, 5)), **settings)


@pytest.mark.parametrize("settings", SETTINGS)
@pytest.mark.parametrize(("bad", "fault"), [(math.nan, "NaN"), (math.inf, "infinite")])
def test_a_bad_logit_is_named_even_if_it_would_be_cut(settings, bad, fault):
    logits = logits_of("peaked", 3, 9000)
    logits[2, 8998] = bad
    for size in (1, 2):
        assert_refused(ValueError, f"row 2, column 8998 is {fault}", logits, size, **settings)
        assert_refused(ValueError, f"index 8998 is {fault}", logits[2], size, **settings)


@pytest.mark.parametrize("settings", [{"top_k": [3, 2]}, {"temperature": [1, 0.5]}])
def test_a_row_with_too_little_left_is_named_before_any_draw(settings):
    logits = [[1, 2, -LARGEST]] * 2
    assert_refused(
        ValueError, "row 1 has too little.* 2 left", logits, 3, replace=False, **settings
    )
    assert_refused(
        ValueError, "row 1 has too little.* 0 left", [[1, 2], [NEVER, NEVER]], **settings
    )


def test_settings_follow_the_rule_for_keys():
    frame = pd.DataFrame([[0, 1], [0, 1]], index=["a", "b"])
    same, other = pd.Series([1, 1], ["a", "b"]), pd.Series([1, 1], ["b", "a"])
    assert sample(frame, log=True, top_k=same).tolist() == [1, 1]
    for logits, rules in (
        (frame, {}),
        (frame.to_numpy(), {"temperature": same}),
        (frame.to_numpy(), {"rng": Stream(1).child(same)}),
    ):
        with pytest.raises(ValueError, match=r"indexes of .* and top_k differ"):
            sample(logits, log=True, top_k=other, **rules)
