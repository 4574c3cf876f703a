"""Values as bounded plain data. Whatever bytes a sandbox sends, `decode` gives a value or a `WireError`."""

from collections.abc import Mapping
from typing import Any

import msgspec

from grader.values.containers import MappingKind, SequenceKind, SetKind
from grader.values.kind import packed_opaque
from grader.values.table import BY_TAG, kind_of_type

MAX_DEPTH = 16
_NODE_COST = 32  # Charged for each item, so that a million empty lists use up the budget too.
_CONTAINERS = (SequenceKind, MappingKind, SetKind)
_SCALARS = frozenset([type(None), bool, int, float, str, bytes])


class WireError(Exception):
    """The bytes are not a value."""


class _Packer:
    def __init__(self, budget: float) -> None:
        self.budget = budget
        self.ancestors: list[Any] = []

    def afford(self, size: int) -> bool:
        if size > self.budget:
            return False
        self.budget -= size
        return True

    def pack(self, value: Any) -> object:
        self.budget -= _NODE_COST
        if self.budget < 0:
            return packed_opaque("too large to check")
        if type(value) is float:
            return value
        kind = kind_of_type(value)
        if not isinstance(kind, _CONTAINERS):
            return kind.pack(value, self)
        name = type(value).__name__
        if len(self.ancestors) >= MAX_DEPTH or any(value is ancestor for ancestor in self.ancestors):
            return packed_opaque(f"a {name} that is nested too deeply, or holds itself")
        if len(value) * _NODE_COST > self.budget:
            return packed_opaque(f"a {name} of {len(value)} items, too large to check")
        self.ancestors.append(value)
        packed = kind.pack(value, self)
        self.ancestors.pop()
        return packed


class _Unpacker:
    depth = 0

    def unpack(self, item: Any) -> Any:
        if type(item) in _SCALARS:
            return item
        if self.depth > MAX_DEPTH + 2:
            raise ValueError("nested too deeply")
        self.depth += 1
        value: Any
        if type(item) is dict:
            value = {str(key): self.unpack(entry) for key, entry in item.items()}
        elif type(item) is list:
            value = BY_TAG[item[0]].unpack(item[0], item[1:], self.unpack)
        else:
            raise TypeError(type(item).__name__)
        self.depth -= 1
        return value


def encode(value: object, budget: float = float("inf")) -> bytes:
    """Parts of `value` that do not fit in `budget` bytes become `Opaque`."""
    return msgspec.msgpack.encode(_Packer(budget).pack(value))


def encode_each(arguments: Mapping[str, object]) -> dict[str, bytes]:
    return {name: encode(value) for name, value in arguments.items()}


def decode(data: bytes) -> Any:
    try:
        return _Unpacker().unpack(msgspec.msgpack.decode(data))
    except (msgspec.MsgspecError, ValueError, TypeError, LookupError, OverflowError, RecursionError) as error:
        raise WireError(f"not a value: {error}") from None


def copied(value: Any) -> Any:
    """`value` as another process would get it."""
    return decode(encode(value))
