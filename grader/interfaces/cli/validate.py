"""`grader validate`"""

from pathlib import Path

import click

from grader.interfaces.cli import options
from grader.model.errors import UserError


@click.command()
@click.argument("name")
@options.course
@click.option("--secrets", type=click.IntRange(0), default=5, show_default=True, help="How many other secrets to try.")
@click.option("--equivalent", is_flag=True, help="Also list the mutants that behave as the reference does.")
@click.option("--full", is_flag=True, help="Also try the assignment's full run, with the reference.")
def validate(name: str, course: Path | None, secrets: int, equivalent: bool, full: bool) -> None:
    """Test an assignment's own tests.

    Right solutions must earn full marks, declared mistakes must be named, and every small edit that changes what the
    reference does must lose points.
    """
    from grader.authoring.validate.stages import Validation
    from grader.course.load import Course
    from grader.sandbox.cores import cores

    root, faults = options.course_in_use(course), 0
    for stage in Validation(Course(root), name, secrets, cores(), full).stages():
        click.echo(f"{click.style('FAIL', 'red') if stage.faults else click.style('ok  ', 'green')} {stage.summary}")
        for remark in stage.remarks if equivalent else stage.faults:
            line = f", line {remark.line}" if remark.line else ""
            click.echo(f"     {remark.file.relative_to(root)}{line}: {remark.message}")
        faults += len(stage.faults)
    if faults:
        raise UserError(f"{name} is not ready: {faults} of the things tried went wrong.")
