"""Repeats, on one process's value, the changes that another process made in place to its copy."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from grader.values import wire
from grader.values.table import FRAME, SPARSE, TENSOR, kind_of_type


def is_mutable(value: Any) -> bool:
    return isinstance(value, np.ndarray | list | dict | set) or kind_of_type(value) in (FRAME, SPARSE, TENSOR)


def snapshots(values: Mapping[Any, Any], budget: float) -> dict[Any, bytes]:
    return {key: wire.encode(value, budget) for key, value in values.items() if is_mutable(value)}


def changed_since(before: Mapping[Any, bytes], values: Mapping[Any, Any], budget: float) -> dict[Any, Any]:
    return {key: values[key] for key, encoded in before.items() if wire.encode(values[key], budget) != encoded}


def update(target: Any, before: Any, after: Any) -> bool:
    """Changes only the parts that differ between `before` and `after`. False if `target` cannot become `after`."""
    if (kind := kind_of_type(target)) in (FRAME, SPARSE, TENSOR):
        return kind is kind_of_type(after) and (_update_tensor if kind is TENSOR else _update_object)(target, after)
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
    elif all(isinstance(value, tuple) for value in (target, before, after)):
        return len(target) == len(after) and all(map(_update_part, target, before, after))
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


def refill(target: Any, content: Any) -> None:
    """Gives `target` the contents of another value. The parts that it had are replaced, and not changed."""
    if isinstance(target, list):
        target[:] = content
    elif isinstance(target, dict) and kind_of_type(target) is not SPARSE:
        target.clear()
        target.update(content)
    else:
        update(target, target, content)


def _update_object(target: Any, after: Any) -> bool:
    """A table or a sparse matrix takes over the other's contents, which may be of another shape."""
    if type(target) is not type(after):
        return False
    if isinstance(target, dict):  # Before SciPy 1.13, one sparse format kept its entries in the dictionary itself.
        dict.clear(target)
        dict.update(target, dict.items(after))
    vars(target).update(vars(after))
    return True


def _update_tensor(target: Any, after: Any) -> bool:
    """The target keeps its memory where it can, since views of it must change too."""
    if (target.shape, target.dtype) == (after.shape, after.dtype):
        if not target.detach().equal(after.detach()):
            target.detach().copy_(after.detach())
    else:
        target.grad, target.data = None, after.detach()
    if target.is_leaf:
        target.requires_grad_(after.requires_grad)
        target.grad = after.grad
    return True


def _update_part(target: Any, before: Any, after: Any) -> bool:
    return wire.encode(before) == wire.encode(after) or update(target, before, after)
