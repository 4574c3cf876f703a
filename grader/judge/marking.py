"""The marks. A mistake is charged once: an exercise passes if it is right with lent helpers, or as handed in."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np

from grader.extract.cells import Cell
from grader.extract.stubs import is_stub
from grader.judge.bench import Bench, Setup, Trial
from grader.judge.loops import loop_over_examples
from grader.judge.rubric import Case, Exercise
from grader.results import Check, ExerciseStatus
from grader.sandbox.session import Stopped

_STATUS_OF_STOP: dict[str, ExerciseStatus] = {
    "cpu": "out_of_time",
    "wall": "out_of_time",
    "memory": "out_of_memory",
    "scratch": "out_of_memory",
}
_STATUS_OF_ERROR: dict[str, ExerciseStatus] = {"MemoryError": "out_of_memory", "SystemExit": "crashed"}
_HARMLESS = ("passed", "missing", "not_attempted", "syntax_error")
_UNWRITTEN = ("NameError", "UnboundLocalError", "NotImplementedError", "AssertionError")


@dataclass(frozen=True)
class Verdict:
    """Of the hidden cases it holds only which checks they failed, so nothing else of them can reach a page."""

    exercise: Exercise
    status: ExerciseStatus
    earned: frozenset[str] = frozenset()
    setup: Setup = field(default_factory=Setup)
    trials: Sequence[Trial] = ()
    stop: Stopped | None = None
    lent: tuple[str, ...] = ()
    loop: tuple[Cell, int] | None = None
    failed_hidden: bool = False

    @property
    def failure(self) -> Trial | None:
        """The first public trial that fails at the earliest check."""
        failed = [trial for trial in self.trials if not trial.passed]
        return min(
            failed, key=lambda trial: len(_earned(self.exercise, [trial]) & {"structure", "shape"}), default=None
        )

    @property
    def checks(self) -> list[Check]:
        checks, reached = [], bool(self.trials) and self.status != "not_attempted"
        for name, weight in self.exercise.weights.items():
            points = round(weight * self.exercise.points, 2)
            if name in self.earned:
                checks.append(Check(name, "passed", points, points))
            else:
                made = reached and (name != "vectorised" or self.loop is not None)
                checks.append(Check(name, "failed" if made else "skipped", 0.0, points))
                reached &= name not in ("structure", "shape")
        return checks

    @property
    def score(self) -> float:
        return round(math.fsum(self.exercise.weights[name] for name in self.earned) * self.exercise.points, 2)


def mark(bench: Bench, settled: Mapping[str, Verdict] | None = None) -> dict[str, Verdict]:
    """All public cases come first: what they show is from a process that has seen no hidden input.

    Exercises in `settled` keep the verdict that they have there.
    """
    verdicts = dict(settled or {})
    exercises = [exercise for exercise in bench.rubric.helpers_first if exercise.name not in verdicts]
    is_suspect = False  # Whether a wrong answer has run in this process, and may have spoilt it for the others.
    for mark_exercise in (_mark_public, _mark_hidden):
        for exercise in exercises:
            verdict = mark_exercise(bench, exercise, verdicts)
            has_failed = verdict is not verdicts.get(exercise.name) and verdict.status not in _HARMLESS
            if has_failed and is_suspect:
                bench.session.reset()
                bench.fatal.discard(exercise.name)
                verdict = mark_exercise(bench, exercise, verdicts)
            is_suspect = (is_suspect or has_failed) and verdict.stop is None
            verdicts[exercise.name] = verdict
    bench.session.reset()
    return {name: verdicts[name] for name in bench.rubric.exercises}


def _mark_public(bench: Bench, exercise: Exercise, verdicts: Mapping[str, Verdict]) -> Verdict:
    definition = bench.program.definitions[exercise.name]
    if definition is None:
        return Verdict(exercise, "missing")
    if definition.broken:
        return Verdict(exercise, "not_attempted" if is_stub(definition.statement) else "syntax_error")
    bench.borrowed.clear()
    try:
        setup, trials = _best(bench, exercise, exercise.cases.public, verdicts)
    except Stopped as stop:
        bench.fatal.add(exercise.name)
        return Verdict(exercise, _STATUS_OF_STOP.get(stop.cause, "crashed"), stop=stop)
    bench.in_place[exercise.name] = sorted({name for trial in trials for name in trial.outcome.changed})
    used = {name for borrowed in bench.borrowed for name in (borrowed, *verdicts[borrowed].lent)}
    lent = tuple(name for name in setup.lend if name in used and not _is_right(verdicts[name]))
    verdict = Verdict(exercise, "failed", _earned(exercise, trials), setup, trials, lent=lent)
    if verdict.failure is None:
        return _with_vectorisation(bench, verdict)
    raised = verdict.failure.outcome.raised
    if is_stub(definition.statement) and _shows_a_gap(verdict.failure):
        return replace(verdict, status="not_attempted", earned=frozenset(), lent=())
    if raised:
        verdict = replace(verdict, status=_STATUS_OF_ERROR.get(raised.kind, "raised"))
        if verdict.status != "raised":
            bench.fatal.add(exercise.name)
    return verdict


def _shows_a_gap(trial: Trial) -> bool:
    """Whether it fails as a stub would. A student may have left the markers empty, and written below them."""
    if raised := trial.outcome.raised:
        return raised.kind in _UNWRITTEN or "NoneType" in raised.message
    if trial.values:
        return not any(np.any(value) for value in trial.values.values())
    return " is None" in trial.problems[0].message


def _with_vectorisation(bench: Bench, verdict: Verdict) -> Verdict:
    exercise, loop = verdict.exercise, None
    try:
        loop = loop_over_examples(bench, exercise, verdict.setup)
    except Stopped as stop:
        if exercise.vectorised:
            return replace(verdict, status=_STATUS_OF_STOP.get(stop.cause, "crashed"), stop=stop)
    if exercise.vectorised and loop:
        return replace(verdict, loop=loop)
    return replace(verdict, status="passed", earned=frozenset(exercise.weights), loop=loop)


def _mark_hidden(bench: Bench, exercise: Exercise, verdicts: Mapping[str, Verdict]) -> Verdict:
    """However a hidden case fails, it costs the same checks under the same status."""
    verdict = verdicts[exercise.name]
    at_stake = verdict.earned & {"values", "gradient"}
    if not at_stake or not exercise.cases.hidden:
        return verdict
    kept: frozenset[str] = frozenset()
    with suppress(Stopped):
        _, trials = _best(bench, exercise, exercise.cases.hidden, verdicts, verdict.setup)
        kept = _earned(exercise, trials)
    if at_stake <= kept:
        return verdict
    earned = verdict.earned - (at_stake - kept) - {"vectorised"}
    return replace(verdict, status="failed", earned=earned, failed_hidden=True)


def _best(
    bench: Bench, exercise: Exercise, cases: list[Case], verdicts: Mapping[str, Verdict], first: Setup | None = None
) -> tuple[Setup, list[Trial]]:
    """The setup that earns most. Another is tried in full only if it does better on a case that failed."""
    helpers = bench.rubric.helpers_of(exercise)
    wrong = {name for name in helpers if not _is_right(verdicts[name])}
    leaning = {name for name in helpers if verdicts[name].lent}
    bench.right = {*helpers} - wrong
    setups = dict.fromkeys([*filter(None, [first]), *_setups(bench, exercise, helpers, wrong, leaning)])
    best, *others = setups
    trials = bench.trials(exercise, best, cases)
    for setup in others:
        failed = next((trial for trial in trials if not trial.passed), None)
        if failed is None:
            break
        if not (wrong or failed.outcome.raised or len(setup.lend) < len(best.lend) or setup.feed):
            continue  # Right helpers in place of right ones change no value.
        with suppress(Stopped):
            if _earned(exercise, bench.trials(exercise, setup, [failed.case])) > _earned(exercise, [failed]):
                attempt = bench.trials(exercise, setup, cases)
                if _earned(exercise, attempt) > _earned(exercise, trials):
                    best, trials = setup, attempt
    return best, trials


def _setups(
    bench: Bench, exercise: Exercise, helpers: tuple[str, ...], wrong: set[str], leaning: set[str]
) -> Iterator[Setup]:
    """A helper that draws random numbers is lent even if it is right: that gives its caller a known start.

    So at first is one that leans on a wrong helper, which turns hundreds of calls to the judge into one.
    """
    random = {name for name in helpers if bench.rubric.exercises[name].cases.is_random}
    can_lend = bench.rubric.reference_source is not None
    for replaced in (wrong | leaning, wrong):
        yield Setup(tuple(name for name in helpers if name in random or (can_lend and name in replaced)))
    if bench.fatal.isdisjoint(helpers):
        if exercise.cases.public[0].feeds:
            yield from (Setup(feed="own"), Setup(feed="extras"))
        yield Setup()
    if can_lend:
        yield Setup(helpers)


def _is_right(verdict: Verdict) -> bool:
    return verdict.status == "passed"


def _earned(exercise: Exercise, trials: Sequence[Trial]) -> frozenset[str]:
    """Vectorisation apart, which only right answers are tried for."""
    failed = {problem.check for trial in trials for problem in trial.problems}
    if "structure" in failed:
        return frozenset()
    if "shape" in failed:
        return frozenset({"structure"})
    return frozenset(exercise.weights.keys() - failed - {"vectorised"})
