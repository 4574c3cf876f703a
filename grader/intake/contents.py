"""Reads one submission's files into memory, within fixed limits. Links and `..` lead nowhere."""

import io
import os
import stat
import zipfile
import zlib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import IO

from grader.errors import Unreadable
from grader.extract.cells import may_hold_code
from grader.sandbox.wire import printable

MAX_FILE = 200 * 2**20
MAX_UNPACKED = 400 * 2**20
MAX_MEMBERS = 50_000
MAX_NESTING = 4
REPORTS_MARKER = ".grader-reports"
_CLUTTER = {"__MACOSX", "__pycache__", "node_modules", "site-packages", "Thumbs.db", "desktop.ini"}
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OSError, OverflowError)
Opener = Callable[[], IO[bytes]]


def is_clutter(name: str) -> bool:
    """Hidden names cover .ipynb_checkpoints, .git, .DS_Store and the ._ files of macOS."""
    return name.startswith(".") or name in _CLUTTER


def is_reports_folder(path: Path) -> bool:
    return (path / REPORTS_MARKER).exists() and not any(may_hold_code(name) for name in os.listdir(path))  # noqa: PTH208


def read_contents(path: Path, source: str) -> dict[str, bytes]:
    """The files that may hold code, by their paths from `source` on. With none, the start of one that does not."""
    if path.is_symlink():
        raise Unreadable("This is a link, and links are not followed. Hand in the file itself.")
    reader = Reader()
    try:
        reader.add_path(path, source)
    except OSError as error:
        raise Unreadable(f"It cannot be read: {error.strerror}.") from None
    return reader.contents()


class Reader:
    def __init__(self) -> None:
        self.code: dict[str, bytes] = {}
        self.other: dict[str, bytes] = {}
        self.damage = ""
        self.members = self.unpacked = 0

    def contents(self) -> dict[str, bytes]:
        if self.damage and not self.code:
            raise Unreadable(self.damage)
        return dict(sorted((self.code or self.other).items()))

    def add_path(self, root: Path, source: str) -> None:
        waiting = [(root, source)]
        for path, name in waiting:
            status = path.lstat()
            if stat.S_ISREG(status.st_mode):
                self.add_file(name, status.st_size, partial(io.FileIO, path))
            elif stat.S_ISDIR(status.st_mode):
                children = sorted(child for child in path.iterdir() if not is_clutter(child.name))
                self._count(len(children))
                waiting += [(child, f"{name}/{printable(child.name)}".removeprefix("./")) for child in children]

    def add_file(self, name: str, size: int, opener: Opener, depth: int = 0) -> None:
        is_zip = name.lower().endswith(".zip")
        if not (is_zip or may_hold_code(name)):
            if not self.other:
                with opener() as file:
                    self.other[name] = file.read(1024)
            return
        self.unpacked += size
        if size > MAX_FILE:
            raise Unreadable(f"{name} is {size >> 20} MB. The limit for one file is {MAX_FILE >> 20} MB.")
        if self.unpacked > MAX_UNPACKED:
            raise Unreadable(f"Its notebooks, code and zips come to more than the limit of {MAX_UNPACKED >> 20} MB.")
        with opener() as file:
            content = file.read(size)  # A zip's header may understate the size, so never read on past it.
        if is_zip:
            self._add_zip(name, content, depth + 1)
        else:
            self.code[name] = content

    def _add_zip(self, name: str, content: bytes, depth: int) -> None:
        if depth > MAX_NESTING:
            raise Unreadable(f"It has zips inside zips more than {MAX_NESTING} deep, which is the limit.")
        self._count(content.count(b"PK\x01\x02"))  # Each member's header, counted before any is parsed.
        try:
            with zipfile.ZipFile(io.BytesIO(content)) as archive:
                for member in archive.infolist():
                    self.add_member(name, archive, member, depth)
        except _ZIP_ERRORS:
            self.damage = f"{name} is damaged, or is not a zip. Make the zip again."

    def add_member(self, name: str, archive: zipfile.ZipFile, member: zipfile.ZipInfo, depth: int) -> None:
        parts = [part for part in member.filename.replace("\\", "/").split("/") if part.strip(".")]
        if member.is_dir() or stat.S_ISLNK(member.external_attr >> 16) or not parts or any(map(is_clutter, parts)):
            return
        if member.flag_bits & 1:
            self.damage = f"{name} is locked with a password. Hand it in without one."
        elif member.compress_type not in (
            zipfile.ZIP_STORED,
            zipfile.ZIP_DEFLATED,
        ):  # Only these unpack in bounded memory.
            self.damage = f"{name} uses an unusual kind of compression. Make an ordinary zip."
        else:
            self.add_file("/".join([name, *parts]), member.file_size, partial(archive.open, member), depth)

    def _count(self, members: int) -> None:
        self.members += members
        if self.members > MAX_MEMBERS:
            raise Unreadable(f"It holds more than {MAX_MEMBERS:,} files, which is the limit.")
