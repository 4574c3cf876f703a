"""Whether a value is as expected."""

from contextlib import suppress
from typing import Any

import numpy as np

from grader.values.kind import TOLERANCE, WrongKind
from grader.values.library import flattened
from grader.values.numeric import NumberKind
from grader.values.table import NUMBER, kind_of, kind_of_type

ENOUGH_FOR_STATISTICS = 500


def close(actual: Any, expected: Any, tolerance: float = TOLERANCE, margin: Any = 0.0) -> bool:
    """Whether each part has the expected shape and value.

    An array must lie within `tolerance` relative to its norm, and each number in a list relative to itself. Integers
    must be exact, unless the tolerance is widened.
    """
    actual, expected = kind_of_type(actual).plain(actual), kind_of_type(expected).plain(expected)
    kind = kind_of(expected)
    try:
        actual = kind.read(actual, expected)
    except WrongKind:
        return False
    if (parts := kind.parts(expected)) is not None:
        return all(key in actual and close(actual[key], part, tolerance) for key, part in parts.items())
    return kind.shape(actual) == kind.shape(expected) and kind.agrees(actual, expected, tolerance, margin)


def as_floats(actual: Any, expected: Any) -> np.ndarray | None:
    """`actual` as floats, or None unless both are real numbers that floats can hold."""
    expected = flattened(expected)
    kind = kind_of(expected)
    with suppress(WrongKind):
        array: np.ndarray = (kind if isinstance(kind, NumberKind) else NUMBER).read(actual, expected)
        return array if array.dtype.kind == "f" else None
    return None


def is_real(value: Any) -> bool:
    """Whether arithmetic on it makes sense: a real number, or an array or a list of them."""
    return isinstance(kind_of(value), NumberKind) and np.asarray(value).dtype.kind in "biuf"


def alike(actual: Any, expected: Any) -> bool:
    """`close`, for a function that draws random numbers. Large arrays agree if their centre and spread do."""
    is_large = is_real(expected) and is_real(actual) and np.size(expected) >= ENOUGH_FOR_STATISTICS
    if not is_large or np.shape(actual) != np.shape(expected):
        return close(actual, expected)
    margin = 6 * np.std(expected) * np.sqrt(2 / np.size(expected))  # Six standard errors.
    return all(abs(moment(actual) - moment(expected)) <= margin for moment in (np.mean, np.median, np.std))
