"""The base class of a kind of value. `table.py` lists the kinds."""

from collections.abc import Callable, Hashable, Mapping
from enum import IntEnum
from typing import Any, Protocol

from msgspec import Struct

TOLERANCE = 1e-4  # Accepts float32 and an epsilon of 1e-7 in a logarithm. The nearest wrong answer seen is 2e-2 away.
MAX_ROWS, MAX_COLUMNS = 6, 20
Unpack = Callable[[Any], Any]


class Tag(IntEnum):
    """The first field of a packed value. Kits store these numbers, so only add to them."""

    LIST, TUPLE, ARRAY, SCALAR, OPAQUE, COMPLEX, LARGE_INTEGER, MAPPING, SET, FROZEN_SET, TEXTS, LABELLED = range(12)
    HANDLE = 12
    FRAME, TENSOR, SPARSE, TIME, INTERVAL, TORCH_OPTION = range(13, 19)


class Opaque(Struct, frozen=True):
    """Stands for something that is not a value, or is too large to send."""

    description: str


class Preview(Struct, frozen=True):
    """A value, cut down to what fits on a page."""

    description: str
    rows: list[list[str]] = []
    cropped: bool = False


class Packer(Protocol):
    def pack(self, value: Any) -> object: ...

    def afford(self, size: int) -> bool:
        """Take `size` bytes from the budget, if it has that many."""


class WrongKind(Exception):
    """A value cannot be read as the kind that is expected."""


class Kind:
    tags: tuple[Tag, ...] = ()

    def holds(self, value: Any) -> bool:
        """The answer must be the same for all values of one type."""
        raise NotImplementedError

    def narrowed(self, value: Any) -> "Kind":
        """The kind that compares `value`, where its contents decide that."""
        return self

    def plain(self, value: Any) -> Any:
        """`value` in the form that is compared, which needs no library but NumPy."""
        return value

    def pack(self, value: Any, packer: Packer) -> object:
        """Something that MessagePack can hold: a plain scalar or dictionary, or a list that starts with a tag."""
        raise NotImplementedError

    def unpack(self, tag: int, fields: list[Any], unpack: Unpack) -> Any:
        """The fields come from a sandbox. If they are malformed, raise ValueError, TypeError or LookupError."""
        raise NotImplementedError

    def describe(self, value: Any) -> str:
        raise NotImplementedError

    def preview(self, value: Any) -> Preview:
        return Preview(self.describe(value))

    def parts(self, value: Any) -> Mapping[Hashable, Any] | None:
        """The parts that are compared one by one, or None for a value that is compared as a whole."""
        return None

    def read(self, actual: Any, expected: Any) -> Any:
        """`actual` in the form of `expected`, whatever container it came in. Raises `WrongKind`."""
        raise WrongKind

    def shape(self, value: Any) -> tuple[int, ...]:
        return ()

    def agrees(self, actual: Any, expected: Any, tolerance: float, margin: Any) -> bool:
        """`actual` has been read, and has the right shape. `margin` is how far rounding may move each entry."""
        return bool(actual == expected)

    def differences(self, actual: Any, expected: Any, margin: Any) -> list[tuple[int, int]]:
        """The row and column of each wrong entry in the preview of `actual`."""
        return []


def packed_opaque(description: str) -> object:
    return [Tag.OPAQUE, description]


def shortened(value: Any, width: int = 60) -> str:
    text = repr(value)
    return text if len(text) <= width else text[: width - 1] + "…"
