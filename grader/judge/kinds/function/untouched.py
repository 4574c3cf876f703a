"""Whether a function that fails was ever attempted."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from grader.extract.script import Statement
from grader.extract.stubs import is_blank, is_stub
from grader.judge.kinds.function.runner import CaseResult

_UNWRITTEN = ("NameError", "UnboundLocalError", "NotImplementedError", "AssertionError")


def is_untouched(statement: Statement, failure: CaseResult) -> bool:
    """A student may have left the markers empty and written around them, so the text alone cannot always tell."""
    if not is_stub(statement):
        return False
    if failure.values and any(map(_is_zero, failure.values.values())) and _is_zero(failure.case.expected):
        return False  # Where zeros are the answer, zeros of the wrong shape are an attempt.
    return is_blank(statement) or _looks_unfinished(failure)


def _looks_unfinished(result: CaseResult) -> bool:
    if raised := result.outcome.raised:
        return raised.kind in _UNWRITTEN or "NoneType" in raised.message
    return _is_zero(result.returned) or any(part is None for part in _parts(result.returned))


def _is_zero(value: Any) -> bool:
    return all(isinstance(part, int | float | np.number | np.ndarray) and not np.any(part) for part in _parts(value))


def _parts(value: Any) -> Iterable[Any]:
    if isinstance(value, Mapping | tuple | list):
        return [part for entry in (value.values() if isinstance(value, Mapping) else value) for part in _parts(entry)]
    return [value]
