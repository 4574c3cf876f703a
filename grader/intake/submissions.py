"""Finds who handed in what."""

import os
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from operator import attrgetter
from pathlib import Path

from grader.errors import Refusal
from grader.intake.contents import is_clutter, is_reports_folder
from grader.sandbox.wire import printable


@dataclass(frozen=True)
class Submission:
    student: str
    source: str  # Its path as reports give it: relative to the class's folder.
    path: Path  # A file, a folder or a zip.
    group: str = ""  # The assignment that its enclosing folder is named after, if any.


def find_submissions(paths: Sequence[Path], assignments: Collection[str]) -> list[Submission]:
    """Each path is one file, or a class. The order does not depend on the file system."""
    found: dict[Path, Submission] = {}
    for path in paths:
        if is_reports_folder(path):
            raise Refusal(f"{path} holds the grader's own reports, not submissions.")
        for submission in _class_in(path, assignments) if path.is_dir() else [one_submission(path)]:
            found.setdefault(submission.path.absolute(), submission)
    if not found:
        raise Refusal(f"There are no submissions in {', '.join(map(str, paths))}.")
    return _told_apart(list(found.values()))


def one_submission(path: Path) -> Submission:
    """A path that the user names is followed even if it is a link."""
    name = path.resolve().name if path.is_dir() else path.stem
    return Submission(printable(name), printable(path.as_posix()), path.resolve())


def _class_in(folder: Path, assignments: Collection[str], group: str = "") -> Iterator[Submission]:
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        path, is_folder = Path(entry.path), entry.is_dir(follow_symlinks=False)
        if is_clutter(entry.name) or (is_folder and is_reports_folder(path)):
            continue
        if is_folder and not group and entry.name in assignments:
            yield from _class_in(path, assignments, entry.name)
        else:
            student, source = entry.name if is_folder else path.stem, f"{group}/{entry.name}".lstrip("/")
            yield Submission(printable(student), printable(source), path, group)


def _told_apart(submissions: list[Submission]) -> list[Submission]:
    """Students whose names collide go by their file's name instead or, failing that, by its whole path."""
    for longer in (attrgetter("source"), attrgetter("path")):
        counts = Counter((s.student, s.group) for s in submissions)
        # One name in two assignments' folders is one student. A loose file could be for either assignment.
        submissions = [
            replace(s, student=printable(str(longer(s))))
            if counts[s.student, s.group] > 1 or (s.group and counts[s.student, ""])
            else s
            for s in submissions
        ]
    return submissions
