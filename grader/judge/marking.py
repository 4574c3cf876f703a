"""The marks. A mistake is charged once: an exercise passes if it is right with lent helpers, or as handed in."""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress

from msgspec import Struct
from msgspec.structs import replace

from grader.extract.cells import Cell
from grader.extract.stubs import is_stub
from grader.judge.attempts import is_untouched
from grader.judge.bench import Bench, Setup, Trial
from grader.judge.loops import loop_over_examples
from grader.judge.rubric import Exercise
from grader.judge.setups import best_setup, earned_by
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


class Verdict(Struct, frozen=True):
    """Of the hidden cases it holds only which checks they failed, so nothing else of them can reach a page."""

    exercise: Exercise
    status: ExerciseStatus
    earned: frozenset[str] = frozenset()
    setup: Setup = Setup()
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
            failed, key=lambda trial: len(earned_by(self.exercise, [trial]) & {"structure", "shape"}), default=None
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


Marker = Callable[[Bench, Exercise, Mapping[str, Verdict]], Verdict]


def mark_public(bench: Bench, settled: Mapping[str, Verdict] | None = None) -> dict[str, Verdict]:
    """Exercises in `settled` keep the verdict that they have there."""
    verdicts = dict(settled or {})
    _mark_each(bench, _mark_public, verdicts, skip=set(verdicts))
    return verdicts


def mark_hidden(bench: Bench, public: Mapping[str, Verdict], skip: Collection[str] = ()) -> dict[str, Verdict]:
    """Run no student code for a page after this: even a clock could carry a hidden input to it."""
    verdicts = dict(public)
    _mark_each(bench, _mark_hidden, verdicts, skip)
    bench.session.reset()
    return verdicts


def _mark_each(bench: Bench, mark: Marker, verdicts: dict[str, Verdict], skip: Collection[str]) -> None:
    for exercise in (exercise for exercise in bench.rubric.helpers_first if exercise.name not in skip):
        bench.right = {name for name, verdict in verdicts.items() if verdict.status == "passed"}
        bench.leaning = {name for name, verdict in verdicts.items() if verdict.lent}
        verdict = mark(bench, exercise, verdicts)
        has_failed = verdict is not verdicts.get(exercise.name) and verdict.status not in _HARMLESS
        if has_failed and bench.is_suspect:
            bench.session.reset()
            bench.fatal.discard(exercise.name)
            verdict = mark(bench, exercise, verdicts)
        bench.is_suspect = (bench.is_suspect or has_failed) and verdict.stop is None
        verdicts[exercise.name] = verdict


def _mark_public(bench: Bench, exercise: Exercise, verdicts: Mapping[str, Verdict]) -> Verdict:
    definition = bench.program.definitions[exercise.name]
    if definition is None:
        return Verdict(exercise, "missing")
    if definition.broken:
        return Verdict(exercise, "not_attempted" if is_stub(definition.statement) else "syntax_error")
    bench.borrowed.clear()
    try:
        setup, trials = best_setup(bench, exercise, exercise.cases.public)
    except Stopped as stop:
        bench.fatal.add(exercise.name)
        return Verdict(exercise, _STATUS_OF_STOP.get(stop.cause, "crashed"), stop=stop)
    if not trials[0].outcome.raised:
        bench.in_place[exercise.name] = trials[0].outcome.changed
    used = {name for borrowed in bench.borrowed for name in (borrowed, *verdicts[borrowed].lent)}
    lent = tuple(name for name in setup.lend if name in used and name not in bench.right)
    verdict = Verdict(exercise, "failed", earned_by(exercise, trials), setup, trials, lent=lent)
    if verdict.failure is None:
        return _with_vectorisation(bench, verdict)
    raised = verdict.failure.outcome.raised
    if is_untouched(definition.statement, verdict.failure):
        return replace(verdict, status="not_attempted", earned=frozenset(), lent=())
    if raised:
        verdict = replace(verdict, status=_STATUS_OF_ERROR.get(raised.kind, "raised"))
        if verdict.status != "raised":
            bench.fatal.add(exercise.name)
    return verdict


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
        _, trials = best_setup(bench, exercise, exercise.cases.hidden, verdict.setup)
        kept = earned_by(exercise, trials)
    if at_stake <= kept:
        return verdict
    earned = verdict.earned - (at_stake - kept) - {"vectorised"}
    return replace(verdict, status="failed", earned=earned, failed_hidden=True)
