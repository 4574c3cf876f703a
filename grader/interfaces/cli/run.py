"""`grader run`"""

from contextlib import AbstractContextManager, closing
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

import click

from grader.interfaces.cli import options
from grader.model.errors import UserError, no_sandbox

if TYPE_CHECKING:
    from grader.batch.cluster import Cluster
    from grader.batch.processor import Options


@click.command()
@click.argument("paths", nargs=-1, required=True, type=options.EXISTING)
@options.assignment
@options.course
@click.option("--out", type=options.FOLDER, default="reports", show_default=True, help="Where the reports go.")
@click.option("--roster", type=options.FILE, help="A CSV of the class, such as the LMS's gradebook. It is remembered.")
@click.option("--drop", multiple=True, metavar="STUDENT", help="Remove this student's earlier result.")
@click.option("--replace", is_flag=True, help="Let files from another folder replace earlier results of their names.")
@click.option("--jobs", type=click.IntRange(1, 1024), metavar="N", help="Submissions at a time. Default: every core.")
@click.option("--cluster", metavar="ADDRESS", help="Grade on the workers of this Dask scheduler.")
@click.option("--no-cache", is_flag=True, help="Grade every submission afresh, and keep nothing.")
@options.full
@click.option("--with-notebook", is_flag=True, help="Add a view of each whole submission, for the instructor.")
@options.trust
@options.fail_under
def run(
    paths: tuple[Path, ...],
    assignment: str | None,
    course: Path | None,
    out: Path,
    roster: Path | None,
    drop: tuple[str, ...],
    replace: bool,
    jobs: int | None,
    cluster: str | None,
    no_cache: bool,
    full: bool,
    with_notebook: bool,
    trust: bool,
    fail_under: float | None,
) -> None:
    """Grade a class, and write a report for each student.

    Each of PATHS is one file, an LMS's download, nbgrader's submitted/, or a folder with a file, folder or
    zip for each student. Results that are already in the reports folder are kept.
    """
    from grader.sandbox.backends.launch import open_sandbox

    root, context = options.course_in_use(course), click.get_current_context()
    sandbox = context.with_resource(closing(open_sandbox(trust, [root])))  # It starts up while the rest is imported.

    from grader.batch.assignments import batch_assignments
    from grader.batch.cache import Cache, assignment_digest, grader_digest
    from grader.batch.processor import Options, SubmissionProcessor
    from grader.batch.run import grade_class, on_this_machine
    from grader.course.load import Course
    from grader.gradebook.finalise import AssignmentVersion, finalise
    from grader.gradebook.merge import key, of_this_run, with_earlier_names
    from grader.gradebook.policy import read_policy, refuse_other_marks_file
    from grader.gradebook.roster import read_roster
    from grader.intake.submissions import find_submissions
    from grader.report import actions, terminal
    from grader.report.folder import ReportsFolder, viewed
    from grader.report.text import one_line

    refuse_other_marks_file(root)
    names, reports = Course(root).names, ReportsFolder(out)
    assignments, version = batch_assignments(root, assignment), grader_digest()[:16]
    versions = {
        name: AssignmentVersion(
            assignment_digest(root, name), sum(e.points for e in rubric.exercises.values()), version
        )
        for name, rubric in assignments.rubrics.items()
    }
    policy, listed = read_policy(root, names), read_roster(roster) if roster else None
    submissions = find_submissions(paths, names, assignment, besides=[out, *filter(None, [roster])])
    chosen, workers = Options(root, assignment, trust, full), on_this_machine(sandbox, jobs)
    remote, level = None, sandbox.level
    if cluster:
        connected = context.with_resource(_connect(cluster, chosen))
        workers, remote, level = connected.run, connected.setup, connected.setup.level
    if level == "none" and not trust:
        raise no_sandbox("The cluster" if cluster else "This system")
    cache = None if no_cache else Cache.open(root, (assignment, level, full, remote), assignments.rubrics.values())
    console = terminal.new_console()
    with reports.claimed():
        earlier = reports.read_results()
        processor = SubmissionProcessor(chosen, reports, cache, with_notebook, viewed(earlier))
        with terminal.progress_bar(console, len(submissions)) as advance:
            fresh = grade_class(processor, submissions, workers, advance)
        settled = finalise(fresh, earlier, listed, policy, versions, drop=drop, replace_same_names=replace)
        settled.notes.extend(assignments.notes())
        stored = reports.publish(settled, earlier)
    graded = {key(r) for r in of_this_run(stored.submissions, with_earlier_names(earlier.submissions, fresh))}
    results = [r for r in stored.submissions if key(r) in graded or (listed and r.status == "missing")]
    with actions.reporting(results, paths):
        terminal.show_class(console, results, stored)
    if kept := sum(r.status != "missing" and key(r) not in graded for r in stored.submissions):
        console.print(f"{kept} of these are kept from earlier runs.")
    if listed and (doubt := listed.doubt()):
        console.print(one_line(doubt), style="yellow", soft_wrap=True)
    console.print(f"Reports: {out / 'index.html'}", soft_wrap=True)
    if faults := sum(result.status == "error" for result in fresh):
        raise UserError(f"The grader itself failed on {faults} of the submissions. They have no new mark.")
    options.enforce(fail_under, results)


def _connect(address: str, chosen: "Options") -> AbstractContextManager["Cluster"]:
    if find_spec("distributed") is None:
        raise UserError("--cluster needs Dask. Install the grader again with its `cluster` extra.")
    from grader.batch.cluster import connect

    return connect(address, chosen)
