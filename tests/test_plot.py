from collections import Counter

import matplotlib.pyplot as plt
import numpy as np
import pytest
from aliastable import CondensedTable, Vose

plt.switch_backend("agg")


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def test_each_outcome_has_one_colour_whose_area_is_its_probability(alias_cls):
    _, ax = plt.subplots()
    assert alias_cls([1, 2, 5, 0, 8]).plot(ax) is ax
    areas = Counter()
    for bar in ax.patches:
        areas[bar.get_facecolor()] += bar.get_height() * bar.get_width() / 5
    assert list(areas.values()) == pytest.approx(np.array([1, 2, 5, 0, 8]) / 16)


def test_labels_are_plain_text():
    labels = ["$5 or $10", r"$\nonsense$", "_hidden", ("a", 1)]
    ax = Vose([1, 2, 3, 4], labels=labels).plot()
    ax.figure.canvas.draw()
    assert [tick.get_text() for tick in ax.get_xticklabels()] == list(map(str, labels))
    assert not any(text.get_parse_math() for text in [*ax.texts, *ax.get_xticklabels()])


def test_what_cannot_be_drawn_says_why():
    assert len(Vose(np.arange(200)).plot().get_xticklabels()) <= 20
    with pytest.raises(ValueError, match="too thin"):
        Vose(np.ones(10**6)).plot()
    with pytest.raises(TypeError, match="no columns"):
        CondensedTable([1]).plot()
