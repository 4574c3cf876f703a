"""How a table is sent, compared and shown."""

from typing import Any

import numpy as np
from msgspec.structs import astuple, replace

from grader.model.text import counted
from grader.values.frames.cells import cell_text
from grader.values.frames.frame import MISSING, Column, Frame, TableRules
from grader.values.frames.from_pandas import from_pandas
from grader.values.frames.layout import read_frame
from grader.values.frames.matching import Matching
from grader.values.kind import MAX_ROWS, TOLERANCE, Opaque, Packer, Preview, Tag, Unpack, packed_opaque
from grader.values.library import PANDAS, LibraryKind, is_instance

_SHOWN_COLUMNS = 9
_MAX_COLUMNS = 2000


class FrameKind(LibraryKind):
    tags = (Tag.FRAME,)

    def holds(self, value: Any) -> bool:
        return isinstance(value, Frame) or is_instance(value, PANDAS, "DataFrame", "Series")

    def plain(self, value: Any) -> Frame:
        return value if isinstance(value, Frame) else from_pandas(value)

    def pack(self, value: Any, packer: Packer) -> object:
        columns = value.shape[1] if value.shape[1:] else 1
        if columns > _MAX_COLUMNS or not packer.afford(value.shape[0] * columns):
            return packed_opaque(f"{self.describe(value)}, too large to check")
        return super().pack(value, packer)

    def pack_plain(self, value: Frame, packer: Packer) -> object:
        columns: list[Any] = [[*map(packer.pack, astuple(column))] for column in (*value.index, *value.columns)]
        details = value.is_series, len(value.index), value.header_names, value.frequency, astuple(value.rules)
        packed: Any = packer.pack(details)
        parts = [packed, *(part for _, _, *cells in columns for part in cells if part)]
        if any(part[0] == Tag.OPAQUE for part in parts) or not packer.afford(0):
            return packed_opaque(f"{self.describe(value)}, too large to check")
        return [Tag.FRAME, packed, *columns]

    def unpack(self, tag: int, fields: list[Any], unpack: Unpack) -> Frame:
        is_series, levels, header_names, frequency, rules = unpack(fields[0])
        if type(levels) is not int or not 0 < levels < len(fields) <= _MAX_COLUMNS + 100:
            raise ValueError("not a table")
        columns = [_checked(Column(*map(unpack, column))) for column in fields[1:]]
        if len({len(column.data) for column in columns}) > 1 or (is_series is True and len(columns) != levels + 1):
            raise ValueError("the columns of a table do not fit together")
        if type(header_names) is not tuple or not header_names or type(frequency) is not str:
            raise ValueError("not a table")
        frame = Frame(tuple(columns[levels:]), tuple(columns[:levels]), is_series is True, header_names, frequency)
        return replace(frame, rules=TableRules.of(*rules))

    def describe(self, value: Any) -> str:
        if len(value.shape) == 1:
            return f"a Series of {counted(value.shape[0], 'value')}"
        return f"a table of {counted(value.shape[0], 'row')} and {counted(value.shape[1], 'column')}"

    def preview(self, value: Any) -> Preview:
        """The first row has the names of the columns."""
        frame = self.plain(value)
        shown = _shown(frame)
        header = ["" if column.name is None else cell_text(column.name).strip('"') for column in shown]
        cells = [[cell_text(cell) for cell in column.cells(slice(MAX_ROWS))] for column in shown]
        is_cropped = frame.length > MAX_ROWS or len(shown) < len(frame.index) + len(frame.columns)
        return Preview(self.describe(frame), [header, *map(list, zip(*cells, strict=True))], is_cropped)

    def read(self, actual: Any, expected: Any) -> Frame:
        return read_frame(self.plain(actual) if self.holds(actual) else actual, expected)

    def shape(self, value: Any) -> tuple[int, ...]:
        return tuple(value.shape)

    def agrees(self, actual: Any, expected: Any, tolerance: float, margin: Any) -> bool:
        return Matching(actual, expected, tolerance).is_right

    def differences(self, actual: Any, expected: Any, margin: Any) -> list[tuple[int, int]]:
        matching, shown = Matching(actual, expected, TOLERANCE), _shown(actual)
        rows = matching.in_order if matching.agrees(matching.likeliest) else matching.likeliest
        wrong = [(0, shown.index(column)) for column in matching.surplus if column in shown]
        for pair in (pair for pair in matching.pairs if pair.actual in shown):
            wrong += [(int(row) + 1, shown.index(pair.actual)) for row in rows[~pair.agree(rows)] if row < MAX_ROWS]
        return wrong


def unsendable_cell(frame: Frame) -> Opaque | None:
    cells = (cell for column in (*frame.index, *frame.columns) for cell in [column.name, *(column.values or ())])
    return next((cell for cell in cells if isinstance(cell, Opaque)), None)


def _shown(frame: Frame) -> list[Column]:
    return [*frame.index, *frame.columns][:_SHOWN_COLUMNS]


def _checked(column: Column) -> Column:
    data, values = column.data, column.values
    if type(column.dtype) is not str or type(data) is not np.ndarray or data.ndim != 1:
        raise ValueError("not a column")
    if values is None:
        is_valid = data.dtype.kind in "biufc"
    else:
        is_valid = (
            type(values) is list and data.dtype.kind == "i" and bool(np.all((data >= MISSING) & (data < len(values))))
        )
    if not is_valid:
        raise ValueError("not the cells of a column")
    return column
