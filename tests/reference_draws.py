"""Urns, log-weights and walks, written plainly from docs/format.md."""

import math
from decimal import Context, Decimal, localcontext
from fractions import Fraction
from functools import cache
from itertools import count, islice

import numpy as np
from reference import Saved, block, key_of


def further(key, position, number):
    return int.from_bytes(block(key, position, 6 + 256 * number), "little")


def blocks_of(key, position, first=0):
    return (further(key, position, number) for number in count(first))


class Tree:
    def __init__(self, weights, removed=()):
        items = np.array(weights, np.float64)
        items[list(removed)] = 0
        self.levels = []
        while not self.levels or len(items) > 1:
            self.levels.append(np.concatenate([items, np.zeros(-len(items) % 8)]).reshape(-1, 8))
            a, b, c, d, e, f, g, h = self.levels[-1].T
            items = ((a + b) + (c + d)) + ((e + f) + (g + h))
        self.total = float(items[0])
        self.power = 126 - math.frexp(self.total)[1]
        self.tickets = self.width(len(self.levels), self.total)

    def width(self, level, item):
        units = int(math.ldexp(item, self.power))
        return units + level * (units >> 50)

    def widths(self, level, line):
        return [self.width(level, item) for item in self.levels[level][line].tolist()]

    def candidate(self, bits):
        ticket, present = bits * self.tickets >> 128, 0
        for level in reversed(range(len(self.levels))):
            for item, width in enumerate(self.widths(level, present)):
                if ticket < width:
                    present = 8 * present + item
                    break
                ticket -= width
            else:
                return None
        return present

    def first(self, blocks, excluded=()):
        return next(x for x in map(self.candidate, blocks) if x is not None and x not in excluded)

    def chances(self):
        """Exactly, the chance of each outcome among the candidates that give one."""
        spans = {0: (0, self.tickets)}
        for level in reversed(range(len(self.levels))):
            above, spans = spans, {}
            for line, (start, end) in above.items():
                for item, width in enumerate(self.widths(level, line)):
                    if width and start < end:
                        spans[8 * line + item] = (start, min(start + width, end))
                    start += width

        def blocks_below(ticket):
            return -(-(ticket << 128) // self.tickets)

        blocks = {x: blocks_below(end) - blocks_below(start) for x, (start, end) in spans.items()}
        total = sum(blocks.values())
        return [Fraction(blocks.get(x, 0), total) for x in range(self.levels[0].size)]


def barred_weight(weights, excluded):
    barred = 0.0
    for outcome in sorted(excluded):  # From Python 3.12 on, `sum` compensates for rounding.
        barred += float(weights[outcome])
    return barred


def deal(weights, blocks, length, excluded=(), floor=0.0):
    """Distinct draws: `length` of them, unless a removal leaves a total of `floor` or less."""
    pool, barred, drawn = Tree(weights), barred_weight(weights, excluded), {}
    while len(drawn) < length:
        if barred > 0.5 * pool.total:
            pool, barred = Tree(weights, [*excluded, *drawn]), 0.0
            if pool.total <= floor:
                break
        for outcome in map(pool.candidate, islice(blocks, 8)):
            if outcome is not None and outcome not in excluded and outcome not in drawn:
                drawn[outcome] = None
                barred += float(weights[outcome])
    return list(drawn)[:length]


def exponentials(logs):
    logs = np.array(logs, np.float64)
    g = logs.max()
    c = g if abs(g) >= 2048 else 0.0

    def power(x):
        return (x * 1.4426950408889634 + 1.5 * 2**52) - 1.5 * 2**52

    def series(first, last):
        return 1 / math.factorial(first) + (q * series(first + 2, last) if first < last else 0)

    with np.errstate(over="ignore"):
        x = np.maximum(logs - c, (g - c) - 700)
    k = power(x)
    r = (x - k * (2977044471 / 2**32)) - k * 1.9082149292705877e-10
    q = r * r
    near_one = (r + q * (series(2, 12) + r * series(3, 11))) + 1
    return np.where(logs == -np.inf, 0.0, np.ldexp(near_one, (k - power(g - c)).astype(np.int32)))


def deal_logs(logs, blocks, length):
    logs, drawn = [float(log) for log in logs], []
    tier = range(len(logs))
    while True:
        gone = set(drawn)
        weights = exponentials([-math.inf if x in gone else logs[x] for x in tier])
        drawn += [tier[i] for i in deal(weights, blocks, length - len(drawn), floor=2.0**-500)]
        if len(drawn) == length:
            return drawn
        left = sorted(set(range(len(logs))) - set(drawn), key=lambda x: (-logs[x], x))
        tier = [x for x in left if logs[left[0]] - logs[x] <= 700]
        if len(tier) > 256 + len(logs) // 512:
            tier = range(len(logs))


def row(weights, seed, length, start=0, *, replace=True, exclude=(), log=False):
    """The row of draws whose first position is `start`."""
    key, excluded = key_of(seed), set(map(int, exclude))
    if not replace:
        blocks = blocks_of(key, start)
        return (
            deal_logs(weights, blocks, length) if log else deal(weights, blocks, length, excluded)
        )
    pool = Tree(exponentials(weights) if log else weights)
    if barred_weight(weights, excluded) > 0.5 * pool.total:
        pool = Tree(weights, excluded)
    return [pool.first(blocks_of(key, at), excluded) for at in range(start, start + length)]


def rows(batch, seed, length, start=0, **rules):
    return [row(each, seed, length, start + i * length, **rules) for i, each in enumerate(batch)]


class Graph:
    """Walks on saved rows. It counts the steps that ran out of tries."""

    def __init__(self, table):
        self.rows, self.exhausted = list(Saved.of(table).rows()), 0
        self.neighbours = cache(lambda node: set(self.rows[node][1]))

    def step(self, key, position, previous, current, p, q):
        def chance(x):
            m = min(p, q, 1)
            if previous is None:
                return 1
            return m / p if x == previous else m if x in self.neighbours(previous) else m / q

        columns, names = self.rows[current]
        tries = 32 + len(names) // 16
        for t in range(tries):
            coin, tail = further(key, position, 2 * t), further(key, position, 2 * t + 1) % 2**64
            x = names[columns.owner((coin % 2**32 << 64 | tail) * columns.total >> 96)]
            if coin < Fraction(chance(x)) * 2**128:
                return x
        self.exhausted += 1
        masses = columns.masses().tolist()
        weights = [float(mass) * chance(x) for mass, x in zip(masses, names, strict=True)]
        return names[Tree(weights).first(blocks_of(key, position, 2 * tries))]

    def walks(self, starts, length, seed, start=0, p=1, q=1):
        key, walks = key_of(seed), [[None, int(node)] for node in starts]
        for first, walk in zip(count(start, length), walks):
            for j in range(1, length):
                is_over = walk[-1] < 0 or self.rows[walk[-1]][0] is None
                walk.append(-1 if is_over else self.step(key, first + j, *walk[-2:], p, q))
        return [walk[1:] for walk in walks]


def softmax_weights(logs):
    """To 230 bits. What lies over 2,000 below the greatest counts as that far."""
    logs = [Decimal(float(log)) for log in logs]
    with localcontext(Context(prec=70)):
        gaps = [log - max(logs) for log in logs]
        return [Fraction(max(gap, Decimal(-2000)).exp()) if gap.is_finite() else 0 for gap in gaps]
