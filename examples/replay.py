"""Prioritised replay: draw surprising experiences more often, and undo the bias with weights."""

import numpy as np
from aliastable import Stream, Urn

STORED, BATCH, STEPS = 5000, 256, 2000

rewards = np.random.default_rng(0).exponential(size=STORED)
replay, stream = Urn([]), Stream(42)
for episode in np.split(rewards, 50):
    replay.extend(np.ones(len(episode)))

plain, corrected = np.zeros(STEPS), np.zeros(STEPS)
for step in range(STEPS):
    batch = replay.sample(BATCH, rng=stream)
    importance = replay.total / (len(replay) * replay[batch])
    plain[step] = rewards[batch].mean()
    corrected[step] = (importance * rewards[batch]).mean()

    errors = rewards[batch] - corrected[: step + 1].mean()
    replay[batch] = (abs(errors) + 0.1) ** 0.6

print(f"The mean reward is {rewards.mean():.4f}")
print(f"Replay gives {plain.mean():.4f}, and with importance weights {corrected.mean():.4f}")
if abs(corrected.mean() - rewards.mean()) > 5 * corrected.std() / np.sqrt(STEPS):
    raise SystemExit("the importance weights do not undo the bias")
