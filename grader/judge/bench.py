"""One submission on the test bench: runs its functions on cases and notes what is wrong with each result."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from grader.extract.program import Program
from grader.judge.compare import Problem, as_numbers, at, close, structure_problems
from grader.judge.reference import Reference
from grader.judge.rubric import Case, Exercise, Rubric
from grader.sandbox import wire
from grader.sandbox.messages import Borrow, Call, Done, Limits, Loan, Outcome, Run
from grader.sandbox.session import Lender, Session, Stopped


class Setup(Struct, frozen=True):
    """One way to run an exercise."""

    lend: tuple[str, ...] = ()
    feed: str = ""  # "own": arguments come from the student's earlier functions. "extras": only their extra entries.
    mimic: bool = False  # A lent result takes on the shapes and the extra keys of the student's own.
    early: bool = False  # A global is what it was when the function was defined, not what a later cell made it.


class Trial(Struct, frozen=True):
    case: Case
    outcome: Outcome
    returned: Any
    values: dict[str, Any]  # By leaf name, as floats. Empty unless the structure is right.
    problems: list[Problem]

    @property
    def passed(self) -> bool:
        return not self.problems


class Probe(Struct, frozen=True):
    """What a property check is given. `result` has the reference's structure and shapes."""

    arguments: dict[str, Any]
    result: Any
    expected: Any
    reference: Reference
    _rerun: Any

    def call(self, **changes: Any) -> Any:
        """The student's result with some arguments changed, or None if it raises or is of another shape."""
        return self._rerun(changes)


class Bench:
    def __init__(self, rubric: Rubric, program: Program, session: Session, lender: Lender) -> None:
        self.rubric, self.program, self.session, self.lender = rubric, program, session, lender
        self.in_place: dict[str, list[str]] = {}  # What each of the student's functions was seen to change.
        self.fatal: set[str] = set()  # Functions that hung or crashed. They are not loaded again for their callers.
        self.right: set[str] = set()
        self.leaning: set[str] = set()  # Functions that were marked with a lent helper.
        self.is_suspect = False  # Whether a wrong answer has run in this process, and may have spoilt it.
        self.borrowed: set[str] = set()
        self.ran_out_of_time = False

    def trials(self, exercise: Exercise, setup: Setup, cases: Sequence[Case]) -> list[Trial]:
        outcomes = self.run(exercise, setup, [self.call(case, setup) for case in cases])
        return [self.assess(exercise, setup, case, outcome) for case, outcome in zip(cases, outcomes, strict=True)]

    def call(self, case: Case, setup: Setup) -> Call:
        feeds = {name: replace(feed, extras_only=setup.feed == "extras") for name, feed in case.feeds.items()}
        return Call(case.encoded, feeds if setup.feed else {})

    def run(
        self, exercise: Exercise, setup: Setup, calls: list[Call], limits: Limits | None = None, **options: Any
    ) -> list[Outcome]:
        """`options` are further fields of `Run`."""
        feeding = [feed.signature.name for call in calls for feed in call.feeds.values()]
        steps = self.program.steps([exercise.name, *feeding], without=self.fatal & {*setup.lend}, early=setup.early)
        run = Run(steps, exercise.signature, calls, list(self._loans(setup)), **options)
        try:
            return self.session.run(run, self._lend, limits).outcomes
        except Stopped as stop:
            self.ran_out_of_time |= stop.cause in ("cpu", "wall")
            raise

    def assess(self, exercise: Exercise, setup: Setup, case: Case, outcome: Outcome, **options: Any) -> Trial:
        if not outcome.raised and (known := self.rubric.right_answers.get((case, outcome.value))):
            return replace(known, outcome=outcome)
        returned, values, problems = _read(case, outcome)
        is_settled_by_result = True
        if problems:
            pass
        elif exercise.check:

            def rerun(changes: dict[str, Any]) -> Any:
                nonlocal is_settled_by_result
                is_settled_by_result = False
                call = replace(self.call(case, setup), arguments=case.encoded | wire.encode_each(changes))
                _, values, problems = _read(case, self.run(exercise, setup, [call], **options)[0])
                return None if problems else _rebuilt(case, values)

            probe = Probe(case.arguments, _rebuilt(case, values), case.expected, self.rubric.reference, rerun)
            with np.errstate(all="ignore"):
                problems = [Problem("values", name, message) for name, message in exercise.check(probe)]
        else:
            problems = list(_value_problems(case, values))
        trial = Trial(case, Outcome(), returned, values, problems)
        if trial.passed and is_settled_by_result:
            self.rubric.right_answers.put((case, outcome.value), trial, len(outcome.value))
        return replace(trial, outcome=outcome)

    def _loans(self, setup: Setup) -> Iterator[Loan]:
        for name in setup.lend:
            signature = self.rubric.exercises[name].signature
            yield Loan(signature, name, self._changes(name), name in self.right, setup.mimic)
            if not self.program.definitions[name] and (misspelt := self.program.lookalike(name)):
                yield Loan(signature, misspelt.names[0])

    def _changes(self, name: str) -> list[str]:
        """The arguments that the student's function updates in place. If it does not run, its text must tell."""
        if name in self.in_place or not (definition := self.program.definitions[name]):
            return self.in_place.get(name, [])
        updated = re.findall(
            r"\n\s{1,80}(\w+)(?:\[[^]\n]{1,80}\] *[-+]?=[^=]|\.update\(| *[-+]=)", definition.statement.text
        )
        return [parameter for parameter in self.rubric.exercises[name].signature.parameters if parameter in updated]

    def _lend(self, borrow: Borrow) -> Done:
        self.borrowed.add(borrow.name)
        return self.lender(borrow)


def _read(case: Case, outcome: Outcome) -> tuple[Any, dict[str, Any], list[Problem]]:
    """What came back, its leaves, and any problems of structure or shape."""
    if outcome.raised:
        return None, {}, [Problem("structure", "")]
    try:
        returned = wire.decode(outcome.value)
    except wire.WireError:
        returned = wire.Opaque("something that is not a value")
    if problems := list(structure_problems(returned, case.expected, case.result_names)):
        return returned, {}, problems
    values = {}
    for leaf in case.leaves:
        actual = at(returned, leaf.path)
        value = values[leaf.name] = actual if isinstance(leaf.value, str | None) else as_numbers(actual, leaf.value)
        if isinstance(value, np.ndarray) and value.shape != np.shape(leaf.value):
            problems.append(Problem("shape", leaf.name))
    return returned, values, problems


def _value_problems(case: Case, values: dict[str, Any]) -> Iterator[Problem]:
    """The gradient check covers the gradients, and the value check the rest. If there is no rest, it covers all."""
    only_gradients = len(case.gradients) == len(case.leaves)
    for leaf in case.leaves:
        is_gradient = leaf.name in case.gradients
        if (only_gradients or not is_gradient) and not close(values[leaf.name], leaf.value):
            yield Problem("values", leaf.name)
        if is_gradient and not close(values[leaf.name], case.gradients[leaf.name]):
            yield Problem("gradient", leaf.name)


def _rebuilt(case: Case, values: dict[str, Any]) -> Any:
    by_path = {leaf.path: values[leaf.name] for leaf in case.leaves}

    def build(expected: Any, path: tuple[int | str, ...]) -> Any:
        if path in by_path:
            return by_path[path]
        if isinstance(expected, dict):
            return {key: build(part, (*path, key)) for key, part in expected.items()}
        return tuple(build(part, (*path, index)) for index, part in enumerate(expected))

    return build(case.expected, ())
