"""`grader init`"""

from pathlib import Path

import click

from grader.interfaces.cli import options


@click.command()
@click.argument("folder", metavar="DIR", type=options.FOLDER)
def init(folder: Path) -> None:
    """Make a course of your own in DIR, from the starter course."""
    from grader.authoring.scaffold import start_course

    start_course(folder)
    click.echo(f"Made a course in {folder.resolve()}. Keep it private: it holds the solutions and secret.txt.")
    click.echo("In that folder, `grader new NAME` starts an assignment, and `grader publish NAME` makes its kit.")
