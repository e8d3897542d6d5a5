"""Seeds and NumPy's generators as the 64-bit limbs that key a stream."""

import operator
from typing import Any

import numpy as np
from numpy.random import SeedSequence

from ._arrays import is_integer


def seed_limbs(seed: Any, name: str = "seed", others: str = " or a SeedSequence") -> list[int]:
    if isinstance(seed, SeedSequence):
        return [int(limb) for limb in seed.generate_state(2, np.uint64)]
    if not is_integer(seed):
        found = f"{type(seed).__module__}.{type(seed).__name__}".removeprefix("builtins.")
        raise TypeError(f"{name} must be a non-negative int{others}, not {found}")
    number = operator.index(seed)
    if number < 0:
        raise ValueError(f"{name} must not be negative")
    limbs = max(1, -(-number.bit_length() // 64))
    return [int(limb) for limb in np.frombuffer(number.to_bytes(8 * limbs, "little"), "<u8")]


def limbs(name: str, seed: Any) -> list[int]:
    others = ", a SeedSequence, a NumPy Generator or BitGenerator, a Stream, a BitSource or None"
    return seed_limbs(seed, "rng", others) if name == "rng" else seed_limbs(seed)
