"""One file as a table: for each top-level name, the statements that bind it."""

import ast
from collections import defaultdict
from collections.abc import Callable, Iterator

from msgspec.structs import replace

from grader.extract.additions import added_to
from grader.extract.cells import Cell
from grader.extract.statements import (
    STAR,
    Definition,
    Function,
    Import,
    KnownCells,
    Loop,
    Statement,
    assigned_names,
    names_in,
    statements_in,
)
from grader.extract.stubs import is_marked_blank

__all__ = ["STAR", "Definition", "Function", "Import", "Loop", "Script", "Statement", "assigned_names", "names_in"]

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
        follows_decorators: bool = False,
    ) -> None:
        """`follows_decorators` is only for code that is to be run. In a handout it would bring in solutions."""
        self._follows_decorators = follows_decorators
        self.file, self.cells, self._known = file, cells, known or KnownCells(0)
        self.statements: list[Statement] = []
        self.bindings: dict[str, list[Statement]] = defaultdict(list)
        self._functions: dict[str, Statement] = {}
        self._inlined = 0
        self._read(cells, cells_of, running={file})

    def exports(self, name: str) -> bool:
        """Whether `import *` takes this name. `__all__` counts only if it is a plain list of names."""
        match [statement.node for statement in self.bindings.get("__all__", [])]:
            case [ast.Assign(value=ast.List(elts=names) | ast.Tuple(elts=names))]:
                return any(isinstance(listed, ast.Constant) and listed.value == name for listed in names)
        return not name.startswith("_")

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
        if isinstance(statement.node, ast.FunctionDef):
            self._functions[statement.node.name] = statement
        elif statement.adds and isinstance(statement.node, ast.Expr | Loop):  # It may call a function such as `setup`.
            statement = self._with_effects_of_calls(statement)
            if not statement.names:
                return
        additions = list(self._additions(statement)) if self._follows_decorators else []
        self._append(statement)
        for addition in additions:
            self._append(replace(addition, order=len(self.statements)))

    def _append(self, statement: Statement) -> None:
        self.statements.append(statement)
        for name in statement.names:
            self.bindings[name].append(statement)
            if isinstance(statement.node, ast.Expr) and ".register" in statement.text:
                self._note_overload(name)

    def _note_overload(self, name: str) -> None:
        function = self._functions.get(name)
        if function and not function.has_overloads and getattr(function.node, "decorator_list", []):
            noted = self._functions[name] = self.statements[function.order] = replace(function, has_overloads=True)
            self.bindings[name] = [noted if other is function else other for other in self.bindings[name]]

    def _additions(self, statement: Statement) -> Iterator[Statement]:
        """For `@add_to_class(Stack)` on `pop`, a line that adds to `Stack` and needs `pop`, as `Stack.pop = pop` does.

        The line itself does nothing, so the decorator runs only once.
        """
        for node in statement.nodes if isinstance(statement.node, ast.If | ast.Try) else [statement.node]:
            if isinstance(node, Definition) and node.name in statement.names:
                names = {name for one in node.decorator_list for name in added_to(one, self.bindings)} - {node.name}
                if names and not is_marked_blank(statement):
                    line = ast.Expr(ast.BoolOp(ast.And(), [ast.Constant(False), ast.Name(node.name, ast.Load())]))
                    ast.copy_location(line, node).lineno = node.decorator_list[0].lineno
                    line.col_offset = 0
                    yield replace(statement, node=ast.fix_missing_locations(line), names=(*sorted(names),), adds=True)

    def _with_effects_of_calls(self, statement: Statement) -> Statement:
        """Adds the globals that the called functions set or fill, and the arguments that they change in place."""
        declared, filled = set[str](), set[str]()
        for call in statement.nodes:
            if isinstance(call, ast.Call) and isinstance(call.func, ast.Call):  # A decorator, applied by hand.
                filled |= added_to(call.func, self.bindings)
            if isinstance(call, ast.Call) and (called := self._functions.get(getattr(call.func, "id", ""))):
                assert isinstance(called.node, Function)
                pairs = zip(called.node.args.args, call.args, strict=False)
                filled |= {name for own, given in pairs if own.arg in called.filled for name in assigned_names(given)}
                filled |= called.filled & called.reads[1]
                declared |= {name for node in called.nodes if isinstance(node, ast.Global) for name in node.names}
        names = tuple(sorted({*statement.names, *declared, *filled}))
        return replace(statement, names=names, last_resort=bool(declared) and not statement.names)
