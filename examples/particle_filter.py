"""A particle filter on log-weights, for a linear Gaussian model that Kalman's solves exactly."""

import aliastable
import numpy as np

PARTICLES, STEPS = 100_000, 50
DECAY, DRIFT, NOISE = 0.9, 1.0, 1.0  # state = DECAY * state + N(0, DRIFT²), seen with N(0, NOISE²)

rng, stream = np.random.default_rng(0), aliastable.Stream(42)
state, particles = 0.0, np.zeros(PARTICLES)
mean, variance, worst = 0.0, 0.0, 0.0

for _ in range(STEPS):
    state = rng.normal(DECAY * state, DRIFT)
    seen = rng.normal(state, NOISE)

    particles = rng.normal(DECAY * particles, DRIFT)
    log_likelihoods = -0.5 * ((seen - particles) / NOISE) ** 2  # at any offset
    # With as many draws as weights, a table is faster than `aliastable.sample`.
    particles = particles[aliastable.Vose(log_likelihoods, log=True).sample(PARTICLES, rng=stream)]

    mean, variance = DECAY * mean, DECAY**2 * variance + DRIFT**2
    gain = variance / (variance + NOISE**2)
    mean, variance = mean + gain * (seen - mean), (1 - gain) * variance
    worst = max(worst, abs(particles.mean() - mean), abs(particles.std() - np.sqrt(variance)))

print(f"Particles {particles.mean():.3f} +- {particles.std():.3f}")
print(f"Kalman    {mean:.3f} +- {np.sqrt(variance):.3f}")
print(f"The largest gap in {STEPS} steps is {worst:.3f}")
if worst > 0.05:
    raise SystemExit("the particles do not follow the Kalman filter")
