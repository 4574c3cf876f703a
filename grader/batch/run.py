"""Grades a list of submissions, in their order, whatever order they finish in."""

from collections import Counter, defaultdict
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from functools import partial

from msgspec.structs import replace

from grader.batch import faults
from grader.batch.pool import run_pool
from grader.batch.processor import SubmissionProcessor
from grader.intake.records import Submission
from grader.model.errors import UserError
from grader.model.results import Result
from grader.sandbox.backends.launch import Sandbox
from grader.sandbox.cores import cores

# Yields each submission's index and results as they finish.
Workers = Callable[[SubmissionProcessor, Sequence[Submission]], Generator[tuple[int, list[Result]]]]


def on_this_machine(sandbox: Sandbox, jobs: int | None) -> Workers:
    def workers(
        processor: SubmissionProcessor, submissions: Sequence[Submission]
    ) -> Generator[tuple[int, list[Result]]]:
        exit_codes: dict[int, int] = {}

        def try_again(index: int, exit_code: int) -> bool:
            is_first = index not in exit_codes
            exit_codes[index] = exit_code
            return is_first and not faults.ran_away(exit_code)

        with closing(
            run_pool(partial(processor.worker, sandbox), submissions, jobs or cores(), try_again)
        ) as finishing:
            for index, results in finishing:
                yield index, results or processor.stopped(submissions[index], faults.after_death(exit_codes[index]))

    return workers


def grade_class(
    processor: SubmissionProcessor, submissions: Sequence[Submission], workers: Workers, progress: Callable[[], None]
) -> list[Result]:
    graded: dict[int, list[Result]] = {}
    with closing(
        workers(processor, submissions)
    ) as finishing:  # On Ctrl-C too: the sandbox waits for its workers to end.
        for index, results in finishing:
            graded[index] = results
            progress()
    return list(
        infer_assignment([(submissions[index], result) for index in sorted(graded) for result in graded[index]])
    )


def infer_assignment(graded: Sequence[tuple[Submission, Result]]) -> Iterator[Result]:
    """A download is for the assignment that most of it answers, and a plain folder for the one that all of it does.

    That gives an unreadable file its assignment, and shows who uploaded the wrong week.
    """
    answers: dict[str, Counter[str | None]] = defaultdict(Counter)
    students: dict[str, set[str]] = defaultdict(set)
    for submission, result in graded:
        if result.status in ("graded", "held") and result.assignment:
            answers[submission.batch][result.assignment] += 1
            students[submission.batch].add(submission.source)
    for submission, result in graded:
        everyone = len(students[submission.batch])
        enough = everyone // 2 + 1 if submission.lms else everyone
        common = [name for name, count in answers[submission.batch].items() if name and count >= enough]
        if submission.lms and not submission.group and len(common) > 1:
            most = max(answers[submission.batch].values())
            if len(common := [name for name in common if answers[submission.batch][name] == most]) > 1:
                raise UserError(
                    f"This download could be for {' or '.join(sorted(common))}. Name one with --assignment."
                )
        meant = submission.group or (common[0] if len(common) == 1 else "")
        yield replace(result, assignment=result.assignment or meant or None, handed_in_for=meant)
