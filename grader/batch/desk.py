"""What a worker does with one submission: read it, grade it unless the cache has it, and draft its pages."""

import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from grader.batch.cache import Cache, content_digest, digest
from grader.course.load import Course
from grader.errors import Unreadable
from grader.grade import Grader
from grader.intake.contents import read_submission, source_of
from grader.intake.records import Submission
from grader.judge.rubric import Rubric
from grader.report.folder import ReportsFolder, with_automatic_score
from grader.results import Result
from grader.sandbox.launch import Sandbox
from grader.sandbox.wire import printable

Grade = Callable[[Mapping[str, bytes]], list[Result]]


class Options(Struct, frozen=True):
    """Everything besides the files themselves that decides a result."""

    course: Path
    assignment: str | None = None
    trust: bool = False
    full: bool = False


@cache
def rubrics_for(course: Path, assignment: str | None) -> dict[str, Rubric]:
    """With all cases drawn, so that the reference runs once a batch and a fault in the course shows at once."""
    rubrics = Course(course).rubrics(assignment)
    for rubric in rubrics.values():
        _ = rubric.helpers_first, rubric.reference_program
    return rubrics


@contextmanager
def local_grading(options: Options, new_sandbox: Callable[[], Sandbox]) -> Iterator[Grade]:
    """The sandbox starts with the first submission that needs it, and again after any fault."""
    with ExitStack() as stack:
        graders: list[Grader] = []

        def grade(contents: Mapping[str, bytes]) -> list[Result]:
            if not graders:
                rubrics = rubrics_for(options.course, options.assignment)
                graders.append(stack.enter_context(Grader(rubrics, new_sandbox(), full=options.full)))
            try:
                return graders[0].grade(contents)
            except Exception:
                graders.clear()
                stack.close()
                raise

        yield grade


class Desk(Struct, frozen=True):
    options: Options
    reports: ReportsFolder
    cache: Cache | None
    with_notebook: bool = False

    @contextmanager
    def worker(self, sandbox: Sandbox) -> Iterator[Callable[[Submission], list[Result]]]:
        with local_grading(self.options, sandbox.branch) as grade:
            yield lambda submission: self.process(submission, grade)

    def process(self, submission: Submission, grade: Grade) -> list[Result]:
        """The automatic marks, less what only their pages need."""
        try:
            contents = read_submission(submission)
            return [self._draft(submission, result, contents) for result in self._cached(contents, grade)]
        except Unreadable as error:
            return [self._labelled(submission, Result(status="unreadable", message=str(error)))]
        except Exception as error:
            place = traceback.extract_tb(error.__traceback__)[-1]
            detail = f"{type(error).__name__}: {error} ({Path(place.filename).name}:{place.lineno})"
            return self.fault(submission, printable(detail))

    def fault(self, submission: Submission, detail: str) -> list[Result]:
        """The student's page leaves this message out, since it may quote a hidden case."""
        return [self._labelled(submission, Result(status="error", message=f"The grader failed on it. {detail}"))]

    def _cached(self, contents: Mapping[str, bytes], grade: Grade) -> list[Result]:
        key = digest(contents.items()) if self.cache else ""
        if self.cache and (results := self.cache.get(key)):
            return results
        handed_in = content_digest(contents)
        results = [replace(result, digest=handed_in) for result in grade(contents)]
        if self.cache:
            self.cache.put(key, results)
        return results

    def _draft(self, submission: Submission, result: Result, contents: Mapping[str, bytes]) -> Result:
        labelled = self._labelled(submission, with_automatic_score(result))
        if result.status != "graded":
            return labelled
        return self.reports.draft(labelled, contents[result.source] if self.with_notebook else None)

    def _labelled(self, submission: Submission, result: Result) -> Result:
        return replace(
            result,
            student=submission.student,
            assignment=result.assignment or self.options.assignment,
            source=source_of(result.source, submission),
            other_files=[source_of(name, submission) for name in result.other_files],
            name=submission.name,
            lms=submission.lms,
            lms_id=submission.lms_id,
            attempt=submission.attempt,
            submitted=submission.submitted,
            marked_late=submission.marked_late,
        )
