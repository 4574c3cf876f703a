"""Reads an exercise's `any_sign`, which names the results that are right with either sign."""

from collections.abc import Sequence

import numpy as np

from grader.judge.kinds.function.signs import SIGN_UNITS, SignGroup
from grader.model.text import listed
from grader.values.paths import Leaf

AnySign = str | SignGroup | Sequence[SignGroup]
_ONLY_RESULT = ""


def declared_groups(any_sign: AnySign) -> tuple[SignGroup, ...]:
    if isinstance(any_sign, str):
        any_sign = {_ONLY_RESULT: any_sign}
    groups = tuple(any_sign) if isinstance(any_sign, list | tuple) else (any_sign,)
    if not all(isinstance(group, dict) and all(unit in SIGN_UNITS for unit in group.values()) for group in groups):
        raise TypeError('any_sign must be "columns", "rows" or "whole", or give one for each result: {"Q": "columns"}')
    return groups


def groups_for(declared: Sequence[SignGroup], leaves: Sequence[Leaf]) -> tuple[SignGroup, ...]:
    """The same groups, once each name is known to be one of the result's arrays."""
    values = {leaf.name: leaf.value for leaf in leaves}
    only = leaves[0].name if len(leaves) == 1 else _ONLY_RESULT
    groups = tuple({name or only: unit for name, unit in group.items()} for group in declared)
    for name in (name for group in groups for name in group):
        if name not in values:
            problem = f"names {name!r}" if name else "must say which result it means"
            raise ValueError(f"any_sign {problem}, and the results are {listed([repr(key) for key in values])}")
        if np.asarray(values[name]).dtype.kind not in "ifc":
            raise TypeError(f"any_sign names {name!r}, which does not hold numbers that have a sign")
    return groups
