"""Finds the parts of a value that share memory, so that changing one changes the other. Sending a value hides this."""

from collections import defaultdict
from contextlib import suppress
from typing import Any

import numpy as np

from grader.values.paths import Path

MAX_PARTS = 5000
MAX_WORK: Any = 1000  # For each pair of arrays. The exact answer can take exponential time.
MAX_VIEWS = 50  # Of one array, that are compared with each other.


def shared_parts(value: Any) -> list[list[Path]]:
    """Groups of paths that lead to one list, set or dictionary, or to arrays that overlap."""
    by_owner: dict[int, list[tuple[Path, Any]]] = defaultdict(list)
    parts: list[tuple[Path, Any]] = [((), value)]
    for path, part in parts:
        if isinstance(part, np.ndarray):
            if part.size:
                by_owner[id(part.base if isinstance(part.base, np.ndarray) else part)].append((path, part))
            continue
        if isinstance(part, list | dict | set):
            by_owner[id(part)].append((path, part))
        if isinstance(part, list | tuple | dict) and len(parts) + len(part) <= MAX_PARTS and len(path) < 16:
            inner = part.items() if isinstance(part, dict) else enumerate(part)
            parts += [((*path, key), entry) for key, entry in inner if not isinstance(entry, float | int | str)]
    return [group for members in by_owner.values() if members[1:] for group in _overlapping(members) if group[1:]]


def _overlapping(members: list[tuple[Path, Any]]) -> list[list[Path]]:
    """Two halves of one array have one owner, and share nothing."""
    groups: list[list[tuple[Path, Any]]] = []
    for path, part in members:
        met = [group for group in groups[-MAX_VIEWS:] if any(_overlap(part, other) for _, other in group[:MAX_VIEWS])]
        for group in met[1:]:
            met[0] += group
            group.clear()
        if met:
            met[0].append((path, part))
        else:
            groups.append([(path, part)])
    return [[path for path, _ in group] for group in groups]


def _overlap(one: Any, other: Any) -> bool:
    with suppress(np.exceptions.TooHardError):
        return one is other or bool(np.shares_memory(one, other, MAX_WORK))
    return False
