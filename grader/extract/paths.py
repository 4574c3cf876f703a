"""Which of a submission's files an import means, from their paths alone."""

import re
from collections.abc import Collection, Iterable
from functools import cache
from importlib.machinery import PathFinder
from pathlib import PurePosixPath
from typing import Literal

from msgspec import Struct

PACKAGE_FILE = "__init__.py"
_OLD = {"old", "older", "backup", "backups", "bak", "bkp", "orig", "original", "draft", "previous", "checkpoint"}
_KINDS = ("script", "notebook", "folder")
Folder = tuple[str, ...]


class ModulePath(Struct, frozen=True):
    file: str  # For a folder with no `__init__.py`, the one that it would have.
    parts: tuple[str, ...]
    kind: Literal["script", "notebook", "folder"]

    def ends_with(self, name: str) -> bool:
        return self.parts[-name.count(".") - 1 :] == tuple(name.split("."))


class ModulePaths:
    def __init__(self, files: Iterable[str]) -> None:
        self._by_parts: dict[Folder, ModulePath] = {}
        self._by_name: dict[str, list[ModulePath]] = {}
        paths = [path for file in files for path in _paths_of(file)]
        for path in sorted(paths, key=lambda path: (_KINDS.index(path.kind), path.file)):
            if self._by_parts.setdefault(path.parts, path) is path and path.parts:
                self._by_name.setdefault(path.parts[-1], []).append(path)

    def relative(self, name: str, level: int, importer: str) -> ModulePath | None:
        folder = _folder_of(importer)
        return self._by_parts.get((*folder[: max(len(folder) - level + 1, 0)], *filter(None, name.split("."))))

    def has_any(self, name: str) -> bool:
        return name.rpartition(".")[2] in self._by_name

    def best(self, name: str, importer: str, on_path: Collection[str]) -> ModulePath | None:
        """Learners' folders seldom survive handing in, so the end of a name is enough.

        `on_path` holds the words of the importer's `sys.path` lines.
        """
        parts, folder = tuple(name.split(".")), _folder_of(importer)
        for start in (self._above_packages(folder), folder):
            path = self._by_parts.get((*start, *parts))
            if path and path.kind == "script" and path.file != importer:
                return path

        def rank(path: ModulePath) -> tuple[bool, int, bool, int, int, int, str]:
            start = path.parts[: -len(parts)]
            is_on_path = bool(start) and start[-1] in on_path
            nearness = sum(start[:depth] == folder[:depth] for depth in range(1, len(folder) + 1))
            kind = _KINDS.index(path.kind)
            return not path.ends_with(name), kind, not is_on_path, age(path.file), -nearness, len(start), path.file

        return min((path for path in self._by_name.get(parts[-1], []) if path.file != importer), key=rank, default=None)

    def _above_packages(self, folder: Folder) -> Folder:
        while folder and self._by_parts[folder].kind == "script":
            folder = folder[:-1]
        return folder


def age(file: str) -> int:
    """How many words of its path say that it is an old version."""
    return sum(word.lower() in _OLD for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+", file))


def stem(file: str) -> str:
    """The last part of its name as a module."""
    return "".join(next(iter(_paths_of(file))).parts[-1:])


@cache
def is_installed(package: str) -> bool:
    spec = PathFinder.find_spec(package)
    return bool(spec and spec.origin)


def _folder_of(file: str) -> Folder:
    return tuple(part.replace(".", "_") for part in PurePosixPath(file).parent.parts)


def _paths_of(file: str) -> list[ModulePath]:
    """The file, and then the folders that it lies in."""
    path, folder = PurePosixPath(file), _folder_of(file)
    name = re.sub(r"(?i)\.(i?py|ipynb)(\.txt|\.json)*$", "", path.name).replace(".", "_")
    parts = folder if path.name == PACKAGE_FILE else (*folder, name)
    own = ModulePath(file, parts, "notebook" if ".ipynb" in path.name.lower() else "script")
    folders = (ModulePath(str(parent / PACKAGE_FILE), folder[: len(parent.parts)], "folder") for parent in path.parents)
    return [own, *folders]
