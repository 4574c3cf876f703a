"""Finds the parts of a value that share memory, so that changing one changes the other. Sending a value hides this."""

from collections import defaultdict
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from grader.values.paths import Path

MAX_PARTS = 5000
MAX_WORK: Any = 1000  # For each pair of arrays. The exact answer can take exponential time.
MAX_VIEWS = 50  # Of one array, that are compared with each other.


class _Part(NamedTuple):
    path: Path
    value: Any
    is_in_list: bool


def shared_parts(value: Any) -> list[list[Path]]:
    """Groups of paths that lead to one list, set or dictionary, or to arrays that overlap."""
    by_owner: dict[int, list[_Part]] = defaultdict(list)
    parts = [_Part((), value, False)]
    for member in parts:
        path, part, _ = member
        if isinstance(part, np.ndarray):
            if part.size:
                by_owner[id(part.base if isinstance(part.base, np.ndarray) else part)].append(member)
            continue
        if isinstance(part, list | dict | set):
            by_owner[id(part)].append(member)
        if isinstance(part, list | tuple | dict) and len(parts) + len(part) <= MAX_PARTS and len(path) < 16:
            inner = part.items() if isinstance(part, dict) else enumerate(part)
            mutable = ((key, entry) for key, entry in inner if not isinstance(entry, float | int | str))
            parts += [_Part((*path, key), entry, isinstance(part, list)) for key, entry in mutable]
    return [group for members in by_owner.values() if members[1:] for group in _overlapping(members) if group[1:]]


def _overlapping(members: list[_Part]) -> list[list[Path]]:
    """Two halves of one array have one owner, and share nothing."""
    groups: list[list[_Part]] = []
    for part in members:
        met = [group for group in groups[-MAX_VIEWS:] if any(_overlap(part, other) for other in group[:MAX_VIEWS])]
        for group in met[1:]:
            met[0] += group
            group.clear()
        if met:
            met[0].append(part)
        else:
            groups.append([part])
    return [[part.path for part in group] for group in groups]


def _overlap(first: _Part, second: _Part) -> bool:
    """Different slices in a list, such as the windows of a series, are meant to overlap."""
    one, other = first.value, second.value
    if one is other:
        return True
    if first.is_in_list and second.is_in_list and (one.ctypes.data, one.size) != (other.ctypes.data, other.size):
        return False
    with suppress(np.exceptions.TooHardError):
        return bool(np.shares_memory(one, other, MAX_WORK))
    return False
