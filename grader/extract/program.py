"""Links the statements that the graded functions need, across a student's own modules, into a program."""

import __future__

import ast
import builtins
import copy
import difflib
import marshal
import re
import warnings
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from types import CodeType

from msgspec import Struct

from grader.extract.cells import Cell
from grader.extract.files import Files
from grader.extract.parse import UNPARSABLE, Broken
from grader.extract.resolve import Resolver, accepts, is_variable
from grader.extract.script import STAR, Function, Import, Script, Statement
from grader.sandbox.comforts import FOR_SHOW
from grader.sandbox.messages import Limits, Open, Signature, Step
from grader.sandbox.runner import MAIN
from grader.sandbox.watching import CELL_PREFIX

# Builtins that `from numpy import *` or `from math import *` replaces.
_SHADOWED = {"abs", "all", "any", "divmod", "max", "min", "pow", "round", "sum"}
# Importing these runs a program, or would load the grader's own solutions.
_NEVER_PRELOADED = {"grader", "__main__", "antigravity", "idlelib", "test"}


class Provided(Struct, frozen=True):
    """What the course supplies to every submission."""

    given: Script  # Imports that hold even if the student's own line is lost.
    modules: Files
    helper_names: Collection[tuple[str, str]]  # Module and function. Importing one of these answers no exercise.


class Part(Struct, eq=False):
    """A statement, as it runs in one module."""

    module: str
    script: Script
    statement: Statement
    given: bool = False
    needs: list["Part"] = []
    early_needs: list["Part"] = []  # The same, without globals that later cells rebind.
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
        self.definitions = {name: self._definition(name, [*self.roots[name]]) for name in graded}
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
        for_show = sorted(FOR_SHOW & {name.partition(".")[0] for name in imports})
        return Open(steps, imports, limits, [package for package in for_show if not self._has_fallback(package)])

    def needed(self, names: Collection[str], without: Collection[str] = (), early: bool = False) -> set[Part]:
        """The parts that calling `names` takes, were the exercises in `without` supplied some other way."""
        skipped = {self.definitions[name] for name in without}
        found, waiting = set[Part](), [part for name in names for part in self.roots[name]]
        for part in waiting:
            if part not in found and part not in skipped:
                found.add(part)
                waiting += part.early_needs if early else part.needs
        return found

    def own_parts(self, name: str, early: bool = False) -> set[Part]:
        """One exercise's function with the helpers and constants that it needs, less the other exercises."""
        return self.needed([name], [other for other in self.graded if other != name], early)

    def steps(self, names: Collection[str], without: Collection[str] = (), early: bool = False) -> list[int]:
        """An exercise in `without` is still defined, for its signature, but nothing that it needs is loaded."""
        needed = self.needed(names, without, early) | {self.definitions[name] for name in without}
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

    def _has_fallback(self, package: str) -> bool:
        tries = (node for part in self.parts for node in part.statement.nodes if isinstance(node, ast.Try))
        return any(isinstance(line, Import) and package in ast.unparse(line) for node in tries for line in node.body)

    def _position(self, part: Part) -> tuple[int, str, bool, bool, int]:
        is_star = part.statement.names == (STAR,)
        return -self._depth[part.module], part.module, not part.given, not is_star, part.statement.order

    def _load_before(self, importer: str, module: str) -> None:
        self._depth[module] = max(self._depth.get(module, 0), self._depth[importer] + 1)

    def _definition(self, name: str, parts: list[Part], hops: int = 8) -> Part | None:
        """Where `name` is really defined, following imports of the student's own modules."""
        for part in parts if hops else []:
            node = part.statement.node
            if part.statement.adds and (earlier := self._resolver(part.script).before(name, part.statement)):
                parts.append(self._part(part.module, part.script, earlier))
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

    def _resolver(self, script: Script) -> Resolver:
        if script not in self._resolvers:
            self._resolvers[script] = Resolver(script, self.graded)
        return self._resolvers[script]

    def _lookup(self, module: str, script: Script, name: str) -> list[Part]:
        return self._supplying(module, script, name, self._resolver(script).last(name))

    def _supplying(self, module: str, script: Script, name: str, statement: Statement | None) -> list[Part]:
        """The parts that supply `name`, where `statement` is the last to bind it."""
        parts = [self._part(module, script, statement)] if statement else []
        is_builtin = hasattr(builtins, name) and name not in _SHADOWED
        if not statement and not is_builtin and name != "np":
            for star in reversed(script.bindings.get(STAR, [])):
                parts.append(self._part(module, script, star))
                self._pull(parts[-1], name)
        if (not statement or isinstance(statement.node, Import)) and script.file in self.files.cells:
            given = self.provided.given
            parts += [self._part(module, given, line, given=True) for line in given.bindings.get(name, [])]
        return parts

    def _part(self, module: str, script: Script, statement: Statement, given: bool = False) -> Part:
        if (module, statement) not in self._parts:
            self._parts[module, statement] = Part(module, script, statement, given)
            self._unlinked.append(self._parts[module, statement])
        return self._parts[module, statement]

    def _link(self, part: Part) -> None:
        resolver = self._resolver(part.script)
        statement = part.statement = resolver.with_guarded_defaults(part.statement)
        if isinstance(node := statement.node, Broken):
            part.broken = node
            # A lent helper is called as the student's own is, so a broken function's first line still matters.
            if header := re.match(r"def [^:#\n]{1,500}\)", statement.text):
                with suppress(*UNPARSABLE):
                    part.code = self.compile(statement.cell, ast.parse(header[0] + ": raise SyntaxError").body[0])
            return
        try:
            part.code = self.compile(statement.cell, _absolute(node))
        except UNPARSABLE as error:
            part.broken = Broken.by(error, statement.names[0], statement.span[0], statement.span[-1])
            return
        now, later = statement.reads
        for name in sorted(now | later | {*statement.names[: statement.adds]} - {STAR}):
            before, last = resolver.before(name, statement), resolver.last(name)
            if name in statement.names and name not in later:  # It builds on the binding before it, if there is one.
                last = before
            part.needs += (found := self._read(part, name, before or last if name in now else last))
            has_fallback = before or name == "np" or hasattr(builtins, name) or name in self.provided.given.bindings
            is_rebound = name not in now and last and last is not before and is_variable(last) and not last.adds
            part.early_needs += self._read(part, name, before) if is_rebound and has_fallback else found
        if isinstance(node, Import) or "import" in statement.text:
            for inner in statement.nodes:
                if isinstance(inner, Import):
                    part.needs += (found := list(self._imported(part, inner, statement.attributes)))
                    part.early_needs += found

    def _read(self, reader: Part, name: str, binding: Statement | None) -> list[Part]:
        """What supplies `name` and, if that is a module, what `reader` may want of it."""
        found = self._supplying(reader.module, reader.script, name, binding)
        for part in [*found] if name != "np" else []:
            if isinstance(part.statement.node, Import):
                found += self._imported(part, part.statement.node, reader.statement.attributes)
        return found

    def _pull(self, star: Part, name: str) -> None:
        assert isinstance(star.statement.node, Import)
        if (star, name) not in self._pulled:
            self._pulled.add((star, name))
            star.needs += (found := list(self._imported(star, star.statement.node, [name])))
            star.early_needs += found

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
