"""Calls on an urn while outcomes come and go: in other threads, and across a fork."""

import sys
import threading

import numpy as np
import pytest
from aliastable import Urn


class Meddling(str):
    """Changes the urn while it is being looked up, as another thread could."""

    def __hash__(self):
        while self.deeds:
            self.deeds.pop()()
        return hash(str(self))


def meddling(label, *deeds):
    label = Meddling(label)
    label.deeds = list(deeds)
    return label


def test_a_call_that_meets_another_change_keeps_to_its_labels():
    urn = Urn(dict.fromkeys("abcdef", 1))

    def remove(label):
        return lambda: urn.__delitem__(label)

    def add(label):
        return lambda: urn.extend({label: 9})

    urn[meddling("f", remove("a"))] = 2
    del urn[meddling("e", remove("b"))]
    assert urn[meddling("d", remove("f"))] == 1
    urn[meddling("c", add(np.str_("c")), remove("c"))] = 3
    with pytest.raises(KeyError):
        urn[meddling("d", remove("d"))] = 4
    with pytest.raises(ValueError, match="already"):
        urn.extend([5], labels=[meddling("g", add("g"))])
    assert {label: urn[label] for label in urn.labels} == {"c": 3, "g": 9}


@pytest.mark.parametrize("stay", [3, 5000])
def test_threads_add_remove_and_choose_at_once(stay):
    """Odd labels have no weight, and each thread's labels weigh what their number says."""
    urn = Urn({-label: 1 - label % 2 for label in range(1, stay + 1)})
    gone, failures, stop = set(), [], threading.Event()

    def churn(first):
        for label in range(first, first + 2000, 2):
            urn.extend({label: 1e6, label + 1: 0})
            urn[label] = label
            assert urn[[label, label + 1]].tolist() == [label, 0]
            del urn[[label, label + 1]]
            gone.add(label)

    def choose():
        while not stop.is_set():
            before = gone.copy()
            drawn = {urn.choice(), *urn.choice(2), *urn.choice(3000, exclude=[-1])}
            assert not drawn & before
            assert not any(label % 2 for label in drawn)

    def guarded(work, *arguments):
        try:
            work(*arguments)
        except Exception as error:
            failures.append(error)

    churners = [threading.Thread(target=guarded, args=(churn, k * 10**4)) for k in (1, 2, 3)]
    choosers = [threading.Thread(target=guarded, args=(choose,)) for _ in range(2)]
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        for thread in choosers + churners:
            thread.start()
        for thread in churners:
            thread.join()
    finally:
        stop.set()
        sys.setswitchinterval(interval)
    for thread in choosers:
        thread.join()
    assert (failures, len(gone), len(urn)) == ([], 3000, stay)
    assert np.array_equal(
        urn.choice(99, rng=1), Urn(urn.weights, labels=urn.labels).choice(99, rng=1)
    )


def test_a_child_forked_amid_changes_finds_weights_and_labels_together(forked):
    urn, stop = Urn({label: label for label in range(5000)}), threading.Event()

    def churn():
        while not stop.is_set():
            del urn[list(range(2000))]
            urn.extend(np.arange(2000), labels=range(2000))
            urn[list(range(5000))] = np.arange(5000)

    def is_whole():
        urn.extend({9999: 9999})
        return len(urn) in (3001, 5001) and urn.weights.tolist() == urn.labels.tolist()

    thread = threading.Thread(target=churn)
    thread.start()
    try:
        assert all(forked(is_whole) for _ in range(20))
    finally:
        stop.set()
        thread.join()
