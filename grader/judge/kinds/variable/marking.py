"""Marks one variable. It passes if it is right as handed in, or once the mistakes charged elsewhere are replaced."""

from collections.abc import Iterator, Mapping

from msgspec.structs import replace

from grader.judge import holding
from grader.judge.exercise import Hold, Verdict
from grader.judge.kinds.function.exercise import FunctionExercise
from grader.judge.kinds.variable.exercise import VariableExercise
from grader.judge.kinds.variable.notebooks import Way, case_of, notebooks_of
from grader.judge.kinds.variable.runner import NotebookRunner
from grader.judge.kinds.variable.verdict import VariableVerdict, verdict_on
from grader.judge.work import Work


def mark_public(work: Work, exercise: VariableExercise, verdicts: Mapping[str, Verdict]) -> dict[str, Verdict]:
    return {exercise.name: _best_verdict(work, exercise, verdicts, is_hidden=False)}


def mark_hidden(work: Work, exercise: VariableExercise, verdicts: Mapping[str, Verdict]) -> dict[str, Verdict]:
    """Of the hidden run, only whether it passed is kept."""
    name, public = exercise.name, verdicts[exercise.name]
    if public.status != "passed" or not exercise.cases.hidden:
        return {}
    hidden = _best_verdict(work, exercise, verdicts, is_hidden=True)
    if hidden.status == "passed":
        return {}
    if hold := hidden.hold:  # Its cause may quote the student's error, and so the hidden data.
        cause = f"`{name}` could not be marked on the hidden data ({hold.kind})."
        return {name: holding.held(public, Hold(hold.kind, cause, hold.remedy))}
    return {name: replace(public, status="failed", earned=frozenset(), fails_only_hidden=True)}


def _best_verdict(
    work: Work, exercise: VariableExercise, verdicts: Mapping[str, Verdict], is_hidden: bool
) -> VariableVerdict:
    notebooks, case = notebooks_of(work), case_of(exercise, is_hidden)
    if not (runner := notebooks.runner_for(exercise.name)):
        return VariableVerdict(exercise, "missing")
    program = runner.program

    def tried(way: Way) -> VariableVerdict:
        return verdict_on(work, program, exercise, case, notebooks.run(runner, way))

    # The whole notebook has given the right value on the public data, so the quicker run is enough if it passes.
    if is_hidden and (quick := tried(Way(is_hidden, only_needed=True))).status == "passed":
        return quick
    own, run = tried(Way(is_hidden)), notebooks.run(runner, Way(is_hidden))
    if own.status in ("passed", "not_attempted") or run.unfinished:
        return own
    # The student never saw the effect of a statement that comes after an error in its cell.
    follows_an_error = any(run.has_error_in_cell(program, index) for index in program.needed_for(exercise.name))
    if follows_an_error and (as_seen := tried(Way(is_hidden, errors_end_cells=True))).status == "passed":
        return as_seen
    if not (lent := tuple(_charged_elsewhere(work, runner, exercise, verdicts))):
        return own
    helped = tried(Way(is_hidden, lent))
    return own if own.hold and helped.status != "passed" else replace(helped, lent=lent)


def _charged_elsewhere(
    work: Work, runner: NotebookRunner, exercise: VariableExercise, verdicts: Mapping[str, Verdict]
) -> Iterator[str]:
    """The wrong variables and functions that the student's code for this one reads."""
    program = runner.program
    read = {name for index in program.needed_for(exercise.name) for name in program.steps[index].reads}
    for name, verdict in verdicts.items():
        other = verdict.exercise
        # A value that the reference computes from this one could be turned back into the answer.
        is_variable = isinstance(other, VariableExercise) and exercise.name not in other.helpers
        is_function = isinstance(other, FunctionExercise) and work.rubric.answers.is_live
        if name in read and other is not exercise and verdict.status != "passed" and (is_variable or is_function):
            yield name
