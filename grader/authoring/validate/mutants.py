"""Mutants: the reference with one small edit, which a good set of cases should catch."""

import ast
import marshal
from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from grader.diagnose.locate.mutations import Edit, Vocabulary, layout_edits, statement_edits, statements_of
from grader.extract.program import Part, Program
from grader.judge.rubric import Rubric
from grader.model.limits import Limits
from grader.sandbox.messages import Done, Run
from grader.sandbox.session import Lender, Session

EXEMPT = "# no mutants"
_NOTES = {"indentation": "  # indented differently", "statement": "  # left out"}


class Mutant(Struct, frozen=True):
    exercise: str
    line: int  # In the reference file.
    change: str  # That line after the edit.
    patches: dict[int, bytes]  # As `Run` takes them.


class MutantSession(Session):
    """Runs a mutant in the reference's own process. It is the course's code, so it needs no fresh one."""

    def __init__(self, shared: Session, mutant: Mutant) -> None:
        super().__init__(shared.sandbox, shared.watchdog, shared.program)
        self.shared, self.mutant = shared, mutant

    def run(self, run: Run, lender: Lender | None = None, limits: Limits | None = None) -> Done:
        return self.shared.run(replace(run, patches=self.mutant.patches), lender, limits)


def mutants_of(rubric: Rubric) -> Iterator[Mutant]:
    """Of each exercise's function, and of the ungraded functions that it calls."""
    program, seen = rubric.reference_program, set[Part]()
    for exercise in sorted(rubric.exercises.values(), key=lambda exercise: len(exercise.helpers)):
        own = program.needed([exercise.name], without=rubric.exercises.keys() - {exercise.name}) - seen
        seen |= own
        for part in program.parts:
            if part in own and part.script is program.main:
                yield from _mutants_of_part(program, part, exercise.name)


def _mutants_of_part(program: Program, part: Part, exercise: str) -> Iterator[Mutant]:
    function, cell = part.statement.copy_of_tree(), part.statement.cell
    if not isinstance(function, ast.FunctionDef):
        return
    exempt = {number for number, line in enumerate(cell.text.split("\n"), 1) if EXEMPT in line}
    texts, step = {ast.unparse(function)}, program.parts.index(part)
    for edit in (edit for edit in _edits(function) if edit.line not in exempt):
        with edit.applied():
            if (text := ast.unparse(function)) in texts:
                continue
            texts.add(text)
            try:
                code = marshal.dumps(program.compile(cell, function))
            except SyntaxError:  # Such as a `break` moved out of its loop.
                continue
            change = ast.unparse(edit.statement).partition("\n")[0] + _NOTES.get(edit.kind, "")
        yield Mutant(exercise, edit.line, change, {step: code})


def _edits(function: ast.FunctionDef) -> Iterator[Edit]:
    statements = statements_of(function)
    constants = (node.value for s in statements for node in ast.walk(s) if isinstance(node, ast.Constant))
    words = Vocabulary.of(function, [key for key in constants if isinstance(key, str) and key.isidentifier()])
    yield from layout_edits(function)
    for statement in statements:
        yield from statement_edits(statement, words)
