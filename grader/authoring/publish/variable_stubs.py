"""Cuts the solutions out of a reference's top-level code, and leaves a stub for each variable."""

import ast
from collections.abc import Collection, Sequence
from pathlib import Path

from msgspec import Struct

from grader.extract.cells import Cell
from grader.extract.statements import Definition, Import
from grader.extract.steps import CellStep, needed_for, steps_in
from grader.model.errors import UserError

STARTS, ENDS = "# YOUR CODE STARTS HERE", "# YOUR CODE ENDS HERE"


class VariableStubs(Struct, frozen=True):
    imports: list[str]
    stubs: dict[str, str]  # Empty for a variable whose solution is part of an earlier one's.
    solutions: dict[str, list[str]]


def cut_variables(
    reference: Path, source: str, gaps: Sequence[range], variables: Collection[str], definitions: Collection[str]
) -> VariableStubs:
    """A variable's stub has the code that lies between the variable before it and its own last line."""
    cell = Cell(reference.name, None, source)
    steps = [step for step in steps_in([cell]) if not _defines(step, definitions)]
    needed = [steps[index] for index in sorted({index for name in variables for index in needed_for(steps, name)})]
    ends = {name: _last_line(reference, name, steps, gaps) for name in variables}
    blanks = [gap for gap in gaps if any(_is_inside(step, gap) for step in needed)]
    given = _handed_out([step for step in needed if not any(_is_inside(step, gap) for gap in blanks)])
    imports = [ast.unparse(step.node) for step in given if isinstance(step.node, Import)]
    given = [step for step in given if not isinstance(step.node, Import)]
    wanted = {*variables, *(name for step in given for name in step.reads)}
    pieces = {step.line: _with_blanks(step, gaps) for step in given}
    pieces |= {gap.start: _blank(gap, steps, wanted) for gap in blanks}
    stubs, solutions, start = {}, {}, 0
    for name in sorted(variables, key=ends.__getitem__):
        stubs[name] = "\n".join(text for line, text in sorted(pieces.items()) if start < line <= ends[name])
        own = (gap for gap in blanks if start < gap.start <= ends[name])
        solutions[name], start = ["\n".join(cell.lines[gap.start : gap.stop - 2]) for gap in own], ends[name]
    return VariableStubs(imports, stubs, solutions)


def _defines(step: CellStep, names: Collection[str]) -> bool:
    return isinstance(step.node, Definition) and step.node.name in names


def _is_inside(step: CellStep, gap: range) -> bool:
    return step.line in gap


def _last_line(reference: Path, name: str, steps: Sequence[CellStep], gaps: Sequence[range]) -> int:
    needed = [steps[index] for index in needed_for(steps, name)]
    if not any(step.line <= gap[-1] and gap.start <= step.last_line for step in needed for gap in gaps):
        raise UserError(
            f"{reference}, line {needed[-1].line if needed else 1}: {name} would be handed out whole. "
            "Put ### BEGIN SOLUTION and ### END SOLUTION around what students are to write."
        )
    return needed[-1].last_line


def _handed_out(steps: Sequence[CellStep]) -> list[CellStep]:
    """A function that only the solutions call is part of them."""
    kept = [step for step in steps if not isinstance(step.node, Definition)]
    for step in kept:
        kept += [other for other in steps if other not in kept and not other.writes.isdisjoint(step.reads)]
    return sorted(kept, key=lambda step: step.line)


def _blank(gap: range, steps: Sequence[CellStep], wanted: Collection[str]) -> str:
    """A name that is set above keeps its value."""
    above = {name for step in steps if step.line < gap.start for name in step.writes}
    names = (name for step in steps if _is_inside(step, gap) for name in sorted(step.writes - above) if name in wanted)
    return "\n".join([STARTS, *(f"{name} = None" for name in dict.fromkeys(names)), ENDS])


def _with_blanks(step: CellStep, gaps: Sequence[range]) -> str:
    """A statement with the comments above it. A loop may have a solution inside."""
    lines = step.cell.lines
    first = min(node.lineno for node in getattr(step.node, "decorator_list", None) or [step.node])
    while first > 1 and lines[first - 2].startswith("#") and not any(first - 1 in gap for gap in gaps):
        first -= 1
    shown = []
    for number in range(first, step.last_line + 1):
        line, gap = lines[number - 1], next((gap for gap in gaps if number in gap), None)
        if gap is None:
            shown.append(line)
        elif number == gap.start:
            indent = line[: len(line) - len(line.lstrip())]
            shown += [indent + text for text in (STARTS, "raise NotImplementedError", ENDS)]
    return "\n".join(shown)
