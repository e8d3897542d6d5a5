import numpy as np
import pytest
from aliastable import Stream, Vose


@pytest.mark.parametrize(
    "seed",
    [[1, 2], (1, 2), range(3), np.array([1, 2], "u1"), np.array([7]), [2**70, 0], [[1], [2]]],
)
def test_a_sequence_seeds_as_it_does_default_rng(seed):
    table = Vose(np.ones(1000))
    expected = table.sample(20, rng=np.random.default_rng(seed).bit_generator.seed_seq).tolist()
    assert table.sample(20, rng=seed).tolist() == expected
    assert table.sample(20, rng=Stream(seed)).tolist() == expected
