"""A submission's files, each parsed at most once and only when it is needed."""

import re
import sys
from collections.abc import Mapping
from functools import cached_property
from pathlib import PurePosixPath

from grader.errors import Unreadable
from grader.extract.cells import Cell, read_cells
from grader.extract.script import Script

_WRITES_FILE = re.compile(r"\s*%%(?:writefile|file) +(\S+\.py)\s*\n")


class Files:
    def __init__(self, contents: Mapping[str, bytes]) -> None:
        self.cells: dict[str, list[Cell]] = {}
        self.unreadable: dict[str, str] = {}
        self._scripts: dict[str, Script] = {}
        for file, content in contents.items():
            try:
                self.cells[file] = read_cells(file, content)
            except Unreadable as error:
                self.unreadable[file] = str(error)

    def script(self, file: str) -> Script:
        if file not in self._scripts:
            self._scripts[file] = Script(file, self.cells.get(file) or self._written[file])
        return self._scripts[file]

    def module(self, name: str, importer: str) -> Script | None:
        """The file that `import name` means. Learners' package paths seldom survive handing in, so its end decides."""
        if name.partition(".")[0] in (*sys.stdlib_module_names, "numpy"):
            return None
        parts, beside = tuple(name.split(".")), PurePosixPath(importer).parent.parts
        found = [(path, file) for path, file in self._modules.get(parts[-1], []) if file != importer]
        whole = [(path, file) for path, file in found if path[-len(parts) :] == parts]
        ranked = sorted(whole or found, key=lambda pair: (pair[0][: -len(parts)] != beside, len(pair[0]), pair[1]))
        return self.script(ranked[0][1]) if ranked else None

    @cached_property
    def _modules(self) -> dict[str, list[tuple[tuple[str, ...], str]]]:
        modules: dict[str, list[tuple[tuple[str, ...], str]]] = {}
        for file in [*self.cells, *self._written]:
            path = PurePosixPath(file)
            parts = path.parent.parts if path.name == "__init__.py" else (*path.parent.parts, path.stem)
            if path.suffix == ".py" and parts:
                modules.setdefault(parts[-1], []).append((parts, file))
        return modules

    @cached_property
    def _written(self) -> dict[str, list[Cell]]:
        """Modules that a notebook writes for itself."""
        cells = (cell for cells in self.cells.values() for cell in cells if cell.is_code)
        return {writes[1]: [cell] for cell in cells if (writes := _WRITES_FILE.match(cell.text))}
