"""Compares a variable with the reference's. Unlike a function's result, it may have missing or infinite entries."""

from typing import Any

import numpy as np
from msgspec.structs import replace

from grader.judge.kinds.function.compare import value_problems
from grader.judge.kinds.function.exercise import Case
from grader.judge.kinds.function.runner import CaseResult, read_outcome
from grader.sandbox.messages import Outcome
from grader.values import wire
from grader.values.compare import as_floats, close, is_real


def assessed(case: Case, outcome: Outcome) -> CaseResult:
    result = read_outcome(case, outcome)
    if not result.passed:
        return result
    expected = {leaf.name: leaf.value for leaf in case.leaves}
    found = value_problems(case, result.values)
    problems = [one for one in found if not _agrees_with_gaps(result.values[one.name], expected[one.name])]
    return replace(result, problems=problems)


def is_same(actual: Any, expected: Any) -> bool:
    return assessed(Case({}, expected, ("value",)), Outcome(wire.encode(actual))).passed


def _agrees_with_gaps(actual: Any, expected: Any) -> bool:
    """The entries that are not finite must be the same, and the others close."""
    if not is_real(expected) or (own := as_floats(actual, expected)) is None:
        return False
    right = np.asarray(expected, float)
    gaps = ~np.isfinite(right)
    if not gaps.any() or not np.array_equal(np.asarray(own)[gaps], right[gaps], equal_nan=True):
        return False
    return close(np.where(gaps, 0.0, own), np.where(gaps, 0.0, right))
