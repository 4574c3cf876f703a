"""Chooses what to tell the student about one variable."""

import difflib
from collections.abc import Mapping
from contextlib import suppress

import numpy as np
from msgspec.structs import replace

from grader.diagnose import static
from grader.diagnose.evidence import MAX_LISTED_LINES, evidence_of, fingerprint
from grader.diagnose.findings import MAX_LINE, Explanation, finding_at
from grader.diagnose.locate.notebook import Experiments
from grader.diagnose.relations import Pair, Relation, relate
from grader.diagnose.tables import table_difference
from grader.extract.cell_program import CellProgram
from grader.extract.statements import Import
from grader.extract.steps import CellStep
from grader.judge.exercise import Verdict
from grader.judge.kinds.variable.notebooks import notebooks_of
from grader.judge.kinds.variable.runner import NotebookRunner
from grader.judge.kinds.variable.verdict import VariableVerdict
from grader.judge.work import Work
from grader.model.feedback import Comparison, Evidence, Grid, Listing
from grader.model.marks import Finding, place_words
from grader.model.text import quoted
from grader.sandbox.messages import MAX_PRINTED
from grader.values.compare import is_real
from grader.values.frames.frame import Frame

MAX_LISTINGS = 6


def explain(work: Work, verdict: VariableVerdict, verdicts: Mapping[str, Verdict]) -> Explanation:
    name = verdict.exercise.name
    if not (runner := notebooks_of(work).runner_for(name)):
        return Explanation(
            [Finding(f"There is no variable called `{name}` in any file that you handed in.", "missing")]
        )
    findings = [] if verdict.status == "passed" else [_fault(work, runner, verdict)]
    return Explanation(findings, _evidence(work, runner.program, verdict, findings), fingerprint(verdict))


def _fault(work: Work, runner: NotebookRunner, verdict: VariableVerdict) -> Finding:
    program, name = runner.program, verdict.exercise.name
    if hold := verdict.hold:
        if hold.place and (cell := program.cell_named(hold.place[0])):
            return finding_at(cell, hold.place[1], hold.cause, hold.kind)
        return Finding(hold.cause, hold.kind)
    if verdict.status == "not_attempted":
        return Finding(f"`{name}` has not been computed yet.", "not attempted")
    if verdict.status == "missing":
        return _why_missing(program, name)
    if verdict.failed_step is not None:
        return _why_step_failed(work, program, verdict, verdict.failed_step)
    kind, message = _on_value(work, verdict)
    if not message.startswith(f"`{name}"):  # A dictionary's entry is named by its key alone.
        message = f"In `{name}`: {message}"
    with suppress(RecursionError):
        if cause := Experiments(work, runner, verdict).cause():
            message = f"{message} {cause.hint}".strip()
            if cause.step is not None:
                return finding_at(program.steps[cause.step].cell, cause.line, message, kind)
    return Finding(message, kind)


def _why_missing(program: CellProgram, name: str) -> Finding:
    if program.writers(name):
        return Finding(f"`{name}` has no value after all of your code has run, from top to bottom.", "missing")
    steps = {written.lower(): (written, step) for step in program.steps for written in sorted(step.writes)}
    if near := difflib.get_close_matches(name.lower(), steps, 1, 0.8):
        written, step = steps[near[0]]
        message = f"There is no `{name}`, but there is a `{written}`. The name must match exactly."
        return finding_at(step.cell, step.line, message, "the variable's name is misspelt")
    return Finding(f"There is no variable called `{name}` at the top level of {program.file}.", "missing")


def _why_step_failed(work: Work, program: CellProgram, verdict: VariableVerdict, index: int) -> Finding:
    assert verdict.run
    name, step = verdict.exercise.name, program.steps[index]
    if broken := program.broken.get(step):
        message = f"`{name}` needs this line, which has a syntax error: {broken.reason.rstrip('.')}."
        return finding_at(step.cell, broken.line, message, "a syntax error")
    if verdict.stop:
        found = static.why_stopped(verdict, work.rubric.limits)
        what = found.message.removeprefix(f"`{name}` ")
        return finding_at(step.cell, step.line, f"`{name}` needs this statement, which {what}", found.kind)
    raised = verdict.run.errors[index]
    error, kind = f"{raised.kind}: {raised.message.strip().rstrip('.') or 'no message'}", f"raises {raised.kind}"
    if raised.kind == "NameError" and any(writer > index for writer in program.writers(raised.name)):
        error += ". It is set further down, and the cells are run from top to bottom"
    filename, line = raised.frames[-1] if raised.frames else ("", step.line)
    cell = program.cell_named(filename) or step.cell
    if raised.kind == "NameError" or step.reads.isdisjoint(_data_above(program, index)):
        return finding_at(cell, line, f"`{name}` needs this line, which raised {error}.", kind)
    with suppress(RecursionError):
        runner = notebooks_of(work).runner_for(name)
        if runner and (cause := Experiments(work, runner, verdict).cause()) and cause.step is not None:
            is_same_line = (program.steps[cause.step].cell, cause.line) == (cell, line)
            where = "This line" if is_same_line else place_words(cell.number, line)
            message = f"{where} raised {error}. {cause.hint}".strip()
            return finding_at(program.steps[cause.step].cell, cause.line, message, kind)
    return Finding(f"{place_words(cell.number, line)} raised {error}. `{name}` needs that line.", kind)


def _data_above(program: CellProgram, index: int) -> set[str]:
    """The names that earlier steps have set, other than by an import."""
    above = (step for step in program.steps[:index] if not isinstance(step.node, Import))
    return {name for step in above for name in step.writes}


def _on_value(work: Work, verdict: VariableVerdict) -> tuple[str, str]:
    """How a wrong value relates to the right one is said only if that cannot give the answer away."""
    result = verdict.results[0]
    problem = result.problems[0]
    if problem.check == "structure":
        return f"{problem.name} is missing or malformed", problem.message
    expected = next(leaf.value for leaf in result.case.leaves if leaf.name == problem.name)
    pair = Pair(result.case, result.values[problem.name], expected, work.rubric.conventions)
    with np.errstate(all="ignore"):
        has_gaps = (
            problem.check == "values" and is_real(expected) and not np.all(np.isfinite(np.asarray(expected, float)))
        )
        relation = None if has_gaps else relate(problem.name, [pair])
    is_wrong_shape = problem.check == "shape" and not isinstance(expected, Frame)
    if relation and (is_wrong_shape or verdict.exercise.varies_with_data()):
        return f"{problem.name} {relation.kind}", replace(relation, question="").about(problem.name)
    if isinstance(expected, Frame) and (difference := table_difference(pair.actual, expected, shows_values=False)):
        kind, text, _ = difference
        return f"{problem.name} {kind}", Relation(kind, text).about(problem.name)
    return "", f"{quoted(problem.name)} does not have the right value."


def _evidence(work: Work, program: CellProgram, verdict: VariableVerdict, findings: list[Finding]) -> Evidence:
    name, run = verdict.exercise.name, verdict.run
    shown = {*program.writers(name)[-MAX_LISTINGS:], *([] if verdict.failed_step is None else [verdict.failed_step])}
    for index, step in enumerate(program.steps):
        places = (found.line or 0 for found in findings if found.cell == step.cell.number)
        if step.cell.file == program.file and any(step.line <= line <= step.last_line for line in places):
            shown.add(index)
    comparisons = evidence_of(work.program, verdict, [], []).comparisons
    if not verdict.exercise.varies_with_data():
        comparisons = [_without_answer(comparison) for comparison in comparisons]
    printed = "".join(run.printed.get(index, "") for index in sorted(shown)) if run else ""
    listings = [_listing(program.steps[index]) for index in sorted(shown)]
    return Evidence(listings, comparisons=comparisons, printed=printed[:MAX_PRINTED])


def _without_answer(comparison: Comparison) -> Comparison:
    if comparison.agrees:
        return comparison
    return replace(comparison, expected=Grid(comparison.expected.name, "not shown, since it is the answer"))


def _listing(step: CellStep) -> Listing:
    lines = step.cell.lines[step.line - 1 : step.last_line][:MAX_LISTED_LINES]
    return Listing(step.cell.file, step.cell.number, step.line, [line[:MAX_LINE] for line in lines])
