"""Distinct neighbours, written plainly from docs/format.md."""

from bisect import bisect_right
from itertools import accumulate

from reference import Saved, key_of
from reference_draws import further


class Neighbours:
    """Distinct draws from saved rows. It counts the rows that ran out of tries."""

    def __init__(self, table):
        self.rows, self.exhausted = list(Saved.of(table).rows()), 0

    def row(self, key, position, row, k):
        columns, names = self.rows[row]
        masses = columns.masses().tolist() if columns else []
        drawable = [entry for entry, mass in enumerate(masses) if mass]
        if len(drawable) <= k:
            return [names[entry] for entry in drawable]
        chosen, tries = set(), 16 + 2 * k + len(names) // 2
        for t in range(tries):
            if len(chosen) < k:
                word = further(key, position, 2 * (t // 4)) >> 32 * (t % 4) & 2**32 - 1
                tail = further(key, position, 2 * t + 1) % 2**64
                chosen.add(columns.owner((word << 64 | tail) * columns.total >> 96))
        self.exhausted += len(chosen) < k
        while len(chosen) < k:
            ends = list(accumulate(0 if j in chosen else mass for j, mass in enumerate(masses)))
            ticket = further(key, position, 2 * (tries + len(chosen))) * ends[-1] >> 128
            chosen.add(bisect_right(ends, ticket))
        return [names[entry] for entry in sorted(chosen)]

    def sample(self, rows, k, seed, start=0):
        key = key_of(seed)
        return [self.row(key, at, row, k) for at, row in enumerate(rows, start)]
