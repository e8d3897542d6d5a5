from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, Generic, Self, SupportsFloat, SupportsIndex, TypeAlias, final, overload

import numpy as np
from _typeshed import StrOrBytesPath
from matplotlib.axes import Axes
from numpy.random import BitGenerator, Generator, SeedSequence
from numpy.typing import ArrayLike, DTypeLike, NDArray
from typing_extensions import Buffer, TypedDict, TypeVar, Unpack, disjoint_base

__all__ = [
    "BitSource",
    "CondensedTable",
    "RobinHood",
    "RowTables",
    "SquareHistogram",
    "Stream",
    "Streams",
    "Table",
    "Urn",
    "Vose",
    "_AliasTable",
    "__version__",
    "_check_count",
    "_connect",
    "_first_fault",
    "_helpers_called",
    "_instructions",
    "_raise_failure",
    "_reserve",
    "_shortcuts",
    "_symbols",
    "_turn_exit_guard_off",
    "sample",
]
__version__: str
_instructions: str
_shortcuts: list[str]

_Size: TypeAlias = SupportsIndex | tuple[SupportsIndex, ...]
_Seed: TypeAlias = SupportsIndex | Sequence[int] | NDArray[np.integer[Any]] | SeedSequence
_Positions: TypeAlias = _Seed | Generator | BitGenerator | Stream | None
_Sources: TypeAlias = _Positions | Streams
_Rng: TypeAlias = _Positions | BitSource
_Name: TypeAlias = int | np.integer[Any] | str | bytes
_Threads: TypeAlias = SupportsIndex | None
_Integers: TypeAlias = NDArray[np.integer[Any]]
_Out = TypeVar("_Out", bound=_Integers)
_Key = TypeVar("_Key")
_Label = TypeVar("_Label", default=Any)
_Label_co = TypeVar("_Label_co", covariant=True, default=Any)

class _Choice(TypedDict, total=False):
    threads: _Threads

class _Draw(_Choice, total=False):
    dtype: DTypeLike | None

class _UrnChoice(_Choice, total=False):
    replace: bool
    exclude: Any

class _UrnDraw(_UrnChoice, _Draw): ...

class _RowDraw(_Draw, total=False):
    empty: SupportsIndex | None

class _OneShotDraw(_Draw, total=False):
    log: bool
    replace: bool
    temperature: ArrayLike | None
    top_k: ArrayLike | None
    top_p: ArrayLike | None
    min_p: ArrayLike | None

def _connect(functions: dict[str, Any]) -> None: ...
def _check_count(count: SupportsIndex) -> None: ...
def _helpers_called() -> int: ...
def _turn_exit_guard_off() -> None: ...
def _symbols() -> list[tuple[str, int]]: ...
def _raise_failure() -> None: ...
def _reserve(rng: _Positions, count: int) -> Stream: ...
def _first_fault(values: NDArray[Any], log: bool) -> tuple[int, str] | None: ...

@final
class Stream:
    position: int
    def __new__(cls, seed: _Seed, *, position: SupportsIndex = 0) -> Self: ...
    @overload
    def child(self, name: _Name, /, *names: _Name) -> Stream: ...
    @overload
    def child(self, name: Any, /, *names: Any) -> Streams: ...
    def _hand_over(self) -> Any: ...
    def spawn(self, n: SupportsIndex) -> list[Stream]: ...
    def __copy__(self) -> Stream: ...
    def __deepcopy__(self, _memo: object) -> Stream: ...

@final
class Streams:
    position: int
    def __new__(cls, state: Any) -> Self: ...
    def child(self, *names: Any) -> Streams: ...
    def _hand_over(self) -> Any: ...
    def __len__(self, /) -> int: ...
    def __copy__(self) -> Streams: ...
    def __deepcopy__(self, _memo: object) -> Streams: ...

@final
class BitSource:
    def __new__(cls, read: Callable[[int], Buffer]) -> Self: ...
    @property
    def bits_read(self) -> int: ...

@disjoint_base
class Table(Generic[_Label_co]):
    @classmethod
    def __class_getitem__(cls, key: Any, /) -> Any: ...
    @overload
    def sample(
        self, size: None = None, *, rng: _Rng = None, out: None = None, **rest: Unpack[_Draw]
    ) -> int: ...
    @overload
    def sample(
        self,
        size: _Size | None = None,
        *,
        rng: _Rng | Streams = None,
        out: _Out,
        **rest: Unpack[_Draw],
    ) -> _Out: ...
    @overload
    def sample(
        self,
        size: _Size | None = None,
        *,
        rng: _Rng | Streams = None,
        out: None = None,
        **rest: Unpack[_Draw],
    ) -> _Integers: ...
    @overload
    def choice(
        self, size: None = None, *, rng: _Rng = None, **rest: Unpack[_Choice]
    ) -> _Label_co: ...
    @overload
    def choice(
        self, size: _Size | None = None, *, rng: _Rng | Streams = None, **rest: Unpack[_Choice]
    ) -> NDArray[Any]: ...
    def draws(self, *, rng: _Rng = None) -> Iterator[_Label_co]: ...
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
    def save(self, path: StrOrBytesPath) -> None: ...
    @staticmethod
    def load(path: StrOrBytesPath, *, labels: Any = None, mmap: bool = False) -> Table: ...
    def plot(self, ax: Axes | None = None) -> Axes: ...
    def __len__(self, /) -> int: ...

@disjoint_base
class _AliasTable(Table[_Label_co]):
    @property
    def accept(self) -> NDArray[np.float64]: ...
    @property
    def alias(self) -> NDArray[np.int64]: ...

@final
class Vose(_AliasTable[_Label_co]):
    @overload
    def __new__(
        cls, weights: Mapping[_Key, Any], *, labels: None = None, log: bool = False
    ) -> Vose[_Key]: ...
    @overload
    def __new__(
        cls, weights: Sequence[Any] | NDArray[Any], *, labels: None = None, log: bool = False
    ) -> Vose[int]: ...
    @overload
    def __new__(cls, weights: Any, *, labels: Iterable[_Key], log: bool = False) -> Vose[_Key]: ...
    @overload
    def __new__(cls, weights: Any, *, labels: Any = None, log: bool = False) -> Vose[Any]: ...

@final
class RobinHood(_AliasTable[_Label_co]):
    @overload
    def __new__(
        cls, weights: Mapping[_Key, Any], *, labels: None = None, log: bool = False
    ) -> RobinHood[_Key]: ...
    @overload
    def __new__(
        cls, weights: Sequence[Any] | NDArray[Any], *, labels: None = None, log: bool = False
    ) -> RobinHood[int]: ...
    @overload
    def __new__(
        cls, weights: Any, *, labels: Iterable[_Key], log: bool = False
    ) -> RobinHood[_Key]: ...
    @overload
    def __new__(cls, weights: Any, *, labels: Any = None, log: bool = False) -> RobinHood[Any]: ...

@final
class SquareHistogram(_AliasTable[_Label_co]):
    @overload
    def __new__(
        cls, weights: Mapping[_Key, Any], *, labels: None = None, log: bool = False
    ) -> SquareHistogram[_Key]: ...
    @overload
    def __new__(
        cls, weights: Sequence[Any] | NDArray[Any], *, labels: None = None, log: bool = False
    ) -> SquareHistogram[int]: ...
    @overload
    def __new__(
        cls, weights: Any, *, labels: Iterable[_Key], log: bool = False
    ) -> SquareHistogram[_Key]: ...
    @overload
    def __new__(
        cls, weights: Any, *, labels: Any = None, log: bool = False
    ) -> SquareHistogram[Any]: ...
    @property
    def bounds(self) -> NDArray[np.float64]: ...

@final
class CondensedTable(Table[_Label_co]):
    @overload
    def __new__(
        cls, weights: Mapping[_Key, Any], *, labels: None = None, log: bool = False
    ) -> CondensedTable[_Key]: ...
    @overload
    def __new__(
        cls, weights: Sequence[Any] | NDArray[Any], *, labels: None = None, log: bool = False
    ) -> CondensedTable[int]: ...
    @overload
    def __new__(
        cls, weights: Any, *, labels: Iterable[_Key], log: bool = False
    ) -> CondensedTable[_Key]: ...
    @overload
    def __new__(
        cls, weights: Any, *, labels: Any = None, log: bool = False
    ) -> CondensedTable[Any]: ...

@final
class RowTables:
    def __new__(
        cls,
        weights: Any,
        *,
        indptr: ArrayLike | None = None,
        indices: ArrayLike | None = None,
        log: bool = False,
    ) -> Self: ...
    @overload
    def sample(
        self,
        rows: int | np.integer[Any],
        size: None = None,
        *,
        rng: _Positions = None,
        out: None = None,
        **rest: Unpack[_RowDraw],
    ) -> int: ...
    @overload
    def sample(
        self,
        rows: ArrayLike,
        size: _Size | None = None,
        *,
        rng: _Sources = None,
        out: _Integers | None = None,
        **rest: Unpack[_RowDraw],
    ) -> _Integers: ...
    def sample_distinct(
        self, rows: ArrayLike, k: SupportsIndex, *, rng: _Sources = None, **rest: Unpack[_Draw]
    ) -> tuple[NDArray[np.int64], _Integers]: ...
    def walks(
        self,
        starts: ArrayLike,
        length: SupportsIndex,
        *,
        p: float = 1,
        q: float = 1,
        rng: _Sources = None,
        out: _Integers | None = None,
        **rest: Unpack[_Draw],
    ) -> _Integers: ...
    @property
    def nbytes(self) -> int: ...
    def to_bytes(self) -> bytes: ...
    @staticmethod
    def from_bytes(data: Buffer | NDArray[Any]) -> RowTables: ...
    def save(self, path: StrOrBytesPath) -> None: ...
    @staticmethod
    def load(path: StrOrBytesPath, *, mmap: bool = False) -> RowTables: ...
    def __len__(self, /) -> int: ...

@final
class Urn(Generic[_Label]):
    @classmethod
    def __class_getitem__(cls, key: Any, /) -> Any: ...
    @overload
    def __new__(cls, weights: Mapping[_Key, Any], *, labels: None = None) -> Urn[_Key]: ...
    @overload
    def __new__(cls, weights: Sequence[Any] | NDArray[Any], *, labels: None = None) -> Urn[int]: ...
    @overload
    def __new__(cls, weights: Any, *, labels: Iterable[_Key]) -> Urn[_Key]: ...
    @overload
    def __new__(cls, weights: Any, *, labels: Any = None) -> Urn[Any]: ...
    @overload
    def sample(
        self,
        size: None = None,
        *,
        rng: _Positions = None,
        out: None = None,
        **rest: Unpack[_UrnDraw],
    ) -> int: ...
    @overload
    def sample(
        self,
        size: _Size | None = None,
        *,
        rng: _Sources = None,
        out: _Out,
        **rest: Unpack[_UrnDraw],
    ) -> _Out: ...
    @overload
    def sample(
        self,
        size: _Size | None = None,
        *,
        rng: _Sources = None,
        out: None = None,
        **rest: Unpack[_UrnDraw],
    ) -> _Integers: ...
    @overload
    def choice(
        self, size: None = None, *, rng: _Positions = None, **rest: Unpack[_UrnChoice]
    ) -> _Label: ...
    @overload
    def choice(
        self, size: _Size | None = None, *, rng: _Sources = None, **rest: Unpack[_UrnChoice]
    ) -> NDArray[Any]: ...
    @overload
    def quantile(self, u: float) -> int: ...
    @overload
    def quantile(self, u: NDArray[Any] | Sequence[float]) -> NDArray[np.int64]: ...
    @property
    def total(self) -> float: ...
    @property
    def min_weight(self) -> float: ...
    @property
    def weights(self) -> NDArray[np.float64]: ...
    @property
    def labels(self) -> NDArray[Any] | None: ...
    @property
    def nbytes(self) -> int: ...
    @overload
    def __getitem__(self, key: list[Any] | NDArray[Any] | slice, /) -> NDArray[np.float64]: ...  # type: ignore[overload-overlap]
    @overload
    def __getitem__(self, key: _Label | np.integer[Any], /) -> float: ...
    @overload
    def __getitem__(self, key: object, /) -> Any: ...
    def extend(self, weights: Any, *, labels: Any = None) -> None: ...
    def __delitem__(self, key: object, /) -> None: ...
    def __contains__(self, key: object, /) -> bool: ...
    def __setitem__(self, key: object, value: ArrayLike | SupportsFloat, /) -> None: ...
    def __len__(self, /) -> int: ...

@overload
def sample(
    weights: Sequence[float],
    size: None = None,
    *,
    rng: _Positions = None,
    out: None = None,
    **rest: Unpack[_OneShotDraw],
) -> int: ...
@overload
def sample(
    weights: Any,
    size: _Size,
    *,
    rng: _Sources = None,
    out: _Integers | None = None,
    **rest: Unpack[_OneShotDraw],
) -> _Integers: ...
@overload
def sample(
    weights: Any,
    size: None = None,
    *,
    rng: _Sources = None,
    out: _Integers | None = None,
    **rest: Unpack[_OneShotDraw],
) -> Any: ...
