"""Sequences and mappings, which are compared part by part, and sets."""

import numbers
from collections.abc import Collection, Hashable, Mapping, Sequence, Set, ValuesView
from typing import Any

import numpy as np

from grader.model.text import counted
from grader.values.foreign import Labelled
from grader.values.kind import MAX_COLUMNS, Kind, Packer, Preview, Tag, Unpack, WrongKind, shortened
from grader.values.library import flattened
from grader.values.numeric import NumberListKind, checked_shape

_NUMBER_LIST = NumberListKind()


class SequenceKind(Kind):
    """Lists and tuples, and arrays of text."""

    tags = (Tag.LIST, Tag.TUPLE, Tag.TEXTS)

    def holds(self, value: Any) -> bool:
        return isinstance(value, Sequence | ValuesView)

    def narrowed(self, value: Any) -> Kind:
        is_numbers = isinstance(value, list) and all(isinstance(entry, numbers.Complex | np.bool_) for entry in value)
        return _NUMBER_LIST if is_numbers else self

    def pack(self, value: Any, packer: Packer) -> object:
        return [Tag.TUPLE if isinstance(value, tuple) else Tag.LIST, *map(packer.pack, value)]

    def unpack(self, tag: int, fields: list[Any], unpack: Unpack) -> Any:
        if tag == Tag.TEXTS:
            shape, *texts = fields
            if not all(type(text) is str for text in texts) or len(texts) * max(map(len, texts), default=0) > 2**24:
                raise ValueError("not an array of text")
            return np.array(texts, str).reshape(checked_shape(shape))
        entries = [unpack(entry) for entry in fields]
        return tuple(entries) if tag == Tag.TUPLE else entries

    def describe(self, value: Any) -> str:
        return f"a {'tuple' if isinstance(value, tuple) else 'list'} of {counted(len(value), 'value')}"

    def parts(self, value: Any) -> dict[Hashable, Any]:
        is_texts = isinstance(value, np.ndarray) and value.dtype.kind == "U"
        return dict(enumerate(value.tolist() if is_texts else value))

    def read(self, actual: Any, expected: Any) -> dict[Hashable, Any]:
        actual = actual if isinstance(actual, list | tuple) else flattened(actual)
        if not _is_ordered(actual) or len(actual) != len(expected):
            raise WrongKind
        return self.parts(actual)


class MappingKind(Kind):
    tags = (Tag.MAPPING,)

    def holds(self, value: Any) -> bool:
        return isinstance(value, Mapping)

    def pack(self, value: Any, packer: Packer) -> object:
        if all(type(key) is str and key.isascii() and len(key) < 30 for key in value):  # The usual case, and faster.
            return {key: packer.pack(entry) for key, entry in value.items()}
        return [Tag.MAPPING, [packer.pack(_plain(key)) for key in value], [*map(packer.pack, value.values())]]

    def unpack(self, tag: int, fields: list[Any], unpack: Unpack) -> dict[Hashable, Any]:
        keys, entries = fields
        return dict(zip(_unpacked_keys(keys, unpack), map(unpack, entries), strict=True))

    def describe(self, value: Any) -> str:
        return "a dictionary"

    def parts(self, value: Any) -> Mapping[Hashable, Any]:
        mapping: Mapping[Hashable, Any] = value
        return mapping

    def read(self, actual: Any, expected: Any) -> Mapping[Hashable, Any]:
        actual = flattened(actual)
        if isinstance(actual, Labelled) and len(set(actual.labels)) == len(actual):
            return dict(zip(actual.labels, actual.tolist(), strict=True))
        if not isinstance(actual, dict):
            raise WrongKind
        return actual


class SetKind(Kind):
    tags = (Tag.SET, Tag.FROZEN_SET)

    def holds(self, value: Any) -> bool:
        return isinstance(value, Set)

    def pack(self, value: Any, packer: Packer) -> object:
        """The keys of a dictionary are a set with an order, so they go as a list, which can stand for either."""
        if not isinstance(value, set | frozenset):
            return [Tag.LIST, *map(packer.pack, value)]
        members = sorted(map(_plain, value), key=_order)  # So that equal sets give equal bytes.
        return [Tag.FROZEN_SET if isinstance(value, frozenset) else Tag.SET, *map(packer.pack, members)]

    def unpack(self, tag: int, fields: list[Any], unpack: Unpack) -> Any:
        members = _unpacked_keys(fields, unpack)
        return frozenset(members) if tag == Tag.FROZEN_SET else set(members)

    def describe(self, value: Any) -> str:
        return f"a set of {counted(len(value), 'value')}"

    def preview(self, value: Any) -> Preview:
        shown = [shortened(member) for member in sorted(value, key=_order)[:MAX_COLUMNS]]
        return Preview(self.describe(value), [shown], len(value) > MAX_COLUMNS)

    def read(self, actual: Any, expected: Any) -> Any:
        """A list or an array stands for a set if nothing is in it twice."""
        if isinstance(actual, set | frozenset):
            return actual
        actual = flattened(actual)
        try:
            if _is_ordered(actual) and len(members := {*_hashed([*map(_plain, actual)])}) == len(actual):
                return members
        except (TypeError, ValueError):
            pass
        raise WrongKind

    def agrees(self, actual: Any, expected: Any, tolerance: float, margin: Any) -> bool:
        if len(actual) != len(expected):
            return False
        pairs = zip(sorted(actual - expected, key=_order), sorted(expected - actual, key=_order), strict=True)
        return all(_members_agree(*pair, tolerance) for pair in pairs)

    def differences(self, actual: Any, expected: Any, margin: Any) -> list[tuple[int, int]]:
        shown = sorted(actual, key=_order)[:MAX_COLUMNS]
        return [(0, column) for column, member in enumerate(shown) if member not in expected]


def _is_ordered(value: Any) -> bool:
    return isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.ndim > 0)


def _plain(key: Any) -> Any:
    """NumPy's scalars as Python's, which are equal to them and print plainly."""
    if isinstance(key, tuple):
        return tuple(map(_plain, key))
    return key.item() if isinstance(key, np.generic) and key.dtype.kind not in "Mm" else key


def _unpacked_keys(fields: list[Any], unpack: Unpack) -> Collection[Hashable]:
    """A key of a class of the student's own may have been sent as a list."""
    keys = (unpack(field) for field in fields)
    return _hashed([key if isinstance(key, Hashable) else shortened(key) for key in keys])


def _hashed(keys: list[Hashable]) -> list[Hashable]:
    """Many different keys with one hash would take quadratic time to put in a set."""
    if len(keys) > 1000 and len({*map(repr, keys)}) - len({*map(hash, keys)}) > max(1000, len(keys) // 50):
        raise ValueError("too many keys have one hash")
    return keys


def _order(member: Any) -> tuple[Any, ...]:
    """A sort key for members of any type. Floats that are nearly equal get the same one."""
    if isinstance(member, tuple | frozenset):
        inner = map(_order, member)
        return 2, *(inner if isinstance(member, tuple) else sorted(inner))
    if isinstance(member, int):
        return 0, member, 0
    if isinstance(member, float | complex):
        return 0, round(member.real, 6), round(member.imag, 6)
    return 1, repr(member)


def _members_agree(actual: Any, expected: Any, tolerance: float) -> bool:
    if isinstance(expected, tuple) and isinstance(actual, tuple) and len(actual) == len(expected):
        return all(_members_agree(*pair, tolerance) for pair in zip(actual, expected, strict=True))
    if isinstance(expected, float | complex) and isinstance(actual, float | complex):
        return abs(actual - expected) <= tolerance * max(abs(expected), 1e-9)
    return bool(actual == expected)
