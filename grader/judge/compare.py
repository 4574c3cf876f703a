"""Compares a result with the expected one: its structure, then its shapes, then its values."""

import difflib
import math
import numbers
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from msgspec import Struct

from grader.sandbox.wire import Opaque

TOLERANCE = 1e-4  # Accepts float32 and an epsilon of 1e-7 in a logarithm. The nearest wrong answer seen is 2e-2 away.
Path = tuple[int | str, ...]


class Leaf(Struct, frozen=True):
    """A number, an array or a list of numbers inside a result."""

    name: str
    path: Path
    value: Any


class Problem(Struct, frozen=True):
    check: str
    name: str  # Of the leaf, or of the container, that is wrong.
    message: str = ""  # Left empty where the expected and actual values say it all.


def close(actual: Any, expected: Any, tolerance: float = TOLERANCE) -> bool:
    """Whether each array has the expected shape, and lies within `tolerance` of it relative to its norm."""
    if isinstance(expected, dict):
        return isinstance(actual, dict) and all(close(actual.get(k), v, tolerance) for k, v in expected.items())
    if _is_sequence(expected):
        same_length = isinstance(actual, list | tuple) and len(actual) == len(expected)
        return same_length and all(close(a, e, tolerance) for a, e in zip(actual, expected, strict=True))
    if expected is None or isinstance(expected, str | Opaque):
        return type(actual) is type(expected) and bool(actual == expected)
    actual = as_numbers(actual, expected)
    return actual is not None and actual.shape == np.shape(expected) and _error(actual, expected) <= tolerance


def _error(actual: np.ndarray, expected: Any) -> float:
    with np.errstate(all="ignore"):
        difference = (actual - expected).ravel()
        wanted = np.asarray(expected, float).ravel()
        return math.sqrt(difference.dot(difference)) / max(math.sqrt(wanted.dot(wanted)), 1e-9)


def as_numbers(actual: Any, expected: Any) -> np.ndarray | None:
    """`actual` as floats, if it is real numbers. A one-element array counts as a number wherever one is expected."""
    if isinstance(expected, list) and (isinstance(actual, list | tuple) or np.ndim(actual) > 1):
        items = [as_numbers(item, 0.0) for item in actual[:100_000]]
        if all(item is not None and item.ndim == 0 for item in items):
            return np.array(items, float)
    try:
        array = np.asarray(actual)
    except ValueError:  # Rows of different lengths.
        return None
    if array.dtype.kind not in "biuf":
        return None
    array = array.astype(float, copy=False)
    return array.reshape(()) if array.size == 1 and np.ndim(expected) == 0 else array


def leaves_of(value: Any, names: Sequence[str]) -> list[Leaf]:
    """A leaf takes its key for a name where that is free, and its whole path where it is not."""
    leaves: dict[str, Leaf] = {}
    for path, leaf in _walk(value, ()):
        name = path[-1] if path and isinstance(path[-1], str) and path[-1] not in leaves else label(path, names)
        leaves[name] = Leaf(name, path, leaf)
    return list(leaves.values())


def label(path: Path, names: Sequence[str]) -> str:
    """As a student would write it. `names` has one name for a single result, or one for each part of a tuple."""
    if len(names) > 1 and not path:
        return "the result"
    head, rest = (names[int(path[0])], path[1:]) if len(names) > 1 else (names[0], path)
    return head + "".join(f'["{key}"]' if isinstance(key, str) else f"[{key}]" for key in rest)


def at(value: Any, path: Path) -> Any:
    for key in path:
        value = value[key]
    return value


def structure_problems(actual: Any, expected: Any, names: Sequence[str], path: Path = ()) -> Iterator[Problem]:
    def problem(message: str) -> Problem:
        name = label(path, names)
        return Problem("structure", name, f"{quoted(name)} {message}")

    if isinstance(expected, dict):
        if not isinstance(actual, dict):
            keys = listed([f'"{key}"' for key in expected])
            yield problem(f"is {describe(actual)}, but should be a dictionary with the keys {keys}.")
            return
        others = {key.lower(): key for key in list(actual)[:50] if key not in expected and len(key) < 50}
        for key in expected:
            if key in actual:
                yield from structure_problems(actual[key], expected[key], names, (*path, key))
            else:
                near = difflib.get_close_matches(key.lower(), others, 1)
                found = f' It has "{others[near[0]]}": the spelling must match exactly.' if near else ""
                yield Problem("structure", key, f'{quoted(label(path, names))} has no key "{key}".{found}')
    elif _is_sequence(expected):
        is_row = isinstance(actual, np.ndarray) and actual.ndim == 1
        if not (isinstance(actual, list | tuple) or is_row) or len(actual) != len(expected):
            parts = "" if path or len(names) == 1 else ": " + ", ".join(map(quoted, names))
            yield problem(f"is {describe(actual)}, but should be {len(expected)} values{parts}.")
            return
        for index, part in enumerate(expected):
            yield from structure_problems(actual[index], part, names, (*path, index))
    elif not isinstance(expected, str | None) and as_numbers(actual, expected) is None:
        yield problem(f"is {describe(actual)}, but should be {describe(expected)}.")


def describe(value: Any) -> str:
    match value:
        case Opaque():
            return value.description
        case np.ndarray() if value.ndim:
            return f"{'a complex' if value.dtype.kind == 'c' else 'an'} array of shape {value.shape}"
        case np.ndarray() | np.generic() | numbers.Real():
            return "a complex number" if isinstance(value, np.complexfloating) else "a number"
        case list() | tuple():
            return f"a {type(value).__name__} of {len(value)} value{'s' * (len(value) != 1)}"
        case dict():
            return "a dictionary"
        case str():
            return "text"
    return "None"


def quoted(name: str) -> str:
    return name if name.startswith("the result") else f"`{name}`"


def listed(words: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def _is_sequence(value: Any) -> bool:
    """A list of numbers is one leaf, like an array. Any other list has parts, like a tuple."""
    return isinstance(value, tuple) or (isinstance(value, list) and not all(isinstance(v, numbers.Real) for v in value))


def _walk(value: Any, path: Path) -> Iterator[tuple[Path, Any]]:
    if isinstance(value, dict) or _is_sequence(value):
        for key, part in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _walk(part, (*path, key))
    else:
        yield path, value
