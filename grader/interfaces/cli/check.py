"""`grader check`"""

from pathlib import Path

import click

from grader.interfaces.cli import options


@click.command()
@click.argument("path", type=options.EXISTING)
@options.assignment
@options.course
@options.full
@options.trust
@options.fail_under
def check(
    path: Path, assignment: str | None, course: Path | None, full: bool, trust: bool, fail_under: float | None
) -> None:
    """Grade one submission, in the terminal.

    PATH is a file, a folder or a zip.
    """
    from grader.batch.grade_one import grade_path

    graded = grade_path(path, assignment, options.course_in_use(course), full=full, trust=trust, note=options.say)

    from grader.report import actions, terminal

    console = terminal.new_console()
    entries = [entry for entry, _ in graded]
    with actions.reporting(entries):
        for entry, feedback in graded:
            terminal.show_result(console, entry, feedback)
    options.enforce(fail_under, entries)
