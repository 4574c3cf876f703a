"""Which module a star import takes a name from."""

from collections import defaultdict

from msgspec import Struct

from grader.extract.imports import Imports, imports_of
from grader.extract.script import STAR, Script, Statement


class Star(Struct, frozen=True):
    statement: Statement
    source: Script | None  # None for a module that is neither the student's nor the course's.


class Stars:
    def __init__(self, imports: Imports) -> None:
        self.imports = imports
        self._stars: dict[Script, list[Star]] = {}
        self._outside: dict[Script, list[Statement]] = {}
        self._exporters: dict[tuple[Script, str], Script | None] = {}
        self._indexes: dict[Script, dict[str, list[int]]] = {}

    def has_own(self, script: Script) -> bool:
        """Whether it takes all the names of one of the student's or the course's modules."""
        return STAR in script.bindings and bool(self._index(script))

    def suppliers(self, script: Script, name: str) -> list[tuple[Statement, Script]]:
        """The star imports that bring in `name`, from the last to the first, each with the module that binds it."""
        index, stars = self._index(script), self._stars_in(script)
        places = sorted({*index.get(name, []), *index.get(STAR, [])}, reverse=True)
        exporters = ((stars[place].statement, self._exporter(stars[place], name)) for place in places)
        return [(line, source) for line, source in exporters if source and source is not script]

    def outside(self, script: Script) -> list[Statement]:
        """Its star imports of installed or absent modules, with those of the modules whose names it takes."""
        if script not in self._outside:
            found, reached, seen = list[Statement](), [script], {script}
            for importer in reached:
                for star in self._stars_in(importer):
                    if not star.source:
                        found.append(star.statement)
                    elif star.source not in seen:
                        seen.add(star.source)
                        reached.append(star.source)
            self._outside[script] = found
        return self._outside[script]

    def _index(self, script: Script) -> dict[str, list[int]]:
        """For each name, the places of the star imports whose module binds it."""
        if script not in self._indexes:
            index = self._indexes[script] = defaultdict(list)
            for place, star in enumerate(self._stars_in(script)):
                for name in star.source.bindings if star.source else ():
                    index[name].append(place)
        return self._indexes[script]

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
                for line in reversed(imports_of(STAR, statement))
            ]
        return self._stars[script]


def _brings(star: Star, name: str) -> bool:
    assert star.source
    if star.statement.runs:
        return True
    listed = star.source.listed_names
    return not name.startswith("_") if listed is None else name in listed
