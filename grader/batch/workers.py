"""Grades a list of submissions, in their order, whatever order they finish in."""

from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from functools import partial

from grader.batch import faults
from grader.batch.pool import run_pool
from grader.batch.processor import SubmissionProcessor
from grader.intake.records import Submission
from grader.model.entries import Entry
from grader.sandbox.backends.launch import Sandbox
from grader.sandbox.cores import cores

# Yields each submission's index and results as they finish.
Workers = Callable[[SubmissionProcessor, Sequence[Submission]], Generator[tuple[int, list[Entry]]]]


def on_this_machine(sandbox: Sandbox, jobs: int | None) -> Workers:
    def workers(
        processor: SubmissionProcessor, submissions: Sequence[Submission]
    ) -> Generator[tuple[int, list[Entry]]]:
        exit_codes: dict[int, int] = {}

        def try_again(index: int, exit_code: int) -> bool:
            is_first = index not in exit_codes
            exit_codes[index] = exit_code
            return is_first and not faults.ran_away(exit_code)

        with closing(
            run_pool(partial(processor.worker, sandbox), submissions, jobs or cores(), try_again)
        ) as finishing:
            for index, entries in finishing:
                yield index, entries or processor.stopped(submissions[index], faults.after_death(exit_codes[index]))

    return workers


def grade_class(
    processor: SubmissionProcessor, submissions: Sequence[Submission], workers: Workers, progress: Callable[[], None]
) -> list[tuple[Submission, Entry]]:
    graded: dict[int, list[Entry]] = {}
    with closing(
        workers(processor, submissions)
    ) as finishing:  # On Ctrl-C too: the sandbox waits for its workers to end.
        for index, entries in finishing:
            graded[index] = entries
            progress()
    return [(submissions[index], entry) for index in sorted(graded) for entry in graded[index]]
