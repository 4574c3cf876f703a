"""Recognises nbgrader's `submitted/STUDENT/ASSIGNMENT/`, and reads its `timestamp.txt`."""

import re
from collections.abc import Collection
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from grader.intake.contents import is_clutter, is_folder, is_reports_folder
from grader.intake.filenames import as_name, as_text
from grader.intake.records import Submission


def in_submitted(path: Path, assignments: Collection[str]) -> list[Submission]:
    """Empty unless `path` is such a folder, or one student's part of one."""
    root = next((folder for folder in (path, *path.parents[:3]) if folder.name == "submitted"), path)
    students = _children(root) if root == path else [root / path.relative_to(root).parts[0]]
    students = [student for student in students if not is_reports_folder(student)]
    if any(student.name in assignments for student in students):
        return []  # These folders group students, the other way round from nbgrader's.
    handed_in = [folder for student in students for folder in _children(student)]
    # One student's timestamp.txt must not change how a whole class is read.
    stamped = {folder.parent for folder in handed_in if _time(folder)}
    most_are_stamped = 2 * len(stamped) > len(students)
    if not (most_are_stamped or (root.name == "submitted" and all(map(is_folder, students + handed_in)))):
        return []
    loose = [student for student in students if not is_folder(student)]
    return [
        Submission(
            as_name(work.stem if work in loose else work.parent.name), as_text(work.relative_to(root).as_posix()),
            work, group=work.name if work.name in assignments else "", batch=str(root / work.name),
            lms="nbgrader", submitted=_time(work),
        )
        for work in handed_in + loose
        if work.is_relative_to(path) or path.is_relative_to(work)
    ]  # fmt: skip


def _children(path: Path) -> list[Path]:
    with suppress(OSError):
        return sorted(child for child in path.iterdir() if not is_clutter(child.name)) if is_folder(path) else []
    return []


def _time(folder: Path) -> datetime | None:
    """nbgrader writes UTC unless it is told otherwise. An abbreviation such as CST is ambiguous, and gives no time."""
    file = folder / "timestamp.txt"
    if is_folder(folder) and file.is_file() and not file.is_symlink():
        with suppress(OSError, ValueError), file.open(encoding="utf-8-sig") as text:
            time = datetime.fromisoformat(re.sub(r" (UTC|GMT)$| (?=[+-]\d)", "", text.read(100).strip()))
            return time.replace(tzinfo=time.tzinfo or UTC) if 2000 <= time.year < 3000 else None
    return None
