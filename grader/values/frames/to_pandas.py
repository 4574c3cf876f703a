"""Makes a DataFrame or a Series from its plain form. pandas is given only the names of types that are listed here."""

import re
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import numpy as np

from grader.values.handles import mapped
from grader.values.library import Plain
from grader.values.times import FREQUENCY

if TYPE_CHECKING:
    from grader.values.frames.frame import Column, Frame

_NAMED = re.compile(rf"U?Int(8|16|32|64)|Float(32|64)|boolean|str|string|period\[{FREQUENCY.pattern}\]")
_TIMES = re.compile(r"(datetime|timedelta)64\[([mun]?s)\b")


def to_pandas(frame: "Frame") -> Any:
    import pandas as pd

    index = _index(frame)
    columns = [_series(column) for column in frame.columns]
    names = [_native(column.name) for column in frame.columns]
    if frame.is_series:
        table = columns[0]
        table.name = names[0]
    else:
        table = pd.DataFrame(dict(enumerate(columns)), index=pd.RangeIndex(frame.length))
        if len(frame.header_names) > 1:
            table.columns = pd.MultiIndex.from_tuples(names, names=frame.header_names)
        else:
            table.columns = pd.Index(names, name=frame.header_names[0], tupleize_cols=False)
    table.index = index
    return table


def _index(frame: "Frame") -> Any:
    import pandas as pd

    first, *others = frame.index
    if first.dtype == "range" and not others and np.array_equal(first.data, np.arange(frame.length)):
        return pd.RangeIndex(frame.length, name=_native(first.name))
    levels = []
    for level in frame.index:
        cells = _series(level)
        levels.append(pd.Index(cells, dtype=cells.dtype, name=_native(level.name), tupleize_cols=False))
    if others:
        return pd.MultiIndex.from_arrays(levels)
    if FREQUENCY.fullmatch(frame.frequency) and isinstance(levels[0], pd.DatetimeIndex | pd.TimedeltaIndex):
        with suppress(ValueError):
            levels[0].freq = frame.frequency
    return levels[0]


def _series(column: "Column") -> Any:
    import pandas as pd

    if column.values is None:
        return pd.Series(column.data.copy())
    values = [value if type(value) is str else _native(value) for value in column.values]
    if column.dtype.endswith("category"):
        categories = pd.Index(values, tupleize_cols=False)
        return pd.Series(pd.Categorical.from_codes(column.data, categories, ordered=column.dtype != "category"))
    if column.dtype == "object":
        objects = np.fromiter([*values, None], object, len(values) + 1)
        return pd.Series(objects[column.data], dtype=object)
    if times := _TIMES.match(column.dtype):
        distinct = (pd.DatetimeIndex if times[1] == "datetime" else pd.TimedeltaIndex)(values).as_unit(times[2]).array
    elif _NAMED.fullmatch(column.dtype):
        distinct = pd.Series(values, dtype=column.dtype).array
    else:
        distinct = pd.array(values)
    return pd.Series(distinct.take(column.data, allow_fill=True))


def _native(value: Any) -> Any:
    """Only pandas' own values are rebuilt, so that a cell cannot load another library."""
    return mapped(value, lambda part: part.native() if isinstance(part, Plain) and part.library == "pandas" else part)
