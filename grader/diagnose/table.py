"""How the verdict on each kind of exercise is explained."""

from collections.abc import Callable, Mapping
from typing import Any

from grader.diagnose import function, scenario
from grader.diagnose.findings import Explanation
from grader.judge.exercise import Exercise, Verdict
from grader.judge.kinds.function.exercise import FunctionExercise
from grader.judge.kinds.scenario.exercise import ScenarioExercise
from grader.judge.work import Work

# Given one exercise's public verdict, and those of all the others.
Explainer = Callable[[Work, Any, Mapping[str, Verdict]], Explanation]
EXPLAINERS: dict[type[Exercise], Explainer] = {
    FunctionExercise: function.explain,
    ScenarioExercise: scenario.explain,
}
