"""Arguments as people hold them, as the arrays that the extension takes.

`containers.read` converts each argument once, into an array and its keys, and `keys` decides
whether those keys may be dropped. The extension calls these through `convert/readers.rs`.
"""

from .batches import batch
from .integers import indices, is_integer
from .keys import check_columns, check_paired
from .labels import (
    as_stored,
    check_brought,
    fit_labels,
    label_items,
    pack_labels,
    read_labels,
    show,
)
from .names import names
from .numbers import shares, uniforms
from .rows import matrix
from .settings import setting
from .subscripts import check_written, exclusions, marked, new_weights, subscript
from .weights import dataset_weights, distribution, name_outcome
