"""A course, marks.toml, reports folder and kit of format 1, as an earlier release wrote them, open whole."""

from tests.support.making import graded_by, page_for
import json
import shutil
import subprocess
import sys
import zipfile

import msgspec
import pytest

from grader.report.folder import ReportsFolder
from tests.support.downloads import entries, page_of, rows_of, run_in
from tests.support.making import ROOT, write_files

SCORES = {"ann": 80, "bob": 95, "cy": 58, "di": None, "ed": 50}


@pytest.fixture
def course(tmp_path):
    folder = shutil.copytree(ROOT / "tests/released/course", tmp_path / "course")
    with zipfile.ZipFile(folder / "kits/errors.zip") as kit:
        kit.extractall(folder / "kits")
    return folder


def scores(course):
    return {student: entry["score"] for (student, _), entry in entries(course).items()}


def contains(new, old):
    """Fields may have been added."""
    if isinstance(old, dict):
        return all(key in new and contains(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(contains, new, old))
    return new == old


def test_every_stored_field_is_read(course):
    read = json.loads(msgspec.json.encode(ReportsFolder(course / "reports").read_gradebook()))
    stored = json.loads((course / "reports/results.json").read_text())
    for entry in stored["submissions"]:  # Two fields were always empty, and are no longer written.
        assert not any([entry.pop("full_run"), *(exercise.pop("evidence") for exercise in entry["exercises"])])
    assert contains(read, stored)


def test_its_marks_are_exported_as_they_stand(course):
    write_files(course, {"b.csv": "Username,errors [Total Pts: 100 Score] |1\n" + ",\n".join(SCORES)})
    run_in(course, "export", "blackboard", "reports", "--gradebook", "b.csv", "--out", "up.csv")
    grades = {student: float(grade) for student, grade in rows_of((course / "up.csv").read_text())[1:]}
    assert grades | {"di": None} == SCORES


@pytest.mark.parametrize("path", ["submissions", "submissions/cy.py"])
def test_a_regrade_moves_no_mark_and_loses_no_page(course, path):
    assert "moved" not in run_in(course, "run", path, "--course", ".")
    assert scores(course) == SCORES
    bob = entries(course)["bob", "errors"]
    assert all(text in page_of(course, bob) for text in ("Appeal upheld", "See me about", "Take their mean", "np.sum"))
    assert len(list((course / "reports/notebooks").iterdir())) == 3


def test_a_changed_file_replaces_its_result_and_new_points_scale_the_overrides(course):
    shutil.copy(course / "submissions/ann.py", course / "submissions/cy.py")
    assignment = course / "assignments/errors/assignment.py"
    assignment.write_text(assignment.read_text().replace("points=60", "points=160"))
    run_in(course, "run", "submissions", "--course", ".")
    assert scores(course) == {"ann": 160, "bob": 190, "cy": 200, "di": None, "ed": 100}


def test_its_kit_checks_work_is_graded_when_handed_in_and_is_published_over(course):
    kit = course / "kits/errors"
    for student, status in (("ann", 0), ("bob", 1)):
        command = [sys.executable, kit / "selfcheck.py", course / f"submissions/{student}.py"]
        assert subprocess.run(command, capture_output=True).returncode == status
    handed_in = shutil.copytree(kit, course / "handed-in")
    shutil.copy(course / "submissions/ann.py", handed_in / "errors.py")
    assert "100 of 100" in run_in(course, "check", handed_in, "--course", ".")
    run_in(course, "publish", "errors")
