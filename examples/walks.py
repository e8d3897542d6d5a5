"""Weighted random walks on the characters of Les Miserables (Knuth's data, from networkx)."""

import networkx as nx
import numpy as np
from aliastable import RowTables, Stream

WALKERS, STEPS = 200_000, 150

graph = nx.les_miserables_graph()
adjacency = nx.to_scipy_sparse_array(graph)
neighbours, stream = RowTables(adjacency), Stream(42)

walkers = np.zeros(WALKERS, np.int64)
for _ in range(STEPS):
    walkers = neighbours.sample(walkers, rng=stream)

# On an undirected graph, walkers settle on each node in proportion to the weight of its edges.
stationary = adjacency.sum(axis=1) / adjacency.sum()
seen = np.bincount(walkers, minlength=len(graph)) / WALKERS
for node in np.argsort(-stationary)[:5]:
    print(f"{list(graph)[node]:<12} seen {seen[node]:.4f}, stationary {stationary[node]:.4f}")

deviations = np.abs(seen - stationary) / np.sqrt(stationary * (1 - stationary) / WALKERS)
print(f"The worst of {len(graph)} nodes is {deviations.max():.1f} standard deviations off")
if deviations.max() > 5:
    raise SystemExit("the walkers do not fit the stationary distribution")
