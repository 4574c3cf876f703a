"""Finds the line that holds a mistake, and names it only once an experiment has confirmed it.

First one of the reference's values is planted in place of a suspect, to see whether the result comes right. Where
that cannot decide, as with loop bounds and indentation, small edits of the student's own code are tried.
"""

from contextlib import suppress

from msgspec.structs import replace

from grader.diagnose import editing
from grader.diagnose.edits import statements_of
from grader.diagnose.inquiry import Blame, Inquiry
from grader.diagnose.planting import blame_by_planting
from grader.diagnose.trace import Trace
from grader.sandbox.session import Stopped


def find_blame(inquiry: Inquiry, trace: Trace | None, wanted: frozenset[str], may_edit: bool = True) -> Blame | None:
    """A line that accounts for some of the `wanted` results."""
    blame, plantable = None, trace if trace and not trace.overflowed else None  # Each run of a long loop is slow.
    with suppress(Stopped):
        blame = blame_by_planting(inquiry, plantable, wanted, long_shots=False) if plantable else None
        if blame is None and may_edit:
            likely, unlikely = editing.all_edits(inquiry, trace)
            blame = (
                editing.first_that_mends(inquiry, likely, wanted)
                or (plantable and blame_by_planting(inquiry, plantable, wanted, long_shots=True))
                or editing.first_that_mends(inquiry, unlikely, wanted)
            )
        elif blame and blame.explains != wanted:
            moved = editing.first_that_mends(inquiry, editing.moves(inquiry), wanted, wholly=True)
            other = moved or (plantable and blame_by_planting(inquiry, plantable, wanted, long_shots=True))
            blame = other if other and other.explains > blame.explains else blame
    return blame or _only_line(inquiry, wanted)


def with_hint(inquiry: Inquiry, blame: Blame) -> Blame:
    """If a small edit of the blamed line mends it, the kind of edit is a hint that gives nothing away."""
    if not blame.hint:
        with suppress(Stopped):
            edits = editing.edits_of_line(inquiry, blame.part, blame.line)
            if edited := editing.first_that_mends(inquiry, edits, blame.explains, wholly=True):
                return replace(blame, hint=edited.hint)
    return blame


def _only_line(inquiry: Inquiry, wanted: frozenset[str]) -> Blame | None:
    statements = [(part, statement) for part, tree in inquiry.trees.items() for statement in statements_of(tree)]
    if len(statements) == 1 and statements[0][1].lineno == statements[0][1].end_lineno:
        return Blame(statements[0][0], statements[0][1].lineno, wanted)
    return None
