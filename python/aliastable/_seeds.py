"""Seeds and NumPy's generators as the 64-bit limbs that key a stream."""

import operator
from typing import Any

import numpy as np
from numpy.random import BitGenerator, Generator, SeedSequence

from ._arrays import is_integer


def seed_limbs(
    seed: Any, name: str = "seed", others: str = ", a sequence of them or a SeedSequence"
) -> list[int]:
    if isinstance(seed, list | tuple | range) or (isinstance(seed, np.ndarray) and seed.ndim):
        try:
            seed = SeedSequence(seed)
        except (TypeError, ValueError) as error:
            raise type(error)(f"{name} must hold only non-negative ints") from None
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


def rng_limbs(rng: Any) -> list[int]:
    if isinstance(rng, Generator):
        rng = rng.bit_generator
    if isinstance(rng, BitGenerator):
        # Four, since some generators give only 32 bits at a time.
        return [int(limb) for limb in rng.random_raw(4)]
    others = (
        ", a sequence of them, a SeedSequence, a NumPy Generator or BitGenerator, a Stream, "
        "a BitSource or None"
    )
    return seed_limbs(rng, "rng", others)
