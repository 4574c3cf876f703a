"""Grades a list of submissions, in their order, whatever order they finish in."""

from collections.abc import Callable, Sequence

from grader.batch.desk import Desk
from grader.batch.pool import run_pool
from grader.intake.submissions import Submission
from grader.results import Result


def grade_class(desk: Desk, submissions: Sequence[Submission], jobs: int, progress: Callable[[], None]) -> list[Result]:
    graded: dict[int, list[Result]] = {}
    for index, results in run_pool(desk.worker, submissions, jobs):
        graded[index] = results or desk.fault(submissions[index], "The process that was grading it died.")
        progress()
    return [result for index in sorted(graded) for result in graded[index]]
