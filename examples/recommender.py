"""Negatives for a recommender: distinct items, by popularity, that each user has not liked."""

import numpy as np
from aliastable import Urn
from scipy import sparse

USERS, ITEMS, NEGATIVES = 20_000, 200, 10

liked = np.random.default_rng(0).random((USERS, ITEMS)) < 0.8 / np.arange(1, ITEMS + 1)
positives = sparse.csr_array(liked)

popularity = Urn(positives.sum(axis=0) ** 0.75)
negatives = popularity.sample((USERS, NEGATIVES), replace=False, exclude=positives, rng=42)
print("User 0 liked", np.flatnonzero(liked[0]), "and gets the negatives", negatives[0])

if np.take_along_axis(liked, negatives, axis=1).any():
    raise SystemExit("a negative is one of its user's positives")
if (np.diff(np.sort(negatives)) == 0).any():
    raise SystemExit("a user has a negative twice")

# A user's first negative follows the popularity of the items that are left to that user.
left = popularity.weights * ~liked
chances = left / left.sum(axis=1, keepdims=True)
surplus = np.bincount(negatives[:, 0], minlength=ITEMS) - chances.sum(axis=0)
worst = np.max(abs(surplus) / np.sqrt((chances * (1 - chances)).sum(axis=0)))
print(f"The worst of {ITEMS} items is {worst:.1f} standard deviations off")
if worst > 5:
    raise SystemExit("the negatives do not fit the popularity")
