"""SciPy's sparse matrices. They are compared by their entries, whatever their formats, and never made dense for it."""

import math
from typing import Any

import numpy as np
from msgspec import Struct

from grader.model.text import counted
from grader.values.kind import MAX_ROWS, Packer, Preview, Tag, Unpack, WrongKind, packed_opaque
from grader.values.library import SPARSE, LibraryKind, Plain, is_instance
from grader.values.numeric import NumberKind

_NUMBER = NumberKind()
_FORMATS = ("bsr", "coo", "csc", "csr", "dia", "dok", "lil")
_CLASSES = [f"{format}_{family}" for format in _FORMATS for family in ("array", "matrix")]
_MAX_SIDE = 2**31
_SHOWN_COLUMNS = 9


class Sparse(Struct, Plain, frozen=True, eq=False):
    library = SPARSE
    class_name: str
    shape: tuple[int, ...]
    places: np.ndarray  # Of the stored entries in the flattened matrix, in rising order.
    entries: np.ndarray

    def native(self) -> Any:
        import scipy.sparse

        coordinates = np.unravel_index(self.places, self.shape)
        matrix = scipy.sparse.coo_array((self.entries.copy(), coordinates), self.shape)
        return getattr(scipy.sparse, self.class_name)(matrix)

    def flattened(self) -> np.ndarray:
        dense = np.zeros(self.shape, self.entries.dtype)
        dense.flat[self.places] = self.entries
        return dense

    def native_bytes(self) -> int:
        if self.class_name.startswith("dia"):
            rows, columns = np.divmod(self.places, self.shape[-1] or 1)
            return 8 * max(self.shape) * len(np.unique(columns - rows))
        return (128 if self.class_name.startswith("lil") else 8) * max(self.shape)

    def at(self, places: np.ndarray) -> np.ndarray:
        positions = np.searchsorted(self.places, places)
        is_stored = np.append(self.places, -1)[positions] == places
        return np.where(is_stored, np.append(self.entries, 0)[positions], 0)


class SparseKind(LibraryKind):
    tags = (Tag.SPARSE,)

    def holds(self, value: Any) -> bool:
        return isinstance(value, Sparse) or is_instance(value, SPARSE, *_CLASSES)

    def plain(self, value: Any) -> Sparse:
        if isinstance(value, Sparse):
            return value
        matrix = value.tocoo(copy=True)
        matrix.sum_duplicates()
        places = np.ravel_multi_index(getattr(matrix, "coords", None) or (matrix.row, matrix.col), matrix.shape)
        order = np.argsort(places)
        class_name = next(name for name in _CLASSES if is_instance(value, SPARSE, name))
        return Sparse(class_name, tuple(map(int, matrix.shape)), places[order], matrix.data[order])

    def pack_plain(self, value: Sparse, packer: Packer) -> object:
        arrays: list[Any] = [packer.pack(value.places), packer.pack(value.entries)]
        if any(array[0] == Tag.OPAQUE for array in arrays):
            return packed_opaque(f"{self.describe(value)}, too large to check")
        return [Tag.SPARSE, value.class_name, value.shape, *arrays]

    def unpack(self, tag: int, fields: list[Any], unpack: Unpack) -> Sparse:
        class_name, shape, places, entries = *fields[:2], *map(unpack, fields[2:])
        is_shape = len(shape) in (1, 2) and all(type(side) is int and 0 <= side <= _MAX_SIDE for side in shape)
        if class_name not in _CLASSES or not is_shape or not type(places) is type(entries) is np.ndarray:
            raise ValueError("not a sparse matrix")
        if places.dtype != np.int64 or entries.dtype.kind not in "biufc" or places.ndim != 1:
            raise ValueError("not the entries of a sparse matrix")
        bounded = np.concatenate([[-1], places, [math.prod(shape)]])
        if places.shape != entries.shape or not np.all(bounded[:-1] < bounded[1:]):
            raise ValueError("the entries of a sparse matrix are out of place")
        return Sparse(class_name, tuple(shape), places, entries)

    def describe(self, value: Any) -> str:
        return f"a sparse matrix of shape {tuple(value.shape)}"

    def preview(self, value: Any) -> Preview:
        matrix = self.plain(value)
        corner = matrix.at(_corner(matrix))
        description = f"sparse, shape {matrix.shape}, {counted(int(np.count_nonzero(matrix.entries)), 'value')} not 0"
        return Preview(description, _NUMBER.preview(corner).rows, corner.size < math.prod(matrix.shape))

    def read(self, actual: Any, expected: Any) -> Sparse:
        """A dense array with the same entries is right too."""
        if self.holds(actual):
            return self.plain(actual)
        array = _NUMBER.read(actual, expected.entries)
        if array.ndim not in (1, 2):
            raise WrongKind
        places = np.flatnonzero(array)
        return Sparse(expected.class_name, array.shape, places, array.ravel()[places])

    def shape(self, value: Any) -> tuple[int, ...]:
        return tuple(value.shape)

    def agrees(self, actual: Any, expected: Any, tolerance: float, margin: Any) -> bool:
        places = np.union1d(actual.places, expected.places)
        return _NUMBER.agrees(actual.at(places) * 1.0, expected.at(places), tolerance, margin)

    def differences(self, actual: Any, expected: Any, margin: Any) -> list[tuple[int, int]]:
        places = _corner(expected)
        return _NUMBER.differences(actual.at(places) * 1.0, expected.at(places), margin)


def _corner(matrix: Sparse) -> np.ndarray:
    """The places of the entries that a page shows."""
    rows, columns = (1, *matrix.shape)[-2:]
    return np.add.outer(np.arange(min(rows, MAX_ROWS)) * columns, np.arange(min(columns, _SHOWN_COLUMNS)))
