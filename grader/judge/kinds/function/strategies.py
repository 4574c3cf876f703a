"""The ways in which an exercise may be run, and the search for the one that earns most."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

from msgspec.structs import replace

from grader.judge.exercise import Exercise
from grader.judge.kinds.function.exercise import Case, FunctionExercise
from grader.judge.kinds.function.runner import CaseResult, CaseRunner, Helper, RunStrategy, read_outcome
from grader.judge.kinds.function.spelling import Spelling
from grader.sandbox.session import Stopped
from grader.values.compare import close

NEARLY = 0.01  # An error that may come from a right helper's rounding.


def best_strategy(
    runner: CaseRunner,
    exercise: FunctionExercise,
    helpers: Sequence[Helper],
    spelling: Spelling,
    cases: list[Case],
    first: RunStrategy | None = None,
) -> tuple[RunStrategy, list[CaseResult]]:
    """Another strategy is tried in full only if it does better on a case that failed."""
    strategies = _in_both_spellings(lambda: _strategies(runner, exercise, helpers), spelling)
    best = first or next(strategies)
    results, tried = runner.run_cases(exercise, best, cases), {best}
    while failing := [number for number, result in enumerate(results) if not result.passed]:
        if (strategy := next(strategies, None)) is None:
            break
        case, failed = cases[failing[0]], results[failing[0]]
        if strategy in tried or (_only_replaces_right_helpers(strategy, best) and not _is_nearly_right(failed)):
            continue
        tried.add(strategy)
        with suppress(Stopped):
            if _is_better(exercise, strategy, runner.run_cases(exercise, strategy, [case]), [failed]):
                attempt = runner.run_cases(exercise, strategy, cases)
                if _is_better(exercise, strategy, attempt, results):
                    best, results = strategy, attempt
    return best, results


def failing_as_handed_in(
    runner: CaseRunner,
    exercise: FunctionExercise,
    helpers: Sequence[Helper],
    strategy: RunStrategy,
    results: Sequence[CaseResult],
) -> RunStrategy | None:
    """Runs a passing exercise with the student's own helpers and cache, and gives that strategy if it then fails.

    This is skipped if a helper is wrong, since that helper is charged for the failure.
    """
    cases = exercise.cases.public
    suppliers = set(exercise.suppliers)
    can_supply = bool(suppliers) and suppliers <= {helper.name for helper in helpers if helper.is_interchangeable}
    own = replace(
        strategy, lend=(), match_student_shape=False, own_arguments="whole" if can_supply else strategy.own_arguments
    )
    if not all(helper.is_right for helper in helpers) or not (
        results[0].lent_helpers or own.own_arguments != strategy.own_arguments
    ):
        return None
    is_comparable = not (exercise.check or any(helper.varies for helper in helpers))
    tried = list(zip(cases, results, strict=True))[: None if can_supply else 1]
    outcomes = runner.run(exercise, own, [runner.call(case, own) for case, _ in tried])
    for (_, passed), outcome in zip(tried, outcomes, strict=True):
        result = read_outcome(passed.case, outcome)
        if not result.passed or (is_comparable and not _is_nearly_right(result)):
            return own
    return None


def earned_by(exercise: Exercise, results: Sequence[CaseResult]) -> frozenset[str]:
    """The checks that all these results pass. Vectorisation is checked separately, and only for right answers."""
    failed = {problem.check for result in results for problem in result.problems}
    if "structure" in failed:
        return frozenset()
    if "shape" in failed:
        return frozenset({"structure"})
    return frozenset(exercise.weights.keys() - failed - {"vectorised"})


def _is_better(
    exercise: FunctionExercise, strategy: RunStrategy, attempt: Sequence[CaseResult], results: Sequence[CaseResult]
) -> bool:
    """Getting past a key that is charged elsewhere is better too, since it uncovers this exercise's own mistake."""
    if results[0].lacked_an_answer:
        return not attempt[0].lacked_an_answer
    excused = {repr(own) for _, own in strategy.spelling.pairs}
    was_stuck, is_stuck = (any(_missing_key(result) in excused for result in some) for some in (results, attempt))
    earned, before = earned_by(exercise, attempt), earned_by(exercise, results)
    return earned > before or (earned == before and was_stuck and not is_stuck)


def _missing_key(result: CaseResult) -> str:
    raised = result.outcome.raised
    return raised.message if raised and raised.kind == "KeyError" else ""


def _only_replaces_right_helpers(strategy: RunStrategy, best: RunStrategy) -> bool:
    """Such a strategy may excuse a rounding error, and nothing else."""
    is_all_right = all(helper.is_right for helper in strategy.lend)
    return is_all_right and {*strategy.lend} > {*best.lend} and any(not helper.varies for helper in strategy.lend)


def _is_nearly_right(result: CaseResult) -> bool:
    leaves = result.case.leaves
    return result.progress[1] and all(close(result.values[leaf.name], leaf.value, NEARLY) for leaf in leaves)


def _in_both_spellings(strategies: Callable[[], Iterator[RunStrategy]], spelling: Spelling) -> Iterator[RunStrategy]:
    yield from strategies()
    if spelling:
        yield from (replace(strategy, spelling=spelling) for strategy in strategies())


def _strategies(runner: CaseRunner, exercise: FunctionExercise, helpers: Sequence[Helper]) -> Iterator[RunStrategy]:
    """The likeliest and cheapest strategies come first."""
    rubric, program = runner.rubric, runner.program
    can_lend = rubric.answers.is_live
    wrong = [helper for helper in helpers if can_lend and not helper.is_right]
    # A helper with many right answers is lent even if it is right: that gives its caller a known start.
    usual = RunStrategy(tuple(helper for helper in helpers if helper in wrong or _gives_a_known_start(runner, helper)))
    # Lending a right helper that is itself lent one turns hundreds of calls to the judge into one.
    yield RunStrategy(tuple(helper for helper in helpers if helper in usual.lend or helper.used_reference_helper))
    yield usual
    if program.steps([exercise.name], globals_at_definition=True) != program.steps([exercise.name]):
        yield replace(usual, globals_at_definition=True)
    if not any(helper.crashed for helper in helpers):
        if exercise.cases.public[0].student_arguments:
            yield from (RunStrategy(own_arguments="whole"), RunStrategy(own_arguments="extras"))
            yield RunStrategy(tuple(wrong), own_arguments="whole")
        yield RunStrategy()
        if wrong:
            yield replace(usual, match_student_shape=True)
        for kept in wrong:  # The caller may rely on one helper's mistake, and need a right version of another.
            yield RunStrategy(tuple(helper for helper in usual.lend if helper != kept))
    for unsure in wrong:  # A helper that gave no result has not shown its layout.
        for layout in range(len(runner.functions[unsure.name].layouts) + 1):
            yield RunStrategy(tuple(replace(h, layout=layout) if h == unsure else h for h in usual.lend))
    if can_lend:
        yield RunStrategy(tuple(helpers))


def _gives_a_known_start(runner: CaseRunner, helper: Helper) -> bool:
    """A kit has only the answers of random helpers."""
    rubric = runner.rubric
    return helper.varies and (rubric.answers.is_live or runner.functions[helper.name].cases.is_random)
