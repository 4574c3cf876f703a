"""Values as bounded plain data. Whatever bytes a sandbox sends, `decode` gives data or a `WireError`."""

import numbers
from collections.abc import Mapping
from typing import Any

import msgspec
import numpy as np
from msgspec import Struct

MAX_DEPTH = 16
_LIST, _TUPLE, _ARRAY, _SCALAR, _OPAQUE = range(5)
_DTYPES = {np.dtype(code).str: np.dtype(code) for code in "?bhiqBHIQefdFD"}
_NODE_COST = 32  # Charged for each item, so that a million empty lists use up the budget too.


class WireError(Exception):
    """The bytes are not a value."""


class Opaque(Struct, frozen=True):
    """Stands for something that is not plain data, or is too large to send."""

    description: str


def encode(value: object, budget: float = float("inf")) -> bytes:
    """Parts of `value` that do not fit in `budget` bytes become `Opaque`."""

    def pack(item: Any, depth: int) -> object:
        nonlocal budget
        if (budget := budget - _NODE_COST) < 0:
            return [_OPAQUE, "too large to check"]
        if isinstance(item, np.ndarray | np.generic):
            if item.nbytes > budget:
                return [_OPAQUE, f"an array of shape {item.shape}, too large to check"]
            if item.dtype.str in _DTYPES:
                budget -= item.nbytes
                tag = _ARRAY if isinstance(item, np.ndarray) else _SCALAR
                return [tag, item.dtype.str, item.shape, np.asarray(item).tobytes()]
            return pack(item.astype(float) if item.dtype.kind == "f" else item.tolist(), depth)
        if item is None or isinstance(item, bool):
            return item
        if isinstance(item, numbers.Integral):
            return int(item) if abs(int(item)) < 2**63 else [_OPAQUE, "a huge integer"]
        if isinstance(item, numbers.Real):
            return float(item)
        if isinstance(item, Opaque):
            return [_OPAQUE, item.description]
        if not isinstance(item, str | list | tuple | Mapping):
            return [_OPAQUE, f"an object of type {type(item).__name__}"]
        if depth >= MAX_DEPTH or id(item) in ancestors:
            return [_OPAQUE, f"a {type(item).__name__} that is nested too deeply, or holds itself"]
        if len(item) * _NODE_COST > budget:
            return [_OPAQUE, f"a {type(item).__name__} of {len(item)} items, too large to check"]
        if isinstance(item, str):
            budget -= len(item)
            return printable(item)
        ancestors.add(id(item))
        packed: object
        if isinstance(item, Mapping):
            packed = {printable(str(key)): pack(entry, depth + 1) for key, entry in item.items()}
        else:
            packed = [_TUPLE if isinstance(item, tuple) else _LIST, *(pack(entry, depth + 1) for entry in item)]
        ancestors.remove(id(item))
        return packed

    ancestors: set[int] = set()
    return msgspec.msgpack.encode(pack(value, 0))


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
        if any(size > 2**24 for size in shape):  # An empty array could claim any length.
            raise ValueError("too long an axis")
        array = np.frombuffer(content, _DTYPES[dtype]).reshape(shape).copy()
        return array if tag == _ARRAY else array[()]
    if tag == _OPAQUE:
        return Opaque(str(rest[0])[:200])
    entries = [_unpack(entry, depth + 1) for entry in rest]
    return tuple(entries) if tag == _TUPLE else entries


def printable(text: str) -> str:
    """`text` without lone surrogates, which UTF-8 cannot hold."""
    return text.encode(errors="replace").decode()
