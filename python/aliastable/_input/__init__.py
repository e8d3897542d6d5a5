"""Arguments as people hold them, as the arrays that the extension takes.

`containers.read` converts each argument once, into an array and its keys, and `keys` decides
whether those keys may be dropped. The extension calls these through `convert/readers.rs`.
"""

from .batches import batch
from .integers import indices, is_integer
from .keys import check_columns, check_paired
from .labels import read_labels
from .names import names
from .numbers import shares, uniforms
from .rows import matrix
from .settings import setting
from .subscripts import exclusions, find, lookup, new_weights, subscript
from .weights import dataset_weights, distribution, name_outcome
