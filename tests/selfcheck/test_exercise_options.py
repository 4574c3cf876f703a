"""A kit's self-check follows an exercise's options as the grader does."""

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


def self_checked(folder, reference, body, work, names):
    lesson = "{{ setup() }}\n" + "".join(f"\n{{{{ exercise('{name}') }}}}\n" for name in names)
    course = Course(
        write_files(folder / "course", lab_files(reference, body) | {"assignments/lab/lesson.md.j2": lesson})
    )
    kit = write_files(folder / "kit", make_kit(course, "lab") | {"work.py": work})
    command = [sys.executable, "selfcheck.py", "work.py"]
    return subprocess.run(command, cwd=kit, capture_output=True, text=True, check=False)


def test_the_self_check_names_forbidden_calls(tmp_path):
    ran = self_checked(tmp_path, REFERENCE, BODY, WORK, ["length", "total"])
    assert ran.returncode and "numpy.linalg.norm" in ran.stdout and "numpy.ndarray.sum" in ran.stdout


def test_the_self_check_accepts_other_signs_and_other_random_weights(tmp_path):
    reference = """
    def axis(A):
        ### BEGIN SOLUTION
        return np.linalg.svd(A)[0][:, 0]
        ### END SOLUTION

    def start(n):
        ### BEGIN SOLUTION
        return np.random.randn(n, n) / n
        ### END SOLUTION
    """
    body = """
    from grader import random_weights

    @lab.exercise(points=10, any_sign="whole", exact=["A"])
    def axis(draw):
        return {"A": draw.normal(3, 1) @ draw.normal(1, 3)}

    @lab.exercise(points=10, check=random_weights)
    def start(draw):
        return {"n": draw.size(low=30)}
    """
    work = "def axis(A):\n    return -np.linalg.svd(A)[0][:, 0]\ndef start(n):\n    return -np.random.randn(n, n).T / n"
    ran = self_checked(tmp_path, reference, body, work, ["axis", "start"])
    assert ran.returncode == 0, ran.stdout + ran.stderr
