"""Values as bounded plain data. Whatever bytes a sandbox sends, `decode` gives data or a `WireError`."""

import numbers
from collections import deque
from collections.abc import Mapping
from typing import Any

import msgspec
import numpy as np
from msgspec import Struct

MAX_DEPTH = 16
_LIST, _TUPLE, _ARRAY, _SCALAR, _OPAQUE = range(5)
_DTYPES = {np.dtype(code).str: np.dtype(code) for code in "?bhiqBHIQefdFD"}
_NUMPY, _CONTAINERS = (np.ndarray, np.generic), (dict, tuple, list, str, deque, Mapping)
_NODE_COST = 32  # Charged for each item, so that a million empty lists use up the budget too.


class WireError(Exception):
    """The bytes are not a value."""


class Opaque(Struct, frozen=True):
    """Stands for something that is not plain data, or is too large to send."""

    description: str


class _Packer:
    def __init__(self, budget: float) -> None:
        self.budget = budget

    def pack(self, item: Any, ancestors: tuple[int, ...]) -> object:
        self.budget -= _NODE_COST
        if self.budget < 0:
            return [_OPAQUE, "too large to check"]
        if isinstance(item, _NUMPY):
            return self._pack_array(item, ancestors)
        if item is None or type(item) in (bool, float):
            return item
        if isinstance(item, _CONTAINERS):
            return self._pack_container(item, ancestors)
        if isinstance(item, numbers.Integral):
            return int(item) if abs(int(item)) < 2**63 else [_OPAQUE, "a huge integer"]
        if isinstance(item, numbers.Real):
            return float(item)
        return [_OPAQUE, item.description if isinstance(item, Opaque) else f"an object of type {type(item).__name__}"]

    def _pack_array(self, item: Any, ancestors: tuple[int, ...]) -> object:
        if item.nbytes > self.budget:
            return [_OPAQUE, f"an array of shape {item.shape}, too large to check"]
        if (dtype := item.dtype.str) not in _DTYPES:
            return self.pack(item.astype(float) if item.dtype.kind == "f" else item.tolist(), ancestors)
        self.budget -= item.nbytes
        return [_ARRAY if isinstance(item, np.ndarray) else _SCALAR, dtype, item.shape, np.asarray(item).tobytes()]

    def _pack_container(self, item: Any, ancestors: tuple[int, ...]) -> object:
        if len(ancestors) >= MAX_DEPTH or id(item) in ancestors:
            return [_OPAQUE, f"a {type(item).__name__} that is nested too deeply, or holds itself"]
        if len(item) * _NODE_COST > self.budget:
            return [_OPAQUE, f"a {type(item).__name__} of {len(item)} items, too large to check"]
        if isinstance(item, str):
            self.budget -= len(item)
            return printable(item)
        ancestors += (id(item),)
        if isinstance(item, (list, tuple, deque)):
            return [_TUPLE if isinstance(item, tuple) else _LIST, *[self.pack(entry, ancestors) for entry in item]]
        return {printable(str(key)): self.pack(entry, ancestors) for key, entry in item.items()}


def encode(value: object, budget: float = float("inf")) -> bytes:
    """Parts of `value` that do not fit in `budget` bytes become `Opaque`."""
    return msgspec.msgpack.encode(_Packer(budget).pack(value, ()))


def encode_each(arguments: Mapping[str, object]) -> dict[str, bytes]:
    return {name: encode(value) for name, value in arguments.items()}


def decode(data: bytes) -> Any:
    try:
        return _unpack(msgspec.msgpack.decode(data), 0)
    except (msgspec.MsgspecError, ValueError, TypeError, LookupError, OverflowError, RecursionError) as error:
        raise WireError(f"not a value: {error}") from None


def _unpack(item: Any, depth: int) -> Any:
    if item is None or type(item) in (bool, int, float, str):
        return item
    if depth > MAX_DEPTH:
        raise ValueError("nested too deeply")
    if type(item) is dict:
        return {str(key): _unpack(entry, depth + 1) for key, entry in item.items()}
    if type(item) is not list:
        raise TypeError(type(item).__name__)
    tag, *rest = item
    if tag in (_ARRAY, _SCALAR):
        dtype, shape, content = rest
        if shape and max(shape) > 2**24:  # An empty array could claim any length.
            raise ValueError("too long an axis")
        array = np.frombuffer(content, _DTYPES[dtype]).reshape(shape).copy()
        return array if tag == _ARRAY else array[()]
    if tag == _OPAQUE:
        return Opaque(str(rest[0])[:200])
    entries = [_unpack(entry, depth + 1) for entry in rest]
    return tuple(entries) if tag == _TUPLE else entries


def printable(text: str) -> str:
    """`text` without lone surrogates, which UTF-8 cannot hold."""
    return text if type(text) is str and text.isascii() else text.encode(errors="replace").decode()
