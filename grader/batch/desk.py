"""What a worker does with one submission: read it, grade it unless the cache has it, and write its pages."""

import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from msgspec.structs import replace

from grader.batch.cache import Cache, content_digest, digest
from grader.course.load import Course
from grader.errors import Unreadable
from grader.grade import Grader
from grader.intake.contents import read_contents
from grader.intake.submissions import Submission
from grader.judge.rubric import Rubric
from grader.report.folder import ReportsFolder, page_name
from grader.results import Result
from grader.sandbox.launch import open_sandbox

Grade = Callable[[Mapping[str, bytes]], list[Result]]


@dataclass(frozen=True)
class Options:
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
def local_grading(options: Options) -> Iterator[Grade]:
    """The sandbox starts with the first submission that needs it, and again after any fault."""
    with ExitStack() as stack:
        graders: list[Grader] = []

        def grade(contents: Mapping[str, bytes]) -> list[Result]:
            if not graders:
                sandbox = open_sandbox(options.trust, [options.course])
                rubrics = rubrics_for(options.course, options.assignment)
                graders.append(stack.enter_context(Grader(rubrics, sandbox, full=options.full)))
            try:
                return graders[0].grade(contents)
            except Exception:
                graders.clear()
                stack.close()
                raise

        yield grade


@dataclass(frozen=True)
class Desk:
    options: Options
    reports: ReportsFolder
    cache: Cache | None
    with_notebook: bool = False

    @contextmanager
    def worker(self) -> Iterator[Callable[[Submission], list[Result]]]:
        with local_grading(self.options) as grade:
            yield lambda submission: self.process(submission, grade)

    def process(self, submission: Submission, grade: Grade) -> list[Result]:
        """The results, less what only their pages need."""
        try:
            contents = read_contents(submission.path, submission.source)
            results = self._cached(contents, grade)
            return [self._publish(submission, result, contents) for result in results]
        except Unreadable as error:
            return [self._publish(submission, Result(status="unreadable", message=str(error)), {})]
        except Exception as error:
            place = traceback.extract_tb(error.__traceback__)[-1]
            return self.fault(
                submission, f"{type(error).__name__}: {error} ({Path(place.filename).name}:{place.lineno})"
            )

    def fault(self, submission: Submission, detail: str) -> list[Result]:
        """The detail goes to the instructor only, since it may quote a hidden case."""
        result = Result(status="error", message="The grader failed on this submission, so it has no mark yet.")
        published = self._publish(submission, result, {})
        return [replace(published, message=f"{result.message} {detail}")]

    def _cached(self, contents: Mapping[str, bytes], grade: Grade) -> list[Result]:
        key = digest(contents.items())
        if self.cache and (results := self.cache.get(key)):
            return results
        handed_in = content_digest(contents)
        results = [replace(result, digest=handed_in) for result in grade(contents)]
        if self.cache:
            self.cache.put(key, results)
        return results

    def _publish(self, submission: Submission, result: Result, contents: Mapping[str, bytes]) -> Result:
        assignment = result.assignment or self.options.assignment or submission.group or None
        name = page_name(submission.student, assignment, submission.group)
        result = replace(
            result,
            student=submission.student,
            assignment=assignment,
            source=result.source or submission.source,
            page=f"students/{name}",
        )
        if self.with_notebook and result.status == "graded":
            result = replace(result, notebook_page=f"notebooks/{name}")
            self.reports.write_notebook(result, contents[result.source])
        self.reports.write_page(result)
        return replace(result, exercises=[replace(e, evidence=None) for e in result.exercises], full_run=[])
