from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import dense, labels, rows, seeds, subscripts
from . import weights as _weights
from .arrays import is_integer

__all__ = ["dense", "is_integer", "labels", "rows", "seeds", "subscripts"]


def dataset_weights(weights: Any) -> NDArray[np.float64]:
    """A copy of the weights, unless they have keys that could be meant as the dataset's."""
    if isinstance(weights, Mapping):
        raise TypeError("weights cannot be a mapping: give one for each item of the dataset")
    values, keys = _weights.read(weights, None, log=False)
    is_numbered = keys is not None and len(keys) > 0 and is_integer(keys[0])
    if is_numbered and not np.array_equal(keys, np.arange(len(values))):
        raise ValueError(
            "weights has an integer index other than 0 to n - 1: pass weights.to_numpy() if its "
            "rows are in the dataset's order, or reindex it by the dataset's positions"
        )
    return values.astype(np.float64)
