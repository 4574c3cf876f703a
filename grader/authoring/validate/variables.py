"""Tries small edits of the code that computes a reference's variables, to find those that the data cannot tell."""

import ast
import time
from collections.abc import Iterator
from itertools import islice

from grader.authoring.validate.mutants import EXEMPT
from grader.authoring.validate.worker import Remark
from grader.course.load import Course
from grader.diagnose.locate.notebook import edited_code, edits_of_steps
from grader.extract.cell_program import CellProgram
from grader.extract.files import Files
from grader.extract.statements import Definition
from grader.grading.grader import Grader
from grader.judge.kinds.variable.compare import assessed
from grader.judge.kinds.variable.exercise import VariableExercise
from grader.judge.kinds.variable.notebooks import case_of
from grader.judge.kinds.variable.runner import Changes, NotebookRunner
from grader.judge.reference_runner import ReferenceRunner
from grader.judge.rubric import Rubric
from grader.judge.work import Work
from grader.sandbox.backends.launch import BestAvailable
from grader.sandbox.session import Stopped

MAX_MUTANTS = 300


def unseen_edits(course: Course, rubric: Rubric) -> tuple[int, list[Remark]]:
    """How many edits were tried, and those that change no variable. Only the instructor can tell if one matters."""
    file, variables = course.reference_file(rubric.name), rubric.of_kind(VariableExercise)
    program = CellProgram(Files({file.name: rubric.answers.source}), file.name, rubric.provided)
    with Grader({}, BestAvailable([course.root])) as grader:
        reference = ReferenceRunner(rubric, grader.sandbox, grader.watchdog)
        runner = NotebookRunner(Work(rubric, rubric.reference_program, reference.session, reference), program)
        mutants = unseen = list(islice(_mutants(program, rubric), MAX_MUTANTS))
        for is_hidden in (False, True) if next(iter(variables.values())).hidden_data else (False,):
            try:
                unseen = [mutant for mutant in unseen if _passes(runner, rubric, mutant[2], is_hidden)]
            finally:
                runner.session.reset()
    message = "no variable changes with: "
    return len(mutants), [Remark("equivalent", file, line, message + change) for line, change, _ in unseen]


def _mutants(program: CellProgram, rubric: Rubric) -> Iterator[tuple[int, str, dict[int, bytes]]]:
    """Each one's line, that line after the edit, and its patch. A graded function has mutants of its own."""
    steps = {index: program.steps[index] for index in program.needed_for_any(rubric.of_kind(VariableExercise))}
    own = [
        i for i, step in steps.items() if not (isinstance(step.node, Definition) and step.node.name in rubric.graded)
    ]
    for index, edit in sorted(edits_of_steps(program, own), key=lambda found: found[1].commonness):
        if EXEMPT not in steps[index].cell.lines[edit.line - 1] and (code := edited_code(program, index, edit)):
            with edit.applied():
                change = ast.unparse(edit.statement).partition("\n")[0]
            yield edit.line, change, {index: code}


def _passes(runner: NotebookRunner, rubric: Rubric, patches: dict[int, bytes], is_hidden: bool) -> bool:
    variables = rubric.of_kind(VariableExercise)
    first, deadline = next(iter(variables.values())), time.monotonic() + rubric.limits.wall_seconds
    needed = runner.program.needed_for_any(variables)
    try:
        run = runner.attempt(
            first.hidden_data if is_hidden else first.data, variables, Changes(needed, patches), deadline
        )
    except Stopped:
        return False
    return all(assessed(case_of(exercise, is_hidden), run.values[name]).passed for name, exercise in variables.items())
