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


NAMES = ["Legendary Sword of Kings", "Potion", "Cloak of the Northern Wind", "Rusty Iron Dagger"]


def texts_of(ax):
    ax.figure.canvas.draw()
    return [*ax.texts, *ax.get_xticklabels(), *ax.get_yticklabels()]


def test_columns_on_their_side_keep_their_areas():
    areas = Counter()
    for bar in Vose([1, 2, 5, 8], labels=NAMES).plot().patches:
        areas[bar.get_facecolor()] += bar.get_height() * bar.get_width() / 4
    assert list(areas.values()) == pytest.approx(np.array([1, 2, 5, 8]) / 16)


@pytest.mark.parametrize("last", ["", NAMES[0] * 2])
def test_labels_are_plain_text(last):
    labels = ["$5 or $10", r"$\nonsense$", "_hidden", ("a", 1), last]
    ax = Vose([1, 2, 3, 4, 5], labels=labels).plot()
    texts = texts_of(ax)
    assert {text.get_text().split("\n")[0] for text in texts} >= set(map(str, labels))
    assert not any(text.get_parse_math() for text in texts if "$" in text.get_text())


def test_short_names_stand_over_their_probabilities():
    ticks = Vose({"a": 1, "b": 0, "c": 9999}).plot().get_xticklabels()
    assert [tick.get_text() for tick in ticks] == ["a\n0.01%", "b\n0%", "c\n>99.9%"]


@pytest.mark.parametrize(("count", "inches"), [(5, None), (60, None), (12, (6, 4)), (4, (4, 3))])
def test_real_names_are_whole_and_beside_their_probabilities(count, inches):
    names = [f"{NAMES[number % 4]} {number}" for number in range(count)]
    table = Vose(range(1, count + 1), labels=names)
    ax = table.plot(inches and plt.subplots(figsize=inches)[1])
    assert [" ".join(tick.get_text().split()) for tick in ax.get_yticklabels()] == names
    percents = {t.get_position()[1]: t.get_text() for t in ax.texts if t.get_text().endswith("%")}
    shown = [float(percents[row][:-1]) / 100 for row in range(count)]
    assert shown == pytest.approx(table.probabilities, rel=0.005)


@pytest.mark.parametrize(("count", "is_given"), [(12, False), (5, True), (200, True)])
def test_very_long_names_neither_overlap_nor_squeeze_the_bars(count, is_given):
    table = Vose(range(1, count + 1), labels=[f"{NAMES[0] * 9} {n}" for n in range(count)])
    ax = table.plot(plt.subplots()[1] if is_given else None)
    boxes = [text.get_window_extent() for text in texts_of(ax)]
    assert all(box.count_overlaps(boxes) == 1 and box.x0 >= 0 for box in boxes)
    assert ax.get_yticklabels()[0].get_text().endswith("0")
    left, right = ax.transData.transform([(0, 0), (1, 0)])[:, 0]
    assert right - left >= 0.49 * ax.bbox.width


def test_what_cannot_be_drawn_says_why():
    with pytest.raises(ValueError, match="too thin"):
        Vose(np.ones(10**6)).plot()
    with pytest.raises(TypeError, match="no columns"):
        CondensedTable([1]).plot()
