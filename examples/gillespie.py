"""Gillespie's algorithm for a population that starts from one individual, and can die out."""

import numpy as np
from aliastable import Stream, Urn

BIRTH, DEATH, END, RUNS = 1.0, 0.6, 3.0, 4000
CHANGES = {"birth": 1, "death": -1}

rates, stream, clock = Urn(dict.fromkeys(CHANGES, 0)), Stream(42), np.random.default_rng(42)


def final_population() -> int:
    population, time = 1, 0.0
    while True:
        rates["birth"], rates["death"] = BIRTH * population, DEATH * population
        # The total never drifts, so it is exactly zero once nothing can happen.
        if rates.total == 0 or (time := time + clock.exponential(1 / rates.total)) > END:
            return population
        population += CHANGES[rates.choice(rng=stream)]


extinct = sum(final_population() == 0 for _ in range(RUNS)) / RUNS

growth = np.exp((BIRTH - DEATH) * END)
exact = DEATH * (growth - 1) / (BIRTH * growth - DEATH)
print(f"{extinct:.3f} of {RUNS} populations died out; the exact chance is {exact:.3f}")
if abs(extinct - exact) > 5 * np.sqrt(exact * (1 - exact) / RUNS):
    raise SystemExit("the simulation does not fit the exact chance")
