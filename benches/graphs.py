"""Undirected weighted graphs to walk on, as sorted CSR arrays with no dead end."""

from typing import Any

import numpy as np
from aliastable import Vose
from measure import Ints
from scipy import sparse


def undirected(nodes: int, tails: Ints, heads: Ints) -> Any:
    weights = np.random.default_rng(nodes).random(len(tails)) + 0.1
    ends = tails.astype(np.int32), heads.astype(np.int32)
    one_way = sparse.csr_array((weights, ends), shape=(nodes, nodes))
    return (one_way + one_way.T).sorted_indices()


def power_law(nodes: int, degree: int) -> Any:
    """A ring, and edges whose ends are drawn in proportion to rank^-0.6."""
    ring = np.arange(nodes)
    popularity = (np.random.default_rng(0).permutation(ring) + 1.0) ** -0.6
    tails, heads = Vose(popularity).sample((2, nodes * (degree - 2) // 2), rng=1)
    return undirected(nodes, np.r_[tails, ring], np.r_[heads, np.roll(ring, 1)])


def path(nodes: int) -> Any:
    return undirected(nodes, np.arange(nodes - 1), np.arange(1, nodes))


def star(leaves: int) -> Any:
    return undirected(leaves + 1, np.zeros(leaves, int), np.arange(1, leaves + 1))


def clique(nodes: int) -> Any:
    return undirected(nodes, *np.triu_indices(nodes, 1))
