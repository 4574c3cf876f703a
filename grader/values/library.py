"""Values of pandas, SciPy and torch. Each has a plain form, which is sent, compared and shown without its library."""

import math
import sys
from collections.abc import Iterable
from typing import Any, ClassVar

import numpy as np

from grader.values.kind import Kind, Opaque, Packer, packed_opaque

PANDAS, SPARSE, TORCH = LIBRARIES = ("pandas", "scipy.sparse", "torch")
MAX_FLATTENED = 2**22  # Entries.


class Plain:
    """The plain form of a library's value."""

    __slots__ = ()
    library: ClassVar[str]

    def native(self) -> Any:
        """The library's own object. This imports the library."""
        raise NotImplementedError

    def flattened(self) -> Any:
        """The array that it stands for where no such value is expected."""
        return self

    def native_bytes(self) -> int:
        """The memory that `native` needs, where that can be far more than was sent."""
        return 0


class LibraryKind(Kind):
    """It holds both the library's objects and their plain forms."""

    def pack(self, value: Any, packer: Packer) -> object:
        try:
            return self.pack_plain(self.plain(value), packer)
        except (TypeError, ValueError, RuntimeError, OverflowError):
            return packed_opaque(f"an object of type {type(value).__name__}")

    def pack_plain(self, value: Any, packer: Packer) -> object:
        raise NotImplementedError


def is_instance(value: Any, library: str, *classes: str) -> bool:
    """A library that has not been imported has no instances."""
    found = (getattr(sys.modules.get(library), name, None) for name in classes)
    return any(isinstance(cls, type) and isinstance(value, cls) for cls in found)


def flattened(value: Any) -> Any:
    """`value`, with arrays in place of tables and sparse matrices, also inside lists and tuples."""
    if not isinstance(value, Plain | list | tuple) or not (found := [*_plain_parts(value)]):
        return value
    if isinstance(value, np.ndarray):
        return np.asarray(value)
    if sum(math.prod(max(side, 1) for side in part.shape) for part in found) > MAX_FLATTENED:
        return Opaque("too large to check")
    return value.flattened() if isinstance(value, Plain) else type(value)(map(flattened, value))


def _plain_parts(value: Any) -> Iterable[Any]:
    if isinstance(value, Plain) and hasattr(value, "shape"):
        yield value
    elif type(value) in (list, tuple):
        for part in value:
            if type(part) is not float:
                yield from _plain_parts(part)
