"""Grades one submission in this process, for `grader check` and the pytest plugin."""

from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from grader.errors import Unreadable
from grader.sandbox.launch import Unconfined, open_sandbox

if TYPE_CHECKING:
    from grader.results import Result


def grade_path(
    path: Path, assignment: str | None, course: Path | None, *, full: bool = False, trust: bool = False
) -> list["Result"]:
    """On a system with no sandbox the code runs unconfined: this is for checking one's own work."""
    # The sandbox starts up on another core while the rest is imported.
    with closing(open_sandbox(trust, [course] if course else [])) as sandbox:
        from msgspec.structs import replace

        from grader.course.find import find_course
        from grader.course.load import Course
        from grader.grade import Grader
        from grader.intake.contents import read_submission
        from grader.intake.submissions import one_submission
        from grader.results import Result

        rubrics, submission = Course(find_course(course)).rubrics(assignment), one_submission(path)
        try:
            contents = read_submission(submission)
            with Grader(rubrics, Unconfined() if sandbox.level == "none" else sandbox, full=full) as grader:
                results = grader.grade(contents)
        except Unreadable as error:
            results = [Result(assignment=assignment, status="unreadable", message=str(error))]
    return [replace(r, student=submission.student, source=r.source or submission.source) for r in results]
