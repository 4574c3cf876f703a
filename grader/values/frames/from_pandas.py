"""Makes the plain form of a DataFrame or a Series."""

from typing import Any

import numpy as np

from grader.values.frames.frame import Column, Frame


def from_pandas(table: Any) -> Frame:
    import pandas as pd

    index = table.index
    levels = tuple(_column(name, index.get_level_values(level)) for level, name in enumerate(index.names))
    frequency = getattr(index, "freqstr", None) or ""
    if isinstance(table, pd.Series):
        return Frame((_column(table.name, table),), levels, True, frequency=frequency)
    columns = tuple(_column(name, cells) for name, cells in table.items())
    return Frame(columns, levels, False, tuple(table.columns.names), frequency)


def _column(name: Any, cells: Any) -> Column:
    import pandas as pd

    dtype, name = cells.dtype, name.item() if isinstance(name, np.number | np.bool_) else name
    if isinstance(cells, pd.RangeIndex) and cells.equals(pd.RangeIndex(len(cells))):
        return Column(name, "range", np.array(cells))
    if isinstance(dtype, np.dtype) and dtype.kind in "biufc":
        return Column(name, dtype.name, np.array(cells))
    if isinstance(dtype, pd.SparseDtype):
        return _column(name, pd.Series(np.asarray(cells)))
    if isinstance(dtype, pd.CategoricalDtype):
        kind = "ordered category" if dtype.ordered else "category"
        return Column(name, kind, cells.array.codes.astype(np.int32), dtype.categories.tolist())
    if dtype == np.dtype(object):
        return _objects(name, cells.tolist())
    positions, values = cells.array.factorize()
    return Column(name, str(dtype), positions.astype(np.int32), pd.Series(values).tolist())


def _objects(name: Any, cells: list[Any]) -> Column:
    """pandas' own `factorize` would take 1 for True and None for NaN, and refuses lists."""
    positions: dict[str | int, int] = {}
    keys = [cell if type(cell) is str else id(cell) for cell in cells]
    data = np.array([positions.setdefault(key, len(positions)) for key in keys], np.int32)
    return Column(name, "object", data, [*dict(zip(keys, cells, strict=True)).values()])
