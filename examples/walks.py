"""node2vec's sentences for the characters of Les Miserables (Knuth's data, from networkx)."""

from collections import Counter
from itertools import pairwise

import networkx as nx
import numpy as np
from aliastable import RowTables

WALKS_A_NODE, LENGTH, P, Q = 200, 20, 2.0, 0.5

graph = nx.les_miserables_graph().to_directed()
graph.remove_edges_from(list(graph.out_edges("Javert")))  # his story ends: a dead end
names = list(graph)

tables = RowTables(nx.to_scipy_sparse_array(graph, nodelist=names))
walks = tables.walks(np.tile(np.arange(len(names)), WALKS_A_NODE), LENGTH, p=P, q=Q, rng=42)

# After a dead end a walk holds -1, which as an index would pass for the last name.
sentences = [[names[node] for node in walk if node >= 0] for walk in walks.tolist()]
print(f"{len(sentences):,} sentences for word2vec, such as:", *sentences[0])

if not all(graph.has_edge(*step) for sentence in sentences for step in pairwise(sentence)):
    raise SystemExit("a sentence takes a step that the graph does not have")
if any(len(sentence) < LENGTH and sentence[-1] != "Javert" for sentence in sentences):
    raise SystemExit("a sentence stops short of a dead end")

# What follows "Cosette Valjean" has node2vec's probabilities.
triples = Counter(t for words in sentences for t in zip(words, words[1:], words[2:], strict=False))
edges = graph["Valjean"]
divisors = [P if name == "Cosette" else 1 if name in graph["Cosette"] else Q for name in edges]
weights = np.array([edge["weight"] for edge in edges.values()]) / divisors
seen = np.array([triples["Cosette", "Valjean", name] for name in edges])
expected = seen.sum() * weights / weights.sum()
worst = np.max(abs(seen - expected) / np.sqrt(expected))
print(f"The worst of Valjean's {len(edges)} neighbours is {worst:.1f} standard deviations off")
if worst > 5:
    raise SystemExit("the walks do not fit node2vec's probabilities")
