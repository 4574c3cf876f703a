"""Picks from one of the course's files only the statements that certain names need."""

from collections.abc import Collection

from grader.extract.cells import Cell
from grader.extract.script import Script, Statement


def script_of(source: str) -> Script:
    return Script("", [Cell("", None, source)])


def needed_by(script: Script, names: Collection[str], without: Collection[str] = ()) -> list[Statement]:
    """The statements that bind `names`, and those that they need in turn, in the file's order."""
    needed, waiting = set[Statement](), list(names)
    for name in waiting:
        for statement in script.bindings.get(name, []):
            if name not in without and statement not in needed:
                needed.add(statement)
                waiting += set.union(*statement.reads)
    return sorted(needed, key=lambda statement: statement.order)
