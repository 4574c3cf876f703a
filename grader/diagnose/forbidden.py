"""The finding for a call that an exercise forbids."""

from grader.diagnose.findings import finding_at
from grader.extract.program import Program
from grader.judge.kinds.function.verdict import CaseVerdict
from grader.model.marks import Finding


def forbidden_call(program: Program, verdict: CaseVerdict) -> Finding | None:
    """From the first public case that made one."""
    errors = (result.outcome.raised for result in verdict.results)
    raised = next((error for error in errors if error and error.origin == "forbidden"), None)
    if raised is None:
        return None
    name, call = verdict.exercise.name, raised.message
    kind, rule = f"calls {call}", f"`{call}`, which is not allowed in `{name}`. Write this step yourself."
    if raised.frames and (cell := program.cell_named(raised.frames[-1][0])):
        return finding_at(cell, raised.frames[-1][1], f"This line calls {rule}", kind)
    # No line of the student's ran, as with `length = np.linalg.norm`.
    definition = next(filter(None, map(program.definitions.get, verdict.exercise.definitions)))
    return finding_at(definition.statement.cell, definition.statement.span[0], f"Your code uses {rule}", kind)
