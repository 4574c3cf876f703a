"""Keeps marks and feedback under a hash of everything that could change them, in the user's own cache folder."""

import hashlib
import os
import shutil
import sys
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from grader.course.files import SECRET_FILE, course_files
from grader.judge.rubric import Rubric
from grader.model.feedback import Graded
from grader.model.files import write_atomically
from grader.sandbox.backends.launch import PACKAGE, installed_folders
from grader.values import wire

KEEP_DAYS = 30


class Cache(Struct, frozen=True):
    """One folder for each combination of course, grader, installed packages and options."""

    folder: Path

    @classmethod
    def open(cls, course: Path, options: object, rubrics: Iterable[Rubric] = ()) -> "Cache":
        import platformdirs

        course_digest = digest(_course_inputs(course, rubrics))
        context = repr([grader_digest(), course_digest, sys.version, installed_digest(), options])
        root = platformdirs.user_cache_path("grader")
        cache = cls(root / digest([("context", context.encode())])[:32])
        with suppress(OSError):  # Without a cache, grading is only slower.
            root.mkdir(mode=0o700, parents=True, exist_ok=True)
            cache.folder.mkdir(exist_ok=True)
            os.utime(cache.folder)
            for other in root.iterdir():
                if other.stat().st_mtime < time.time() - KEEP_DAYS * 86400:
                    shutil.rmtree(other)
        return cache

    def get(self, key: str) -> list[Graded] | None:
        with suppress(OSError, msgspec.DecodeError):
            return msgspec.msgpack.decode((self.folder / key).read_bytes(), type=list[Graded])
        return None

    def put(self, key: str, graded: list[Graded]) -> None:
        """A time-out, a fault or the cause of a held mark may not happen again, so none is kept."""
        if not any(marks.ran_out_of_time or marks.status in ("error", "held") for marks, _ in graded):
            with suppress(OSError):
                write_atomically(self.folder / key, msgspec.msgpack.encode(graded))


def digest(files: Iterable[tuple[str, bytes]]) -> str:
    hasher = hashlib.sha256()
    for name, content in files:
        hasher.update(f"{name!r} {len(content)} ".encode())
        hasher.update(content)
    return hasher.hexdigest()


def content_digest(contents: Mapping[str, bytes]) -> str:
    """The same for the same files under other names."""
    return digest(("", content) for content in sorted(contents.values()))


def assignment_digest(course: Path, name: str) -> str:
    """A digest of the files that decide this assignment's marks."""
    own = [f for f in course_files(course) if str(f) == SECRET_FILE or {name, f"{name}.py"} & {*f.parts[1:2]}]
    return digest((file.as_posix(), (course / file).read_bytes()) for file in own)[:16]


def installed_digest() -> str:
    """A package's metadata folder is named after its version."""
    names = sorted(path.name for folder in installed_folders() for path in Path(folder).glob("*"))
    return digest((name, b"") for name in names if name != "__pycache__")


def grader_digest() -> str:
    files = sorted(path.relative_to(PACKAGE) for path in PACKAGE.rglob("*.py"))
    return digest((file.as_posix(), (PACKAGE / file).read_bytes()) for file in files if "starter" not in file.parts)


def _course_inputs(course: Path, rubrics: Iterable[Rubric]) -> Iterator[tuple[str, bytes]]:
    """The course's files, the files that its code has read, and the cases, which reveal data that C code has read."""
    files = {course / file for file in course_files(course)}
    for rubric in rubrics:
        yield rubric.name, wire.encode(rubric.prepare())
        files |= rubric.files_read
    yield from ((str(file), file.read_bytes()) for file in sorted(files) if file.is_file())
