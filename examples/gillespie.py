"""Gillespie's algorithm, compiled, for a population that starts from one and can die out."""

import numba
import numpy as np
from aliastable import Stream, Urn

BIRTH, DEATH, END, RUNS = 1.0, 0.6, 3.0, 400_000


@numba.njit
def count_extinctions(rates: Urn, stream: Stream, clock: np.random.Generator) -> int:
    extinct = 0
    for _ in range(RUNS):
        population, time = 1, 0.0
        while True:
            rates[0], rates[1] = BIRTH * population, DEATH * population
            # The total never drifts, so it is exactly zero once nothing can happen.
            if rates.total == 0 or (time := time + clock.exponential(1 / rates.total)) > END:
                break
            population += 1 if rates.sample(rng=stream) == 0 else -1
        extinct += population == 0
    return extinct


extinct = count_extinctions(Urn([0, 0]), Stream(42), np.random.default_rng(42)) / RUNS

growth = np.exp((BIRTH - DEATH) * END)
exact = DEATH * (growth - 1) / (BIRTH * growth - DEATH)
print(f"{extinct:.4f} of {RUNS:,} populations died out; the exact chance is {exact:.4f}")
if abs(extinct - exact) > 5 * np.sqrt(exact * (1 - exact) / RUNS):
    raise SystemExit("the simulation does not fit the exact chance")
