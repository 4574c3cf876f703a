"""Pairs the columns and the rows of a table with the expected table's."""

from collections import defaultdict, deque
from functools import cached_property

import numpy as np

from grader.values.frames.cells import ColumnPair
from grader.values.frames.frame import SERIES_VALUES, Column, Frame
from grader.values.frames.layout import by_name


class Matching:
    def __init__(self, actual: Frame, expected: Frame, tolerance: float) -> None:
        self.actual, self.expected, self.tolerance, self.rules = actual, expected, tolerance, expected.rules
        self.own, self.wanted = by_name(actual.columns), by_name(expected.columns)
        if expected.is_series:  # The name of a Series is not compared.
            self.own = dict(zip(self.wanted, actual.columns, strict=False))
        self.missing = [column for name, column in self.wanted.items() if name not in self.own]
        self.surplus = [column for name, column in self.own.items() if name not in self.wanted]

    @cached_property
    def levels(self) -> list[Column]:
        """The levels of the expected index that are compared."""
        index = self.expected.index
        if self.rules.index is False:
            return [level for level in index if level.name is not None]
        if self.rules.index or self.expected.has_labels:
            return list(index)
        # The integers of a Series may be what was counted. If one of the two has been reset, they are row numbers.
        is_reset = any(_counts_rows(frame) for frame in (self.actual, self.expected))
        return list(index) if self.expected.is_series and not is_reset else []

    @property
    def has_wrong_levels(self) -> bool:
        return bool(self.levels) and len(self.levels) != len(self.actual.index)

    @property
    def has_wrong_column_order(self) -> bool:
        return self.rules.column_order and list(self.own) != list(self.wanted)

    @cached_property
    def pairs(self) -> list[ColumnPair]:
        """The labels first."""
        levels = [] if self.has_wrong_levels else zip(self.actual.index, self.levels, strict=False)
        labels = [ColumnPair(own, level, self.tolerance, is_label=True) for own, level in levels]
        shared = (name for name in self.wanted if name in self.own)
        return labels + [ColumnPair(self.own[name], self.wanted[name], self.tolerance) for name in shared]

    @property
    def is_right(self) -> bool:
        if self.missing or self.surplus or self.has_wrong_levels or self.has_wrong_column_order:
            return False
        if self.actual.length != self.expected.length:
            return False
        if self.agrees(self.in_order):
            return True
        if self.rules.row_order is True or not self.agrees(self.in_any_order):
            return False
        return all(pair.agree(self.in_order).all() for pair in self.sorted_by)

    @property
    def sorted_by(self) -> list[ColumnPair]:
        """The columns whose cells must be in the expected order. A table that lacks them may be in any order."""
        names = self.rules.row_order if isinstance(self.rules.row_order, tuple) else ()
        values = self.pairs[-1:] if self.expected.is_series and SERIES_VALUES in names else []
        return values + [pair for pair in self.pairs if isinstance(name := pair.expected.name, str) and name in names]

    def agrees(self, rows: np.ndarray) -> bool:
        return all(pair.agree(rows).all() for pair in self.pairs)

    @property
    def in_order(self) -> np.ndarray:
        return np.arange(self.expected.length)

    @cached_property
    def in_any_order(self) -> np.ndarray:
        """For each expected row, the actual row that is most like it. The tables must be of one length."""
        if not self.pairs:
            return self.in_order
        rows, surplus = self.equal_rows
        rows, ranks = rows.copy(), [pair.ranks() for pair in self.pairs]
        # The other rows are paired in sorted order, and the columns that have the right cells decide that order.
        ranks.sort(key=lambda both: np.array_equal(np.sort(both[0]), np.sort(both[1])), reverse=True)
        lacking = np.flatnonzero(rows < 0)
        own_order = np.lexsort([own[surplus] for own, _ in reversed(ranks)])
        wanted_order = np.lexsort([wanted[lacking] for _, wanted in reversed(ranks)])
        rows[lacking[wanted_order]] = surplus[own_order]
        return rows

    @cached_property
    def equal_rows(self) -> tuple[np.ndarray, np.ndarray]:
        """For each expected row, an actual row with the same ranks, or -1. Then the actual rows that are left."""
        ranks = [pair.ranks() for pair in self.pairs]
        own, wanted = (np.column_stack(side) for side in zip(*ranks, strict=True))
        free: dict[bytes, deque[int]] = defaultdict(deque)
        for row in np.lexsort([pair.numbers for pair in reversed(self.pairs)]).tolist():
            free[own[row].tobytes()].append(row)
        rows = np.full(self.expected.length, -1)
        for row in np.lexsort([pair.wanted for pair in reversed(self.pairs)]).tolist():
            if equal := free.get(wanted[row].tobytes()):
                rows[row] = equal.popleft()
        return rows, np.setdiff1d(np.arange(self.actual.length), rows)

    @cached_property
    def likeliest(self) -> np.ndarray:
        """The pairing of rows that leaves the fewest wrong cells."""
        return max(self.in_order, self.in_any_order, key=lambda rows: sum(p.agree(rows).sum() for p in self.pairs))


def _counts_rows(frame: Frame) -> bool:
    return not frame.has_labels and np.array_equal(frame.index[0].data, np.arange(frame.length))
