"""Seeds as the 64-bit limbs that key a stream."""

import operator
from typing import Any

import numpy as np
from numpy.random import SeedSequence

from .arrays import is_integer

_OTHER_FORMS = {
    "seed": " or a SeedSequence",
    "rng": ", a SeedSequence, a NumPy Generator or BitGenerator, a Stream, a BitSource or None",
}


def limbs(name: str, seed: Any) -> list[int]:
    if isinstance(seed, list | tuple | range) or (isinstance(seed, np.ndarray) and seed.ndim):
        try:
            seed = SeedSequence(seed)
        except (TypeError, ValueError) as error:
            raise type(error)(f"{name} must hold only non-negative ints") from None
    if isinstance(seed, SeedSequence):
        return [int(limb) for limb in seed.generate_state(2, np.uint64)]
    if not is_integer(seed):
        found = f"{type(seed).__module__}.{type(seed).__name__}".removeprefix("builtins.")
        forms = f"a non-negative int, a sequence of them{_OTHER_FORMS[name]}"
        raise TypeError(f"{name} must be {forms}, not {found}")
    number = operator.index(seed)
    if number < 0:
        raise ValueError(f"{name} must not be negative")
    limbs = max(1, -(-number.bit_length() // 64))
    return [int(limb) for limb in np.frombuffer(number.to_bytes(8 * limbs, "little"), "<u8")]
