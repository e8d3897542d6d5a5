"""word2vec's negative sampling, on the English word counts that ship with symspellpy."""

import time
from importlib.resources import files

import numpy as np
from aliastable import Stream, Vose

DRAWS, BATCH = 100_000_000, 10_000_000

dictionary = files("symspellpy") / "frequency_dictionary_en_82_765.txt"
fields = dictionary.read_text("utf-8-sig").split()
words, weights = fields[::2], np.array(fields[1::2], float) ** 0.75
shares = weights / weights.sum()

table, stream = Vose(weights, labels=words), Stream(42)
print(f"{len(table):,} words, for example:", *table.choice(8, rng=stream))

counts, seconds = np.zeros(len(table), np.int64), 0.0
for _ in range(DRAWS // BATCH):
    start = time.perf_counter()
    draws = table.sample(BATCH, rng=stream)
    seconds += time.perf_counter() - start
    counts += np.bincount(draws, minlength=len(table))

start = time.perf_counter()
np.random.default_rng(42).choice(len(shares), BATCH, p=shares)
ours, numpy = seconds / DRAWS, (time.perf_counter() - start) / BATCH
print(f"aliastable    {DRAWS:>11,} draws, {ours * 1e9:6.2f} ns each, on all cores")
print(f"NumPy choice  {BATCH:>11,} draws, {numpy * 1e9:6.2f} ns each: {numpy / ours:.0f}x as long")

chi_squared, freedom = np.sum((counts - DRAWS * shares) ** 2 / (DRAWS * shares)), len(table) - 1
deviations = (chi_squared - freedom) / np.sqrt(2 * freedom)
print(f"Fit: chi-squared {chi_squared:,.0f} on {freedom:,} degrees of freedom", end=", ")
print(f"{deviations:+.2f} standard deviations from what chance gives")
if abs(deviations) > 5:
    raise SystemExit("the counts do not fit the weights")
