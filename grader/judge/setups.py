"""The ways in which an exercise may be run, and the search for the one that earns most."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

from msgspec.structs import replace

from grader.judge.bench import Bench, Helper, Setup, Trial, read_outcome
from grader.judge.rubric import Case, Exercise
from grader.judge.spelling import Spelling
from grader.sandbox.session import Stopped
from grader.values.compare import close

NEARLY = 0.01  # An error that may come from a right helper's rounding.


def best_setup(
    bench: Bench,
    exercise: Exercise,
    helpers: Sequence[Helper],
    spelling: Spelling,
    cases: list[Case],
    first: Setup | None = None,
) -> tuple[Setup, list[Trial]]:
    """Another setup is tried in full only if it does better on a case that failed."""
    setups = _in_both_spellings(lambda: _setups(bench, exercise, helpers), spelling)
    best = first or next(setups)
    trials, tried = bench.trials(exercise, best, cases), {best}
    while (failed := next((trial for trial in trials if not trial.passed), None)) and (setup := next(setups, None)):
        if setup in tried or (_only_replaces_right_helpers(setup, best) and not _is_nearly_right(failed)):
            continue
        tried.add(setup)
        case = cases[next(number for number, trial in enumerate(trials) if trial is failed)]
        with suppress(Stopped):
            if _is_better(exercise, setup, bench.trials(exercise, setup, [case]), [failed]):
                attempt = bench.trials(exercise, setup, cases)
                if _is_better(exercise, setup, attempt, trials):
                    best, trials = setup, attempt
    return best, trials


def failing_as_handed_in(
    bench: Bench, exercise: Exercise, helpers: Sequence[Helper], setup: Setup, trials: Sequence[Trial]
) -> Setup | None:
    """For an exercise that passed with a lent start or a drawn cache: the student's own way, if it fails that way.

    Where a helper is wrong, that is where the work as handed in is charged.
    """
    cases = exercise.cases.public
    fed_by = {feed.signature.name for feed in cases[0].feeds.values()}
    can_feed = bool(fed_by) and fed_by <= {helper.name for helper in helpers if helper.is_interchangeable}
    own = replace(setup, lend=(), mimic=False, feed="own" if can_feed else setup.feed)
    if not all(helper.is_right for helper in helpers) or not (trials[0].borrowed or own.feed != setup.feed):
        return None
    is_comparable = not (exercise.check or any(helper.varies for helper in helpers))
    tried = list(zip(cases, trials, strict=True))[: None if can_feed else 1]
    outcomes = bench.run(exercise, own, [bench.call(case, own) for case, _ in tried])
    for (_, passed), outcome in zip(tried, outcomes, strict=True):
        trial = read_outcome(passed.case, outcome)
        if not trial.passed or (is_comparable and not _is_nearly_right(trial)):
            return own
    return None


def earned_by(exercise: Exercise, trials: Sequence[Trial]) -> frozenset[str]:
    """The checks that all these trials pass. Vectorisation is tried apart, and only for right answers."""
    failed = {problem.check for trial in trials for problem in trial.problems}
    if "structure" in failed:
        return frozenset()
    if "shape" in failed:
        return frozenset({"structure"})
    return frozenset(exercise.weights.keys() - failed - {"vectorised"})


def _is_better(exercise: Exercise, setup: Setup, attempt: Sequence[Trial], trials: Sequence[Trial]) -> bool:
    """Getting past a key that is charged elsewhere is better too, since it uncovers this exercise's own mistake."""
    excused = {repr(own) for _, own in setup.spelling.pairs}
    was_stuck, is_stuck = (any(_missing_key(trial) in excused for trial in some) for some in (trials, attempt))
    earned, before = earned_by(exercise, attempt), earned_by(exercise, trials)
    return earned > before or (earned == before and was_stuck and not is_stuck)


def _missing_key(trial: Trial) -> str:
    raised = trial.outcome.raised
    return raised.message if raised and raised.kind == "KeyError" else ""


def _only_replaces_right_helpers(setup: Setup, best: Setup) -> bool:
    """That may excuse a rounding, and nothing else."""
    is_all_right = all(helper.is_right for helper in setup.lend)
    return is_all_right and {*setup.lend} > {*best.lend} and any(not helper.varies for helper in setup.lend)


def _is_nearly_right(trial: Trial) -> bool:
    leaves = trial.case.leaves
    return trial.progress[1] and all(close(trial.values[leaf.name], leaf.value, NEARLY) for leaf in leaves)


def _in_both_spellings(setups: Callable[[], Iterator[Setup]], spelling: Spelling) -> Iterator[Setup]:
    yield from setups()
    if spelling:
        yield from (replace(setup, spelling=spelling) for setup in setups())


def _setups(bench: Bench, exercise: Exercise, helpers: Sequence[Helper]) -> Iterator[Setup]:
    """From the likeliest and cheapest on."""
    rubric, program = bench.rubric, bench.program
    can_lend = rubric.reference_source is not None
    wrong = [helper for helper in helpers if can_lend and not helper.is_right]
    # A helper with many right answers is lent even if it is right: that gives its caller a known start.
    usual = Setup(tuple(helper for helper in helpers if helper in wrong or _can_be_fixed(bench, helper)))
    # Lending a right helper that itself borrows turns hundreds of calls to the judge into one.
    yield Setup(tuple(helper for helper in helpers if helper in usual.lend or helper.borrows))
    yield usual
    if program.steps([exercise.name], early=True) != program.steps([exercise.name]):
        yield replace(usual, early=True)
    if not any(helper.crashed for helper in helpers):
        if exercise.cases.public[0].feeds:
            yield from (Setup(feed="own"), Setup(feed="extras"))
            yield Setup(tuple(wrong), feed="own")
        yield Setup()
        if wrong:
            yield replace(usual, mimic=True)
        for kept in wrong:  # The caller may fit one wrong helper's own ways, and need another fixed.
            yield Setup(tuple(helper for helper in usual.lend if helper != kept))
    for unsure in wrong:  # A helper that gave no result has not shown its layout.
        for layout in range(len(rubric.exercises[unsure.name].layouts) + 1):
            yield Setup(tuple(replace(h, layout=layout) if h == unsure else h for h in usual.lend))
    if can_lend:
        yield Setup(tuple(helpers))


def _can_be_fixed(bench: Bench, helper: Helper) -> bool:
    """A kit has only the answers of random helpers."""
    rubric = bench.rubric
    return helper.varies and (rubric.reference_source is not None or rubric.exercises[helper.name].cases.is_random)
