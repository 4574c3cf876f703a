"""Containers with no kind of their own, such as a pandas Index. Each is sent as the array that it holds.

They are known by their methods, so no library is imported.
"""

import math
from collections.abc import Hashable
from typing import Any

import numpy as np

from grader.values.kind import Kind, Packer, Tag, Unpack, packed_opaque
from grader.values.times import Time


class Labelled(np.ndarray):
    """A pandas Series. It can stand for an array or, by its labels, for a dictionary."""

    labels: tuple[Hashable, ...] = ()


class ForeignKind(Kind):
    tags = (Tag.LABELLED,)

    def holds(self, value: Any) -> bool:
        return any(hasattr(type(value), method) for method in ("__array__", "toarray"))

    def pack(self, value: Any, packer: Packer) -> object:
        try:
            if not packer.afford(math.prod(getattr(value, "shape", ()))):
                return packed_opaque(f"{self.describe(value)}, too large to check")
            array = _array_in(value)
        except (TypeError, ValueError, RuntimeError):
            return packed_opaque(self.describe(value))
        if array.ndim == 1 and hasattr(getattr(value, "index", None), "tolist"):
            return [Tag.LABELLED, packer.pack(array), packer.pack(tuple(value.index.tolist()))]
        return packer.pack(array)

    def unpack(self, tag: int, fields: list[Any], unpack: Unpack) -> Any:
        return labelled(*map(unpack, fields))

    def describe(self, value: Any) -> str:
        return f"an object of type {type(value).__name__}"


def labelled(entries: Any, labels: Any) -> Any:
    if isinstance(entries, list) and isinstance(labels, tuple) and {*map(type, labels)} == {str}:
        return dict(zip(labels, entries, strict=True))  # Values of mixed types, which no array holds.
    if not (isinstance(entries, np.ndarray) and isinstance(labels, tuple) and entries.shape == (len(labels),)):
        return entries
    series = entries.view(Labelled)
    series.labels = tuple(label for label in labels if _is_key(label))
    return series


def _is_key(label: Any) -> bool:
    return all(map(_is_key, label)) if isinstance(label, tuple) else isinstance(label, str | int | float | Time)


def _array_in(value: Any) -> np.ndarray:
    if hasattr(type(value), "detach"):  # A tensor, which may carry a gradient, or have a type that NumPy lacks.
        tensor = value.detach().to_dense().resolve_conj().resolve_neg()
        return np.asarray((tensor.double() if tensor.is_floating_point() else tensor).numpy())
    array = np.asarray(value.toarray() if hasattr(type(value), "toarray") else value)
    is_texts = array.dtype.kind == "O" and all(isinstance(entry, str) for entry in array.flat)
    return array.astype(str) if is_texts else array
