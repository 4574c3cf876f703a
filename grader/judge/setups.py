"""The ways in which an exercise may be run, and the search for the one that earns most."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from msgspec.structs import replace

from grader.judge.bench import Bench, Setup, Trial
from grader.judge.compare import close
from grader.judge.rubric import Case, Exercise
from grader.sandbox.session import Stopped


def best_setup(
    bench: Bench, exercise: Exercise, cases: list[Case], first: Setup | None = None
) -> tuple[Setup, list[Trial]]:
    """Another setup is tried in full only if it does better on a case that failed."""
    setups = _setups(bench, exercise)
    best = first or next(setups)
    trials, tried = bench.trials(exercise, best, cases), {best}
    while (failed := next((trial for trial in trials if not trial.passed), None)) and (setup := next(setups, None)):
        if setup in tried or ({*setup.lend} > {*best.lend} and {*setup.lend} <= bench.right and _is_far_off(failed)):
            continue
        tried.add(setup)
        with suppress(Stopped):
            if earned_by(exercise, bench.trials(exercise, setup, [failed.case])) > earned_by(exercise, [failed]):
                attempt = bench.trials(exercise, setup, cases)
                if earned_by(exercise, attempt) > earned_by(exercise, trials):
                    best, trials = setup, attempt
    return best, trials


def earned_by(exercise: Exercise, trials: Sequence[Trial]) -> frozenset[str]:
    """The checks that all these trials pass. Vectorisation is tried apart, and only for right answers."""
    failed = {problem.check for trial in trials for problem in trial.problems}
    if "structure" in failed:
        return frozenset()
    if "shape" in failed:
        return frozenset({"structure"})
    return frozenset(exercise.weights.keys() - failed - {"vectorised"})


def _is_far_off(trial: Trial) -> bool:
    """Lending in place of right helpers can mend an error or a rounding, but not this."""
    return bool(trial.values) and not all(
        close(trial.values[leaf.name], leaf.value, 0.01) for leaf in trial.case.leaves
    )


def _setups(bench: Bench, exercise: Exercise) -> Iterator[Setup]:
    """From the likeliest and cheapest on."""
    rubric, program = bench.rubric, bench.program
    helpers, can_lend = rubric.helpers_of(exercise), rubric.reference_source is not None
    wrong = {*helpers} - bench.right if can_lend else set()
    # A helper that draws random numbers is lent even if it is right: that gives its caller a known start.
    random = {name for name in helpers if rubric.exercises[name].cases.is_random}
    usual = Setup(tuple(name for name in helpers if name in wrong | random))
    # Lending a right helper that itself borrows turns hundreds of calls to the judge into one.
    yield Setup(tuple(name for name in helpers if name in wrong | random | bench.leaning))
    yield usual
    if program.steps([exercise.name], early=True) != program.steps([exercise.name]):
        yield replace(usual, early=True)
    if bench.fatal.isdisjoint(helpers):
        if exercise.cases.public[0].feeds:
            yield from (Setup(feed="own"), Setup(feed="extras"))
        yield Setup()
        if wrong:
            yield replace(usual, mimic=True)
        for kept in sorted(wrong):  # The caller may fit one wrong helper's own ways, and need another mended.
            yield Setup(tuple(name for name in usual.lend if name != kept))
    if can_lend:
        yield Setup(helpers)
