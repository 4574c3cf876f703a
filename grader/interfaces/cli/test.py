"""`grader test`"""

import sys
from pathlib import Path

import click

from grader.interfaces.cli import options


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("path", type=options.EXISTING)
@click.argument("pytest_options", nargs=-1, type=click.UNPROCESSED)
@options.assignment
@options.course
@options.trust
def test(path: Path, pytest_options: tuple[str, ...], assignment: str | None, course: Path | None, trust: bool) -> None:
    """Grade one submission, and show each check as a pytest test.

    PATH is a file, a folder or a zip. What follows it goes to pytest, such as -k, --junitxml and --json-report.
    """
    from grader.batch.grade_one import grade_path

    graded = grade_path(path, assignment, options.course_in_use(course), trust=trust, note=options.say)

    from grader.interfaces.pytest_plugin import run_tests

    sys.exit(run_tests([entry for entry, _ in graded], pytest_options))
