"""Tells a mutant that changes nothing from one that the cases miss, by comparing it with the reference more widely."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from grader.course.assignment import Arguments
from grader.course.draw import Draw
from grader.judge.kinds.function.exercise import Case, FunctionExercise
from grader.judge.kinds.function.runner import CaseResult, CaseRunner, RunStrategy, read_outcome
from grader.judge.reference import call_seeded
from grader.sandbox.messages import Call
from grader.sandbox.session import Stopped
from grader.values import wire
from grader.values.compare import alike, close
from grader.values.frames.frame import DEFAULT_RULES, Frame, with_rules
from grader.values.handles import with_handles
from grader.values.native import as_native

DRAWS = 100
SPREADS = (1.0, 0.1, 4.0)


class WideDraw(Draw):
    """Keeps to the ranges that the instructor gave, but not to the requirements, nor to the scale of normal draws."""

    def normal(self, *shape: int, scale: float = 1.0) -> Any:
        return super().normal(*shape, scale=scale * self.rng.choice(SPREADS))

    def require(self, condition: object) -> None:
        """Every draw is kept."""


def wide_cases(
    exercise: FunctionExercise, draw: Arguments, functions: Mapping[str, Callable[..., Any]]
) -> Iterator[Case]:
    tables = (leaf.value for leaf in exercise.cases.public[0].leaves if isinstance(leaf.value, Frame))
    rules = next((table.rules for table in tables), DEFAULT_RULES)
    for number in range(DRAWS):
        try:
            with np.errstate(all="ignore"):
                arguments = with_handles(draw(WideDraw(number, number, functions, larger_by=1 + number % 3)))
                if number % 50 == 49:  # Some code only shows with a large count, such as a step in every hundred.
                    arguments |= {k: v + 2 * number + 2 for k, v in arguments.items() if type(v) is int and v > 1}
                taken = {name: value for name, value in arguments.items() if name in exercise.signature.parameters}
                expected = with_rules(wire.copied(call_seeded(functions[exercise.name], **taken)), rules)
                laid_out = [
                    wire.copied(layout(as_native(wire.copied(expected)), arguments)) for layout in exercise.layouts
                ]
        except Exception:  # The reference makes no promise about these arguments.
            continue
        if close(expected, expected):
            first = exercise.cases.public[0]
            others = zip(first.other_layouts, laid_out, strict=True)
            layouts = tuple(Case(arguments, value, like.result_names, ungraded=like.ungraded) for like, value in others)
            yield Case(arguments, expected, first.result_names, ungraded=first.ungraded, other_layouts=layouts)


def behaves_alike(runner: CaseRunner, exercise: FunctionExercise, cases: list[Case]) -> bool:
    """Whether the runner's program gives the expected result on every one of `cases`."""
    try:
        return all(_agrees(runner, exercise, case) for case in cases)
    except Stopped:
        return False


def _agrees(runner: CaseRunner, exercise: FunctionExercise, case: Case) -> bool:
    (outcome,) = runner.run(exercise, RunStrategy(), [Call(case.encoded)])
    return any(_is_right(exercise, read_outcome(layout, outcome)) for layout in (case, *case.other_layouts))


def _is_right(exercise: FunctionExercise, result: CaseResult) -> bool:
    if not result.passed:
        return False
    agrees = alike if exercise.cases.is_random else close  # Negating a normal draw changes nothing that matters.
    return all(agrees(result.values[leaf.name], leaf.value) for leaf in result.case.leaves)
