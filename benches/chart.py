"""Draws docs/speed.png from the saved runs of the section `bulk`."""

import matplotlib.pyplot as plt
import numpy as np
import saved
from contenders import NUMPY, PEERS
from measure import SIZES
from results import Row
from sections.bulk import TITLE, WRITING


def median_times(name: str) -> list[float]:
    rows = [row for run in saved.load("bulk") for row in run if isinstance(row, Row)]
    runs = [row.cells[1:] for row in rows if (row.title, row.cells[0]) == (TITLE, name)]
    return list(np.median([[figure.value for figure in run] for run in runs], axis=0))


def draw() -> None:
    sizes = list(SIZES.values())
    _, ax = plt.subplots(figsize=(8, 4), layout="constrained")
    ax.loglog(sizes, median_times("`Vose`"), "o-", label="aliastable Vose", linewidth=3)
    for name in (*PEERS, NUMPY):
        ax.loglog(sizes, median_times(name), "o-", label=name.replace("`", ""))
    ax.loglog(sizes, median_times(WRITING), "k:", label=WRITING)
    ax.set(xlabel="outcomes", ylabel="nanoseconds a draw, one thread")
    ax.yaxis.set_major_formatter("{x:g}")
    ax.legend(frameon=False)
    ax.figure.savefig(saved.ROOT / "docs/speed.png", dpi=100)
