"""A plain second implementation, written from docs/format.md, that the tests compare against."""

import struct
import zlib
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cache, cached_property

import numpy as np
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

WORD, TAIL, FIRST_BYTE, SECOND_BYTE, SEED, CHILD = range(6)
CONDENSED, ROWS = 4, 5
# The kinds that hold bounds V.
BOUNDED = (3, CONDENSED)
DEAD = 2**64 - 1


@cache
def _encryptor(key):
    return Cipher(algorithms.AES(key), modes.ECB()).encryptor()


def block(key, counter, domain):
    return _encryptor(key).update(struct.pack("<QQ", counter, domain))


def key_of(seed):
    key = block(bytes(16), seed % 2**64, SEED)
    while seed := seed >> 64:
        key = block(key, seed % 2**64, SEED)
    return key


def lane(key, number, position):
    width = {WORD: 4, TAIL: 8}.get(number, 1)
    counter, offset = divmod(position * width, 16)
    return int.from_bytes(block(key, counter, number)[offset : offset + width], "little")


class Columns:
    """An alias table from its saved cells."""

    def __init__(self, cells):
        self.n = len(cells)
        self.bits = (self.n - 1).bit_length()
        self.height = 2 ** (63 - self.bits)
        self.total = self.n * self.height
        shift = np.uint64(self.bits + 1)
        self.alias = (cells & np.uint64(2 ** (self.bits + 1) - 1)).astype(np.int64)
        is_full = self.alias == np.arange(self.n)
        self.threshold = np.where(is_full, np.uint64(self.height), cells >> shift)

    def masses(self):
        masses = self.threshold.copy()
        np.add.at(masses, self.alias, np.uint64(self.height) - self.threshold)
        return masses

    def ticket(self, key, position):
        uniform = lane(key, WORD, position) << 64 | lane(key, TAIL, position)
        return uniform * self.total >> 96

    def owner(self, ticket):
        column, y = divmod(ticket, self.height)
        return column if y < int(self.threshold[column]) else int(self.alias[column])


@dataclass
class Saved:
    """The fields of a saved table. `pack` checksums whatever it is given.

    All but `in_version_1` read the body of version 1, which holds whole cells.
    """

    version: int
    kind: int
    flag: int
    length: int
    entries: int
    body: bytes

    @classmethod
    def of(cls, table):
        data = table.to_bytes()
        saved = cls(*struct.unpack_from("<HBBQQ", data, 8), data[32:-4]).in_version_1()
        assert saved.in_version_2().pack() == data
        return saved

    def in_version_1(self):
        n = self.length
        if self.kind == ROWS:
            words = np.frombuffer(self.body, "<u4", offset=8 * (n + 1)).reshape(-1, 2 + self.flag)
            parts = self.body[: 8 * (n + 1)], words[:, :2].tobytes(), words[:, 2:].tobytes()
            return replace(self, version=1, body=b"".join(parts))
        width, bits = 8 if self.kind in BOUNDED else 4, (n - 1).bit_length()
        cold = np.frombuffer(self.body, f"<u{width}", n).astype("<u8") % 2**31
        hot = np.frombuffer(self.body, "<u4", n, width * n).astype("<u8")
        cells = (hot >> bits << 31 | cold) << bits + 1 | hot % 2**bits
        shares = self.body[len(self.body) - 8 * self.entries :]
        return replace(self, version=1, body=cells.tobytes() + shares)

    def in_version_2(self):
        n = self.length
        if self.kind == ROWS:
            words = np.frombuffer(self.body, "<u4", offset=8 * (n + 1))
            cells, names = np.split(words, [2 * self.entries])
            entries = np.c_[cells.reshape(-1, 2), names] if self.flag else cells
            return replace(self, version=2, body=self.body[: 8 * (n + 1)] + entries.tobytes())
        columns = self.columns
        threshold = columns.threshold % columns.height
        hot = (threshold >> 31 << columns.bits).astype("<u4") | columns.alias.astype("<u4")
        if self.kind in BOUNDED:
            bounds = np.arange(n, dtype="<u8") * columns.height + columns.threshold
            body = bounds.tobytes() + hot.tobytes() + bytes(n % 2 * 4)
        else:
            body = (threshold % 2**31).astype("<u4").tobytes() + hot.tobytes()
        return replace(self, version=2, body=body + self.body[8 * n :])

    def pack(self):
        fields = (self.version, self.kind, self.flag, self.length, self.entries)
        parts = (b"ALIASTBL" + struct.pack("<HBBQQ", *fields), self.body)
        return b"".join(part + struct.pack("<I", zlib.crc32(part)) for part in parts)

    @cached_property
    def columns(self):
        return Columns(np.frombuffer(self.body, "<u8", self.length))

    @cached_property
    def shares(self):
        return dict(struct.iter_unpack("<II", self.body[8 * self.length :]))

    @cached_property
    def slots(self):
        """The outcomes of the two-byte slots that the digits settle."""
        first = [i for i, count in self.shares.items() for _ in range(count & ~255)]
        return first + [i for i, count in self.shares.items() for _ in range(count & 255)]

    def probability(self, outcome, mass):
        """Exactly, for an outcome that has `mass` in the columns."""
        rest = (2**16 - len(self.slots)) * Fraction(mass, self.columns.total)
        return (self.shares.get(outcome, 0) + rest) / 2**16

    def probabilities(self):
        return [self.probability(*pair) for pair in enumerate(self.columns.masses().tolist())]

    def draw(self, key, position):
        if self.kind == CONDENSED:
            slot = lane(key, FIRST_BYTE, position) << 8 | lane(key, SECOND_BYTE, position)
            if slot < len(self.slots):
                return self.slots[slot]
        return self.columns.owner(self.columns.ticket(key, position))

    def draws(self, seed, count, start=0):
        key = key_of(seed)
        return [self.draw(key, position) for position in range(start, start + count)]

    def rows(self):
        """For each row, its columns (None if it cannot be drawn from) and what they are called."""
        offsets = np.frombuffer(self.body, "<u8", self.length + 1).tolist()
        cells = np.frombuffer(self.body, "<u8", self.entries, 8 * len(offsets))
        names = self.body[8 * (len(offsets) + self.entries) :]
        names = np.frombuffer(names, "<u4").tolist() if self.flag else range(self.entries)
        for row in map(slice, offsets, offsets[1:]):
            yield Columns(cells[row]) if (cells[row] != DEAD).any() else None, names[row]


def assert_promise(probabilities, weights, total=None):
    total = total or sum(map(Fraction, weights))
    for probability, weight in zip(probabilities, weights, strict=True):
        p = Fraction(weight) / total
        assert abs(Fraction(probability) - p) <= p / 10**14 + Fraction(1, 10**18)
        assert weight > 0 or probability == 0


def assert_fits(counts, probabilities):
    """Pearson's statistic is below its mean plus about six standard deviations."""
    expected = np.ravel(probabilities) * np.sum(counts)
    counts, freedom = np.ravel(counts), np.count_nonzero(expected) - 1
    assert not counts[expected == 0].any()
    statistic = np.sum((counts - expected)[expected > 0] ** 2 / expected[expected > 0])
    assert statistic < freedom + 6 * (2 * freedom) ** 0.5 + 10


def zipf(n):
    return np.random.default_rng(n).permutation(np.arange(1.0, n + 1) ** -0.75)
