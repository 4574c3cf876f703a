"""Tells a mutant that changes nothing from one that the cases miss, by comparing it with the reference more widely."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
from msgspec.structs import replace

from grader.course.any_sign import groups_for
from grader.course.assignment import DeclaredExercise
from grader.course.draw import Draw
from grader.course.expected import allowing_rounded_zeros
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
    exercise: FunctionExercise, declared: DeclaredExercise, functions: Mapping[str, Callable[..., Any]]
) -> Iterator[Case]:
    tables = (leaf.value for leaf in exercise.cases.public[0].leaves if isinstance(leaf.value, Frame))
    rules = next((table.rules for table in tables), DEFAULT_RULES)
    for number in range(DRAWS):
        try:
            with np.errstate(all="ignore"):
                arguments = with_handles(
                    declared.arguments(WideDraw(number, number, functions, larger_by=1 + number % 3))
                )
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
            layouts = tuple(_case_like(like, declared, arguments, value) for like, value in others)
            yield replace(_case_like(first, declared, arguments, expected), other_layouts=layouts)


def _case_like(drawn: Case, declared: DeclaredExercise, arguments: dict[str, Any], expected: Any) -> Case:
    signs = groups_for(declared.any_sign, drawn.leaves)
    case = Case(arguments, expected, drawn.result_names, ungraded=drawn.ungraded, any_sign=signs)
    return allowing_rounded_zeros(case) if declared.exact else case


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
    case, values = result.case, result.values
    if exercise.cases.is_random:  # Negating a normal draw changes nothing that matters.
        return all(alike(values[leaf.name], leaf.value) for leaf in case.leaves)
    return all(close(values[leaf.name], leaf.value, margin=case.margins.get(leaf.name, 0.0)) for leaf in case.leaves)
