"""`grader run`"""

import os
from pathlib import Path

import click

from grader.commands import options
from grader.errors import Refusal


@click.command()
@click.argument("paths", nargs=-1, required=True, type=options.EXISTING)
@options.assignment
@options.course
@click.option("--out", type=options.FOLDER, default="reports", show_default=True, help="Where the reports go.")
@click.option("--jobs", type=click.IntRange(1, 1024), metavar="N", help="Submissions at a time. Default: every core.")
@click.option("--no-cache", is_flag=True, help="Grade every submission afresh, and keep nothing.")
@options.full
@click.option("--with-notebook", is_flag=True, help="Add a view of each whole submission, for the instructor.")
@options.trust
def run(
    paths: tuple[Path, ...],
    assignment: str | None,
    course: Path | None,
    out: Path,
    jobs: int | None,
    no_cache: bool,
    full: bool,
    with_notebook: bool,
    trust: bool,
) -> None:
    """Grade a class, and write a report for each student.

    Each of PATHS is one file, or a folder with a file, folder or zip for each student.
    """
    from grader.sandbox.launch import open_sandbox

    probe = open_sandbox(trust, [])  # It starts up while the rest is imported.
    try:
        from grader.batch.cache import Cache
        from grader.batch.desk import Desk, Options, rubrics_for
        from grader.batch.run import grade_class
        from grader.course.find import find_course
        from grader.course.load import Course
        from grader.intake.submissions import find_submissions
        from grader.report import terminal
        from grader.report.folder import ReportsFolder

        chosen = Options(find_course(course), assignment, trust, full)
        submissions = find_submissions(paths, Course(chosen.course).names)
        rubrics_for(chosen.course, assignment)
        level = probe.level
    finally:
        probe.close()
    if level == "none" and not trust:
        raise Refusal(
            "This system has no sandbox (it needs Linux with seccomp and libseccomp), so submissions could read and "
            "change your files. If you trust them all, add --trust."
        )
    cache = None if no_cache else Cache.open(chosen.course, (assignment, level, full))
    desk = Desk(chosen, ReportsFolder.claim(out), cache, with_notebook)
    console = terminal.new_console()
    with terminal.progress_bar(console, len(submissions)) as advance:
        results = grade_class(desk, submissions, jobs or _cores(), advance)
    desk.reports.write_class(results)
    terminal.show_class(console, results)
    console.print(f"Reports: {out / 'index.html'}", soft_wrap=True)
    if faults := sum(result.status == "error" for result in results):
        raise Refusal(f"The grader itself failed on {faults} of the submissions. They have no mark.")


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
