"""The stacked-column picture of an alias table. Lengths are in points."""

import math
import textwrap
from typing import Any

import numpy as np

from ._core import Table, _AliasTable
from ._extras import needs

with needs("matplotlib", "plot"):
    import matplotlib.pyplot as plt
    from matplotlib.axes import Axes
    from matplotlib.colors import hsv_to_rgb
    from matplotlib.font_manager import FontProperties
    from matplotlib.textpath import text_to_path

MOST_COLUMNS = 200
MOST_LETTERS = 70
INCH = 72
FONT, SMALLEST_FONT = 10, 7
LINE = 1.3  # times the font's size
GAP = 8
PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}


def plot(table: Table, ax: Axes | None) -> Axes:
    """Upright columns if each name fits under its own; otherwise they lie on their side."""
    if not isinstance(table, _AliasTable):
        raise TypeError("a CondensedTable has no columns to plot; plot a Vose of the same weights")
    count = len(table)
    if count > MOST_COLUMNS:
        raise ValueError(
            f"{count} columns would be too thin to see: plot draws at most {MOST_COLUMNS}"
        )
    labels = range(count) if table.labels is None else table.labels
    names = [_shorten(" ".join(str(label).split()), MOST_LETTERS) for label in labels]
    percents = list(map(_percent, table.probabilities))
    widest = max(_width(text, FONT) for text in names + percents) + GAP
    if ax is None:
        ax = _new_axes(count, widest)
    if count * widest <= _size(ax)[0]:
        _upright(ax, table, names, percents)
    else:
        _sideways(ax, table, names, percents)
    return ax


def _new_axes(count: int, widest: float) -> Axes:
    upright_width = count * widest / INCH + 1
    if upright_width <= 10:
        inches = max(upright_width, min(10, 4 + 0.5 * count)), 3.6
    else:
        bars = max(6, 1.2 * widest / INCH + 1)
        inches = widest / INCH + bars, 1 + max(0.19 * count, 0.3 * min(count, 20))
    figure, ax = plt.subplots(figsize=inches, layout="constrained")
    figure.draw_without_rendering()  # Gives the axes their size.
    return ax


def _upright(ax: Axes, table: _AliasTable, names: list[str], percents: list[str]) -> None:
    count, (_, height) = len(table), _size(ax)
    for outcomes, starts, shares in _layers(table):
        ax.bar(range(count), shares, width=1, bottom=starts, **_style(outcomes))
        for column in np.flatnonzero(shares * height >= LINE * FONT).tolist():
            middle = starts[column] + shares[column] / 2
            _write(ax, column, middle, names[outcomes[column]], FONT)
    ticks = [f"{name}\n{percent}" for name, percent in zip(names, percents, strict=True)]
    ax.set_xticks(range(count), ticks, fontsize=FONT, **PLAIN)
    ax.set(xlim=(-0.5, count - 0.5), ylim=(0, 1), ylabel="share of the column")


def _sideways(ax: Axes, table: _AliasTable, names: list[str], percents: list[str]) -> None:
    """The names go inside the axes' box, since a caller's figure may have no margin for them."""
    count, (width, height) = len(table), _size(ax)
    unbroken = "".join(names).replace(" ", "")
    # The largest font at which no name is cut or left out, if there is one.
    for font in range(FONT, SMALLEST_FONT - 1, -1):
        lines = height / count / (LINE * font)
        percent_room = max(_width(percent, font) for percent in percents) + 2 * GAP
        fitted = [_fit(name, font, width / 2 - percent_room, max(1, int(lines))) for name in names]
        if lines >= 1 and "".join("".join(fitted).split()) == unbroken:
            break
    names, step = fitted, math.ceil(1 / lines)
    margin = max(_width(name, font) for name in names) + percent_room
    bar_length = max(width - margin, width / 2)

    for outcomes, starts, shares in _layers(table):
        ax.barh(range(count), shares, height=1, left=starts, **_style(outcomes))
        for column, outcome in enumerate(outcomes if step == 1 else ()):
            if _width(names[outcome], font) + GAP <= shares[column] * bar_length:
                _write(ax, starts[column] + shares[column] / 2, column, names[outcome], font)
    ax.spines["left"].set_position(("data", 0))
    ax.spines["bottom"].set_bounds(0, 1)
    ax.spines[["top", "right"]].set_visible(False)
    ax.tick_params("y", length=0, pad=percent_room)
    ax.set_yticks(range(0, count, step), names[::step], fontsize=font, va="center", **PLAIN)
    for column in range(0, count, step):
        _write(ax, -GAP / 2 / bar_length, column, percents[column], font, "right")
    ax.set_xticks([0, 0.5, 1])
    ax.set(xlim=(1 - width / bar_length, 1), ylim=(count - 0.5, -0.5))
    ax.set_xlabel("share of the column", x=1 - bar_length / width / 2)


def _layers(table: _AliasTable) -> list[tuple[Any, Any, Any]]:
    """The outcomes, starts and shares of the columns' own parts, and then of their aliases'."""
    count, accept = len(table), table.accept
    return [(np.arange(count), np.zeros(count), accept), (table.alias, accept, 1 - accept)]


def _style(outcomes: Any) -> dict[str, Any]:
    # Steps of the golden ratio keep neighbours' hues apart at any length.
    colours = hsv_to_rgb([((0.58 + 0.618 * outcome) % 1, 0.45, 0.92) for outcome in outcomes])
    return {"color": colours, "edgecolor": "white", "linewidth": min(1.5, 30 / len(outcomes))}


def _write(ax: Axes, x: float, y: float, text: str, font: float, align: str = "center") -> None:
    ax.text(x, y, text, fontsize=font, ha=align, va="center", **PLAIN)


def _size(ax: Axes) -> tuple[float, float]:
    scale = INCH / ax.figure.dpi
    return ax.bbox.width * scale, ax.bbox.height * scale


def _width(text: str, font: float) -> float:
    properties = FontProperties(size=font)
    measure = text_to_path.get_text_width_height_descent
    return max(measure(line, properties, ismath=False)[0] for line in text.split("\n"))


def _percent(probability: float) -> str:
    text = f"{100 * probability:.3g}%"
    return ">99.9%" if text == "100%" and probability < 1 else text


def _fit(name: str, font: float, room: float, lines: int) -> str:
    text, letters = name, len(name)
    while letters > 3 and (width := _width(text, font)) > room:
        letters = max(3, letters - 1 - int(letters * (1 - room / width) / 2))
        text = _wrap(name, letters, lines)
    return text


def _wrap(name: str, letters: int, lines: int) -> str:
    kept = letters * lines
    while len(wrapped := textwrap.wrap(_shorten(name, kept), letters)) > lines:
        kept -= 1
    return "\n".join(wrapped)


def _shorten(name: str, letters: int) -> str:
    """Keeps both ends, since names tend to share a beginning and dates an end."""
    half = letters // 2
    return name if len(name) <= letters else f"{name[:half]}…{name[half + 1 - letters :]}"
