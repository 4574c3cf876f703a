"""Confirms a line by finding a small edit of it that fixes the result. The edit itself is never shown."""

import ast
import marshal
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from grader.diagnose.diagnosis import Blame, Diagnosis, wrong_in
from grader.diagnose.locate.mutations import Edit, Kind, Vocabulary, layout_edits, statement_edits, statements_of
from grader.diagnose.locate.trace import Trace
from grader.extract.parse import UNPARSABLE
from grader.extract.program import Part, Program

MAX_EDITS = 300
MAX_EDITS_OF_SLOW_CODE = 10
MAX_EDITS_FOR_A_HINT = 40
HINTS: dict[Kind, str] = {
    "operator": "Check the signs and operators on this line.",
    "term": "A term on this line is missing, or is one too many.",
    "transpose": "Check which arrays on this line are transposed.",
    "variable": "Check that each name or number on this line is the one that you mean.",
    "number": "Check the numbers on this line.",
    "key": "Check the keys on this line.",
    "comparison": "Check the comparison on this line.",
    "function": "Check the functions that this line calls.",
    "order": "Check the order of things on this line.",
    "argument": "Check the arguments on this line.",
    "bounds": "Check where this loop starts and stops.",
    "indentation": "Check this line's indentation: it decides whether the line is inside the block above.",
    "statement": "This line cuts the loop short.",
    "result": "The value that this line computes is not stored, so it is lost.",
}
Edits = Iterable[tuple[Part, Edit]]


def first_fixing_edit(diagnosis: Diagnosis, edits: Edits, wanted: frozenset[str], wholly: bool = False) -> Blame | None:
    """An edit counts only if it does as well on every public case."""
    exercise, results = diagnosis.exercise, diagnosis.verdict.results
    wholly |= not diagnosis.failure.values  # A result that was not there at all proves little by being partly right.
    for part, edit in edits:
        if not (patches := patches_for(diagnosis.runner.program, part, diagnosis.trees[part], edit)):
            continue
        left = diagnosis.wrong_after(diagnosis.run([diagnosis.call()], patches=patches)[0], patches=patches)
        fixed = wanted - left
        if not (left <= diagnosis.wrong and fixed) or (wholly and fixed != wanted):
            continue
        outcomes = diagnosis.run([diagnosis.call(result.case) for result in results], patches=patches)
        if all(
            diagnosis.wrong_after(outcome, result.case, patches=patches) <= wrong_in(result, exercise) - fixed
            for result, outcome in zip(results, outcomes, strict=True)
        ):
            return Blame(part, edit.line, fixed, HINTS[edit.kind])
    return None


def moves(diagnosis: Diagnosis) -> Edits:
    return ((part, edit) for part, tree in diagnosis.trees.items() for edit in layout_edits(tree))


def edits_of_line(diagnosis: Diagnosis, part: Part, line: int) -> Edits:
    begun = [statement for statement in statements_of(diagnosis.trees[part]) if statement.lineno <= line]
    return islice(_edits(diagnosis, [(part, statement) for statement in begun[-1:]]), MAX_EDITS_FOR_A_HINT)


def all_edits(diagnosis: Diagnosis, trace: Trace | None) -> tuple[Edits, Edits]:
    """The likely edits (of loop headers, layout and doubtful statements), and the unlikely ones (of the rest)."""
    tiers: list[list[tuple[Part, ast.stmt]]] = [[], [], [], []]
    for part, tree in diagnosis.trees.items():
        read = {node.id for node in part.statement.nodes if isinstance(node, ast.Name) and type(node.ctx) is ast.Load}
        seen = [observed for observed in (trace.observed if trace else []) if observed.site.part is part]
        for statement in _reached(diagnosis, part, tree):
            values = [observed for observed in seen if observed.site.statement_line == statement.lineno]
            is_unused = any(value.state != "right" and not value.site.writes & read for value in values)
            if isinstance(statement, ast.For | ast.While):
                tier = 0
            elif not values or is_unused or any(value.is_doubtful and not value.diverges_later for value in values):
                tier = 1
            elif all(value.state in ("right", "blank") and not value.diverges_later for value in values):
                tier = 3
            else:
                tier = 2
            tiers[tier].append((part, statement))
    headers, doubtful, unsure, right = (_edits(diagnosis, tier) for tier in tiers)
    limit = MAX_EDITS_OF_SLOW_CODE if trace and trace.overflowed else MAX_EDITS
    return islice(chain(headers, moves(diagnosis), doubtful), limit), islice(chain(unsure, right), limit // 2)


def _reached(diagnosis: Diagnosis, part: Part, tree: ast.stmt) -> list[ast.stmt]:
    """No edit below the statement or loop that raised an error can fix that error."""
    raised, statements = diagnosis.failure.outcome.raised, statements_of(tree)
    for file, line in raised.frames[:1] if raised and isinstance(tree, ast.FunctionDef) else []:
        if part is diagnosis.parts[0] and diagnosis.runner.program.cell_named(file) is part.statement.cell:
            below = [node.lineno for node in getattr(tree, "body", []) if node.lineno > line >= tree.lineno]
            return [statement for statement in statements if not below or statement.lineno < below[0]]
    return statements


def _edits(diagnosis: Diagnosis, statements: list[tuple[Part, ast.stmt]]) -> Iterator[tuple[Part, Edit]]:
    """Each statement has dozens of edits that only try another name, so the rarer kinds of edit come first."""
    case = diagnosis.case
    leaves = [*case.leaves, *case.inputs]
    keys = [key for leaf in leaves for key in leaf.path[-1:] if isinstance(key, str)]
    words = {part: Vocabulary.of(diagnosis.trees[part], keys) for part in {part for part, _ in statements}}
    found = [(part, edit) for part, node in statements for edit in statement_edits(node, words[part].at(node))]
    yield from sorted(found, key=lambda pair: pair[1].commonness)


def patches_for(program: Program, part: Part, tree: ast.stmt, edit: Edit) -> dict[int, bytes]:
    try:
        with edit.applied():
            code = program.compile(part.statement.cell, tree)
    except (*UNPARSABLE, TypeError):
        return {}
    return {program.parts.index(part): marshal.dumps(code)}
