"""Options that several commands share."""

from pathlib import Path

import click

EXISTING = click.Path(exists=True, path_type=Path)
FOLDER = click.Path(file_okay=False, path_type=Path)

course = click.option("--course", type=FOLDER, help="The course. Default: this folder's, or else the starter course.")
assignment = click.option("--assignment", metavar="NAME", help="Default: recognised from each file's functions.")
full = click.option("--full", is_flag=True, help="Also train on the assignment's whole data set. The mark is the same.")
trust = click.option("--trust", is_flag=True, help="Run the code with no sandbox. Only for code that you trust.")
