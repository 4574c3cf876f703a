"""The marks. A mistake is charged once: an exercise passes if it is right with lent helpers, or as handed in."""

from collections.abc import Callable, Collection, Mapping, Sequence

from msgspec.structs import replace

from grader.extract.stubs import is_stub
from grader.judge import holding
from grader.judge.kinds.function.helpers import helpers_for, marking_order
from grader.judge.kinds.function.loops import loop_over_examples
from grader.judge.kinds.function.runner import CaseResult, CaseRunner, Helper, RunStrategy
from grader.judge.kinds.function.spelling import Spelling, misspelt_keys
from grader.judge.kinds.function.strategies import best_strategy, earned_by, failing_as_handed_in
from grader.judge.kinds.function.untouched import is_untouched
from grader.judge.kinds.function.verdict import Clash, Verdict
from grader.judge.rubric import Exercise
from grader.model.results import ExerciseStatus
from grader.sandbox.session import Stopped

MAX_SPELLING_ROUNDS = 12
_STATUS_OF_STOP: dict[str, ExerciseStatus] = {
    "cpu": "out_of_time",
    "wall": "out_of_time",
    "memory": "out_of_memory",
    "scratch": "out_of_memory",
}
_STATUS_OF_ERROR: dict[str, ExerciseStatus] = {"MemoryError": "out_of_memory", "SystemExit": "crashed"}
_HARMLESS = ("passed", "missing", "not_attempted", "syntax_error")

Marker = Callable[[CaseRunner, Exercise, Mapping[str, Verdict]], Verdict]


def mark_public(runner: CaseRunner, settled: Mapping[str, Verdict] | None = None) -> dict[str, Verdict]:
    """Exercises in `settled` keep the verdict that they have there."""
    verdicts = dict(settled or {})
    _mark_each(runner, _mark_public, verdicts, skip=set(verdicts), is_dirty=False)
    return verdicts


def mark_hidden(runner: CaseRunner, public: Mapping[str, Verdict], skip: Collection[str] = ()) -> dict[str, Verdict]:
    """Run no student code for a page after this: even a clock could carry a hidden input to it."""
    verdicts = dict(public)
    is_dirty = any(verdict.status not in _HARMLESS for verdict in public.values())
    _mark_each(runner, _mark_hidden, verdicts, skip, is_dirty)
    runner.session.reset()
    return verdicts


def _mark_each(
    runner: CaseRunner, mark: Marker, verdicts: dict[str, Verdict], skip: Collection[str], is_dirty: bool
) -> None:
    """A process is dirty once a wrong answer has run in it. A failure there, or of the machine, is tried again."""
    marked = {name: verdicts[name] for name in skip}
    for exercise in (exercise for exercise in marking_order(runner) if exercise.name not in skip):
        before = verdicts.get(exercise.name)
        known = marked | ({exercise.name: before} if before else {})
        faults = len(runner.machine_faults)
        verdict = mark(runner, exercise, known)
        has_failed = verdict is not before and verdict.status not in _HARMLESS
        if has_failed and (is_dirty or runner.machine_faults[faults:]):
            runner.session.reset()
            faults = len(runner.machine_faults)
            verdict = mark(runner, exercise, known)
            if verdict is not before and verdict.status != "passed" and runner.machine_faults[faults:]:
                verdict = _stopped(runner, exercise, runner.machine_faults[-1])
        is_dirty = (is_dirty or has_failed) and verdict.stop is None
        marked |= {exercise.name: verdict} | _charged_for_a_clash(verdict, marked)
        verdicts |= marked


def _mark_public(runner: CaseRunner, exercise: Exercise, verdicts: Mapping[str, Verdict]) -> Verdict:
    definition = runner.program.definitions[exercise.name]
    if definition is None:
        return Verdict(exercise, "missing")
    if definition.broken:
        if is_stub(definition.statement):
            return Verdict(exercise, "not_attempted")
        hold = holding.hold_for_syntax(runner.program, exercise.name)
        return Verdict(exercise, "held" if hold else "syntax_error", hold=hold)
    helpers, spelling = helpers_for(runner, exercise, verdicts), _spelling_charged(verdicts, exercise)
    try:
        strategy, results = best_strategy(runner, exercise, helpers, spelling, exercise.cases.public)
        verdict = _of_results(exercise, strategy, results, verdicts)
        if verdict.failure is None:
            verdict = _as_handed_in(runner, verdict, helpers)
        if verdict.failure is None:
            return _with_vectorisation(runner, verdict)
    except Stopped as stop:
        return _stopped(runner, exercise, stop)
    if is_untouched(definition.statement, verdict.failure):
        return replace(verdict, status="not_attempted", earned=frozenset(), lent=())
    raised = verdict.failure.outcome.raised
    if hold := holding.hold_for_errors(runner, exercise.name, verdict.results):
        return replace(verdict, status="held", earned=frozenset(), hold=hold)
    status = _STATUS_OF_ERROR.get(raised.kind, "raised") if raised else "failed"
    return replace(verdict, status=status, misspelt=_misspelt(runner, verdict, spelling))


def _of_results(
    exercise: Exercise, strategy: RunStrategy, results: list[CaseResult], verdicts: Mapping[str, Verdict]
) -> Verdict:
    used = {name for lent_helpers in results[0].lent_helpers for name in (lent_helpers, *verdicts[lent_helpers].lent)}
    lent = tuple(helper.name for helper in strategy.lend if helper.name in used and not helper.is_right)
    return Verdict(exercise, "failed", earned_by(exercise, results), strategy, results, lent=lent)


def _as_handed_in(runner: CaseRunner, verdict: Verdict, helpers: Sequence[Helper]) -> Verdict:
    exercise = verdict.exercise
    if (own := failing_as_handed_in(runner, exercise, helpers, verdict.strategy, verdict.results)) is None:
        return verdict
    results = runner.run_cases(exercise, own, exercise.cases.public)
    failed = Verdict(exercise, "failed", earned_by(exercise, results), own, results)
    if failed.failure is None:
        return verdict
    suppliers = {feed.signature.name for feed in exercise.cases.public[0].student_arguments.values() if own.feed}
    if unusable := tuple(name for name in sorted(suppliers) if runner.rubric.exercises[name].cases.public[0].ungraded):
        return replace(verdict, clash=Clash(exercise.name, unusable, failed.failure, True))
    replaced = tuple(helper.name for helper in helpers if helper.name in suppliers | verdict.results[0].lent_helpers)
    return replace(failed, clash=Clash(exercise.name, replaced, failed.failure, False))


def _charged_for_a_clash(verdict: Verdict, verdicts: Mapping[str, Verdict]) -> dict[str, Verdict]:
    """A cache may hold anything, but the student's own next function must be able to use it."""
    clash = verdict.clash
    if not (clash and clash.is_in_ungraded_part and clash.caller == verdict.exercise.name):
        return {}
    kept = frozenset({"structure", "shape"})
    helpers = {name: replace(verdicts[name], status="failed", earned=kept, clash=clash) for name in clash.helpers}
    return helpers | {clash.caller: replace(verdict, clash=None)}


def _stopped(runner: CaseRunner, exercise: Exercise, stop: Stopped) -> Verdict:
    hold = holding.hold_for_stop(runner, stop)
    return Verdict(exercise, "held" if hold else _STATUS_OF_STOP.get(stop.cause, "crashed"), stop=stop, hold=hold)


def _spelling_charged(verdicts: Mapping[str, Verdict], besides: Exercise) -> Spelling:
    others = (verdict for verdict in verdicts.values() if verdict.exercise.name != besides.name)
    return Spelling().plus({right: own for verdict in others for right, own in verdict.misspelt.pairs})


def _misspelt(runner: CaseRunner, verdict: Verdict, charged: Spelling) -> Spelling:
    """The keys that this exercise has its own spelling of. They count only if, with them, no key is missing."""
    spelling, results = Spelling(), verdict.results
    for _ in range(MAX_SPELLING_ROUNDS):
        guesses = [misspelt_keys(t.case, t.returned, t.outcome.raised) for t in results if _lacks_a_key(t)]
        if not guesses:
            return spelling
        known, spelling = spelling, spelling.plus({right: own for guess in guesses for right, own in guess.items()})
        if spelling == known:
            break
        strategy = replace(verdict.strategy, spelling=charged.plus(dict(spelling.pairs)))
        try:
            results = runner.run_cases(verdict.exercise, strategy, verdict.exercise.cases.public)
        except Stopped:
            break
    return Spelling()


def _lacks_a_key(result: CaseResult) -> bool:
    raised = result.outcome.raised
    return raised.kind == "KeyError" if raised else any(problem.lacks_key for problem in result.problems)


def _with_vectorisation(runner: CaseRunner, verdict: Verdict) -> Verdict:
    exercise, loop = verdict.exercise, None
    try:
        loop = loop_over_examples(runner, exercise, verdict.strategy)
    except Stopped as stop:
        if exercise.vectorised:
            stopped = _stopped(runner, exercise, stop)
            return stopped if stopped.hold else replace(verdict, status=stopped.status, stop=stop)
    if exercise.vectorised and loop:
        return replace(verdict, loop=loop)
    return replace(verdict, status="passed", earned=frozenset(exercise.weights), loop=loop)


def _mark_hidden(runner: CaseRunner, exercise: Exercise, verdicts: Mapping[str, Verdict]) -> Verdict:
    """However the student's code fails a hidden case, it costs the same checks under the same status."""
    verdict = verdicts[exercise.name]
    at_stake = verdict.earned & {"values", "gradient"}
    if not at_stake or not exercise.cases.hidden:
        return verdict
    helpers, spelling = helpers_for(runner, exercise, verdicts), _spelling_charged(verdicts, exercise)
    try:
        _, results = best_strategy(runner, exercise, helpers, spelling, exercise.cases.hidden, verdict.strategy)
        kept, hold = earned_by(exercise, results), holding.hold_for_errors(runner, exercise.name, results)
    except Stopped as stop:
        kept, hold = frozenset(), holding.hold_for_stop(runner, stop)
    if at_stake <= kept:
        return verdict
    if hold:  # Its cause may quote the student's error, and so a hidden input.
        hold = holding.Hold(hold.kind, f"could not be run on a hidden case ({hold.kind})", hold.remedy)
        return replace(verdict, status="held", earned=frozenset(), hold=hold)
    earned = verdict.earned - (at_stake - kept) - {"vectorised"}
    return replace(verdict, status="failed", earned=earned, failed_hidden=True)
