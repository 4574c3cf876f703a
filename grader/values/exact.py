"""None, text and bytes, which must be equal to be right, and objects that cannot be sent as values."""

from typing import Any

import numpy as np

from grader.model.text import printable
from grader.values.kind import Kind, Opaque, Packer, Preview, Tag, Unpack, WrongKind, packed_opaque, shortened
from grader.values.library import flattened


class NoneKind(Kind):
    def holds(self, value: Any) -> bool:
        return value is None

    def pack(self, value: Any, packer: Packer) -> object:
        return None

    def describe(self, value: Any) -> str:
        return "None"

    def read(self, actual: Any, expected: Any) -> None:
        if actual is not None:
            raise WrongKind


class TextKind(Kind):
    def holds(self, value: Any) -> bool:
        return isinstance(value, str | bytes | bytearray)

    def pack(self, value: Any, packer: Packer) -> object:
        if not packer.afford(len(value)):
            return packed_opaque(f"{self.describe(value)} of length {len(value)}, too large to check")
        return printable(value) if isinstance(value, str) else bytes(value)

    def describe(self, value: Any) -> str:
        return "text" if isinstance(value, str) else "bytes"

    def preview(self, value: Any) -> Preview:
        return Preview(self.describe(value), [[shortened(value[:300], 300)]], len(value) > 298)

    def read(self, actual: Any, expected: Any) -> Any:
        actual = flattened(actual)
        if isinstance(actual, np.ndarray) and actual.size == 1:
            actual = actual.item()
        if not isinstance(actual, str if isinstance(expected, str) else bytes):
            raise WrongKind
        return actual


class OpaqueKind(Kind):
    """It holds anything, so it comes last in the table."""

    tags = (Tag.OPAQUE,)

    def holds(self, value: Any) -> bool:
        return True

    def pack(self, value: Any, packer: Packer) -> object:
        return packed_opaque(self.describe(value))

    def unpack(self, tag: int, fields: list[Any], unpack: Unpack) -> Opaque:
        return Opaque(str(fields[0])[:200])

    def describe(self, value: Any) -> str:
        return value.description if isinstance(value, Opaque) else f"an object of type {type(value).__name__}"

    def read(self, actual: Any, expected: Any) -> Any:
        if not isinstance(actual, Opaque):
            raise WrongKind
        return actual
