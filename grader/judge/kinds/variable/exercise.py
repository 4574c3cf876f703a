"""A variable exercise: the value that the reference gives it, on the public data and on any hidden copy."""

from collections.abc import Callable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from grader.judge.exercise import Exercise
from grader.judge.kinds.function.exercise import Cases
from grader.judge.reference import Reference
from grader.model.code import Signature

Data = Mapping[str, Path]  # Files, by the path at which a notebook reads them.


class VariableExercise(Exercise, frozen=True, eq=False, dict=True, kw_only=True):
    draw_cases: Callable[[], Cases]  # One public case and, if there is hidden data, one hidden case.
    data: Data
    hidden_data: Data
    # Whether the hidden data gives it another value. If not, the expected value is the answer, and is not shown.
    varies_with_data: Callable[[], bool]
    trace: Callable[[], Mapping[str, list[Any]]] = dict  # Each value that each of the reference's names has in turn.

    @cached_property
    def cases(self) -> Cases:
        return self.draw_cases()

    @property
    def weights(self) -> Mapping[str, float]:
        return {"values": 1.0}

    @property
    def definitions(self) -> Mapping[str, Signature]:
        return {}

    def prepare(self, reference: Reference) -> object:
        return [case.expected for case in (*self.cases.public, *self.cases.hidden)]
