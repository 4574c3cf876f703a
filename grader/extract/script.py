"""One file as a table: for each top-level name, the statements that bind it."""

import ast
from collections import defaultdict
from collections.abc import Callable
from functools import cached_property

from msgspec.structs import replace

from grader.extract.cells import Cell
from grader.extract.statements import (
    STAR,
    Definition,
    Function,
    Import,
    KnownCells,
    Statement,
    assigned_names,
    names_in,
    statements_in,
)

__all__ = ["STAR", "Definition", "Function", "Import", "Script", "Statement", "assigned_names", "names_in"]

_MAX_INLINED = 50  # Further files are run as modules, which keeps the time linear.
# Given a module's name and the file that runs it, the cells of that module.
CellsOf = Callable[[str, str], list[Cell]]


class Script:
    def __init__(
        self,
        file: str,
        cells: list[Cell],
        cells_of: CellsOf = lambda module, runner: [],
        known: KnownCells | None = None,
    ) -> None:
        self.file, self.cells, self._known = file, cells, known or KnownCells(0)
        self.statements: list[Statement] = []
        self.bindings: dict[str, list[Statement]] = defaultdict(list)
        self._uncalled: dict[str, Statement] = {}
        self._inlined = 0
        self._read(cells, cells_of, running={file})

    @cached_property
    def listed_names(self) -> set[object] | None:
        """Those in its `__all__`, where that is a plain list of names."""
        match [statement.node for statement in self.bindings.get("__all__", [])]:
            case [ast.Assign(value=ast.List(elts=names) | ast.Tuple(elts=names))]:
                return {name.value for name in names if isinstance(name, ast.Constant)}
        return None

    def _read(self, cells: list[Cell], cells_of: CellsOf, running: set[str]) -> None:
        for cell in cells:
            for statement in statements_in(cell, self._known) if cell.is_code else []:
                runs = statement.runs
                inlined = cells_of(runs.module, cell.file) if runs and runs.is_inline else []
                if not inlined or self._inlined == _MAX_INLINED:
                    self._add(replace(statement, cell=cell, order=len(self.statements)))
                elif inlined[0].file not in running:
                    self._inlined += 1
                    self._read(inlined, cells_of, running | {inlined[0].file})

    def _add(self, statement: Statement) -> None:
        match statement.node:
            case ast.Expr(value=ast.Call(func=ast.Name(id=function))):  # Such as `setup()`, which sets some globals.
                called = self._uncalled.pop(function, None)
                if not (called and (names := called.globals)):
                    return
                statement = replace(statement, names=names)
            case ast.FunctionDef(name=function):
                self._uncalled[function] = statement
        self.statements.append(statement)
        for name in statement.names:
            self.bindings[name].append(statement)
