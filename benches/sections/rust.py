"""The crate beside its Rust peers, as timed by benches/rust."""

import json
import os
import subprocess
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from measure import SIZES, Times
from results import Goal, Results, grid
from saved import ROOT

TABLES = "Rust: a draw into a reused `u64` slice, by outcomes"
URNS = "Rust: `Urn`, by outcomes"
RAND = {"alias_index": "`WeightedAliasIndex`", "index": "`WeightedIndex`"}
# Each comparison's table, its benchmarks with ours first, and its goal.
COMPARISONS = [
    (TABLES, {"fill": "`Vose::fill`", "padded": "The AliasTables.jl design"}, Goal(1.7, 3)),
    (TABLES, {"distribution": "`Vose` as a `Distribution`", **RAND}, None),
    (TABLES, {"draw": "`Vose::draw`", **RAND}, None),
    (
        "Rust: one draw from a row, by entries",
        {"row_draw": "`RowTables::draw`", "draw": "`Vose::draw`"},
        Goal(2, at_most=True),
    ),
    (
        "Rust: building, a weight, by outcomes",
        {"build": "`Vose`", "alias_index_build": "`WeightedAliasIndex`"},
        None,
    ),
    (
        URNS,
        {"urn_step": "One draw and one write", "tree_step": "`WeightedTreeIndex`"},
        Goal(1.1, 2),
    ),
    (
        "Rust: growing an urn, a weight, by outcomes",
        {"urn_push": "`Urn::push`", "tree_push": "`WeightedTreeIndex::push`"},
        Goal(1, 2),
    ),
    (
        URNS,
        {
            "urn_half": "Half the outcomes distinct, build included, an item",
            "sample_weighted_half": "rand's `sample_weighted`",
        },
        Goal(3, 5),
    ),
]


def best_time(folder: Path) -> float:
    """The best sample of a Criterion benchmark, in nanoseconds an item."""
    sample, about = (
        json.loads((folder / f"new/{name}.json").read_text()) for name in ("sample", "benchmark")
    )
    return min(np.divide(sample["times"], sample["iters"])) / about["throughput"]["Elements"]


def read(group: Path, names: Mapping[str, str]) -> dict[str, Times]:
    ours = next(iter(names))
    return {
        case: {title: best_time(group / name / str(size)) for name, title in names.items()}
        for case, size in SIZES.items()
        if (group / ours / str(size)).exists()
    }


def run() -> Results:
    with TemporaryDirectory() as home:
        command = ["cargo", "bench", "--quiet", "--locked", "--bench", "rust"]
        env = os.environ | {"CRITERION_HOME": home}
        cargo = subprocess.run(command, cwd=ROOT, env=env, capture_output=True, text=True)
        if cargo.returncode:
            raise RuntimeError(cargo.stderr)
        for title, names, goal in COMPARISONS:
            cases = read(Path(home, "aliastable"), names)
            yield from grid(title, cases, goal, slow=goal is not None and goal.at_most)
