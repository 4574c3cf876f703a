"""One submission on the test bench: runs its functions on cases and notes what is wrong with each result."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from grader.extract.program import Program
from grader.judge.compare import Problem, read_result, rebuilt, sharing_problems, value_problems
from grader.judge.probe import Probe
from grader.judge.rubric import Case, Exercise, Rubric
from grader.judge.spelling import Spelling
from grader.sandbox.messages import Borrow, Call, Done, Limits, Loan, Outcome, Run
from grader.sandbox.session import Lender, Session, Stopped
from grader.values import wire
from grader.values.kind import Opaque


class Helper(Struct, frozen=True):
    """An exercise that another one depends on, and what marking it has shown."""

    name: str
    is_right: bool
    varies: bool = False  # Right versions give different results, as random ones do.
    borrows: bool = False  # It was itself marked with a lent helper.
    crashed: bool = False  # It is not loaded again for its callers.
    in_place: tuple[str, ...] = ()  # The arguments that the student's version changes.
    layout: int = 0  # Which of the accepted layouts the student's result has.
    is_interchangeable: bool = False  # It passed on the cases' own arguments, in the reference's own layout.


class Setup(Struct, frozen=True):
    """One way to run an exercise."""

    lend: tuple[Helper, ...] = ()
    feed: str = ""  # "own": arguments come from the student's earlier functions. "extras": only their extra entries.
    mimic: bool = False  # A lent result takes on the shapes and the extra keys of the student's own.
    early: bool = False  # A global is what it was when the function was defined, not what a later cell made it.
    spelling: Spelling = Spelling()


class Trial(Struct, frozen=True):
    case: Case  # In the accepted layout that the result comes nearest to.
    outcome: Outcome
    returned: Any
    values: dict[str, Any]  # By leaf name. Empty unless the structure is right.
    problems: list[Problem]
    borrowed: frozenset[str] = frozenset()  # The lent helpers that were called, in this trial or one run with it.

    @property
    def passed(self) -> bool:
        return not self.problems

    @property
    def progress(self) -> tuple[bool, bool, int]:
        failed = {problem.check for problem in self.problems}
        return "structure" not in failed, failed.isdisjoint(("structure", "shape")), -len(self.problems)


class Bench:
    def __init__(self, rubric: Rubric, program: Program, session: Session, lender: Lender) -> None:
        self.rubric, self.program, self.session, self.lender = rubric, program, session, lender
        self.ran_out_of_time = False
        self.machine_faults: list[Stopped] = []

    def trials(self, exercise: Exercise, setup: Setup, cases: Sequence[Case]) -> list[Trial]:
        lent: dict[str, list[bytes]] = {}
        outcomes = self.run(exercise, setup, [self.call(case, setup) for case in cases], lent=lent)
        trials = [self.assess(exercise, setup, case, outcome) for case, outcome in zip(cases, outcomes, strict=True)]
        return [replace(trial, borrowed=frozenset(lent)) for trial in trials] if lent else trials

    def call(self, case: Case, setup: Setup) -> Call:
        feeds = {name: replace(feed, extras_only=setup.feed == "extras") for name, feed in case.feeds.items()}
        return Call(case.encoded, feeds if setup.feed else {})

    def run(
        self,
        exercise: Exercise,
        setup: Setup,
        calls: list[Call],
        limits: Limits | None = None,
        lent: dict[str, list[bytes]] | None = None,
        **options: Any,
    ) -> list[Outcome]:
        """`lent` collects the first answers of each lent helper. `options` are further fields of `Run`."""

        def lend(borrow: Borrow) -> Done:
            answer = self._lend(setup, borrow)
            if lent is not None and len(answers := lent.setdefault(borrow.name, [])) < 10:
                answers.append(answer.outcomes[0].value)
            return answer

        feeding = [feed.signature.name for call in calls for feed in call.feeds.values()]
        crashed = [helper.name for helper in setup.lend if helper.crashed]
        steps = self.program.steps([exercise.name, *feeding], without=crashed, early=setup.early)
        calls = [_respelt(call, setup.spelling) for call in calls] if setup.spelling else calls
        run = Run(steps, exercise.signature, calls, list(self._loans(setup)), **options)
        try:
            outcomes = self.session.run(run, lend, limits).outcomes
        except Stopped as stop:
            self.ran_out_of_time |= stop.cause in ("cpu", "wall")
            self.machine_faults += [stop] if stop.cause == "machine" else []
            raise
        return [replace(o, value=setup.spelling.undone(o.value)) for o in outcomes] if setup.spelling else outcomes

    def assess(self, exercise: Exercise, setup: Setup, case: Case, outcome: Outcome, **options: Any) -> Trial:
        question = (case, outcome.value, outcome.shared)
        if not outcome.raised and (known := self.rubric.right_answers.get(question)):
            return replace(known, outcome=outcome)
        reruns: list[Call] = []

        def rerun(layout: Case, changes: dict[str, Any]) -> Any:
            reruns.append(replace(self.call(case, setup), arguments=case.encoded | wire.encode_each(changes)))
            trial = read_outcome(layout, self.run(exercise, setup, reruns[-1:], **options)[0])
            return rebuilt(layout, trial.values) if trial.passed else None

        trials = []
        for layout in (case, *case.other_layouts):
            trial = read_outcome(layout, outcome)
            if trial.passed:
                trial = replace(trial, problems=self._value_problems(exercise, trial, rerun))
            if trial.passed:
                if not reruns:  # Then the result alone has settled it.
                    self.rubric.right_answers.put(question, replace(trial, outcome=Outcome()), len(outcome.value))
                return trial
            trials.append(trial)
        return max(trials, key=lambda trial: trial.progress)

    def _value_problems(self, exercise: Exercise, trial: Trial, rerun: Any) -> list[Problem]:
        case = trial.case
        if exercise.check:
            result = rebuilt(case, trial.values)
            probe = Probe(case.arguments, result, case.expected, self.rubric.reference, lambda c: rerun(case, c))
            with np.errstate(all="ignore"):
                problems = [Problem("values", name, message) for name, message in exercise.check(probe)]
        else:
            problems = list(value_problems(case, trial.values))
        if problems or not trial.outcome.shared:
            return problems
        return list(sharing_problems(case, _decoded(trial.outcome.shared)))

    def _loans(self, setup: Setup) -> Iterator[Loan]:
        for helper in setup.lend:
            signature = self.rubric.exercises[helper.name].signature
            yield Loan(signature, helper.name, [*helper.in_place], helper.is_right, setup.mimic)
            if not self.program.definitions[helper.name] and (misspelt := self.program.lookalike(helper.name)):
                yield Loan(signature, misspelt.names[0])

    def _lend(self, setup: Setup, borrow: Borrow) -> Done:
        """The reference's answer, in the layout and with the spelling that the student's callers expect."""
        layout = next((helper.layout for helper in setup.lend if helper.name == borrow.name), 0)
        if not (layout or setup.spelling):
            return self.lender(borrow)
        arguments = {name: setup.spelling.undone(value) for name, value in borrow.arguments.items()}
        answer = self.lender(Borrow(borrow.name, arguments))
        value = answer.outcomes[0].value
        with suppress(Exception):  # The arguments are a student's, and a layout makes no promise about them.
            if layout:
                lay_out = self.rubric.exercises[borrow.name].layouts[layout - 1]
                value = wire.encode(lay_out(wire.decode(value), {k: wire.decode(v) for k, v in arguments.items()}))
        return replace(answer, outcomes=[replace(answer.outcomes[0], value=setup.spelling.applied(value))])


def read_outcome(case: Case, outcome: Outcome) -> Trial:
    """With only the problems of structure and shape."""
    if outcome.raised:
        return Trial(case, outcome, None, {}, [Problem("structure", "")])
    returned = _decoded(outcome.value)
    return Trial(case, outcome, returned, *read_result(case, returned))


def _decoded(encoded: bytes) -> Any:
    try:
        return wire.decode(encoded)
    except wire.WireError:
        return Opaque("something that is not a value")


def _respelt(call: Call, spelling: Spelling) -> Call:
    feeds = {name: replace(f, arguments=spelling.applied_to_each(f.arguments)) for name, f in call.feeds.items()}
    return replace(call, arguments=spelling.applied_to_each(call.arguments), feeds=feeds)
