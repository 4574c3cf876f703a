"""Findings that cost no points: forms that NumPy has removed, and a misspelt key that is charged elsewhere."""

import re
from collections.abc import Iterator, Mapping

from grader.diagnose.findings import finding_at
from grader.extract.program import Program
from grader.judge.kinds.function.verdict import FunctionVerdict
from grader.model.marks import Finding
from grader.sandbox.child.numpy_versions import ADVICE


def on_old_numpy(program: Program, verdict: FunctionVerdict) -> Iterator[Finding]:
    """Once for each form, and only in this exercise's own lines."""
    uses = sorted({use for result in verdict.results for use in result.outcome.old_forms if use[2] in ADVICE})
    own = [part.statement for part in program.own_parts(verdict.exercise.name)] if uses else []
    said = set()
    for file, line, form in uses:
        cell = program.cell_named(file)
        if cell and form not in said and any(statement.cell is cell and line in statement.span for statement in own):
            said.add(form)
            yield finding_at(cell, line, ADVICE[form], "removed from NumPy", advice=True)


def on_spelling(
    program: Program, verdict: FunctionVerdict, verdicts: Mapping[str, FunctionVerdict]
) -> Iterator[Finding]:
    definition = program.definitions[verdict.exercise.name]
    words = set(re.findall(r"\w+", definition.statement.text)) if definition and verdict.strategy.spelling else set()
    for name, other in verdicts.items():
        used = (pair for pair in other.misspelt.pairs if pair in verdict.strategy.spelling.pairs)
        if pairs := [(right, own) for right, own in used if words & {own, own.rstrip("0123456789")}]:
            right, own = pairs[0]
            message = f'This was graded with your key "{own}" for "{right}", which costs points only in `{name}`.'
            yield Finding(f"{message} Fix it everywhere.", "a key is misspelt throughout", advice=True)
