from collections.abc import Callable, Iterator, Sequence
from typing import Any, Self, SupportsIndex, TypeAlias, TypeVar, final, overload

import numpy as np
from matplotlib.axes import Axes
from numpy.random import BitGenerator, Generator, SeedSequence
from numpy.typing import ArrayLike, DTypeLike, NDArray
from typing_extensions import Buffer, disjoint_base

__version__: str

_Size: TypeAlias = SupportsIndex | tuple[SupportsIndex, ...]
_Seed: TypeAlias = SupportsIndex | SeedSequence
_Positions: TypeAlias = _Seed | Generator | BitGenerator | Stream | None
_Rng: TypeAlias = _Positions | BitSource
_Out = TypeVar("_Out", bound=NDArray[np.integer[Any]])

@final
class Stream:
    position: int
    def __new__(cls, seed: _Seed, *, position: SupportsIndex = 0) -> Self: ...
    def spawn(self, n: SupportsIndex) -> list[Stream]: ...
    @staticmethod
    def _reserve(rng: _Positions, count: int) -> Stream: ...

@final
class BitSource:
    def __new__(cls, read: Callable[[int], Buffer]) -> Self: ...
    @property
    def bits_read(self) -> int: ...

@disjoint_base
class Table:
    @overload
    def sample(
        self,
        size: None = None,
        *,
        rng: _Rng = None,
        dtype: DTypeLike | None = None,
        out: None = None,
        threads: SupportsIndex | None = None,
    ) -> int: ...
    @overload
    def sample(
        self,
        size: _Size,
        *,
        rng: _Rng = None,
        dtype: DTypeLike | None = None,
        out: None = None,
        threads: SupportsIndex | None = None,
    ) -> NDArray[np.integer[Any]]: ...
    @overload
    def sample(
        self,
        size: _Size | None = None,
        *,
        rng: _Rng = None,
        dtype: DTypeLike | None = None,
        out: _Out,
        threads: SupportsIndex | None = None,
    ) -> _Out: ...
    @overload
    def choice(
        self, size: None = None, *, rng: _Rng = None, threads: SupportsIndex | None = None
    ) -> Any: ...
    @overload
    def choice(
        self, size: _Size, *, rng: _Rng = None, threads: SupportsIndex | None = None
    ) -> NDArray[Any]: ...
    def draws(self, *, rng: _Rng = None) -> Iterator[Any]: ...
    @overload
    def lookup(self, u: float) -> int: ...
    @overload
    def lookup(self, u: NDArray[np.float64] | Sequence[float]) -> NDArray[np.int64]: ...
    @property
    def probabilities(self) -> NDArray[np.float64]: ...
    @property
    def labels(self) -> NDArray[Any] | None: ...
    @property
    def nbytes(self) -> int: ...
    def to_bytes(self) -> bytes: ...
    @staticmethod
    def from_bytes(data: Buffer | NDArray[Any], *, labels: Any = None) -> Table: ...
    def plot(self, ax: Axes | None = None) -> Axes: ...
    def __len__(self) -> int: ...

@disjoint_base
class _AliasTable(Table):
    @property
    def accept(self) -> NDArray[np.float64]: ...
    @property
    def alias(self) -> NDArray[np.int64]: ...

@final
class Vose(_AliasTable):
    def __new__(cls, weights: Any, *, labels: Any = None) -> Self: ...

@final
class RobinHood(_AliasTable):
    def __new__(cls, weights: Any, *, labels: Any = None) -> Self: ...

@final
class SquareHistogram(_AliasTable):
    def __new__(cls, weights: Any, *, labels: Any = None) -> Self: ...
    @property
    def bounds(self) -> NDArray[np.float64]: ...

@final
class CondensedTable(Table):
    def __new__(cls, weights: Any, *, labels: Any = None) -> Self: ...

@final
class RowTables:
    def __new__(
        cls, weights: Any, *, indptr: ArrayLike | None = None, indices: ArrayLike | None = None
    ) -> Self: ...
    @overload
    def sample(
        self,
        rows: int | np.integer[Any],
        size: None = None,
        *,
        rng: _Positions = None,
        empty: SupportsIndex | None = None,
        dtype: DTypeLike | None = None,
        out: None = None,
        threads: SupportsIndex | None = None,
    ) -> int: ...
    @overload
    def sample(
        self,
        rows: ArrayLike,
        size: _Size | None = None,
        *,
        rng: _Positions = None,
        empty: SupportsIndex | None = None,
        dtype: DTypeLike | None = None,
        out: NDArray[np.integer[Any]] | None = None,
        threads: SupportsIndex | None = None,
    ) -> NDArray[np.integer[Any]]: ...
    @property
    def nbytes(self) -> int: ...
    def to_bytes(self) -> bytes: ...
    @staticmethod
    def from_bytes(data: Buffer | NDArray[Any]) -> RowTables: ...
    def __len__(self) -> int: ...
