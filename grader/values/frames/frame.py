"""The plain form of a table, and the instructor's rules for comparing one."""

from collections.abc import Hashable
from typing import Any

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from grader.values.foreign import labelled
from grader.values.frames.to_pandas import to_pandas
from grader.values.handles import mapped
from grader.values.kind import Opaque
from grader.values.library import PANDAS, Plain

MISSING = -1
SERIES_VALUES = "values"  # Stands for the one column of a Series in `row_order`.
_MAX_TEXT_ARRAY = 2**24


class TableRules(Struct, frozen=True):
    """`Assignment.exercise` describes these."""

    row_order: bool | tuple[str, ...] = True
    column_order: bool = False
    index: bool | None = None

    @classmethod
    def of(cls, row_order: Any, column_order: Any, index: Any) -> "TableRules":
        """From the options as an instructor writes them."""
        if not isinstance(row_order, bool):
            row_order = tuple(row_order) if isinstance(row_order, list | tuple) else (row_order,)
            if not row_order or not all(isinstance(name, str) for name in row_order):
                raise TypeError(
                    "row_order must be True, False, or the names of the columns that the rows are sorted by"
                )
        if not isinstance(column_order, bool) or not isinstance(index, bool | None):
            raise TypeError("column_order and index must be True or False")
        return cls(row_order, column_order, index)


DEFAULT_RULES = TableRules()


class Column(Struct, frozen=True, eq=False):
    """A column, or a level of an index. With `values`, `data` holds each cell's position in them, or `MISSING`."""

    name: Any
    dtype: str
    data: np.ndarray
    values: list[Any] | None = None

    def cells(self, rows: Any = slice(None)) -> list[Any]:
        entries: list[Any] = self.data[rows].tolist()
        return entries if self.values is None else [None if at == MISSING else self.values[at] for at in entries]

    @classmethod
    def counting(cls, rows: int) -> "Column":
        return cls(None, "range", np.arange(rows))


class Frame(Struct, Plain, frozen=True, eq=False):
    library = PANDAS
    columns: tuple[Column, ...]
    index: tuple[Column, ...]
    is_series: bool = False
    header_names: tuple[Hashable, ...] = (None,)  # One for each level of the columns' names.
    frequency: str = ""  # Of an index of times.
    rules: TableRules = DEFAULT_RULES  # They count only in an expected value.

    @property
    def length(self) -> int:
        return len(self.index[0].data)

    @property
    def shape(self) -> tuple[int, ...]:
        return (self.length,) if self.is_series else (self.length, len(self.columns))

    @property
    def has_labels(self) -> bool:
        """False for the row numbers that pandas gives to a table with no index of its own."""
        first, *others = self.index
        return bool(others) or first.name is not None or first.values is not None or first.data.dtype.kind not in "iu"

    def native(self) -> Any:
        return to_pandas(self)

    def flattened(self) -> Any:
        array = self._array()
        if not self.is_series or isinstance(array, Opaque):
            return array
        levels = [level.cells() for level in self.index]
        return labelled(array, tuple(zip(*levels, strict=True) if levels[1:] else levels[0]))

    def native_bytes(self) -> int:
        """A long text is sent once, however many cells hold it."""
        total = 0
        for column in (*self.columns, *self.index):
            if column.values:
                lengths = np.array([len(value) if isinstance(value, str) else 0 for value in column.values] + [0])
                total += int(lengths[column.data].sum())
        return total

    def _array(self) -> Any:
        """Cells of mixed types, which no array holds, give lists."""
        if self.columns and all(column.values is None for column in self.columns):
            return np.column_stack([column.data for column in self.columns]).reshape(self.shape)
        values = [value for column in self.columns for value in column.values or [0]]
        rows = [list(row) for row in zip(*(column.cells() for column in self.columns), strict=True)]
        cells = [cell for row in rows for cell in row]
        if all(isinstance(cell, int | float | np.number | np.bool_) for cell in cells):
            return np.array(cells).reshape(self.shape)
        if all(isinstance(cell, str) for cell in cells):
            width = max(len(value) for value in values if isinstance(value, str))
            fits = len(cells) * width <= _MAX_TEXT_ARRAY
            return np.array(cells).reshape(self.shape) if fits else Opaque("too large to check")
        return cells if self.is_series else rows


def with_rules(value: Any, rules: TableRules) -> Any:
    """`value`, with these rules on each of its tables."""
    if rules == DEFAULT_RULES:
        return value
    return mapped(value, lambda part: replace(part, rules=rules) if isinstance(part, Frame) else part)
