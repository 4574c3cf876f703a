"""The marks. A mistake is charged once: an exercise passes if it is right with lent helpers, or as handed in."""

from collections.abc import Callable, Collection, Mapping, Sequence

from msgspec.structs import replace

from grader.extract.stubs import is_stub
from grader.judge import holding
from grader.judge.attempts import is_untouched
from grader.judge.bench import Bench, Helper, Setup, Trial
from grader.judge.helpers import helpers_for, marking_order
from grader.judge.loops import loop_over_examples
from grader.judge.rubric import Exercise
from grader.judge.setups import best_setup, earned_by, failing_as_handed_in
from grader.judge.spelling import Spelling, misspelt_keys
from grader.judge.verdict import Clash, Verdict
from grader.results import ExerciseStatus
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

Marker = Callable[[Bench, Exercise, Mapping[str, Verdict]], Verdict]


def mark_public(bench: Bench, settled: Mapping[str, Verdict] | None = None) -> dict[str, Verdict]:
    """Exercises in `settled` keep the verdict that they have there."""
    verdicts = dict(settled or {})
    _mark_each(bench, _mark_public, verdicts, skip=set(verdicts), is_dirty=False)
    return verdicts


def mark_hidden(bench: Bench, public: Mapping[str, Verdict], skip: Collection[str] = ()) -> dict[str, Verdict]:
    """Run no student code for a page after this: even a clock could carry a hidden input to it."""
    verdicts = dict(public)
    is_dirty = any(verdict.status not in _HARMLESS for verdict in public.values())
    _mark_each(bench, _mark_hidden, verdicts, skip, is_dirty)
    bench.session.reset()
    return verdicts


def _mark_each(bench: Bench, mark: Marker, verdicts: dict[str, Verdict], skip: Collection[str], is_dirty: bool) -> None:
    """A process is dirty once a wrong answer has run in it. A failure there, or of the machine, is tried again."""
    marked = {name: verdicts[name] for name in skip}
    for exercise in (exercise for exercise in marking_order(bench) if exercise.name not in skip):
        before = verdicts.get(exercise.name)
        known = marked | ({exercise.name: before} if before else {})
        faults = len(bench.machine_faults)
        verdict = mark(bench, exercise, known)
        has_failed = verdict is not before and verdict.status not in _HARMLESS
        if has_failed and (is_dirty or bench.machine_faults[faults:]):
            bench.session.reset()
            faults = len(bench.machine_faults)
            verdict = mark(bench, exercise, known)
            if verdict is not before and verdict.status != "passed" and bench.machine_faults[faults:]:
                verdict = _stopped(bench, exercise, bench.machine_faults[-1])
        is_dirty = (is_dirty or has_failed) and verdict.stop is None
        marked |= {exercise.name: verdict} | _charged_for_a_clash(verdict, marked)
        verdicts |= marked


def _mark_public(bench: Bench, exercise: Exercise, verdicts: Mapping[str, Verdict]) -> Verdict:
    definition = bench.program.definitions[exercise.name]
    if definition is None:
        return Verdict(exercise, "missing")
    if definition.broken:
        if is_stub(definition.statement):
            return Verdict(exercise, "not_attempted")
        hold = holding.hold_for_syntax(bench.program, exercise.name)
        return Verdict(exercise, "held" if hold else "syntax_error", hold=hold)
    helpers, spelling = helpers_for(bench, exercise, verdicts), _spelling_charged(verdicts, exercise)
    try:
        setup, trials = best_setup(bench, exercise, helpers, spelling, exercise.cases.public)
        verdict = _of_trials(exercise, setup, trials, verdicts)
        if verdict.failure is None:
            verdict = _as_handed_in(bench, verdict, helpers)
        if verdict.failure is None:
            return _with_vectorisation(bench, verdict)
    except Stopped as stop:
        return _stopped(bench, exercise, stop)
    if is_untouched(definition.statement, verdict.failure):
        return replace(verdict, status="not_attempted", earned=frozenset(), lent=())
    raised = verdict.failure.outcome.raised
    if hold := holding.hold_for_errors(bench, exercise.name, verdict.trials):
        return replace(verdict, status="held", earned=frozenset(), hold=hold)
    status = _STATUS_OF_ERROR.get(raised.kind, "raised") if raised else "failed"
    return replace(verdict, status=status, misspelt=_misspelt(bench, verdict, spelling))


def _of_trials(exercise: Exercise, setup: Setup, trials: list[Trial], verdicts: Mapping[str, Verdict]) -> Verdict:
    used = {name for borrowed in trials[0].borrowed for name in (borrowed, *verdicts[borrowed].lent)}
    lent = tuple(helper.name for helper in setup.lend if helper.name in used and not helper.is_right)
    return Verdict(exercise, "failed", earned_by(exercise, trials), setup, trials, lent=lent)


def _as_handed_in(bench: Bench, verdict: Verdict, helpers: Sequence[Helper]) -> Verdict:
    exercise = verdict.exercise
    if (own := failing_as_handed_in(bench, exercise, helpers, verdict.setup, verdict.trials)) is None:
        return verdict
    trials = bench.trials(exercise, own, exercise.cases.public)
    failed = Verdict(exercise, "failed", earned_by(exercise, trials), own, trials)
    if failed.failure is None:
        return verdict
    fed_by = {feed.signature.name for feed in exercise.cases.public[0].feeds.values() if own.feed}
    if unusable := tuple(name for name in sorted(fed_by) if bench.rubric.exercises[name].cases.public[0].ungraded):
        return replace(verdict, clash=Clash(exercise.name, unusable, failed.failure, True))
    replaced = tuple(helper.name for helper in helpers if helper.name in fed_by | verdict.trials[0].borrowed)
    return replace(failed, clash=Clash(exercise.name, replaced, failed.failure, False))


def _charged_for_a_clash(verdict: Verdict, verdicts: Mapping[str, Verdict]) -> dict[str, Verdict]:
    """A cache may hold anything, but the student's own next function must be able to use it."""
    clash = verdict.clash
    if not (clash and clash.is_in_ungraded_part and clash.caller == verdict.exercise.name):
        return {}
    kept = frozenset({"structure", "shape"})
    helpers = {name: replace(verdicts[name], status="failed", earned=kept, clash=clash) for name in clash.helpers}
    return helpers | {clash.caller: replace(verdict, clash=None)}


def _stopped(bench: Bench, exercise: Exercise, stop: Stopped) -> Verdict:
    hold = holding.hold_for_stop(bench, stop)
    return Verdict(exercise, "held" if hold else _STATUS_OF_STOP.get(stop.cause, "crashed"), stop=stop, hold=hold)


def _spelling_charged(verdicts: Mapping[str, Verdict], besides: Exercise) -> Spelling:
    others = (verdict for verdict in verdicts.values() if verdict.exercise.name != besides.name)
    return Spelling().plus({right: own for verdict in others for right, own in verdict.misspelt.pairs})


def _misspelt(bench: Bench, verdict: Verdict, charged: Spelling) -> Spelling:
    """The keys that this exercise has its own spelling of. They count only if, with them, no key is missing."""
    spelling, trials = Spelling(), verdict.trials
    for _ in range(MAX_SPELLING_ROUNDS):
        guesses = [misspelt_keys(t.case, t.returned, t.outcome.raised) for t in trials if _lacks_a_key(t)]
        if not guesses:
            return spelling
        known, spelling = spelling, spelling.plus({right: own for guess in guesses for right, own in guess.items()})
        if spelling == known:
            break
        setup = replace(verdict.setup, spelling=charged.plus(dict(spelling.pairs)))
        try:
            trials = bench.trials(verdict.exercise, setup, verdict.exercise.cases.public)
        except Stopped:
            break
    return Spelling()


def _lacks_a_key(trial: Trial) -> bool:
    raised = trial.outcome.raised
    return raised.kind == "KeyError" if raised else any(problem.lacks_key for problem in trial.problems)


def _with_vectorisation(bench: Bench, verdict: Verdict) -> Verdict:
    exercise, loop = verdict.exercise, None
    try:
        loop = loop_over_examples(bench, exercise, verdict.setup)
    except Stopped as stop:
        if exercise.vectorised:
            stopped = _stopped(bench, exercise, stop)
            return stopped if stopped.hold else replace(verdict, status=stopped.status, stop=stop)
    if exercise.vectorised and loop:
        return replace(verdict, loop=loop)
    return replace(verdict, status="passed", earned=frozenset(exercise.weights), loop=loop)


def _mark_hidden(bench: Bench, exercise: Exercise, verdicts: Mapping[str, Verdict]) -> Verdict:
    """However the student's code fails a hidden case, it costs the same checks under the same status."""
    verdict = verdicts[exercise.name]
    at_stake = verdict.earned & {"values", "gradient"}
    if not at_stake or not exercise.cases.hidden:
        return verdict
    helpers, spelling = helpers_for(bench, exercise, verdicts), _spelling_charged(verdicts, exercise)
    try:
        _, trials = best_setup(bench, exercise, helpers, spelling, exercise.cases.hidden, verdict.setup)
        kept, hold = earned_by(exercise, trials), holding.hold_for_errors(bench, exercise.name, trials)
    except Stopped as stop:
        kept, hold = frozenset(), holding.hold_for_stop(bench, stop)
    if at_stake <= kept:
        return verdict
    if hold:  # Its cause may quote the student's error, and so a hidden input.
        hold = holding.Hold(hold.kind, f"could not be run on a hidden case ({hold.kind})", hold.remedy)
        return replace(verdict, status="held", earned=frozenset(), hold=hold)
    earned = verdict.earned - (at_stake - kept) - {"vectorised"}
    return replace(verdict, status="failed", earned=earned, failed_hidden=True)
