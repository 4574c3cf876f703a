"""`grader init` and `grader new`, from the checkout and from an installed wheel."""

import os
import subprocess
import sys
import zipfile

import pytest

from tests.support.making import ROOT, grader_command, write_files


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_each_course_has_its_own_secret_and_is_trusted(tmp_path):
    for name in ("one", "two"):
        assert grader_command("init", tmp_path / name).returncode == 0
    one, two = ((tmp_path / name / "secret.txt").read_text() for name in ("one", "two"))
    assert one != two
    assert len(one) > 32
    assert "100 of 100" in grader_command("check", "reference/week2.py", cwd=tmp_path / "one").stdout


@pytest.mark.parametrize("file", ["secret.txt", "assignments/theirs/assignment.py", ".github/workflows/grade.yml"])
def test_init_writes_nothing_where_something_is_in_the_way(tmp_path, file):
    ran = grader_command("init", write_files(tmp_path, {file: "mine"}))
    assert (ran.returncode, contents(tmp_path)) == (1, {file: b"mine"})
    assert "already exists" in ran.stderr


def test_init_keeps_a_repositorys_own_files(tmp_path):
    own = {".gitignore": b"mine", "README.md": b"mine"}
    assert grader_command("init", write_files(tmp_path, own)).returncode == 0
    assert contents(tmp_path).items() > own.items()


def test_a_new_assignment_validates_and_publishes(tmp_path):
    grader_command("init", tmp_path)
    for command in ("new", "validate", "publish"):
        ran = grader_command(command, "lab-1", cwd=tmp_path)
        assert ran.returncode == 0, ran.stdout + ran.stderr
    assert (tmp_path / "kits/lab-1/lab-1.ipynb").exists()


@pytest.mark.parametrize("name", ["taken", "../up", "two words", "", "random"])
def test_new_refuses_a_name_that_will_not_do(tmp_path, name):
    before = contents(write_files(tmp_path, {"reference/taken.py": "mine", "assignments/notes.txt": ""}))
    ran = grader_command("new", name, "--course", tmp_path)
    assert (ran.returncode, ran.stderr.count("\n"), contents(tmp_path)) == (1, 1, before)


def test_new_outside_a_course_leaves_the_starter_course_alone(tmp_path):
    assert "grader init" in grader_command("new", "lab", cwd=tmp_path).stderr
    assert not (ROOT / "assignments/lab").exists()


def test_from_an_installed_wheel(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(site := tmp_path / "site")
    installed = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(site)}}
    starter = site / "grader/starter"
    (starter / "reference/only_in_the_wheel.py").touch()
    before = contents(starter)

    assert grader_command("init", "course", **installed).returncode == 0
    assert contents(tmp_path / "course").keys() > {name for name in before if "/stubs/" not in name}
    assert grader_command("new", "lab", "--course", "course", **installed).returncode == 0
    assert "starter course" in grader_command("new", "lab", "--course", starter, **installed).stderr
    assert contents(starter) == before
