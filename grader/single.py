"""Grades one submission in this process, for `grader check` and the pytest plugin."""

from collections.abc import Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING

from grader.errors import Unreadable
from grader.sandbox.cores import sharing_this_core
from grader.sandbox.launch import BestAvailable, Child, Unconfined

if TYPE_CHECKING:
    from grader.results import Result


class _OnOneCore(BestAvailable):
    """It starts up on another core than its judge, and joins it for the first child."""

    def __init__(self, private: Sequence[Path]) -> None:
        super().__init__(private)
        self.shared_core: ExitStack | None = None

    def start(self) -> Child:
        if self.level != "none" and self.process and not self.shared_core:
            self.shared_core = ExitStack()
            self.shared_core.enter_context(sharing_this_core(self.process.pid))
        return super().start()

    def close(self) -> None:
        if self.shared_core:
            self.shared_core.close()
        super().close()


def grade_path(
    path: Path, assignment: str | None, course: Path | None, *, full: bool = False, trust: bool = False
) -> list["Result"]:
    # The sandbox starts up on another core while the rest is imported.
    with closing(Unconfined() if trust else _OnOneCore([course] if course else [])) as sandbox:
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
            with Grader(rubrics, sandbox, full=full) as grader:
                results = grader.grade(contents)
        except Unreadable as error:
            results = [Result(assignment=assignment, status="unreadable", message=str(error))]
    return [replace(r, student=submission.student, source=r.source or submission.source) for r in results]
