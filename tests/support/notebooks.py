"""A throw-away assignment with data, variables and written answers."""

from contextlib import ExitStack

import pytest

from grader.course.load import Course
from grader.grading.grader import Grader
from tests.support.labs import lab_files
from tests.support.making import graded_by, notebook, write_files

LOAD = 'import numpy as np\nages = np.loadtxt("datasets/ages.txt")'
CLEAN = "ages[ages < 0] = np.nan"
MEAN = "mean_age = np.nanmean(ages)"
OLDEST = "oldest = np.nanmax(ages)"
GAP = "gap = oldest - mean_age"
RIGHT = [LOAD, CLEAN, MEAN, OLDEST, GAP]
VARIABLES = "".join(f"lab.variable({name!r}, points=2)\n" for name in ("mean_age", "oldest", "gap"))
DATA = {"assignments/lab/datasets/ages.txt": "31\n-1\n45\n20\n"}
HIDDEN = {"assignments/lab/hidden_datasets/ages.txt": "7351\n-1\n12\n-1\n58\n"}
PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="


def answer(name, source, kind="markdown", **more):
    return {"cell_type": kind, "metadata": {"tags": [f"answer:{name}"]}, "source": source, **more}


def analysis_course(folder, cells=RIGHT, body=VARIABLES, files=DATA):
    quick = "lab.limits = Limits(cpu_seconds=0.5)\n"
    return Course(write_files(folder / "course", lab_files("\n".join(cells) + "\n", quick + body) | files))


@pytest.fixture
def make_analysis(tmp_path, shared_server):
    """Takes what `analysis_course` does, and gives a function that grades a list of cells, or some files."""
    with ExitStack() as graders:

        def make(*args, sandbox=shared_server, **kwargs):
            grader = graders.enter_context(Grader(analysis_course(tmp_path, *args, **kwargs).rubrics(), sandbox))

            def grade(work):
                files = work if isinstance(work, dict) else {"work.ipynb": notebook(work)}
                (result,) = graded_by(grader, {name: text.encode() for name, text in files.items()})
                return result

            return grade

        yield make
