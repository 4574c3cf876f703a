"""The grader's own judge on a kit's public cases. It holds back any verdict that would take the reference."""

import re
from collections.abc import Iterator, Mapping
from functools import partial

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from grader.grading.grader import Grader
from grader.judge.kinds.function.probe import Probe
from grader.judge.reference import Unanswered
from grader.judge.rubric import Cases, Exercise, PropertyCheck, Rubric
from grader.model.results import ExerciseResult, Result
from grader.sandbox.backends.launch import Sandbox
from grader.sandbox.messages import Done, HelperCall, Outcome, Raised
from grader.sandbox.session import Lender
from grader.values import wire

UNDECIDED = "cannot be decided here: it takes a route that only the full grader can follow, and it may well be right"
_NEVER_RAN = ("held", "missing", "not_attempted", "syntax_error")


class SelfCheck(Struct, frozen=True):
    result: Result  # With only the exercises that have a verdict.
    waiting: dict[str, str]  # Why each of the others has none: "waiting on `sigmoid`".
    undecided: dict[str, str]

    @property
    def held_back(self) -> dict[str, str]:
        return self.waiting | self.undecided

    @property
    def found_no_fault(self) -> bool:
        return self.result.status == "graded" and all(e.status == "passed" for e in self.result.exercises)


def self_check(rubric: Rubric, contents: Mapping[str, bytes], sandbox: Sandbox) -> SelfCheck:
    checked = {name: e for name, e in rubric.exercises.items() if e.check}
    rubric = _with(rubric, {name: replace(e, check=partial(_or_undecided, e.check)) for name, e in checked.items()})
    result = grade_with_answers(rubric, contents, sandbox)
    graded = {exercise.name: exercise for exercise in result.exercises}
    if unlent := [e.name for e in result.exercises if e.evidence and Unanswered.__name__ in e.evidence.error]:
        # They asked a random helper for something that was not frozen, so the student's own helper must serve.
        normalise_output = {
            name: replace(e, draw_cases=partial(_never_lent, e)) for name, e in rubric.exercises.items()
        }
        again = grade_with_answers(_with(rubric, normalise_output), contents, sandbox)
        graded |= {exercise.name: exercise for exercise in again.exercises if exercise.name in unlent}
    waiting, undecided = dict[str, str](), dict[str, str]()
    for exercise in rubric.helpers_first if graded else []:
        own = graded[exercise.name]
        if own.status == "passed" or own.status in _NEVER_RAN:
            continue
        wrong = [name for name in _called(rubric, own) if graded[name].status != "passed"]
        if wrong:
            first = [name for name in rubric.exercises if name in wrong and name not in waiting] or wrong
            waiting[own.name] = "waiting on " + " and ".join(f"`{name}`" for name in first)
        elif any(UNDECIDED in finding.message for finding in own.findings):
            undecided[own.name] = UNDECIDED
    decided = [exercise for name, exercise in graded.items() if name not in waiting | undecided]
    score = round(sum(exercise.score for exercise in decided), 2) if graded else None
    in_order = {name: waiting[name] for name in graded if name in waiting}
    if result.status == "held":  # On the student's own machine, the cause is theirs to see to.
        result = replace(result, status="graded", message=None, automatic_score=None)
    return SelfCheck(replace(result, exercises=decided, score=score), in_order, undecided)


def grade_with_answers(rubric: Rubric, contents: Mapping[str, bytes], sandbox: Sandbox) -> Result:
    """Lends from `rubric.reference`, which notes its answers as a kit is published and repeats them in the kit."""
    with (
        Grader({rubric.name: rubric}, sandbox, lender_for=lambda *_: _lender(rubric)) as grader,
        np.errstate(all="ignore"),
    ):
        (result,) = grader.grade(contents)
    return result


def _lender(rubric: Rubric) -> Lender:
    def lend(helper_call: HelperCall) -> Done:
        parameters = rubric.exercises[helper_call.name].signature.parameters
        given = {name: wire.decode(helper_call.arguments[name]) for name in parameters if name in helper_call.arguments}
        # A size is the same question whether it is Python's integer or NumPy's.
        arguments = {name: int(value) if isinstance(value, np.integer) else value for name, value in given.items()}
        try:
            return Done([Outcome(wire.encode(getattr(rubric.reference, helper_call.name)(**arguments)))])
        except Unanswered:
            return Done([Outcome(raised=Raised("LookupError", Unanswered.__name__))])

    return lend


def _or_undecided(check: PropertyCheck | None, probe: Probe) -> Iterator[tuple[str, str]]:
    assert check
    try:
        yield from check(probe)
    except Unanswered:
        yield "the result", UNDECIDED


def _called(rubric: Rubric, own: ExerciseResult) -> list[str]:
    """The helpers that the reference calls, and any other exercise that the student calls."""
    exercise = rubric.exercises[own.name]
    code = "\n".join(line for listing in (own.evidence.listings if own.evidence else []) for line in listing.lines)
    called = set(re.findall(r"(\w+)\(", code)) - {own.name}
    return [name for name in rubric.exercises if name in exercise.helpers or name in called]


def _never_lent(exercise: Exercise) -> Cases:
    return replace(exercise.cases, is_random=False)


def _with(rubric: Rubric, exercises: Mapping[str, Exercise]) -> Rubric:
    return replace(rubric, exercises={**rubric.exercises, **exercises})
