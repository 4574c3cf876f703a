"""Which module a star import takes a name from."""

from grader.extract.imports import Imports, imports_of
from grader.extract.script import STAR, Script, Statement

# A star import and its module, which is None if that is neither the student's nor the course's.
Star = tuple[Statement, Script | None]


class Stars:
    def __init__(self, imports: Imports) -> None:
        self.imports = imports
        self._stars: dict[Script, list[Star]] = {}
        self._outside: dict[Script, list[Statement]] = {}
        self._exporters: dict[tuple[Script, str], Script | None] = {}

    def has_own(self, script: Script) -> bool:
        """Whether it takes all the names of one of the student's or the course's modules."""
        return any(source and source.bindings for _, source in self._stars_in(script))

    def suppliers(self, script: Script, name: str) -> list[tuple[Statement, Script]]:
        """The star imports that bring in `name`, from the last to the first, each with the module that binds it."""
        exporters = ((star[0], self._exporter(star, name)) for star in reversed(self._stars_in(script)))
        return [(line, source) for line, source in exporters if source and source is not script]

    def outside(self, script: Script) -> list[Statement]:
        """Its star imports of installed or absent modules, with those of the modules whose names it takes."""
        if script not in self._outside:
            found, reached, seen = list[Statement](), [script], {script}
            for importer in reached:
                for line, source in self._stars_in(importer):
                    if not source:
                        found.append(line)
                    elif source not in seen:
                        seen.add(source)
                        reached.append(source)
            self._outside[script] = found
        return self._outside[script]

    def _exporter(self, first: Star, name: str) -> Script | None:
        """The module that binds `name`, and from which star imports bring it to `first`. They may be circular."""
        importers: dict[Script, Script | None] = {}
        waiting: list[tuple[Script | None, Star]] = [(None, first)]
        while waiting:
            importer, (line, script) = waiting.pop()
            if not script or script in importers or not (line.runs or script.exports(name)):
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
                (statement, target.script if (target := self.imports.target(statement.cell, *line)) else None)
                for statement in script.bindings.get(STAR, [])
                for line in reversed(imports_of(STAR, statement))
            ]
        return self._stars[script]
