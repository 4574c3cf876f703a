"""Throw-away assignments, which follow none of the lectures' conventions."""

from contextlib import ExitStack
from textwrap import dedent

import pytest

from grader.course.load import Course
from grader.grading.grader import Grader
from grader.sandbox.backends.launch import ForkServer
from tests.support.making import graded_by, write_files

HEAD = "import numpy as np\nfrom grader import Assignment, Limits, close\nlab = Assignment('Lab')\n"


def lab_files(reference, body="", **cases):
    """Each keyword is an exercise of 10 points, with the expression that draws its arguments."""
    exercises = [f"@lab.exercise(points=10)\ndef {name}(draw):\n    return {case}\n" for name, case in cases.items()]
    return {
        "reference/lab.py": "import numpy as np\n" + dedent(reference),
        "assignments/lab/assignment.py": HEAD + "".join(exercises) + dedent(body),
    }


class SharedServer(ForkServer):
    """One fork server for many a `Grader`."""

    def close(self):
        pass


@pytest.fixture(scope="session")
def shared_server():
    yield (server := SharedServer())
    ForkServer.close(server)


@pytest.fixture
def make_lab(tmp_path, shared_server):
    """Takes what `lab_files` does, and gives a function that grades a script through the real sandbox."""
    with ExitStack() as graders:

        def make(reference, body="", sandbox=shared_server, **cases):
            course = Course(write_files(tmp_path / "course", lab_files(reference, body, **cases)))
            grader = graders.enter_context(Grader(course.rubrics(), sandbox))

            def grade(work):
                (result,) = graded_by(grader, {"work.py": dedent(work).encode()})
                return result

            grade.course, grade.grader = course, grader
            return grade

        yield make


def statuses(result):
    return {exercise.name: exercise.status for exercise in result.exercises}


def said(result):
    return " ".join(finding.message for exercise in result.exercises for finding in exercise.findings)
