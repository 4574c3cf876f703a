"""Says how a wrong table differs from the right one, by its column and its row."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from grader.model.text import counted, listed
from grader.values.frames.cells import ColumnPair, cell_text, key_of
from grader.values.frames.frame import Column, Frame
from grader.values.frames.matching import Matching
from grader.values.kind import TOLERANCE, WrongKind
from grader.values.table import FRAME, describe

MAX_NAMED = 5
Difference = tuple[str, str, str]  # The kind, the text and the question of a `Relation`.


def table_difference(actual: Any, expected: Frame, shows_values: bool = True) -> Difference | None:
    """Without `shows_values`, the text says where the table is wrong, and quotes none of the expected cells."""
    try:
        matching = Matching(FRAME.read(actual, expected), expected, TOLERANCE)
    except WrongKind:
        return None
    if matching.is_right:
        return None
    return _of_columns(matching) or _of_index(matching) or _of_length(matching) or _of_cells(matching, shows_values)


def _of_columns(matching: Matching) -> Difference | None:
    missing, surplus = matching.missing, matching.surplus
    if _among(missing, matching.actual.index):
        text = f"has {_names(_among(missing, matching.actual.index))} in its index, and not among its columns"
        return "has a column in its index", text, "Look at `reset_index`."
    if _among(surplus, matching.expected.index):
        text = f"has {_names(_among(surplus, matching.expected.index))} among its columns, and not in its index"
        return "has its index as a column", text, "Look at `set_index`."
    if missing:
        instead = f"It has {_names(surplus)}: the names must match exactly." if surplus else ""
        return "lacks a column", f"lacks {_columns(missing)}", instead
    if surplus:
        return "has a column too many", f"has {_columns(surplus)}, which should not be there", ""
    if matching.has_wrong_column_order:
        text = f"has the right columns in the wrong order: they should start with {_names(matching.expected.columns)}"
        return "has its columns in the wrong order", text, ""
    return None


def _of_index(matching: Matching) -> Difference | None:
    actual, expected = matching.actual, matching.expected
    if matching.has_wrong_levels:
        text = f"has an index of {counted(len(actual.index), 'level')}, but should have one of {len(matching.levels)}"
        return "has the wrong index", text, ""
    is_numbered = not actual.has_labels and np.array_equal(actual.index[0].data, np.arange(actual.length))
    if matching.levels and expected.has_labels and is_numbered and expected.index[0].name is not None:
        own, wanted = matching.pairs[0].ranks()
        if not np.isin(own, wanted).all():
            return "has lost its index", f"has row numbers for its index, but should have {_names(matching.levels)}", ""
    return None


def _of_length(matching: Matching) -> Difference | None:
    actual, expected = matching.actual, matching.expected
    if actual.length == expected.length:
        return None
    text, example = f"has {counted(actual.length, 'row')}, but should have {expected.length}", ""
    if matching.pairs:
        rows, surplus = matching.equal_rows
        if not len(surplus):
            example = f"One that is missing has {_contents(expected, int(np.argmax(rows < 0)))}."
        elif np.all(rows >= 0):
            example = f"One that should not be there has {_contents(actual, int(surplus[0]))}."
    return f"has too {'many' if actual.length > expected.length else 'few'} rows", text, example


def _of_cells(matching: Matching, shows_values: bool) -> Difference:
    rows = matching.likeliest
    wrong = [pair for pair in matching.pairs if not pair.agree(rows).all()]
    is_misordered = not wrong
    if is_misordered:
        rows = matching.in_order
        wrong = [pair for pair in matching.sorted_by or matching.pairs if not pair.agree(rows).all()]
    pair = wrong[0]
    places = np.flatnonzero(~pair.agree(rows))
    row = int(rows[places[0]])
    own, wanted = pair.actual.cells([row])[0], pair.expected.cells(places[:1])[0]
    digits = 4 if cell_text(own) != cell_text(wanted) else 12
    values = f"has {_cell(own, digits)}, but should have {_cell(wanted, digits)}"
    values = values if shows_values else f"should not have {_cell(own, digits)}"
    place = _place(matching.expected, pair)
    if is_misordered:
        text = f"has the right rows in the wrong order: at position {row}, {place} {values}"
        return "has its rows in the wrong order", text, ""
    extent = f"{len(places)} of {counted(len(rows), 'row')}"
    text = f"is wrong in {extent} of {place}: {_row(matching, row, pair)} {values}"
    others = [other.expected for other in wrong[1:] if not other.is_label and other.expected.name is not None]
    notes = [_on_types(own, wanted), f"Also wrong: {_columns(others)}." if others else ""]
    return f"is wrong in {place}", text, " ".join(filter(None, notes))


def _place(expected: Frame, pair: ColumnPair) -> str:
    if pair.is_label:
        return "its index" if len(expected.index) == 1 else f"the index level {_names([pair.expected])}"
    return "its values" if expected.is_series else _columns([pair.expected])


def _row(matching: Matching, row: int, wrong: ColumnPair) -> str:
    """By its label or, if it has none, by its position and a text that it holds."""
    actual = matching.actual
    if actual.has_labels and not wrong.is_label:
        return "the row " + ", ".join(cell_text(level.cells([row])[0]) for level in actual.index[:MAX_NAMED])
    texts = (c for c in actual.columns if c is not wrong.actual and isinstance(c.cells([row])[0], str))
    column = None if actual.is_series else next(texts, None)
    where = f", where {_names([column])} is {cell_text(column.cells([row])[0])}," if column else ""
    return f"the row at position {row}{where}"


def _contents(frame: Frame, row: int) -> str:
    columns = [*(frame.index if frame.has_labels else ()), *frame.columns][:MAX_NAMED]
    names = ["" if column.name is None else f"{_names([column])} = " for column in columns]
    return listed([name + cell_text(column.cells([row])[0]) for name, column in zip(names, columns, strict=True)])


def _cell(cell: Any, digits: int) -> str:
    return "a missing value" if key_of(cell) is None else cell_text(cell, digits)


def _on_types(own: Any, wanted: Any) -> str:
    if key_of(own) is None or key_of(wanted) is None or describe(own) == describe(wanted):
        return ""
    return f"That is {describe(own)}, and should be {describe(wanted)}."


def _among(columns: Sequence[Column], levels: Sequence[Column]) -> list[Column]:
    names = {key_of(level.name) for level in levels} - {None}
    return [column for column in columns if key_of(column.name) in names]


def _columns(columns: Sequence[Column]) -> str:
    return f"the column{'s' * (len(columns) > 1)} {_names(columns)}"


def _names(columns: Sequence[Column]) -> str:
    names = [cell_text(column.name) for column in columns[:MAX_NAMED]]
    return listed(names + [f"{len(columns) - MAX_NAMED} more"] * (len(columns) > MAX_NAMED))
