"""The stacked-column picture of an alias table."""

from typing import Any

import numpy as np

from ._core import Table, _AliasTable
from ._extras import needs

with needs("matplotlib", "plot"):
    import matplotlib.pyplot as plt
    from matplotlib.axes import Axes
    from matplotlib.colors import hsv_to_rgb

MOST_COLUMNS = 200
MOST_NAMES = 20


def plot(table: Table, ax: Axes | None) -> Axes:
    if not isinstance(table, _AliasTable):
        raise TypeError("a CondensedTable has no columns to plot; plot a Vose of the same weights")
    count = len(table)
    if count > MOST_COLUMNS:
        raise ValueError(
            f"{count} columns would be too thin to see: plot draws at most {MOST_COLUMNS}"
        )
    if ax is None:
        _, ax = plt.subplots(figsize=(min(12, 4 + 0.5 * count), 3.6), layout="constrained")

    columns, accept, alias = np.arange(count), table.accept, table.alias
    # Steps of the golden ratio keep neighbours' hues apart at any length.
    colours = hsv_to_rgb([((0.58 + 0.618 * i) % 1, 0.45, 0.92) for i in range(count)])
    style: dict[str, Any] = {"width": 1, "edgecolor": "white", "linewidth": min(1.5, 30 / count)}
    ax.bar(columns, accept, color=colours, **style)
    ax.bar(columns, 1 - accept, bottom=accept, color=colours[alias], **style)

    names = [_name(label) for label in (columns if table.labels is None else table.labels)]
    is_crowded = count * max(map(len, names)) > 60
    text: dict[str, Any] = {"parse_math": False, "usetex": False, "rotation": 90 * is_crowded}
    step = -(-count // MOST_NAMES)
    ax.set_xticks(columns[::step], names[::step], **text)
    if step == 1:
        for column, own in enumerate(accept):
            for outcome, low, high in ((column, 0, own), (alias[column], own, 1)):
                name = names[outcome]
                if high - low >= (0.04 * (len(name) + 1) if is_crowded else 0.08):
                    ax.text(column, (low + high) / 2, name, ha="center", va="center", **text)
    ax.set(xlim=(-0.5, count - 0.5), ylim=(0, 1), xlabel="column", ylabel="share of the column")
    return ax


def _name(label: object) -> str:
    text = " ".join(str(label).split())
    # Both ends, since names tend to share a beginning and dates an end.
    return text if len(text) <= 20 else f"{text[:10]}…{text[-9:]}"
