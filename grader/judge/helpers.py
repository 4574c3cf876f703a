"""Which exercises another one depends on: those that the reference calls, and those that the student's code does."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress

from grader.judge.bench import Bench, Helper, Setup
from grader.judge.rubric import Exercise
from grader.judge.verdict import Verdict
from grader.sandbox.session import Stopped
from grader.values import wire
from grader.values.compare import close
from grader.values.paths import walk


def marking_order(bench: Bench) -> list[Exercise]:
    """The assignment's order, except that each exercise comes after its helpers."""
    begun, order = set[str](), list[Exercise]()

    def visit(exercise: Exercise) -> None:
        if exercise.name not in begun:
            begun.add(exercise.name)
            for name in bench.rubric.helpers_of(exercise):
                visit(bench.rubric.exercises[name])
            for other in _also_called(bench, exercise):
                if begun.difference(e.name for e in order).isdisjoint(bench.rubric.helpers_of(other)):
                    visit(other)
            order.append(exercise)

    for exercise in bench.rubric.exercises.values():
        visit(exercise)
    return order


def helpers_for(bench: Bench, exercise: Exercise, verdicts: Mapping[str, Verdict]) -> list[Helper]:
    """A helper of the student's own choosing is lent only where that gives no answer away."""
    helpers = [_helper(bench, verdicts[name]) for name in bench.rubric.helpers_of(exercise) if name in verdicts]
    called = (verdicts[other.name] for other in _also_called(bench, exercise) if other.name in verdicts)
    chosen = [_helper(bench, verdict) for verdict in called if verdict.status not in ("missing", "not_attempted")]
    if bench.rubric.reference_source is not None and (wrong := [helper for helper in chosen if not helper.is_right]):
        lend = tuple(helper for helper in helpers if not helper.is_right)
        answering = set(_giving_the_answer(bench, exercise, Setup((*lend, *wrong))))
        chosen = [helper for helper in chosen if helper.name not in answering]
    return helpers + chosen


def _also_called(bench: Bench, exercise: Exercise) -> Iterator[Exercise]:
    """Not one that the reference builds on this exercise: its result would hold this one's."""
    rubric, program = bench.rubric, bench.program
    needed, known = program.needed([exercise.name]), (exercise.name, *rubric.helpers_of(exercise))
    for name, other in rubric.exercises.items():
        if name not in known and program.definitions[name] in needed and exercise.name not in rubric.helpers_of(other):
            yield other


def _giving_the_answer(bench: Bench, exercise: Exercise, setup: Setup) -> Iterator[str]:
    """The lent helpers that return all that is asked of the caller, as a fast version does for a slow one."""
    case, lent = exercise.cases.public[0], dict[str, list[bytes]]()
    with suppress(Stopped):
        bench.run(exercise, setup, [bench.call(case, setup)], lent=lent)
    for name, answers in lent.items():
        parts = [part for answer in answers for _, part in walk(wire.decode(answer))]
        if all(any(close(part, leaf.value) for part in parts) for leaf in case.leaves):
            yield name


def _helper(bench: Bench, verdict: Verdict) -> Helper:
    exercise, setup = verdict.exercise, verdict.setup
    layout = verdict.trials[0].case.layout if verdict.trials else 0
    return Helper(
        exercise.name,
        is_right=verdict.status == "passed" and not setup.spelling,
        varies=exercise.cases.is_random or exercise.check is not None,
        borrows=bool(verdict.lent),
        crashed=verdict.crashed,
        in_place=_changed_in_place(bench, verdict),
        layout=layout,
        is_interchangeable=not (layout or setup.feed or setup.early),
    )


def _changed_in_place(bench: Bench, verdict: Verdict) -> tuple[str, ...]:
    """If the student's function does not run, its text must tell."""
    if verdict.trials and not verdict.trials[0].outcome.raised:
        return tuple(verdict.trials[0].outcome.changed)
    definition = bench.program.definitions[verdict.exercise.name]
    text = definition.statement.text if definition and verdict.status != "passed" else ""
    updated = re.findall(r"\n\s{1,80}(\w+)(?:\[[^]\n]{1,80}\] *[-+]?=[^=]|\.update\(| *[-+]=)", text)
    return tuple(parameter for parameter in verdict.exercise.signature.parameters if parameter in updated)
