"""Urns, one-shot draws, log-weights and walks give the draws of the plain reference."""

import json
import math
import zlib
from dataclasses import replace as changed
from pathlib import Path

import aliastable
import numpy as np
import pytest
import reference_draws as reference
from aliastable import RowTables, Stream, Urn, sample
from reference import Saved, key_of, zipf
from reference_draws import Graph, Tree, exponentials, further
from scipy import sparse

VECTORS = json.loads((Path(__file__).parent / "data" / "vectors.json").read_text())
FAR = 2**63 - 10_000
both_ways = pytest.mark.parametrize("replace", [True, False], ids=["replace", "distinct"])


def holes(shape, seed=0):
    """Weights of which a third are zero, though never the last of a row."""
    rng = np.random.default_rng(seed)
    weights = rng.random(shape) * (rng.random(shape) > 1 / 3)
    weights[..., -1] += 0.1
    return weights


def giants(n):
    """A few outcomes that each dwarf all lesser ones, some of them in one line."""
    weights = zipf(n)
    weights[[n - 1, 0, 1, n // 2, 65]] = 1e200, 1e100, 1e99, 1e30, 1e10
    return weights


URNS = {
    "one": np.array([3.0]),
    **{f"holes {n}": holes(n) for n in (7, 8, 9, 64, 65, 512, 513, 4097)},
    "halves": 0.5 ** np.arange(70),
    "600 orders": 10 ** np.random.default_rng(0).uniform(-300, 300, 100),
    "tiny": holes(70) * 1e-300,
    "barely normal": holes(70) * 1e-308,
    "subnormal": np.arange(20) % 4 * 5e-324,
    "huge": np.full(17, 1e307),
    "giants": giants(100),
    # A few draws from these patch the tree's lines, and keep their marks in a hash set.
    "large": zipf(70_001),
    "large giants": giants(70_001),
}


def exclusions_for(weights):
    """Nothing, the heaviest, a quarter with repeats, and all but the five lightest."""
    order = np.argsort(-weights, kind="stable")[: np.count_nonzero(weights)]
    quarter = np.random.default_rng(0).choice(order, min(len(order) // 4, 500))
    return [order[:0], order[:-1][:1], order[:-1][:3], quarter, order[:-5][:5000]]


@both_ways
@pytest.mark.parametrize("name", URNS)
def test_urns(name, replace):
    weights = URNS[name]
    urn = Urn(weights)
    assert urn.total == Tree(weights).total
    for exclude in exclusions_for(weights):
        left, mask = np.count_nonzero(np.delete(weights, exclude)), np.zeros(len(urn), bool)
        mask[exclude] = True
        for length, start in ((1, 0), (7, 2**32 - 3), (300, FAR)):
            length = min(length, 300 if replace else left)
            rules = {"replace": replace, "exclude": exclude}
            expected = reference.rows([weights] * (1 + (length < 9)), 5, length, start, **rules)
            for rules["exclude"] in (exclude, mask):
                stream = Stream(5, position=start)
                assert urn.sample(np.shape(expected), rng=stream, **rules).tolist() == expected
                assert stream.position == start + np.size(expected)
            assert urn.sample(rng=Stream(5, position=start), **rules) == expected[0][0]


def matrix_of(excluded, n):
    """Unsorted and with repeats, as they are given."""
    indices, indptr = np.concatenate(excluded), np.cumsum([0, *map(len, excluded)])
    return sparse.csr_array((np.ones(len(indices)), indices, indptr), (len(excluded), n))


@both_ways
@pytest.mark.parametrize("name", URNS)
def test_exclusions_for_each_row(name, replace):
    weights = URNS[name]
    for excluded in (exclusions_for(weights)[::-1] * 2, exclusions_for(weights)[:3]):
        matrix = matrix_of(excluded, len(weights))
        for length in (1, min(5, *(np.count_nonzero(np.delete(weights, e)) for e in excluded))):
            draws = Urn(weights).sample(
                (len(excluded), length), replace=replace, exclude=matrix, rng=6
            )
            assert draws.tolist() == [
                reference.row(weights, 6, length, i * length, replace=replace, exclude=exclude)
                for i, exclude in enumerate(excluded)
            ]


@pytest.mark.parametrize("weights", [holes(3000), 0.5 ** np.arange(1075)], ids=["holes", "halves"])
def test_drawing_everything(weights):
    length = np.count_nonzero(weights)
    expected = reference.row(weights, 1, length, replace=False)
    assert Urn(weights).sample(length, replace=False, rng=1).tolist() == expected
    assert sample(weights, length, replace=False, rng=1).tolist() == expected


@both_ways
def test_labels_and_dtypes(replace):
    weights, labels = holes(100), [f"item {i}" for i in range(100)]
    urn, rules = Urn(weights, labels=labels), {"replace": replace, "rng": 2}
    expected = reference.row(weights, 2, 40, replace=replace, exclude=[99, 3])
    chosen = urn.choice(40, exclude=["item 99", "item 3"], **rules)
    assert chosen.tolist() == [labels[i] for i in expected]
    for dtype in ("i1", "u1", "i2", "u2", "i4", "u4", "u8", ">i4"):
        draws = urn.sample(40, exclude=[99, 3], dtype=dtype, **rules)
        assert (draws.dtype, draws.tolist()) == (dtype, expected)
        batch = sample([weights] * 3, 9, dtype=dtype, **rules)
        assert batch.tolist() == reference.rows([weights] * 3, 2, 9, replace=replace)


def assert_each_draws(batch, expected, seed):
    """Row i gives `expected[i]` at position i, by each way that there is to ask."""
    assert sample(batch, rng=seed).tolist() == expected
    for at, (weights, outcome) in enumerate(zip(batch, expected, strict=True)):
        urn = Urn(weights)
        assert urn.sample(rng=Stream(seed, position=at)) == outcome
        assert urn.sample(2, replace=False, rng=Stream(seed, position=at))[0] == outcome
        assert urn.sample(at + 1, rng=seed)[at] == urn.sample(at + 9, rng=seed)[at] == outcome


@pytest.mark.parametrize("n", [4, 8, 12, 256, 516])
@pytest.mark.parametrize("nudge", [0, 1])
def test_a_boundary_right_at_the_ticket(n, nudge):
    """Three weights add up to the ticket, or to one unit more, and a fourth makes the total 1.5."""
    batch = np.zeros((40, n))
    tickets = Tree(np.r_[1.5, np.zeros(n - 1)]).tickets
    for at, weights in enumerate(batch):
        ticket = further(key_of(11), at, 0) * tickets >> 128
        parts = ticket >> 76 << 76, ticket % 2**76 >> 30 << 30, ticket % 2**30 + nudge
        weights[-4:-1] = [math.ldexp(part, -125) for part in parts]
        totals = (1.5 - weights[-4] - ulps * 2.0**-53 for ulps in range(-8, 24))
        weights[-1] = next(w for w in totals if Tree([*weights[:-1], w]).total == 1.5)
    expected = [n - 1 - nudge] * len(batch)
    assert [draw for [draw] in reference.rows(batch, 11, 1)] == expected
    assert_each_draws(batch, expected, 11)


@pytest.mark.parametrize("n", [2, 9, 65, 256, 513])
@pytest.mark.parametrize("scale", [1, 2.0**1000, 2.0**-990])
def test_boundaries_at_every_small_distance_from_the_ticket(n, scale):
    gaps = [sign * 2 ** (power / 2) for power in range(-108, -78) for sign in (1, -1)]
    blocks, batch = [further(key_of(3), at, 0) for at in range(len(gaps))], np.zeros((len(gaps), n))
    batch[:, 0] = [bits / 2**128 * (1 + gap) for bits, gap in zip(blocks, gaps, strict=True)]
    batch[:, -1] = 1 - batch[:, 0]
    batch *= scale
    firsts = {Tree(weights).candidate(bits) for weights, bits in zip(batch, blocks, strict=True)}
    assert firsts == ({0, n - 1, None} if n > 8 else {0, 1})
    assert_each_draws(batch, [draw for [draw] in reference.rows(batch, 3, 1)], 3)


@pytest.mark.parametrize("log", [False, True], ids=["plain", "log"])
@pytest.mark.parametrize("width", [1, 2, 7, 8, 9, 63, 64, 65, 255, 256, 257, 511, 512, 513])
def test_one_shot_rows(width, log):
    rng = np.random.default_rng(width)
    batch = holes((257, width), width)
    if log:
        offsets = rng.choice([0, -900, 2040, 2047.9, -2049, 1e6, -1e15], (257, 1))
        batch = np.where(batch > 0, 6 * batch + offsets, -np.inf)
    else:
        batch *= rng.choice([1, 1e-30, 1e30, 1e-300, 1e-320, 1e305], (257, 1))
    expected = reference.rows(batch, 4, 1, FAR, log=log)
    for count in (1, 7, 8, 9, 257):
        draws = sample(batch[:count], 1, log=log, rng=Stream(4, position=FAR))
        assert draws.tolist() == expected[:count]
    most = min(np.sum(batch[:9] > (-np.inf if log else 0), axis=1))
    for length, replace in ((2, True), (33, True), (min(most, 20), False)):
        expected = reference.rows(batch[:9], 4, length, log=log, replace=replace)
        assert sample(batch[:9], length, log=log, replace=replace, rng=4).tolist() == expected
        assert sample(batch[0], length, log=log, replace=replace, rng=4).tolist() == expected[0]
    narrow = holes((17, width)).astype(np.float32)
    assert sample(narrow, 1, log=log, rng=4).tolist() == reference.rows(narrow, 4, 1, log=log)


TIERS = {
    "steps": np.arange(40) // 4 * -1000.0,
    "slope": np.random.default_rng(0).permutation(150) * -23.0 + 3000,
    "around the floor": np.r_[0, np.linspace(-344, -350, 12), np.linspace(-697, -703, 13)],
    "around the depth": np.r_[0, -1000, -1400, -1699, -1700, -1700, -1700.5, -1701, -np.inf],
    "signed zeros": np.array([0.0, 5000, -0.0, 0.0, -0.0, 1, -1]),
    "extremes": np.array([-1.7e308, 1.7e308, 0, -np.inf, 1.7e308, -1.7e308, 1e15, 1e15 + 1]),
    "large": np.r_[np.log(zipf(20_000)) - 5000, 0, -1, -400, -2000],
    "barely a crowd": np.r_[0, np.log(zipf(257)) - 1000],
    "barely no crowd": np.r_[0, np.log(zipf(256)) - 1000],
    "crowds in a row": np.r_[np.log(zipf(300)), 1600, 800, 800, 400, np.zeros(300) - 500, -np.inf],
    "crowds of ties": np.arange(900) % 3 * -400.0,
}


@pytest.mark.parametrize("log", [False, True], ids=["plain", "log"])
@pytest.mark.parametrize("width", [2, 4, 9, 64, 65])
@pytest.mark.parametrize("spread", [0, 1, 5, 200])
def test_a_few_draws_from_many_narrow_rows(spread, width, log):
    """Equal weights bar exactly half, and steep ones need removals or tiers."""
    logs = spread * np.random.default_rng(width).uniform(-3, 3, (300 if width < 9 else 50, width))
    batch = logs if log else np.exp(logs)
    for length, replace in ((2, True), (32, True), (2, False), (min(width, 7), False)):
        rows, rules = batch[: 20 if length == 32 else None], {"log": log, "replace": replace}
        assert sample(rows, length, rng=4, **rules).tolist() == reference.rows(
            rows, 4, length, **rules
        )


@pytest.mark.parametrize("length", [2, 3])
@pytest.mark.parametrize("number", [0, 1, 2, 7])
def test_narrow_distinct_draws_with_a_boundary_near_a_later_candidate(number, length):
    gaps = [sign * 2 ** (power / 2) for power in range(-108, -78) for sign in (1, -1)] * 4
    shares = [further(key_of(3), length * at, number) / 2**128 for at in range(len(gaps))]
    first = np.array(shares) + gaps
    batch = np.c_[first, 0.4 * (1 - first), 0.6 * (1 - first)]
    expected = reference.rows(batch, 3, length, replace=False)
    assert sample(batch, length, replace=False, rng=3).tolist() == expected


@pytest.mark.parametrize("width", [256, 1000, 70_001])
@pytest.mark.parametrize("offset", [0, -120, 3000])
def test_wide_logits_with_a_boundary_near_the_ticket(width, offset):
    """The last logit puts the end of the first half at every small distance from the ticket."""
    rng, sides = np.random.default_rng(width), set()
    for seed, gap in enumerate(sign * 10.0**-power for power in range(4, 11) for sign in (1, -1)):
        share, half = further(key_of(seed), 0, 0) / 2**128 + gap, width // 2
        logs = rng.normal(size=width)
        logs[:half] += math.log(share / np.exp(logs[:half]).sum())
        logs[half:] += math.log(0.999 * (1 - share) / np.exp(logs[half:]).sum())
        logs = (logs + offset).astype(np.float32)
        weights = np.exp(logs.astype(float) - offset)
        logs[-1] = offset + math.log(weights[:half].sum() / share - weights[:-1].sum())
        [expected] = reference.row(logs, seed, 1, log=True)
        assert sample(logs, log=True, rng=seed) == expected
        sides.add(expected - half)
    assert {-1, 0} <= sides


@pytest.mark.parametrize("name", TIERS)
def test_distinct_draws_through_tiers_of_logs(name):
    logs = TIERS[name]
    length, count = (12, 2) if name == "large" else (np.isfinite(logs).sum(), 4)
    expected = reference.rows([logs] * count, 8, length, log=True, replace=False)
    assert sample([logs] * count, length, log=True, replace=False, rng=8).tolist() == expected
    assert sample(logs, (count, length), log=True, replace=False, rng=8).tolist() == expected
    assert (
        sample(logs, length // 2, log=True, replace=False, rng=8).tolist()
        == (expected[0][: length // 2])
    )


@pytest.mark.parametrize("offset", [0, -0.3, 700, -2047.5, 2047.5, 2048, -2048, 1e9, -1e15])
def test_tables_of_logs_are_those_of_the_reference_weights(cls, offset):
    for n in (1, 7, 8, 9, 1001):
        logs = np.r_[0, -np.inf, -800, np.random.default_rng(n).uniform(-9, 0, n)][:n] + offset
        weights = exponentials(logs)
        assert cls(logs, log=True).to_bytes() == cls(weights).to_bytes()
        rows = RowTables([logs, logs[::-1]], log=True)
        assert rows.to_bytes() == RowTables([weights, weights[::-1]]).to_bytes()


def random_graph(n, density):
    """Directed, with loops, a hub, dead ends, and edges too light to hold a ticket."""
    rng = np.random.default_rng(n)
    matrix = rng.choice([1, 2.5, 7, 1e-30], (n, n)) * (rng.random((n, n)) < density)
    matrix[0], matrix[:, 0] = rng.random(n), 5
    matrix[3::17] = 0
    return matrix


BIASES = [(1, 1), (0.5, 2), (2, 0.5), (3, 3), (0.3, 1), (1, 0.3), (1e-6, 1e6), (1e6, 1e-6)]


@pytest.mark.parametrize(("p", "q"), BIASES)
@pytest.mark.parametrize(("n", "density"), [(6, 0.5), (40, 0.05), (120, 0.3)])
def test_walks(n, density, p, q):
    table, starts = RowTables(random_graph(n, density)), np.arange(30) % n
    expected = Graph(table).walks(starts, 7, 9, FAR, p, q)
    for dtype in ("i1", "i2", ">i4", "i8"):
        walks = table.walks(starts, 7, p=p, q=q, rng=Stream(9, position=FAR), dtype=dtype)
        assert walks.tolist() == expected


@pytest.mark.parametrize(("p", "q"), [(1e-6, 1), (1e-6, 3), (0.01, 0.5), (1e-3, 1e-2)])
def test_walks_that_run_out_of_tries(p, q):
    table, starts = RowTables(random_graph(90, 0.3)), np.arange(60)
    graph = Graph(table)
    assert table.walks(starts, 4, p=p, q=q, rng=1).tolist() == graph.walks(starts, 4, 1, 0, p, q)
    assert graph.exhausted >= 10


@pytest.mark.parametrize("nudge", [0, 1])
def test_a_step_whose_ticket_is_at_the_threshold(nudge):
    saved = Saved.of(RowTables(np.ones((2, 2))))
    for seed in range(20):
        word, tail = further(key_of(seed), 1, 0) % 2**32, further(key_of(seed), 1, 1) % 2**64
        column, y = divmod((word << 64 | tail) * 2**63 >> 96, 2**62)
        cells = np.array([0, 1], "<u8")
        cells[column] = (y + nudge) << 2 | 1 - column
        body = saved.body[:24] + cells.tobytes() + saved.body[40:]
        table = RowTables.from_bytes(changed(saved, body=body).pack())
        assert table.walks(0, 2, rng=seed).tolist() == [0, column if nudge else 1 - column]


def assert_threads_agree(on_threads, draw, expected_row):
    """`draw` makes enough rows for several threads, and a few all along are checked."""
    draws = draw(threads=1)
    for row in np.linspace(0, len(draws) - 1, 12, dtype=int).tolist():
        assert draws[row].tolist() == expected_row(row)
    for threads in (2, 7):
        with on_threads():
            assert np.array_equal(draw(threads=threads), draws)


@both_ways
@pytest.mark.parametrize("exclude", ["nothing", "light", "heavy", "by row"])
def test_threads_on_an_urn(on_threads, exclude, replace):
    weights, count = zipf(300), 20_011
    weights[0] = 40
    each = np.arange(2 * count).reshape(count, 2) * 7 % 23
    flat = {"nothing": [], "light": [5, 6], "heavy": [0]}.get(exclude)
    rules = {"replace": replace, "exclude": matrix_of(each, 300) if flat is None else flat}
    assert_threads_agree(
        on_threads,
        lambda threads: Urn(weights).sample((count, 5), rng=1, threads=threads, **rules),
        lambda i: reference.row(
            weights, 1, 5, 5 * i, replace=replace, exclude=each[i] if flat is None else flat
        ),
    )


@pytest.mark.parametrize("log", [False, True], ids=["plain", "log"])
@pytest.mark.parametrize(
    ("count", "width", "length", "replace"),
    [(100_003, 5, 1, True), (4001, 300, 1, True), (30_011, 9, 3, True), (30_011, 9, 3, False)],
)
def test_threads_on_a_batch(on_threads, count, width, length, replace, log):
    batch, rules = np.random.default_rng(0).random((count, width)), {"replace": replace, "log": log}
    assert_threads_agree(
        on_threads,
        lambda threads: sample(batch, length, rng=1, threads=threads, **rules),
        lambda i: reference.row(batch[i], 1, length, length * i, **rules),
    )
    assert_threads_agree(
        on_threads,
        lambda threads: sample(batch[0], (100_003, length), rng=1, threads=threads, **rules),
        lambda i: reference.row(batch[0], 1, length, length * i, **rules),
    )


@pytest.mark.parametrize(("p", "q"), [(1, 1), (0.5, 2), (1e-6, 1)])
def test_threads_on_walks(on_threads, p, q):
    table, starts = RowTables(random_graph(40, 0.2)), np.arange(9001) % 40
    graph = Graph(table)
    assert_threads_agree(
        on_threads,
        lambda threads: table.walks(starts, 9, p=p, q=q, rng=1, threads=threads),
        lambda i: graph.walks([starts[i]], 9, 1, 9 * i, p, q)[0],
    )


def scattered(count):
    """As in vectors.rs, the source of weights that any platform computes alike."""
    return np.arange(count) * 7919 % 10_007


def pinned_weights(case, count):
    if case["logs"] is None:
        return 1 / (1 + scattered(count))
    offset, slope = case["logs"]
    return offset - slope * scattered(count)


def pinned_graph(case):
    """Node i has `i % degrees` entries."""
    indptr = np.cumsum([0, *np.arange(case["nodes"]) % case["degrees"]])
    indices, weights = scattered(indptr[-1]) % case["nodes"], pinned_weights(case, indptr[-1])
    return RowTables(weights, indptr=indptr, indices=indices, log=case["logs"] is not None)


def pin(draws):
    draws = np.array(draws, "<i8").ravel()
    return {"first": draws[:8].tolist(), "checksum": zlib.crc32(draws.tobytes())}


@pytest.mark.parametrize("case", VECTORS["urns"])
def test_pinned_urns(case):
    urn, exclude = Urn(pinned_weights(case, case["outcomes"])), case["exclude"]
    if case["indptr"]:
        exclude = sparse.csr_array(
            (np.ones(len(exclude)), exclude, case["indptr"]), (case["rows"], len(urn))
        )
    size, stream = (case["rows"], case["length"]), Stream(case["seed"], position=case["position"])
    assert urn.total.hex() == np.uint64(case["total_bits"]).view(np.float64).hex()
    assert (
        pin(urn.sample(size, replace=case["replace"], exclude=exclude, rng=stream)) == case["pin"]
    )


@pytest.mark.parametrize("case", VECTORS["one_shot"])
def test_pinned_one_shot_draws(case):
    batch = pinned_weights(case, case["rows"] * case["outcomes"]).reshape(case["rows"], -1)
    rules = {"log": case["logs"] is not None, "replace": case["replace"]}
    stream = Stream(case["seed"], position=case["position"])
    assert pin(sample(batch, case["length"], rng=stream, **rules)) == case["pin"]


@pytest.mark.parametrize("case", VECTORS["logs"])
def test_pinned_tables_of_logs(case):
    logs = pinned_weights(case, case["outcomes"])
    for name, checksum in case["checksums"].items():
        weights = logs.reshape(7, -1) if name == "RowTables" else logs
        assert getattr(aliastable, name)(weights, log=True).to_bytes()[-4:].hex() == checksum


@pytest.mark.parametrize("case", VECTORS["walks"])
def test_pinned_walks(case):
    starts, stream = range(case["nodes"]), Stream(case["seed"], position=case["position"])
    walks = pinned_graph(case).walks(starts, case["length"], p=case["p"], q=case["q"], rng=stream)
    assert pin(walks) == case["pin"]
