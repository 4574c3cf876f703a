"""Reads a result as a table that is laid out as the expected one is, as far as the instructor's rules allow."""

from collections import Counter
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from msgspec.structs import replace

from grader.values.frames.cells import key_of
from grader.values.frames.frame import Column, Frame
from grader.values.kind import WrongKind


def read_frame(actual: Any, expected: Frame) -> Frame:
    frame = actual if isinstance(actual, Frame) else _from_container(actual, expected)
    if expected.rules.index is False:
        frame = _with_index_of(frame, expected)
    if frame.is_series == expected.is_series:
        return frame
    if len(frame.columns) != 1 or len(expected.columns) != 1:
        raise WrongKind
    return replace(frame, is_series=expected.is_series)


def by_name(columns: Sequence[Column]) -> dict[tuple[Hashable, int], Column]:
    """A name that is used again gets the next number."""
    counts, named = Counter[Hashable](), {}
    for column in columns:
        counts[key := key_of(column.name)] += 1
        named[key, counts[key]] = column
    return named


def _from_container(actual: Any, expected: Frame) -> Frame:
    """A dictionary can stand for a Series. So can an array or a list, if the expected labels do not count."""
    if expected.is_series and isinstance(actual, dict):
        is_nested = len(expected.index) > 1 and all(
            isinstance(key, tuple) and len(key) == len(expected.index) for key in actual
        )
        levels = [*zip(*actual, strict=True)] if is_nested and actual else [[*actual]]
        names = [level.name for level in expected.index]
        index = tuple(_column(name, level) for name, level in zip(names, levels, strict=False))
        return Frame((_column(None, [*actual.values()]),), index, True)
    needs_labels = expected.has_labels if expected.rules.index is None else expected.rules.index
    if needs_labels:
        raise WrongKind
    is_array = isinstance(actual, np.ndarray)
    if expected.is_series and (isinstance(actual, list | tuple) or (is_array and actual.ndim == 1)):
        return Frame((_column(None, actual),), (Column.counting(len(actual)),), True)
    is_numbered = [key_of(column.name) for column in expected.columns] == [*range(len(expected.columns))]
    if is_numbered and is_array and actual.shape[1:] == (len(expected.columns),) and actual.size:
        return Frame(tuple(map(_column, range(actual.shape[1]), actual.T)), (Column.counting(len(actual)),))
    raise WrongKind


def _column(name: Any, cells: Any) -> Column:
    if isinstance(cells, np.ndarray) and cells.dtype.kind in "biufc":
        return Column(name, cells.dtype.name, np.asarray(cells))
    return Column(name, "object", np.arange(len(cells)), list(cells))


def _with_index_of(frame: Frame, expected: Frame) -> Frame:
    """Moves named columns into the index or out of it, to where the expected table has them."""
    wanted = [key_of(level.name) for level in expected.index if level.name is not None]
    names = {key_of(column.name) for column in expected.columns} - {key_of(column.name) for column in frame.columns}
    moved = [level for level in frame.index if level.name is not None and key_of(level.name) in names]
    columns = list(frame.columns) if expected.is_series else [*moved, *frame.columns]
    candidates = by_name([*frame.index, *([] if frame.is_series else columns)])
    index = tuple(candidates[name, 1] for name in wanted if (name, 1) in candidates)
    if not wanted or len(index) < len(wanted):
        index = (Column.counting(frame.length),) if moved and not wanted else frame.index
    columns = [column for column in columns if column not in index]
    return replace(frame, columns=tuple(columns), index=index, is_series=frame.is_series and len(columns) == 1)
