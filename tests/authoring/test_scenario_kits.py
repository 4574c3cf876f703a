"""Publishing and validating an assignment that has scenarios and function arguments."""

import subprocess
import sys

import pytest

from grader.authoring.publish.build_kit import make_kit
from grader.authoring.validate.stages import Validation
from grader.course.load import Course
from tests.support.labs import lab_files
from tests.support.making import write_files
from tests.support.scenarios import MODEL, SCENARIOS, edited

LESSON = "{{ setup() }}" + "".join(
    f'{{{{ exercise("{name}") }}}}' for name in ("squash", "Ridge", "batches", "newton", "cube_root")
)


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    files = lab_files(MODEL, SCENARIOS) | {"assignments/lab/lesson.md.j2": LESSON}
    return Course(write_files(tmp_path_factory.mktemp("course"), files))


@pytest.fixture(scope="module")
def kit(course, tmp_path_factory):
    return write_files(tmp_path_factory.mktemp("kit"), make_kit(course, "lab"))


def self_check(kit, work):
    (kit / "work.py").write_text(work)
    return subprocess.run([sys.executable, "selfcheck.py", "work.py"], cwd=kit, capture_output=True, text=True)


def test_the_stub_of_a_class_keeps_what_is_given_and_no_solution(kit):
    stubs = (kit / "lab.py").read_text()
    assert "class Ridge:\n    def __init__(self, penalty):\n        self.penalty = penalty" in stubs
    assert "    def fit(self, X, y):\n        # YOUR CODE STARTS HERE\n        raise NotImplementedError" in stubs
    assert ("linalg" in stubs, self_check(kit, stubs).stdout.count("has not been written yet")) == (False, 8)


@pytest.mark.parametrize(
    ("old", "new"),
    [("", ""), ("2 * X.T @ error", "0.5 * X.T @ error"), ("x - f(x)", "x + f(x)"), ("X + self", "X - self")],
)
def test_the_self_check(kit, old, new):
    ran = self_check(kit, edited(old, new))
    assert (ran.returncode, new in ran.stdout, ran.stderr) == (int(bool(old)), True, "")


def test_validate_tries_edits_of_methods(tmp_path):
    source = (
        "class Box:\n    def twice(self, x):\n        return 2 * x\n    def untested(self, x):\n        return x + 1"
    )
    scenario = "@lab.scenario(points=1)\ndef s(code, draw):\n    yield 'y', code.Box().twice(draw.normal(3))"
    *_, mutants = Validation(Course(write_files(tmp_path, lab_files(source, scenario))), "lab", 1, 1).stages()
    assert not mutants.faults
    assert any(remark.line == 6 and "no scenario sees" in remark.message for remark in mutants.remarks)
    assert not any("2 + x" in remark.message for remark in mutants.remarks)
