"""The pictures and tables that an assignment can put on a page."""

from typing import Any, Literal

from msgspec import Struct


class Series(Struct, frozen=True):
    label: str
    points: list[tuple[float, float]]
    style: Literal["line", "dashed", "dots"] = "line"

    @classmethod
    def of(cls, label: str, x: Any, y: Any, style: Literal["line", "dashed", "dots"] = "line") -> "Series":
        """From two arrays or lists. Points that are not finite are left out."""
        import numpy as np

        pairs = zip(*(np.asarray(values, float).ravel()[:1000].tolist() for values in (x, y)), strict=False)
        return cls(label, [pair for pair in pairs if max(map(abs, pair)) < 1e100 and pair[1] == pair[1]], style)


class Picture(Struct, frozen=True, tag=True):
    title: str
    x_label: str
    y_label: str
    series: list[Series]
    shaded: list[list[bool]] = []  # A grid over the range of the series, bottom row first.


class Table(Struct, frozen=True, tag=True):
    title: str
    rows: list[list[str]] = []  # The first holds the headings.
