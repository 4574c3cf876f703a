"""`grader new`"""

from pathlib import Path

import click

from grader.interfaces.cli import options
from grader.model.errors import UserError


@click.command()
@click.argument("name")
@click.option("--course", type=options.FOLDER, help="Default: the course that you are in.")
def new(name: str, course: Path | None) -> None:
    """Add a small working assignment, NAME, for you to edit."""
    from grader.authoring.scaffold import start_assignment
    from grader.course.find import STARTER, STARTER_IS_INSTALLED, find_course

    root = find_course(course)
    if root == STARTER and (STARTER_IS_INSTALLED or not (course or Path.cwd().resolve() == root)):
        raise UserError(
            "That would change the starter course. Make your own with `grader init DIR`, and work in there."
        )
    for path in start_assignment(root, name):
        click.echo(f"Wrote {path}")
    click.echo(f"Edit them, then run `grader validate {name}`.")
