"""A small assignment that follows none of the lectures' conventions, for the tests of loading."""

import pytest

from grader.course.load import Course
from grader.grading.grader import Grader
from grader.sandbox.backends.launch import ForkServer
from tests.support.making import graded_by, write_files

DOUBLE = "def double(x):\n    return 2 * x\n"
SQUARE = "def square(x):\n    return x * x\n"
MOVE = "def move(w, dw):\n    return w - double(dw)\n"
ANSWERS = DOUBLE + SQUARE + MOVE
REST = SQUARE + MOVE

ASSIGNMENT = """
from grader import Assignment

lab = Assignment("Lab")

@lab.exercise(points=10)
def double(draw):
    return {"x": draw.normal(4)}

@lab.exercise(points=10)
def square(draw):
    return {"x": draw.normal(4)}

@lab.exercise(points=10)
def move(draw):
    return {"w": draw.normal(3), "dw": draw.normal(3)}
"""


def double(body, before=""):
    """All three exercises, with this body for `double`."""
    return f"{before}\ndef double(x):\n    {body}\n{REST}"


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    """Grades a script, or a mapping of file names to their text, through the real sandbox."""
    files = {"reference/lab.py": ANSWERS, "assignments/lab/assignment.py": ASSIGNMENT}
    course = Course(write_files(tmp_path_factory.mktemp("course"), files))
    with Grader(course.rubrics(), ForkServer()) as grader:

        def grade(work):
            files = {"work.py": work} if isinstance(work, str) else work
            (result,) = graded_by(grader, {name: text.encode() for name, text in files.items()})
            return result

        yield grade
