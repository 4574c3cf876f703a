"""The workflow that `grader init` writes: its own commands, run on pushes to a local repository."""

import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path
from xml.etree import ElementTree

import pytest

from tests.support.making import ROOT, grader_command, results_in, solution, write_files

WORKFLOW = ".github/workflows/grade.yml"
RIGHT, WRONG = solution(2), solution(2, "dw = 1 / m * ", "dw = ")
FIRST_PUSH = "0" * 40


@pytest.fixture
def course(tmp_path):
    folder = tmp_path / "course"
    assert grader_command("init", folder).returncode == 0
    git(folder, "init")
    return folder


def git(course, *arguments):
    command = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com", *arguments]
    return subprocess.run(command, cwd=course, capture_output=True, text=True, check=True).stdout.strip()


def commit(course, submissions):
    write_files(course / "submissions", submissions)
    git(course, "add", "--all")
    git(course, "commit", "--no-gpg-sign", "--message", "Collect")
    return git(course, "rev-parse", "HEAD")


def run_step(course, name, python=sys.executable, **variables):
    """In a fresh clone, as a runner would."""
    git(course, "clone", "--no-local", ".", checkout := course.with_name("checkout"))
    command = re.search(
        rf"- name: {name}.*\n(?:.*\n)*? +run: \|?(.*(?:\n {{10}}.*)*)", (checkout / WORKFLOW).read_text()
    )[1]
    runner = {"PATH": f"{Path(python).parent}{os.pathsep}{os.environ['PATH']}", "GITHUB_ACTIONS": "true"}
    ran = subprocess.run(
        ["bash", "-ec", command], cwd=checkout, env=os.environ | runner | variables, capture_output=True, text=True
    )
    assert ran.returncode == 0, ran.stdout + ran.stderr
    return checkout / "reports", ran.stdout


def scores(reports):
    return {student: result["score"] for student, result in results_in(reports).items()}


def test_only_what_a_push_changed_is_graded_and_each_gets_three_reports(course):
    before = commit(course, {"same.py": RIGHT, "gone.py": RIGHT, "week2/folder/a.py": WRONG, "week2/folder/b.txt": ""})
    git(course, "rm", "submissions/gone.py", "submissions/week2/folder/b.txt")
    commit(course, {"new.py": RIGHT})
    reports, printed = run_step(course, "Grade", BEFORE=before)
    assert scores(reports) == {"folder": 88, "new": 100}
    assert "file=submissions/week2/folder/a.py,line=" in printed
    for student, score in scores(reports).items():
        assert (reports / f"students/{student}.week2.html").exists()
        tests = json.loads((reports / f"tests/{student}.week2.json").read_text())["tests"]
        assert sum(test["metadata"]["score"] for test in tests) == score
        assert bool(ElementTree.parse(reports / f"tests/{student}.week2.xml").findall(".//failure")) == (score < 100)


def test_a_force_push_grades_everything(course):
    before = commit(course, {"first.py": RIGHT})
    git(course, "commit", "--no-gpg-sign", "--amend", "--message", "Rewritten")
    assert scores(run_step(course, "Grade", BEFORE=before)[0]) == {"first": 100}


@pytest.mark.parametrize("submissions", [{}, {".gitkeep": ""}, {"gone.py": RIGHT, "same.py": RIGHT}])
def test_with_nothing_to_grade_it_passes(course, submissions):
    before = commit(course, submissions)
    (course / "submissions/gone.py").unlink(missing_ok=True)
    commit(write_files(course, {"README.md": ""}), {})
    reports, printed = run_step(course, "Grade", BEFORE=before)
    assert (reports.exists(), printed) == (False, "No submission has changed.\n")


def test_a_submissions_name_and_files_control_nothing(course, tmp_path):
    before = commit(course, {})
    odd, ran = '-p x $(touch ran) "é"[1]\n::warning::hello', tmp_path / "ran"
    trap = f"open({str(ran)!r}, 'w')\n"
    overrides = [
        "conftest.py",
        "test_a.py",
        "sitecustomize.py",
        "assignments/week2/assignment.py",
        "reference/notes.py",
    ]
    files = {f"intruder/{name}": trap for name in overrides} | {
        "intruder/pytest.ini": "[pytest]\naddopts = --version\n"
    }
    (course / "submissions/linker.py").symlink_to(course / "reference/week2.py")
    commit(course, files | {"intruder/work.py": WRONG, f"{odd}.py": RIGHT, "conftest.py": trap})
    reports, printed = run_step(course, "Grade", BEFORE=before)
    assert scores(reports) == {"intruder": 88, odd: 100, "linker": None, "conftest": None}
    assert len(list(reports.glob("tests/*.xml"))) == 4
    assert not [*tmp_path.rglob("ran")]
    obeyed = re.sub(r"(?s)::stop-commands::(\w+).*::\1::", "", printed)
    assert not re.search(r"(?m)^\s*::warning", obeyed)


def test_it_installs_the_very_grader_that_made_the_course(course, tmp_path):
    """The environment borrows this one's libraries, but not its grader, so that no index is needed."""
    commit(course, {"first.py": RIGHT})
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv := tmp_path / "venv"], check=True)
    (site,) = venv.glob("lib/*/site-packages")
    for entry in Path(sysconfig.get_path("purelib")).iterdir():
        if "grader" not in entry.name:
            (site / entry.name).symlink_to(entry)
    run_step(course, "Install the grader", venv / "bin/python", PIP_NO_INDEX="1")
    assert (site / "grader/grading/grader.py").read_bytes() == (ROOT / "grader/grading/grader.py").read_bytes()
    shutil.rmtree(tmp_path / "checkout")
    assert scores(run_step(course, "Grade", venv / "bin/python", BEFORE=FIRST_PUSH)[0]) == {"first": 100}


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not installed")
def test_actionlint_accepts_the_workflows(course):
    command = ["actionlint", course / WORKFLOW, ROOT / ".github/workflows/ci.yml"]
    ran = subprocess.run(command, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stdout + ran.stderr
