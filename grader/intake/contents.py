"""Reads one submission's files into memory, within fixed limits. Links and `..` are never followed."""

import errno
import io
import os
import stat
import zipfile
import zlib
from collections.abc import Callable
from functools import lru_cache, partial
from pathlib import Path
from typing import IO

from grader.intake.filenames import as_text, name_in_zip
from grader.intake.records import Submission, Upload
from grader.model.errors import Unreadable
from grader.model.files import may_hold_code

MAX_FILE = 200 * 2**20
MAX_UNPACKED = 400 * 2**20
MAX_MEMBERS = 50_000
MAX_NESTING = 4
REPORTS_MARKER = ".grader-reports"
REPORTS = ("index.html", "grades.csv", "results.json", "students", "notebooks")
_CLUTTER = {"__MACOSX", "__pycache__", "node_modules", "site-packages", "Thumbs.db", "desktop.ini"}
ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OSError, OverflowError)
_BOUNDED_COMPRESSION = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)  # The others can unpack without limit in one read.
_MACHINE_FAULTS = (errno.EMFILE, errno.ENFILE, errno.ENOMEM, errno.EIO)
Opener = Callable[[], IO[bytes]]


def is_clutter(name: str) -> bool:
    """Hidden names cover .ipynb_checkpoints, .git, .DS_Store and the ._ files of macOS."""
    return name.startswith(".") or name in _CLUTTER


def is_folder(path: Path) -> bool:
    """A link to a folder does not count."""
    return path.is_dir() and not path.is_symlink()


def is_reports_folder(path: Path) -> bool:
    """False if there are submissions beside the reports, as there are after `--out .`"""
    return os.path.exists(path / REPORTS_MARKER) and not any(  # noqa: PTH110  # Path's raises if it may not look.
        may_hold_code(child.name) or child.suffix.lower() == ".zip" or child.is_dir()
        for child in path.iterdir()
        if not (child.name in REPORTS or is_clutter(child.name))
    )


def read_contents(path: Path, source: str) -> dict[str, bytes]:
    """For one file, folder or zip. The names start with `source`."""
    return read_submission(Submission("", source, path))


def read_submission(submission: Submission) -> dict[str, bytes]:
    """The files that may hold code, by name. If there are none, the first bytes of one other file."""
    if submission.path.is_symlink():
        raise Unreadable("This is a link, and links are not followed. Hand in the file itself.")
    reader = Reader()
    try:
        for upload in submission.uploads or [Upload(submission.source, submission.source, submission.path)]:
            reader.add_upload(upload)
    except OSError as error:
        raise_if_machine_fault(error)
        raise Unreadable(f"It cannot be read: {error.strerror}.") from None
    return reader.contents()


def raise_if_machine_fault(error: Exception) -> None:
    """Such an error says nothing about the file that was being read."""
    if isinstance(error, OSError) and error.errno in _MACHINE_FAULTS:
        raise error


def source_of(name: str, submission: Submission) -> str:
    """The path to show in reports for the file that `read_submission` calls `name`."""
    for upload in sorted(submission.uploads, key=lambda upload: -len(upload.name)):
        if f"{name}/".startswith(f"{upload.name}/"):
            return upload.source + name.removeprefix(upload.name)
    return name or submission.source


def path_in_zip(member: zipfile.ZipInfo) -> tuple[str, ...]:
    """Empty for a folder, a link or clutter."""
    parts = tuple(part for part in name_in_zip(member).replace("\\", "/").split("/") if part.strip("."))
    is_link = stat.S_ISLNK(member.external_attr >> 16)
    return () if not parts or member.is_dir() or is_link or any(map(is_clutter, parts)) else parts


def open_download(path: Path) -> zipfile.ZipFile:
    """Opening a zip reads its whole list, so each process does it once. Processes cannot share one open file."""
    return _open_zip(path, path.stat().st_mtime_ns, os.getpid())


@lru_cache(maxsize=8)
def _open_zip(path: Path, modified: int, process: int) -> zipfile.ZipFile:
    return zipfile.ZipFile(path)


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

    def add_upload(self, upload: Upload) -> None:
        self._count(1)
        if upload.member is None:
            return self.add_path(upload.path, upload.name)
        try:
            archive = open_download(upload.path)
            self._add_member(upload.name, upload.path.name, archive, archive.infolist()[upload.member], 0)
        except ZIP_ERRORS as error:
            raise_if_machine_fault(error)
            # This is not the student's fault, so the rest of their files must not be graded without it.
            raise Unreadable(f"{upload.source} is damaged in the download. Download it again.") from None

    def add_path(self, root: Path, source: str) -> None:
        waiting = [(root, source)]
        for path, name in waiting:
            status = path.lstat()
            if stat.S_ISREG(status.st_mode):
                self.add_file(name, status.st_size, partial(io.FileIO, path))
            elif stat.S_ISDIR(status.st_mode):
                children = sorted(child for child in path.iterdir() if not is_clutter(child.name))
                self._count(len(children))
                waiting += [(child, f"{name}/{as_text(child.name)}".removeprefix("./")) for child in children]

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
                    if parts := path_in_zip(member):
                        self._add_member(as_text("/".join([name, *parts])), name, archive, member, depth)
        except ZIP_ERRORS:
            self.damage = f"{name} is damaged, or is not a zip. Make the zip again."

    def _add_member(
        self, name: str, zip_name: str, archive: zipfile.ZipFile, member: zipfile.ZipInfo, depth: int
    ) -> None:
        if member.flag_bits & 1:
            self.damage = f"{zip_name} is locked with a password. Hand it in without one."
        elif member.compress_type not in _BOUNDED_COMPRESSION:
            self.damage = f"{zip_name} uses an unusual kind of compression. Make an ordinary zip."
        else:
            self.add_file(name, member.file_size, partial(archive.open, member), depth)

    def _count(self, members: int) -> None:
        self.members += members
        if self.members > MAX_MEMBERS:
            raise Unreadable(f"It holds more than {MAX_MEMBERS:,} files, which is the limit.")
