"""Prints the tables of docs/performance.md: `python benches/run.py [SECTION ...]`."""

import sys

import headline
import matplotlib.pyplot as plt
from jobs import jobs
from limits import limits
from measure import SIZES
from shapes import classes


def chart() -> None:
    """Rewrites docs/speed.png."""
    _, ax = plt.subplots(figsize=(8, 4), layout="constrained")
    for name, times in headline.bulk_times().items():
        if name == "Vose" or not (name in headline.OURS or "search" in name or "Numba" in name):
            style = "k:" if name == headline.WRITING else "o-"
            label = "aliastable Vose" if name == "Vose" else name.replace("`", "")
            ax.loglog(SIZES, times, style, label=label, linewidth=3 if name == "Vose" else 1.5)
    ax.set(xlabel="outcomes", ylabel="nanoseconds a draw, one thread")
    ax.yaxis.set_major_formatter("{x:g}")
    ax.legend(frameon=False)
    ax.figure.savefig("docs/speed.png", dpi=100)


DEFAULT = [headline.bulk, headline.rust, headline.targets, classes, jobs, limits]

if __name__ == "__main__":
    sections = {section.__name__: section for section in [*DEFAULT, chart]}
    for section in [sections[name] for name in sys.argv[1:]] or DEFAULT:
        section()
