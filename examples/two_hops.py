"""Two hops of distinct neighbours for some seed nodes, as a graph neural network takes them."""

import numpy as np
from aliastable import RowTables, Stream
from scipy import sparse

NODES, FAN_OUTS = 5000, (10, 5)

rng = np.random.default_rng(0)
ends = rng.integers(0, NODES, (2, 100_000))
# Row v holds the weights of the edges that lead into node v.
incoming = sparse.csr_array((rng.random(100_000) + 0.1, tuple(ends)), shape=(NODES, NODES))
graph, stream = RowTables(incoming), Stream(42)

seeds = rng.choice(NODES, 64, replace=False)
nodes, frontier, edges = seeds, seeds, []
for k in FAN_OUTS:
    indptr, sources = graph.sample_distinct(frontier, k, rng=stream)
    edges.append([sources, frontier.repeat(np.diff(indptr))])
    frontier = np.setdiff1d(sources, nodes)
    nodes = np.r_[nodes, frontier]

# The batch numbers its own nodes, seeds first. PyTorch Geometric takes `features[nodes]` and
# `torch.from_numpy(edge_index)`, whose first row is the sources.
number = np.empty(NODES, np.int64)
number[nodes] = np.arange(len(nodes))
edge_index = number[np.hstack(edges)]

sources, targets = nodes[edge_index]
assert incoming[targets, sources].all()
assert np.unique(edge_index, axis=1).shape == edge_index.shape
degrees = np.diff(incoming.indptr)[seeds]
assert np.array_equal(np.bincount(edge_index[1])[: len(seeds)], np.minimum(degrees, FAN_OUTS[0]))
print(f"{len(seeds)} seeds reach {len(nodes)} nodes by {edge_index.shape[1]} edges")
