"""What a name means in each module, once its star imports are taken into account."""

import ast
from collections.abc import Mapping
from functools import partial

from msgspec import Struct

from grader.extract.cells import Cell
from grader.extract.files import Files
from grader.extract.imports import Imports, Provided, Target, imports_in
from grader.extract.paths import stem
from grader.extract.resolve import Resolver, is_variable
from grader.extract.script import STAR, Import, Script, Statement
from grader.extract.statements import bound_by
from grader.extract.stubs import is_blank
from grader.sandbox.messages import Signature

_MAX_HOPS = 64  # Imports followed in search of one definition.


class Origin(Struct, frozen=True):
    """Where a function is really defined."""

    script: Script
    statement: Statement
    name: str  # An import may have renamed it since.


class Star(Struct, frozen=True):
    statement: Statement
    source: Script | None  # None for a module that is neither the student's nor the course's.


class Namespaces:
    def __init__(self, files: Files, graded: Mapping[str, Signature], provided: Provided) -> None:
        self.graded, self.provided = graded, provided
        self.imports = Imports(files, provided)
        self._resolvers: dict[Script, Resolver] = {}
        self._stars: dict[Script, list[Star]] = {}
        self._outside: dict[Script, list[Statement]] = {}
        self._exporters: dict[tuple[Script, str], Script | None] = {}

    def resolver(self, script: Script) -> Resolver:
        if script not in self._resolvers:
            self._resolvers[script] = Resolver(script, self.graded, partial(self._bindings, script))
        return self._resolvers[script]

    def origin(self, script: Script, name: str) -> Origin | None:
        """Follows imports of the student's own modules. One from an installed package is itself the definition."""
        waiting = [(script, name, self.resolver(script).last(name))]
        for _ in range(_MAX_HOPS):
            if not waiting:
                break
            script, name, statement = waiting.pop()
            if statement is None or self.imports.is_the_courses(statement.cell):
                continue
            if statement.adds:
                waiting.append((script, name, self.resolver(script).before(name, statement)))
            if not (lines := _imports_of(name, statement)):
                if not (statement.adds and is_variable(statement)):
                    return Origin(script, statement, name)
                continue
            targets = [self.imports.target(statement.cell, *line) for line in lines if not self._is_helper(*line)]
            if targets and not any(targets) and not isinstance(statement.node, ast.Import):
                return Origin(script, statement, name)
            for target in filter(None, reversed(targets)):
                if target.member and not self.is_course_helper(target.script.file, target.member):
                    waiting.append((target.script, target.member, self.resolver(target.script).last(target.member)))
        return None

    def is_course_helper(self, file: str, name: str) -> bool:
        """Whether it is the course's own function, in the student's copy of a helper module."""
        if (module := stem(file), name) not in self.provided.helper_names:
            return False
        original = self.provided.modules.module(module, "")
        return not (original and any(map(is_blank, original.bindings.get(name, []))))

    def outside_stars(self, script: Script) -> list[Statement]:
        """Its star imports of installed or absent modules, with those of the modules whose names it takes."""
        if script not in self._outside:
            found, reached, seen = list[Statement](), [script], {script}
            for importer in reached:
                for star in self._stars_in(importer):
                    if not star.source:
                        found += [] if star.statement.runs else [star.statement]
                    elif star.source not in seen:
                        seen.add(star.source)
                        reached.append(star.source)
            self._outside[script] = found
        return self._outside[script]

    def _is_helper(self, node: ast.Import | ast.ImportFrom, alias: ast.alias) -> bool:
        module = (getattr(node, "module", None) or "").rpartition(".")[2]
        return bool(module) and self.is_course_helper(module, alias.name)

    def _bindings(self, script: Script, name: str) -> list[Statement]:
        own = script.bindings.get(name, [])
        if starred := self._starred(script, name):
            return sorted([*own, starred], key=lambda statement: statement.order)
        if not own and (submodule := self.imports.submodule(script, name)):
            return [self.imports.statement(Target(submodule), name, Cell(script.file, None, ""))]
        return own

    def _starred(self, script: Script, name: str) -> Statement | None:
        """The last star import that brings in `name`, as an import of just that name. A stub replaces nothing."""
        exporters = ((star.statement, self._exporter(star, name)) for star in reversed(self._stars_in(script)))
        found = [(line, source) for line, source in exporters if source and source is not script]
        if len(found) > 1 or name in script.bindings:
            written = [(line, source) for line, source in found if not all(map(is_blank, source.bindings[name]))]
            found = written if written or name in script.bindings else found
        if not found:
            return None
        line, source = found[0]
        target = Target(source, name)
        return self.imports.statement(target, name, line.cell, line.span[0], order=line.order, runs=line.runs)

    def _exporter(self, first: Star, name: str) -> Script | None:
        """The module that binds `name`, and from which it reaches `first` through star imports, in a circle or not."""
        importers: dict[Script, Script | None] = {}
        waiting: list[tuple[Script | None, Star]] = [(None, first)]
        while waiting:
            importer, star = waiting.pop()
            if not (script := star.source) or script in importers or not _brings(star, name):
                continue
            importers[script] = importer
            if found := script if name in script.bindings else self._exporters.get((script, name)):
                while importer:
                    self._exporters[importer, name], importer = found, importers[importer]
                return found
            if (script, name) not in self._exporters:
                waiting += ((script, inner) for inner in self._stars_in(script))
        self._exporters |= {(script, name): None for script in importers}
        return None

    def _stars_in(self, script: Script) -> list[Star]:
        """The last takes precedence. So those of one `try` are reversed: its first is the one that runs."""
        if script not in self._stars:
            self._stars[script] = [
                Star(statement, target.script if (target := self.imports.target(statement.cell, *line)) else None)
                for statement in script.bindings.get(STAR, [])
                for line in reversed(_imports_of(STAR, statement))
            ]
        return self._stars[script]


def _imports_of(name: str, statement: Statement) -> list[tuple[ast.Import | ast.ImportFrom, ast.alias]]:
    """The imports in it that bind `name`, as a `try` may have several."""
    if not isinstance(statement.node, Import | ast.If | ast.Try):
        return []
    if any(isinstance(node, ast.FunctionDef) for node in statement.nodes):
        return []
    return [(node, alias) for node, alias in imports_in(statement) if name == bound_by(alias)]


def _brings(star: Star, name: str) -> bool:
    assert star.source
    if star.statement.runs:
        return True
    listed = star.source.listed_names
    return not name.startswith("_") if listed is None else name in listed
