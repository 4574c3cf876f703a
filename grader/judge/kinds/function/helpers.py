"""Lists the exercises that a function depends on, and decides which of them may be lent to it."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress

import numpy as np

from grader.judge.kinds.function.exercise import Case, FunctionExercise
from grader.judge.kinds.function.runner import CaseRunner, Helper, LentCalls, RunStrategy, decoded
from grader.judge.kinds.function.verdict import FunctionVerdict
from grader.sandbox.messages import HelperCall
from grader.sandbox.session import Stopped
from grader.values import wire
from grader.values.compare import close, is_real
from grader.values.paths import walk


def helpers_for(
    runner: CaseRunner, exercise: FunctionExercise, verdicts: Mapping[str, FunctionVerdict]
) -> list[Helper]:
    """A helper of the student's own choosing is lent only where that gives no answer away."""
    helpers = [helper_from(runner, verdicts[name]) for name in runner.rubric.helpers_of(exercise) if name in verdicts]
    called = (verdicts[other.name] for other in runner.work.own_helpers_of(exercise) if other.name in verdicts)
    chosen = [helper_from(runner, verdict) for verdict in called if verdict.status not in ("missing", "not_attempted")]
    if runner.rubric.answers.is_live and (wrong := [helper for helper in chosen if not helper.is_right]):
        lend = tuple(helper for helper in helpers if not helper.is_right)
        answering = set(_giving_the_answer(runner, exercise, RunStrategy((*lend, *wrong))))
        chosen = [helper for helper in chosen if helper.name not in answering]
    return helpers + chosen


def _giving_the_answer(runner: CaseRunner, exercise: FunctionExercise, strategy: RunStrategy) -> Iterator[str]:
    """The lent helpers that turn the caller's own input into all of its result, as a fast version of it would."""
    case, lent = exercise.cases.public[0], LentCalls()
    with suppress(Stopped):
        runner.run(exercise, strategy, [runner.call(case, strategy)], lent=lent)
    for name, calls in lent.items():
        answers = [answer for call, answer in calls if _passes_on_the_input(case, call)]
        parts = [part for answer in answers for _, part in walk(wire.decode(answer.outcomes[0].value))]
        if all(any(close(part, leaf.value) for part in parts) for leaf in case.leaves):
            yield name


def _passes_on_the_input(case: Case, call: HelperCall) -> bool:
    """Whether the helper was given the numbers of the case's largest argument, in any order or shape."""
    largest = max((leaf.value for leaf in case.inputs if is_real(leaf.value)), key=np.size, default=None)
    if largest is None:
        return True
    given = (part for value in call.arguments.values() for _, part in walk(decoded(value)) if is_real(part))
    return any(close(np.sort(part, axis=None), np.sort(largest, axis=None)) for part in given)


def helper_from(runner: CaseRunner, verdict: FunctionVerdict) -> Helper:
    exercise, strategy = verdict.exercise, verdict.strategy
    layout = verdict.results[0].case.layout if verdict.results else 0
    return Helper(
        exercise.name,
        is_right=verdict.status == "passed" and not strategy.spelling,
        varies=exercise.cases.is_random or exercise.check is not None or bool(exercise.cases.public[0].any_sign),
        used_reference_helper=bool(verdict.lent),
        crashed=verdict.crashed,
        in_place=_changed_in_place(runner, verdict),
        layout=layout,
        is_interchangeable=not (layout or strategy.own_arguments or strategy.globals_at_definition),
    )


def _changed_in_place(runner: CaseRunner, verdict: FunctionVerdict) -> tuple[str, ...]:
    """The arguments that the student's function changes. If it does not run, they are read from its text."""
    if verdict.results and not verdict.results[0].outcome.raised:
        return tuple(verdict.results[0].outcome.changed)
    definition = runner.program.definitions[verdict.exercise.name]
    text = definition.statement.text if definition and verdict.status != "passed" else ""
    updated = re.findall(r"\n\s{1,80}(\w+)(?:\[[^]\n]{1,80}\] *[-+]?=[^=]|\.update\(| *[-+]=)", text)
    return tuple(parameter for parameter in verdict.exercise.signature.parameters if parameter in updated)
