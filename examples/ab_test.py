"""An A/B assignment that stays the same when users are shuffled, split or added."""

import numpy as np
from aliastable import Stream, Vose

arms = Vose({"control": 90, "new button": 9, "no button": 1})
experiment = Stream(42).child("checkout")

users = np.arange(1_000_000)
assigned = arms.choice(rng=experiment.child(users))
shares = {arm: np.mean(assigned == arm) for arm in ("control", "new button", "no button")}
print(", ".join(f"{arm}: {share:.2%}" for arm, share in shares.items()))

# Tomorrow's batch has some of these users in another order, and some new ones.
tomorrow = np.random.default_rng(0).permutation(1_200_000)[:300_000]
again, is_known = arms.choice(rng=experiment.child(tomorrow)), tomorrow < len(users)
if (again[is_known] != assigned[tomorrow[is_known]]).any():
    raise SystemExit("a user has changed arms")
# A web server gets the same answer for one user alone.
if any(arms.choice(rng=experiment.child(user)) != assigned[user] for user in range(1000)):
    raise SystemExit("one user's arm differs from that in the batch")
if not np.allclose(list(shares.values()), [0.9, 0.09, 0.01], atol=0.002):
    raise SystemExit("the shares do not fit the weights")
