"""Lays a picture out for the SVG template. matplotlib would take longer to import than a class takes to grade."""

import math
from itertools import groupby

from msgspec import Struct

from grader.model.figures import Picture

WIDTH, HEIGHT = 360, 250
LEFT, RIGHT, TOP, BOTTOM = 52, 350, 10, 210


class Axis(Struct, frozen=True):
    low: float
    high: float
    start: float
    end: float

    def place(self, value: float) -> float:
        return round(self.start + (value - self.low) / (self.high - self.low) * (self.end - self.start), 1)

    @property
    def ticks(self) -> list[tuple[float, str]]:
        """Three to six round numbers, with their places."""
        unit = 10.0 ** math.floor(math.log10((self.high - self.low) / 3))
        step = next(unit * multiple for multiple in (1, 2, 5, 10) if (self.high - self.low) / (unit * multiple) <= 6)
        values = (count * step for count in range(math.ceil(self.low / step), math.floor(self.high / step) + 1))
        return [(self.place(value), f"{value:.4g}") for value in values]


class Chart(Struct, frozen=True):
    x: Axis
    y: Axis
    series: list[list[tuple[float, float]]]
    shading: str  # An SVG path.


def lay_out(picture: Picture) -> Chart:
    points = [point for series in picture.series for point in series.points] or [(0.0, 0.0)]
    margin = 0 if picture.shaded else 0.04
    x = _axis([point[0] for point in points], margin, LEFT, RIGHT)
    y = _axis([point[1] for point in points], margin, BOTTOM, TOP)
    series = [[(x.place(across), y.place(up)) for across, up in series.points] for series in picture.series]
    return Chart(x, y, series, _shading(picture.shaded))


def _axis(values: list[float], margin: float, start: float, end: float) -> Axis:
    low, high = min(values), max(values)
    pad = (high - low) * margin if high - low > 1e-6 * max(abs(high), 1e-6) else max(abs(high), 1) / 10
    return Axis(low - pad, high + pad, start, end)


def _shading(rows: list[list[bool]]) -> str:
    path = []
    for number, row in enumerate(rows):
        width, height, column = (RIGHT - LEFT) / len(row), (BOTTOM - TOP) / len(rows), 0
        for is_shaded, run in groupby(row):
            length = len(list(run))
            if is_shaded:
                corner = f"{LEFT + column * width:.2f} {BOTTOM - number * height:.2f}"
                path.append(f"M{corner}h{length * width:.2f}v{-height:.2f}h{-length * width:.2f}z")
            column += length
    return "".join(path)
