"""Stored samplers of 0.2.0 name these classes by this path."""

from .torch._epochs import Pass, Schedule

__all__ = ["Pass", "Schedule"]
