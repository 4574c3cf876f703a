"""Repeats, on one process's value, the changes that another process made in place to its copy."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from grader.values import wire

MUTABLE = (np.ndarray, list, dict, set)


def snapshots(values: Mapping[Any, Any], budget: float) -> dict[Any, bytes]:
    return {key: wire.encode(value, budget) for key, value in values.items() if isinstance(value, MUTABLE)}


def changed_since(before: Mapping[Any, bytes], values: Mapping[Any, Any], budget: float) -> dict[Any, Any]:
    return {key: values[key] for key, encoded in before.items() if wire.encode(values[key], budget) != encoded}


def update(target: Any, before: Any, after: Any) -> bool:
    """Changes only the parts that differ between `before` and `after`. False if `target` cannot become `after`."""
    if all(isinstance(value, dict) for value in (target, before, after)):
        for key in before.keys() - after.keys():
            target.pop(key, None)
        for key, part in after.items():
            if not (key in before and key in target and _update_part(target[key], before[key], part)):
                target[key] = part
    elif all(isinstance(value, list) for value in (target, before, after)):
        kept = [
            old if _update_part(old, was, new) else new for old, was, new in zip(target, before, after, strict=False)
        ]
        target[:] = kept + after[len(kept) :]
    elif isinstance(target, set) and isinstance(after, set):
        target.clear()
        target |= after
    elif isinstance(target, np.ndarray) and isinstance(after, np.ndarray) and target.flags.writeable:
        if (target.shape, target.dtype) != (after.shape, after.dtype):
            return False
        target[...] = after
    else:
        return False
    return True


def _update_part(target: Any, before: Any, after: Any) -> bool:
    return wire.encode(before) == wire.encode(after) or update(target, before, after)
