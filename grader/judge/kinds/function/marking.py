"""Marks one function. It passes if it is right with lent helpers, or as handed in."""

from collections.abc import Callable, Mapping, Sequence

from msgspec.structs import replace

from grader.extract.stubs import is_stub
from grader.judge import holding
from grader.judge.exercise import Hold, Verdict
from grader.judge.kinds.function.exercise import FunctionExercise
from grader.judge.kinds.function.helpers import helpers_for
from grader.judge.kinds.function.loops import loop_over_examples
from grader.judge.kinds.function.runner import CaseResult, CaseRunner, Helper, RunStrategy
from grader.judge.kinds.function.spelling import Spelling, misspelt_keys
from grader.judge.kinds.function.strategies import best_strategy, earned_by, failing_as_handed_in
from grader.judge.kinds.function.untouched import is_untouched
from grader.judge.kinds.function.verdict import CaseVerdict, Clash, FunctionVerdict, function_verdicts
from grader.judge.work import Work
from grader.model.marks import ExerciseStatus, FindingKind
from grader.sandbox.messages import FORBIDDEN_CALL
from grader.sandbox.session import Stopped

MAX_SPELLING_ROUNDS = 12
STATUS_OF_STOP: dict[str, ExerciseStatus] = {
    "cpu": "out_of_time",
    "wall": "out_of_time",
    "memory": "out_of_memory",
    "scratch": "out_of_memory",
}
STATUS_OF_ERROR: dict[str, ExerciseStatus] = {
    "MemoryError": "out_of_memory",
    "SystemExit": "crashed",
    FORBIDDEN_CALL: "failed",
}
_ERRORS_OF_READING = ("TypeError", "ValueError", "KeyError", "IndexError", "AttributeError")
UNDECIDED = "cannot be decided here: it takes a route that only the full grader can follow, and it may well be right"


def mark_public(work: Work, exercise: FunctionExercise, verdicts: Mapping[str, Verdict]) -> dict[str, FunctionVerdict]:
    """A cache may hold anything, but if the student's next function cannot use it, its maker is charged."""
    earlier = function_verdicts(verdicts)
    verdict = _public_verdict(CaseRunner(work), exercise, earlier)
    if not ((clash := verdict.clash) and clash.is_in_ungraded_part):
        return {exercise.name: verdict}
    kept = frozenset({"structure", "shape"})
    makers = {name: replace(earlier[name], status="failed", earned=kept, clash=clash) for name in clash.helpers}
    return makers | {exercise.name: replace(verdict, clash=None)}


def mark_hidden(work: Work, exercise: FunctionExercise, verdicts: Mapping[str, Verdict]) -> dict[str, Verdict]:
    runner, earlier = CaseRunner(work), function_verdicts(verdicts)
    verdict = earlier.pop(exercise.name)

    def run_hidden() -> list[CaseResult]:
        helpers, spelling = helpers_for(runner, exercise, earlier), _spelling_charged(earlier)
        return best_strategy(runner, exercise, helpers, spelling, exercise.cases.hidden, verdict.strategy)[1]

    return after_hidden_cases(work, verdict, run_hidden) if exercise.cases.hidden else {}


def after_hidden_cases(work: Work, verdict: CaseVerdict, run: Callable[[], Sequence[CaseResult]]) -> dict[str, Verdict]:
    """However the student's code fails a hidden case, it costs the same checks under the same status."""
    exercise, name = verdict.exercise, verdict.exercise.name
    if not (checked := verdict.earned & {"values", "gradient"}):
        return {}
    try:
        results = run()
        kept, outcomes = earned_by(exercise, results), [result.outcome for result in results]
        hold = next(filter(None, (holding.hold_for_errors(work, own, outcomes) for own in exercise.definitions)), None)
    except Stopped as stop:
        kept, hold = frozenset(), holding.hold_for_stop(work, name, stop)
    if checked <= kept:
        return {}
    if hold:  # Its cause may quote the student's error, and so a hidden input.
        cause = f"`{name}` could not be run on a hidden case ({hold.kind})."
        return {name: holding.held(verdict, Hold(hold.kind, cause, hold.remedy))}
    earned = verdict.earned - (checked - kept) - {"vectorised"}
    return {name: replace(verdict, status="failed", earned=earned, fails_only_hidden=verdict.failure is None)}


def _public_verdict(
    runner: CaseRunner, exercise: FunctionExercise, verdicts: Mapping[str, FunctionVerdict]
) -> FunctionVerdict:
    definition = runner.program.definitions[exercise.name]
    if definition is None:
        return FunctionVerdict(exercise, "missing")
    if definition.broken:
        if is_stub(definition.statement):
            return FunctionVerdict(exercise, "not_attempted")
        hold = holding.hold_for_syntax(runner.program, exercise.name)
        return FunctionVerdict(exercise, "held" if hold else "syntax_error", hold=hold)
    helpers, spelling = helpers_for(runner, exercise, verdicts), _spelling_charged(verdicts)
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
    if hold := holding.hold_for_errors(runner.work, exercise.name, (result.outcome for result in verdict.results)):
        return holding.held(verdict, hold)
    if any(result.is_undecided for result in verdict.results):
        return holding.held(verdict, Hold(FindingKind.UNDECIDED, UNDECIDED))
    if hold := _hold_for_unknown_cache(runner, verdict, verdicts):
        return holding.held(verdict, hold)
    status = STATUS_OF_ERROR.get(raised.kind, "raised") if raised else "failed"
    return replace(verdict, status=status, misspelt=_misspelt(runner, verdict, spelling))


def _of_results(
    exercise: FunctionExercise,
    strategy: RunStrategy,
    results: list[CaseResult],
    verdicts: Mapping[str, FunctionVerdict],
) -> FunctionVerdict:
    used = {name for helper in results[0].lent_helpers for name in (helper, *verdicts[helper].lent)}
    lent = tuple(helper.name for helper in strategy.lend if helper.name in used and not helper.is_right)
    return FunctionVerdict(
        exercise, "failed", earned_by(exercise, results), lent=lent, strategy=strategy, results=results
    )


def _as_handed_in(runner: CaseRunner, verdict: FunctionVerdict, helpers: Sequence[Helper]) -> FunctionVerdict:
    exercise = verdict.exercise
    if (own := failing_as_handed_in(runner, exercise, helpers, verdict.strategy, verdict.results)) is None:
        return verdict
    results = runner.run_cases(exercise, own, exercise.cases.public)
    failed = FunctionVerdict(exercise, "failed", earned_by(exercise, results), strategy=own, results=results)
    if failed.failure is None:
        return verdict
    suppliers = set(exercise.suppliers if own.own_arguments else ())
    if unusable := tuple(name for name in sorted(suppliers) if runner.functions[name].cases.public[0].ungraded):
        return replace(verdict, clash=Clash(exercise.name, unusable, failed.failure, True))
    replaced = tuple(helper.name for helper in helpers if helper.name in suppliers | verdict.results[0].lent_helpers)
    return replace(failed, clash=Clash(exercise.name, replaced, failed.failure, False))


def _hold_for_unknown_cache(
    runner: CaseRunner, verdict: FunctionVerdict, verdicts: Mapping[str, FunctionVerdict]
) -> Hold | None:
    """Code may be right for the student's own cache, though the function that should make it gives no result."""
    raised = verdict.failure and verdict.failure.outcome.raised
    if not raised or not raised.frames or raised.kind not in _ERRORS_OF_READING:
        return None
    filename, number = raised.frames[0]
    cell = runner.program.cell_named(filename)
    line = "".join(cell.lines[number - 1 : number]) if cell else ""
    for argument, source in verdict.exercise.cases.public[0].student_arguments.items():
        maker = verdicts.get(source.signature.name)
        has_no_result = maker and (maker.crashed or maker.status in ("raised", "syntax_error", "held"))
        if maker and has_no_result and maker.exercise.cases.public[0].ungraded and argument in line:
            cause = f"`{verdict.exercise.name}` needs the `{argument}` that `{maker.exercise.name}` fails to make."
            return Hold("needs the student's own cache", cause, "read the code and mark it by hand", raised.frames[0])
    return None


def _stopped(runner: CaseRunner, exercise: FunctionExercise, stop: Stopped) -> FunctionVerdict:
    hold = holding.hold_for_stop(runner.work, exercise.name, stop)
    return FunctionVerdict(
        exercise, "held" if hold else STATUS_OF_STOP.get(stop.cause, "crashed"), stop=stop, hold=hold
    )


def _spelling_charged(verdicts: Mapping[str, FunctionVerdict]) -> Spelling:
    return Spelling().plus({right: own for verdict in verdicts.values() for right, own in verdict.misspelt.pairs})


def _misspelt(runner: CaseRunner, verdict: FunctionVerdict, charged: Spelling) -> Spelling:
    """The keys that this exercise has its own spelling of. They count only if, with them, no key is missing."""
    spelling, results = Spelling(), verdict.results
    for _ in range(MAX_SPELLING_ROUNDS):
        guesses = [misspelt_keys(r.case, r.returned, r.outcome.raised) for r in results if _lacks_a_key(r)]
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


def _with_vectorisation(runner: CaseRunner, verdict: FunctionVerdict) -> FunctionVerdict:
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
