"""A weighted sampler for PyTorch's `DataLoader`."""

from ._sampler import WeightedSampler

__all__ = ["WeightedSampler"]

# Pickles name the public path.
WeightedSampler.__module__ = __name__


class _Pass:
    """Stored samplers of 0.1.0 name this class."""
