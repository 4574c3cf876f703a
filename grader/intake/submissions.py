"""Finds who handed in what."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from grader.intake import downloads, nbgrader
from grader.intake.contents import REPORTS, REPORTS_MARKER, is_clutter, is_folder, is_reports_folder
from grader.intake.filenames import as_name, as_text
from grader.intake.records import DownloadItem, Submission
from grader.model.errors import UserError


def find_submissions(
    paths: Sequence[Path], assignments: Collection[str], only: str | None = None, besides: Sequence[Path] = ()
) -> list[Submission]:
    """Each path is one file, or a class. The order does not depend on the file system.

    Folders named after an assignment other than `only` are left out. So are the instructor's own files, `besides`.
    """
    own = {path.resolve() for path in besides if path.is_file() or (path.is_dir() and not any(path.iterdir()))}
    found: dict[tuple[Path, str], Submission] = {}
    for path in paths:
        if is_reports_folder(path):
            raise UserError(f"{path} holds the grader's own reports, not submissions.")
    for submission in _submissions_in(paths, assignments):
        if submission.path not in own and (only is None or submission.group in ("", only)):
            found.setdefault((submission.path, submission.student), submission)
    folders = {s.path.name for s in found.values() if s.lms == "nbgrader" and s.path.is_dir()}
    if only in folders:
        found = {key: s for key, s in found.items() if s.lms != "nbgrader" or s.group or s.path.is_file()}
    elif only and len(folders) > 1:  # They would be taken for attempts, and the last assignment would count.
        raise UserError(f"nbgrader has several assignments here. Name the one that is {only}, like submitted/*/NAME.")
    if not found:
        raise UserError(f"There are no submissions{f' for {only}' if only else ''} in {', '.join(map(str, paths))}.")
    return _with_unique_names(list(found.values()))


def one_submission(path: Path) -> Submission:
    """A path that the user names is followed even if it is a link."""
    name = path.resolve().name if path.is_dir() else path.stem
    return Submission(as_name(name), as_text(path.as_posix()), path.resolve())


def _submissions_in(paths: Sequence[Path], assignments: Collection[str]) -> Iterator[Submission]:
    """A zip inside a class is never opened as a download: a student could then hand in under any name."""
    named = [DownloadItem((path.name,), as_text(path.as_posix()), path.resolve()) for path in paths]
    from_lms, others = downloads.recognise(named, Path.cwd())
    yield from from_lms
    for item in others:
        path = item.path
        if submitted := nbgrader.in_submitted(path, assignments):
            yield from submitted
        elif path.is_dir():
            yield from _class_in(path, assignments)
        elif path.suffix.lower() == ".zip" and (download := downloads.in_zip(path)):
            yield from download
        else:
            yield Submission(as_name(Path(item.parts[0]).stem), item.source, path)


def _class_in(folder: Path, assignments: Collection[str], group: str = "") -> Iterator[Submission]:
    reports = REPORTS if (folder / REPORTS_MARKER).exists() else ()
    items = [
        DownloadItem((path.name,), as_text(f"{group}/{path.name}".lstrip("/")), path)
        for path in sorted(folder.iterdir())
        if not (is_clutter(path.name) or path.name in reports or is_reports_folder(path))
    ]
    from_lms, others = downloads.recognise(items, folder)
    yield from (replace(submission, group=group) for submission in from_lms)
    for item in others:
        path = item.path
        if is_folder(path) and not group and path.name in assignments:
            yield from _class_in(path, assignments, path.name)
        else:
            yield Submission(
                as_name(path.name if is_folder(path) else path.stem), item.source, path, group, str(folder)
            )


def _with_unique_names(submissions: list[Submission]) -> list[Submission]:
    """Students whose names collide go by their file's name instead or, failing that, by more of its path."""
    longer_names: list[Callable[[Submission], str]] = [
        lambda s: s.source,
        lambda s: f"{s.path.parent.name}/{s.path.name}",
        lambda s: str(s.path),
        lambda s: ascii(str(s.path)).strip("'"),  # Two files whose names differ only in their Unicode form.
    ]
    for longer in longer_names:
        counts = Counter((s.student, s.group) for s in submissions if not s.lms)  # An LMS's names are its students'.
        # One name in two assignments' folders is one student. A loose file could be for either assignment.
        submissions = [
            replace(s, student=as_name(longer(s)))
            if not s.lms and (counts[s.student, s.group] > 1 or (s.group and counts[s.student, ""]))
            else s
            for s in submissions
        ]
    return submissions
