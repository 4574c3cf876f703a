"""`grader publish`"""

from pathlib import Path

import click

from grader.interfaces.cli import options
from grader.model.errors import UserError


@click.command()
@click.argument("name")
@options.course
@click.option("--out", type=options.FOLDER, default="kits", show_default=True, help="Where the kit goes.")
@click.option("--gradescope", is_flag=True, help="Also write Gradescope's autograder. It is not for students.")
@click.option("--force", is_flag=True, help="Overwrite files that were edited after they were published.")
def publish(name: str, course: Path | None, out: Path, gradescope: bool, force: bool) -> None:
    """Write the students' kit for the assignment NAME, as a folder and a zip."""
    from grader.authoring.packing import zipped
    from grader.authoring.publish.build_kit import make_kit
    from grader.authoring.publish.gradescope import make_autograder
    from grader.authoring.publish.writing import write_published
    from grader.course.load import Course

    chosen = Course(options.course_in_use(course))
    if any(out.resolve().is_relative_to(chosen.root / folder) for folder in ("assignments", "reference")):
        raise UserError(f"{out} is part of the course itself. Choose another --out.")
    kit = {f"{name}/{file}": content for file, content in make_kit(chosen, name).items()}
    write_published(out, name, kit | {f"{name}.zip": zipped(kit)}, force)
    click.echo(f"For students: {out / name} and {out / name}.zip")
    if gradescope:
        autograder = f"{name}-gradescope-private.zip"
        write_published(out, autograder, {autograder: make_autograder(chosen, name)}, force)
        click.echo(f"For Gradescope only, since it holds the solutions: {out / autograder}")
