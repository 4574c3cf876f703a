"""What a worker does with one submission: read it, grade it unless the cache has it, and draft its pages."""

from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from grader.batch import faults
from grader.batch.assignments import batch_assignments
from grader.batch.cache import Cache, content_digest, digest
from grader.grading.grader import Grader
from grader.intake.contents import read_submission, source_of
from grader.intake.records import Submission
from grader.model.errors import Unreadable
from grader.model.results import Result
from grader.report.folder import ReportsFolder, with_automatic_score
from grader.sandbox.backends.launch import Sandbox

Grade = Callable[[Mapping[str, bytes]], list[Result]]


class Options(Struct, frozen=True):
    """Everything besides the files themselves that decides a result."""

    course: Path
    assignment: str | None = None
    trust: bool = False
    full: bool = False


@contextmanager
def local_grading(options: Options, new_sandbox: Callable[[], Sandbox]) -> Iterator[Grade]:
    """The sandbox starts with the first submission that needs it, and again after any fault."""
    with ExitStack() as stack:
        graders: list[Grader] = []

        def grade(contents: Mapping[str, bytes]) -> list[Result]:
            if not graders:
                rubrics = batch_assignments(options.course, options.assignment).rubrics
                graders.append(stack.enter_context(Grader(rubrics, new_sandbox(), full=options.full)))
            try:
                return graders[0].grade(contents)
            except Exception:
                graders.clear()
                stack.close()
                raise

        yield grade


class SubmissionProcessor(Struct, frozen=True):
    options: Options
    reports: ReportsFolder
    cache: Cache | None
    with_notebook: bool = False
    viewed: Mapping[str, Collection[str]] = {}  # For each student, the digests of the files that have a view already.

    @contextmanager
    def worker(self, sandbox: Sandbox) -> Iterator[Callable[[Submission], list[Result]]]:
        with local_grading(self.options, sandbox.clone_for_worker) as grade:
            yield lambda submission: self.process(submission, grade)

    def process(self, submission: Submission, grade: Grade) -> list[Result]:
        """The automatic marks, less what only their pages need."""
        assignments = batch_assignments(self.options.course, self.options.assignment)
        try:
            contents = read_submission(submission)
            if submission.group in assignments.broken:
                results = [assignments.held(submission.group)]
            else:
                results = assignments.with_holds(self._cached(contents, grade), contents)
            handed_in = content_digest(contents)
            return [self._draft(submission, replace(result, digest=handed_in), contents) for result in results]
        except Unreadable as error:
            return [self._labelled(submission, Result(status="unreadable", message=str(error)))]
        except Exception as error:
            return self.stopped(submission, faults.after_exception(error))

    def stopped(self, submission: Submission, result: Result) -> list[Result]:
        """With the files' digest if they can be read, so that an earlier mark of the same files can stand."""
        with suppress(Unreadable, OSError, MemoryError):
            result = replace(result, digest=content_digest(read_submission(submission)))
        return [self._labelled(submission, result)]

    def _cached(self, contents: Mapping[str, bytes], grade: Grade) -> list[Result]:
        key = digest(contents.items()) if self.cache else ""
        if self.cache and (results := self.cache.get(key)):
            return results
        results = grade(contents)
        if self.cache:
            self.cache.put(key, results)
        return results

    def _draft(self, submission: Submission, result: Result, contents: Mapping[str, bytes]) -> Result:
        """A page that cannot be made changes no mark."""
        labelled = self._labelled(submission, with_automatic_score(result))
        if not labelled.exercises:
            return labelled
        try:
            labelled = self.reports.with_feedback_draft(labelled)
        except Exception as error:
            labelled = _with_incident(labelled, "The details of its page could not be made", error)
        if self.with_notebook or labelled.digest not in self.viewed.get(labelled.student, [labelled.digest]):
            try:
                labelled = self.reports.with_notebook_draft(labelled, contents[result.source])
            except Exception as error:
                labelled = _with_incident(labelled, "The view of its file could not be made", error)
        return replace(labelled, exercises=[replace(e, evidence=None) for e in labelled.exercises], full_run=[])

    def _labelled(self, submission: Submission, result: Result) -> Result:
        return replace(
            result,
            student=submission.student,
            assignment=result.assignment or self.options.assignment,
            source=source_of(result.source, submission),
            other_files=[source_of(name, submission) for name in result.other_files],
            origin=self.reports.origin_of(submission.path),
            name=submission.name,
            ids=list(submission.ids),
            lms=submission.lms,
            lms_id=submission.lms_id,
            attempt=submission.attempt,
            submitted=submission.submitted,
            submitted_zone=submission.submitted_zone,
            marked_late=submission.marked_late,
        )


def _with_incident(result: Result, what: str, error: Exception) -> Result:
    return replace(result, incidents=[*result.incidents, f"{what}, which changes no mark. {faults.describe(error)}"])
