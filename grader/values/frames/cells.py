"""Compares the cells of two columns, whatever their dtypes. All marks for a missing value are equal."""

import math
from collections.abc import Hashable
from typing import Any

import numpy as np

from grader.values.frames.frame import Column
from grader.values.kind import TOLERANCE, shortened
from grader.values.numeric import formatted
from grader.values.times import TimeKind

_MISSING, _NUMBER, _UNKNOWN = -1, -2, -3
_ZERO_MARGIN = 1e-10  # Numbers that are this near to each other are equal, as a zero and its rounding error are.
_COLUMN_SHARE = 0.01  # No number is measured on a smaller scale than this share of its column's median.
_WHOLE = 0.01
_TIME = TimeKind()


class ColumnPair:
    """The cells of both columns as arrays. A cell is a number, or has a code that equal cells share."""

    def __init__(self, actual: Column, expected: Column, tolerance: float, is_label: bool = False) -> None:
        self.actual, self.expected, self.is_label = actual, expected, is_label
        values = [] if _fits_floats(expected) else expected.values or expected.cells()
        known = {key_of(value): code for code, value in enumerate(values)}
        self.first_free_code = len(values)
        self.codes, self.numbers = _encoded(actual, known)
        self.wanted_codes, self.wanted = _encoded(expected, known)
        sizes = np.where(np.isfinite(self.wanted), abs(self.wanted), 0.0)
        floor = _COLUMN_SHARE * np.median(sizes[sizes > 0]) if sizes.any() else 0.0
        self.allowed = np.maximum(tolerance * np.maximum(sizes, floor), _ZERO_MARGIN)
        if tolerance <= TOLERANCE and not np.any(sizes % 1) and sizes.max(initial=0) <= 2**53:
            self.allowed = np.clip(self.allowed, 1e-7, _WHOLE)

    def agree(self, rows: np.ndarray) -> np.ndarray:
        """For each expected row, whether the cell in its row of `rows` is right."""
        found = self.numbers[rows]
        with np.errstate(all="ignore"):
            is_near = (abs(found - self.wanted) <= self.allowed) | (found == self.wanted)
        return np.asarray((self.codes[rows] == self.wanted_codes) & (is_near | (self.wanted_codes != _NUMBER)))

    def ranks(self) -> tuple[np.ndarray, np.ndarray]:
        """An integer for each actual and each expected cell. Cells that may agree get the same one."""
        order = np.flatnonzero(self.wanted_codes == _NUMBER)
        order = order[np.argsort(self.wanted[order])]
        ascending, allowed = self.wanted[order], self.allowed[order]
        with np.errstate(all="ignore"):
            is_apart = np.diff(ascending) > allowed[1:] + allowed[:-1]
            borders = (ascending[1:] / 2 + ascending[:-1] / 2)[is_apart]

        def ranked(codes: np.ndarray, found: np.ndarray) -> np.ndarray:
            return np.where(codes == _NUMBER, self.first_free_code + np.searchsorted(borders, found), codes)

        return ranked(self.codes, self.numbers), ranked(self.wanted_codes, self.wanted)


def key_of(cell: Any) -> Hashable:
    """Equal for cells, or names of columns, that count as equal."""
    if type(cell) is str:
        return cell
    if _TIME.holds(cell):
        return _TIME.plain(cell)
    if isinstance(cell, np.ndarray | np.generic):
        cell = cell.tolist()
    if isinstance(cell, float | complex):
        return None if cell != cell else cell if cell.real.is_integer() else complex(f"{cell:.9g}")
    if isinstance(cell, list | tuple):
        return tuple(map(key_of, cell))
    if isinstance(cell, set | frozenset | dict):
        return frozenset(map(key_of, cell.items() if isinstance(cell, dict) else cell))
    key: Hashable = cell
    return key


def cell_text(cell: Any, digits: int = 4) -> str:
    cell = cell.item() if isinstance(cell, np.generic) else cell
    if cell is None or (isinstance(cell, float) and math.isnan(cell)):
        return "missing"
    if isinstance(cell, str):
        return f'"{cell[:40]}{"…" * (len(cell) > 40)}"'
    if isinstance(cell, bool) or not isinstance(cell, int | float | complex):
        return shortened(cell, 40)
    return formatted(cell, digits)


def _encoded(column: Column, known: dict[Hashable, int]) -> tuple[np.ndarray, np.ndarray]:
    if _fits_floats(column):
        found = column.data.astype(float)
        return np.where(np.isnan(found), _MISSING, _NUMBER), found
    values = column.data.tolist() if column.values is None else [*column.values, None]
    pairs = np.array([_encoded_cell(value, known) for value in values], float).reshape(-1, 2)
    pairs = pairs if column.values is None else pairs[column.data]
    return pairs[:, 0].astype(int), pairs[:, 1]


def _encoded_cell(cell: Any, known: dict[Hashable, int]) -> tuple[int, float]:
    if (key := key_of(cell)) is None:
        return _MISSING, math.nan
    is_short_integer = isinstance(cell, int | np.integer | np.bool_) and abs(int(cell)) <= 2**53
    if is_short_integer or isinstance(cell, float | np.floating):
        return _NUMBER, float(cell)
    return known.get(key, _UNKNOWN), math.nan


def _fits_floats(column: Column) -> bool:
    """A float holds neither a complex number, nor the last digits of a long integer."""
    data = column.data
    if column.values is not None:
        return False
    if data.dtype.kind in "iu" and data.size:
        return max(int(data.max()), -int(data.min())) <= 2**53
    return data.dtype.kind != "c"
