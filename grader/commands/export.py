"""`grader export`"""

from pathlib import Path

import click

from grader.commands import options
from grader.errors import Refusal


@click.command()
@click.argument("lms", type=click.Choice(["canvas", "moodle"]))
@click.argument("reports", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--gradebook", required=True, type=options.FILE, help="Canvas's gradebook or Moodle's grading worksheet.")
@click.option("--out", required=True, type=click.Path(dir_okay=False, path_type=Path), help="The file to upload.")
@click.option("--assignment", metavar="NAME", help="Needed only if the reports hold several.")
@click.option("--column", metavar="HEADING", help="Default: the assignment's in Canvas, and Grade in Moodle.")
def export(lms: str, reports: Path, gradebook: Path, out: Path, assignment: str | None, column: str | None) -> None:
    """Fill in a gradebook that you downloaded, to upload again.

    REPORTS is a folder that `grader run` wrote.
    """
    from grader.gradebook.export import fill
    from grader.gradebook.merge import assignments_in, is_misfiled
    from grader.gradebook.roster import read_roster
    from grader.report.folder import ReportsFolder
    from grader.report.terminal import new_console
    from grader.report.text import one_line

    folder = ReportsFolder(reports)
    stored = folder.read_results()
    if not (names := assignments_in(stored.submissions)):
        raise Refusal(f"{reports} holds no marks. Name the folder that `grader run` wrote.")
    assignment = assignment or (None if names[1:] else names[0])
    if assignment is None or not any(result.assignment == assignment for result in stored.submissions):
        raise Refusal(f"{reports} holds marks for {', '.join(names)}. Name one with --assignment.")
    results = [result for result in stored.submissions if result.assignment in (assignment, None)]
    # Work in another assignment's download has met neither this one's deadline nor a person's eye.
    counting = [result for result in results if result.override or not is_misfiled(result)]
    filled = fill(lms, read_roster(gradebook), counting, assignment, column)
    folder.write_export(out, filled.content)
    say = new_console().out
    say(f"Wrote {filled.count} grade{'s' * (filled.count != 1)} into {filled.heading!r} in {out}.")
    for reason, people in filled.left.items():
        say(one_line(f"{reason}: {'; '.join(people)}"))
    for note in stored.notes:
        say(one_line(note))
    for result in results:
        for warning in result.warnings:
            say(one_line(f"Check {result.who}. {warning}"))
