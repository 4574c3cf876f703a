"""How each kind of exercise is marked."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from grader.judge.exercise import Exercise, Verdict
from grader.judge.kinds.function import marking as function
from grader.judge.kinds.function.exercise import FunctionExercise
from grader.judge.kinds.scenario import marking as scenario
from grader.judge.kinds.scenario.exercise import ScenarioExercise
from grader.judge.kinds.variable.exercise import VariableExercise
from grader.judge.kinds.written import marking as written
from grader.judge.kinds.written.exercise import WrittenExercise
from grader.judge.work import Work

# Given an exercise and the verdicts so far, gives its verdict and any earlier ones that it changes.
Mark = Callable[[Work, Any, Mapping[str, Verdict]], Mapping[str, Verdict]]


class Marker(NamedTuple):
    public: Mark
    hidden: Mark  # The verdicts include its own public one. It gives none if that stands.


def _mark_variable_public(work: Work, exercise: Any, verdicts: Mapping[str, Verdict]) -> Mapping[str, Verdict]:
    from grader.judge.kinds.variable import marking  # The cells loader is imported only where it is used.

    return marking.mark_public(work, exercise, verdicts)


def _mark_variable_hidden(work: Work, exercise: Any, verdicts: Mapping[str, Verdict]) -> Mapping[str, Verdict]:
    from grader.judge.kinds.variable import marking

    return marking.mark_hidden(work, exercise, verdicts)


MARKERS: dict[type[Exercise], Marker] = {
    FunctionExercise: Marker(function.mark_public, function.mark_hidden),
    ScenarioExercise: Marker(scenario.mark_public, scenario.mark_hidden),
    VariableExercise: Marker(_mark_variable_public, _mark_variable_hidden),
    WrittenExercise: Marker(written.mark_public, written.mark_hidden),
}
