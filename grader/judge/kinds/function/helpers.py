"""Which exercises another one depends on: those that the reference calls, and those that the student's code does."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress

from grader.judge.kinds.function.runner import CaseRunner, Helper, RunStrategy
from grader.judge.kinds.function.verdict import Verdict
from grader.judge.rubric import Exercise
from grader.sandbox.session import Stopped
from grader.values import wire
from grader.values.compare import close
from grader.values.paths import walk


def marking_order(runner: CaseRunner) -> list[Exercise]:
    """The assignment's order, except that each exercise comes after its helpers."""
    begun, order = set[str](), list[Exercise]()

    def visit(exercise: Exercise) -> None:
        if exercise.name not in begun:
            begun.add(exercise.name)
            for name in runner.rubric.helpers_of(exercise):
                visit(runner.rubric.exercises[name])
            for other in _also_called(runner, exercise):
                if begun.difference(e.name for e in order).isdisjoint(runner.rubric.helpers_of(other)):
                    visit(other)
            order.append(exercise)

    for exercise in runner.rubric.exercises.values():
        visit(exercise)
    return order


def helpers_for(runner: CaseRunner, exercise: Exercise, verdicts: Mapping[str, Verdict]) -> list[Helper]:
    """A helper of the student's own choosing is lent only where that gives no answer away."""
    helpers = [_helper(runner, verdicts[name]) for name in runner.rubric.helpers_of(exercise) if name in verdicts]
    called = (verdicts[other.name] for other in _also_called(runner, exercise) if other.name in verdicts)
    chosen = [_helper(runner, verdict) for verdict in called if verdict.status not in ("missing", "not_attempted")]
    if runner.rubric.reference_source is not None and (wrong := [helper for helper in chosen if not helper.is_right]):
        lend = tuple(helper for helper in helpers if not helper.is_right)
        answering = set(_giving_the_answer(runner, exercise, RunStrategy((*lend, *wrong))))
        chosen = [helper for helper in chosen if helper.name not in answering]
    return helpers + chosen


def _also_called(runner: CaseRunner, exercise: Exercise) -> Iterator[Exercise]:
    """Not one that the reference builds on this exercise: its result would hold this one's."""
    rubric, program = runner.rubric, runner.program
    needed, known = program.needed([exercise.name]), (exercise.name, *rubric.helpers_of(exercise))
    for name, other in rubric.exercises.items():
        if name not in known and program.definitions[name] in needed and exercise.name not in rubric.helpers_of(other):
            yield other


def _giving_the_answer(runner: CaseRunner, exercise: Exercise, strategy: RunStrategy) -> Iterator[str]:
    """The lent helpers that return all that is asked of the caller, as a fast version does for a slow one."""
    case, lent = exercise.cases.public[0], dict[str, list[bytes]]()
    with suppress(Stopped):
        runner.run(exercise, strategy, [runner.call(case, strategy)], lent=lent)
    for name, answers in lent.items():
        parts = [part for answer in answers for _, part in walk(wire.decode(answer))]
        if all(any(close(part, leaf.value) for part in parts) for leaf in case.leaves):
            yield name


def _helper(runner: CaseRunner, verdict: Verdict) -> Helper:
    exercise, strategy = verdict.exercise, verdict.strategy
    layout = verdict.results[0].case.layout if verdict.results else 0
    return Helper(
        exercise.name,
        is_right=verdict.status == "passed" and not strategy.spelling,
        varies=exercise.cases.is_random or exercise.check is not None,
        used_reference_helper=bool(verdict.lent),
        crashed=verdict.crashed,
        in_place=_changed_in_place(runner, verdict),
        layout=layout,
        is_interchangeable=not (layout or strategy.feed or strategy.globals_at_definition),
    )


def _changed_in_place(runner: CaseRunner, verdict: Verdict) -> tuple[str, ...]:
    """If the student's function does not run, its text must tell."""
    if verdict.results and not verdict.results[0].outcome.raised:
        return tuple(verdict.results[0].outcome.changed)
    definition = runner.program.definitions[verdict.exercise.name]
    text = definition.statement.text if definition and verdict.status != "passed" else ""
    updated = re.findall(r"\n\s{1,80}(\w+)(?:\[[^]\n]{1,80}\] *[-+]?=[^=]|\.update\(| *[-+]=)", text)
    return tuple(parameter for parameter in verdict.exercise.signature.parameters if parameter in updated)
