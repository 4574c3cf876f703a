"""A kit's self-check forbids what the grader does."""

import subprocess
import sys

from grader.authoring.publish.build_kit import make_kit
from grader.course.load import Course
from tests.support.labs import lab_files
from tests.support.making import write_files

REFERENCE = """
def length(x):
    ### BEGIN SOLUTION
    return np.sqrt(x @ x)
    ### END SOLUTION

def total(x):
    ### BEGIN SOLUTION
    return x @ np.ones(len(x))
    ### END SOLUTION
"""
BODY = """
@lab.exercise(points=10, forbid=["numpy.linalg"])
def length(draw):
    return {"x": draw.normal(3)}

@lab.scenario(points=10, forbid=["numpy.ndarray.sum"])
def adding(code, draw):
    yield "total", code.total(draw.normal(3))
"""
WORK = "import numpy as np\ndef length(x):\n    return np.linalg.norm(x)\ndef total(x):\n    return x.sum()\n"


def test_the_self_check_names_forbidden_calls(tmp_path):
    lesson = {"assignments/lab/lesson.md.j2": "{{ setup() }}\n\n{{ exercise('length') }}\n\n{{ exercise('total') }}\n"}
    course = Course(write_files(tmp_path / "course", lab_files(REFERENCE, BODY) | lesson))
    kit = write_files(tmp_path / "kit", make_kit(course, "lab") | {"work.py": WORK})
    command = [sys.executable, "selfcheck.py", "work.py"]
    ran = subprocess.run(command, cwd=kit, capture_output=True, text=True, check=False)
    assert ran.returncode and "numpy.linalg.norm" in ran.stdout and "numpy.ndarray.sum" in ran.stdout
