"""The command line. A wrong call gets one line and exit status 2; a refusal or a fault gets one line and 1."""

import atexit
import gc
import os
import sys

import click

from grader import DISTRIBUTION
from grader.interfaces.cli.check import check
from grader.interfaces.cli.export import export
from grader.interfaces.cli.init import init
from grader.interfaces.cli.new import new
from grader.interfaces.cli.publish import publish
from grader.interfaces.cli.run import run
from grader.interfaces.cli.test import test
from grader.interfaces.cli.validate import validate
from grader.model.errors import UserError


@click.group(
    commands=[run, check, test, init, new, validate, publish, export],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name=DISTRIBUTION)
def cli() -> None:
    """Grade NumPy course assignments."""


def main() -> None:
    # Cases are tiny, so BLAS threads would only cost time to start. This must come before NumPy is imported.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports and syntax trees make many objects and little garbage, so collecting as often as usual wastes a tenth.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    try:
        sys.exit(cli(prog_name="grader", standalone_mode=False))
    except click.exceptions.NoArgsIsHelpError as error:
        _stop(error.format_message(), 2)
    except click.ClickException as error:
        _stop(f"grader: {error.format_message()}", 2)
    except click.Abort:
        _stop("grader: interrupted.", 130)
    except (UserError, OSError) as error:
        _stop(f"grader: {error}", 1)


def _stop(message: str, status: int) -> None:
    click.echo(message, err=True)
    sys.exit(status)
