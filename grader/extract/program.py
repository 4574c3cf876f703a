"""Links the statements that the graded functions need, across a student's own modules, into a program."""

import __future__

import ast
import builtins
import copy
import difflib
import marshal
import warnings
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from types import CodeType

from grader.extract.cells import Cell
from grader.extract.files import Files
from grader.extract.parse import UNPARSABLE, Broken
from grader.extract.resolve import Resolver, accepts, is_variable
from grader.extract.script import STAR, Function, Import, Script, Statement
from grader.sandbox.messages import Limits, Open, Signature, Step
from grader.sandbox.runner import MAIN
from grader.sandbox.watching import CELL_PREFIX

# Builtins that `from numpy import *` or `from math import *` replaces.
_SHADOWED = {"abs", "all", "any", "divmod", "max", "min", "pow", "round", "sum"}
# Importing these runs a program, or would load the grader's own solutions.
_NEVER_PRELOADED = {"grader", "__main__", "antigravity", "idlelib", "test"}


@dataclass(frozen=True)
class Provided:
    """What the course supplies to every submission."""

    given: Script  # Imports that hold even if the student's own line is lost.
    modules: Files
    helper_names: Collection[tuple[str, str]]  # Module and function. Importing one of these answers no exercise.


@dataclass(eq=False)
class Part:
    """A statement, as it runs in one module."""

    module: str
    script: Script
    statement: Statement
    given: bool = False
    needs: list["Part"] = field(default_factory=list)
    code: CodeType | None = None
    broken: Broken | None = None


class Program:
    def __init__(self, files: Files, main: str, graded: Mapping[str, Signature], provided: Provided) -> None:
        self.files, self.graded, self.provided = files, graded, provided
        self.main = files.script(main)
        self._cell_names: dict[Cell, str] = {}
        self._pulled: set[tuple[Part, str]] = set()
        self.imports: set[str] = set()
        self._resolvers: dict[Script, Resolver] = {}
        self._parts: dict[tuple[str, Statement], Part] = {}
        self._unlinked: list[Part] = []
        self._depth = {MAIN: 0}
        self.roots = {name: self._lookup(MAIN, self.main, name) for name in graded}
        self.definitions = {name: self._definition(name, self.roots[name]) for name in graded}
        self.parts: list[Part] = []

    def link(self) -> None:
        """Find and compile all that the definitions need. Choosing among files does without this."""
        while self._unlinked:
            self._link(self._unlinked.pop())
        runnable = (part for part in self._parts.values() if part.code)
        self.parts = sorted(runnable, key=self._position)

    def opening(self, limits: Limits) -> Open:
        steps = [
            Step(p.module, marshal.dumps(p.code), [] if is_variable(p.statement) else [*p.statement.names])
            for p in self.parts
        ]
        imports = [name for name in sorted(self.imports) if _NEVER_PRELOADED.isdisjoint(name.split("."))]
        return Open(steps, imports, limits)

    def needed(self, names: Collection[str], without: Collection[str] = ()) -> set[Part]:
        """The parts that calling `names` takes, were the exercises in `without` supplied some other way."""
        skipped = {self.definitions[name] for name in without}
        found, waiting = set[Part](), [part for name in names for part in self.roots[name]]
        for part in waiting:
            if part not in found and part not in skipped:
                found.add(part)
                waiting += part.needs
        return found

    def steps(self, names: Collection[str], without: Collection[str] = ()) -> list[int]:
        needed = self.needed(names, without)
        return [index for index, part in enumerate(self.parts) if part in needed]

    def lookalike(self, name: str) -> Statement | None:
        """A function that is probably the missing exercise `name`, misspelt."""
        functions = {
            statement.names[0].lower(): statement
            for statement in self.main.statements
            if isinstance(statement.node, Function) and statement.names[0] not in self.graded
        }
        close = difflib.get_close_matches(name.lower(), functions, cutoff=0.8)
        return next((functions[match] for match in close if accepts(functions[match], self.graded[name])), None)

    def compile(self, cell: Cell, node: ast.stmt) -> CodeType:
        """Annotations are not evaluated: a missing `typing` import costs nothing."""
        filename = self._cell_names.setdefault(cell, f"{CELL_PREFIX}{len(self._cell_names)}>")
        flags = __future__.annotations.compiler_flag
        with warnings.catch_warnings(action="ignore"):
            code: CodeType = compile(ast.Module([node], []), filename, "exec", flags, dont_inherit=True)
        return code

    def cell_named(self, filename: str) -> Cell | None:
        return next((cell for cell, name in self._cell_names.items() if name == filename), None)

    def _position(self, part: Part) -> tuple[int, str, bool, bool, int]:
        is_star = part.statement.names == (STAR,)
        return -self._depth[part.module], part.module, not part.given, not is_star, part.statement.order

    def _load_before(self, importer: str, module: str) -> None:
        self._depth[module] = max(self._depth.get(module, 0), self._depth[importer] + 1)

    def _definition(self, name: str, parts: list[Part], hops: int = 8) -> Part | None:
        """Where `name` is really defined, following imports of the student's own modules."""
        for part in parts if hops else []:
            node = part.statement.node
            if not isinstance(node, Import):
                if not (part.statement.adds and is_variable(part.statement)):
                    return part
            elif isinstance(node, ast.ImportFrom):
                module, wanted = node.module or "", name if node.names[0].name == STAR else node.names[0].name
                if (module.rpartition(".")[2], wanted) in self.provided.helper_names:
                    continue
                if script := self.files.module(module, part.script.file):
                    self._load_before(part.module, module)
                    if found := self._definition(wanted, self._lookup(module, script, wanted), hops - 1):
                        return found
                elif node.names[0].name != STAR and not self.provided.modules.module(module, ""):
                    return part
        return None

    def _lookup(self, module: str, script: Script, name: str, reader: Statement | None = None) -> list[Part]:
        if script not in self._resolvers:
            self._resolvers[script] = Resolver(script, self.graded)
        statements = self._resolvers[script].sources(name, reader)
        parts = [self._part(module, script, statement) for statement in statements]
        is_builtin = hasattr(builtins, name) and name not in _SHADOWED
        given = self.provided.given.bindings.get(name, []) if script.file in self.files.cells else []
        if not statements and not is_builtin and name != "np":
            for star in reversed(script.bindings.get(STAR, [])):
                parts.append(self._part(module, script, star))
                self._pull(parts[-1], name)
        if all(isinstance(statement.node, Import) for statement in statements):
            parts += [self._part(module, self.provided.given, statement, given=True) for statement in given]
        return parts

    def _part(self, module: str, script: Script, statement: Statement, given: bool = False) -> Part:
        if (module, statement) not in self._parts:
            self._parts[module, statement] = Part(module, script, statement, given)
            self._unlinked.append(self._parts[module, statement])
        return self._parts[module, statement]

    def _link(self, part: Part) -> None:
        statement, node = part.statement, part.statement.node
        if isinstance(node, Broken):
            part.broken = node
            return
        try:
            part.code = self.compile(statement.cell, _absolute(node))
        except UNPARSABLE as error:
            part.broken = Broken.by(error, statement.names[0], statement.span[0], statement.span[-1])
            return
        now, later = statement.reads
        for name in sorted(now | later):
            found = self._lookup(part.module, part.script, name, statement if name in now else None)
            part.needs += found
            for other in found:
                if isinstance(other.statement.node, Import) and name != "np":
                    part.needs += self._imported(other, other.statement.node, statement.attributes)
        if isinstance(node, Import) or "import" in statement.text:
            for inner in statement.nodes:
                if isinstance(inner, Import):
                    part.needs += self._imported(part, inner, statement.attributes)

    def _pull(self, star: Part, name: str) -> None:
        assert isinstance(star.statement.node, Import)
        if (star, name) not in self._pulled:
            self._pulled.add((star, name))
            star.needs += self._imported(star, star.statement.node, [name])

    def _imported(self, part: Part, node: ast.Import | ast.ImportFrom, attributes: Collection[str]) -> Iterator[Part]:
        """The parts behind an import of a student's or the course's module. Any other module is noted to preload."""
        package = (node.module or "") if isinstance(node, ast.ImportFrom) else ""
        for alias in node.names:
            submodule = f"{package}.{alias.name}".strip(".")
            names = attributes if alias.name == STAR else [alias.name]
            options = [(package, names)] * bool(package) + [(submodule, attributes)] * (alias.name != STAR)
            for module, wanted in options:
                own = None if part.given else self.files.module(module, part.script.file)
                if script := own or self.provided.modules.module(module, part.script.file):
                    self._load_before(part.module, module)
                    if found := [p for name in sorted(wanted) for p in self._lookup(module, script, name)]:
                        yield from found
                        break
            else:
                self.imports.update(module for module, _ in options)


def _absolute(node: ast.stmt) -> ast.stmt:
    """A submission is not run as a package, so `from .helpers import f` becomes `from helpers import f`."""
    if not isinstance(node, ast.ImportFrom) or not node.level:
        return node
    if not node.module:
        return ast.copy_location(ast.Import(node.names), node)
    absolute = copy.copy(node)
    absolute.level = 0
    return absolute
