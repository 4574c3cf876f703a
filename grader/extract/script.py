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
        self._functions: dict[str, Statement] = {}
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
            case ast.Expr(value=ast.Call(func=ast.Name()) as call) if not statement.names:  # Such as `setup()`.
                if not (names := self._changed_by(call)):
                    return
                rebinds = any(isinstance(node, ast.Global) for node in self._functions[ast.unparse(call.func)].nodes)
                statement = replace(statement, names=names, last_resort=rebinds)
            case ast.For() | ast.While() if statement.runnable:
                changed = [name for node in statement.nodes for name in self._changed_by(node)]
                statement = replace(statement, names=tuple(dict.fromkeys([*statement.names, *changed])))
            case ast.FunctionDef(name=function):
                self._functions[function] = statement
        self.statements.append(statement)
        for name in statement.names:
            self.bindings[name].append(statement)

    def _changed_by(self, call: ast.AST) -> tuple[str, ...]:
        """The globals that a call of one of the file's functions sets, and the arguments that it changes in place."""
        if not (isinstance(call, ast.Call) and (called := self._functions.get(getattr(call.func, "id", "")))):
            return ()
        assert isinstance(called.node, Function)
        pairs = zip(called.node.args.args, call.args, strict=False)
        return *called.globals, *(
            name for own, given in pairs if own.arg in called.filled for name in assigned_names(given)
        )
