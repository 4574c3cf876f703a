"""Finds the line that holds a mistake, and names it only once an experiment has confirmed it.

First, one of the reference's values is substituted for a suspect value, to see whether the result becomes right.
Where that cannot decide, as with loop bounds and indentation, small edits of the student's own code are tried.
"""

from contextlib import suppress

from msgspec.structs import replace

from grader.diagnose.diagnosis import Blame, Diagnosis
from grader.diagnose.locate import repair
from grader.diagnose.locate.mutations import statements_of
from grader.diagnose.locate.substitute import blame_by_substitution
from grader.diagnose.locate.trace import Trace
from grader.sandbox.session import Stopped


def find_blame(
    diagnosis: Diagnosis, trace: Trace | None, wanted: frozenset[str], may_edit: bool = True
) -> Blame | None:
    """A line that accounts for some of the `wanted` results."""
    blame, usable_trace = None, trace if trace and not trace.overflowed else None  # Each run of a long loop is slow.
    with suppress(Stopped):
        blame = blame_by_substitution(diagnosis, usable_trace, wanted, is_last_try=False) if usable_trace else None
        if blame is None and may_edit:
            likely, unlikely = repair.all_edits(diagnosis, trace)
            blame = (
                repair.first_fixing_edit(diagnosis, likely, wanted)
                or (usable_trace and blame_by_substitution(diagnosis, usable_trace, wanted, is_last_try=True))
                or repair.first_fixing_edit(diagnosis, unlikely, wanted)
            )
        elif blame and blame.explains != wanted:
            moved = repair.first_fixing_edit(diagnosis, repair.moves(diagnosis), wanted, wholly=True)
            other = moved or (usable_trace and blame_by_substitution(diagnosis, usable_trace, wanted, is_last_try=True))
            blame = other if other and other.explains > blame.explains else blame
    return blame or _only_line(diagnosis, wanted)


def with_hint(diagnosis: Diagnosis, blame: Blame) -> Blame:
    """If a small edit of the blamed line fixes it, the kind of edit is a hint that gives nothing away."""
    if not blame.hint:
        with suppress(Stopped):
            edits = repair.edits_of_line(diagnosis, blame.part, blame.line)
            if edited := repair.first_fixing_edit(diagnosis, edits, blame.explains, wholly=True):
                return replace(blame, hint=edited.hint)
    return blame


def _only_line(diagnosis: Diagnosis, wanted: frozenset[str]) -> Blame | None:
    statements = [(part, statement) for part, tree in diagnosis.trees.items() for statement in statements_of(tree)]
    if len(statements) == 1 and statements[0][1].lineno == statements[0][1].end_lineno:
        return Blame(statements[0][0], statements[0][1].lineno, wanted)
    return None
