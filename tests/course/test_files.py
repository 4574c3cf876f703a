"""A course's secret, its packages, and data that it keeps outside its assignments."""

import io
import zipfile

import h5py
import pytest

from grader.authoring.publish.build_kit import make_kit
from grader.authoring.publish.gradescope import make_autograder
from grader.course.load import Course
from grader.model.errors import UserError
from tests.support.labs import lab_files
from tests.support.making import grader_command, results_in, write_files

SCALE = "def scale(x):\n    return 2 * x\n"


def small_course(folder, **more):
    return write_files(folder, lab_files(SCALE, scale="{'x': draw.normal(3)}") | more)


def hidden_case(folder, secret=None):
    return Course(folder).rubric("lab", secret).exercises["scale"].cases.hidden[0].encoded


@pytest.mark.parametrize("secret", [None, "\n"])
def test_a_course_with_no_secret_gets_its_users_own(tmp_path, monkeypatch, secret):
    course = small_course(tmp_path / "course", **({"secret.txt": secret} if secret else {}))
    cases = []
    for user in ("one", "two", "one"):
        monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / user))
        cases.append(hidden_case(course))
    assert cases[0] == cases[2] != cases[1]
    assert hidden_case(course, "") not in cases
    assert (tmp_path / "one/grader/secret.txt").stat().st_mode & 0o077 == 0


def test_the_secret_is_private_even_where_it_cannot_be_kept(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(write_files(tmp_path, {"file": ""}) / "file"))
    assert len(Course(small_course(tmp_path)).secret) == 64


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"requirements.txt": "pandas  # tables\nno-such-package>=1\n"}, "no-such-package, which is not installed"),
        ({"requirements.txt": "no-such-package\r\n".encode("utf-16")}, "no-such-package, which is not installed"),
        ({"requirements.txt": "\ufeff-r more.txt", "more.txt": "pandas<1"}, "pandas<1, but"),
        ({"assignments/lab/requirements.txt": "no_such_package[extra]"}, "no_such_package"),
    ],
)
def test_a_missing_package_stops_the_run_before_marking(tmp_path, files, words):
    small_course(tmp_path, **files, **{"class/ann.py": SCALE})
    ran = grader_command("run", "class", "--course", ".", cwd=tmp_path)
    assert (ran.returncode, words in ran.stderr, (tmp_path / "reports/results.json").exists()) == (1, True, False)


def test_a_package_for_another_system_is_not_missing(tmp_path):
    small_course(tmp_path, **{"requirements.txt": "--prefer-binary\nno-such-package; sys_platform == 'plan9'\n"})
    assert Course(tmp_path).rubric("lab").title == "Lab"
    with pytest.raises(UserError):
        Course(write_files(tmp_path, {"requirements.txt": "no-such-package"})).rubric("lab")


def test_the_kit_and_gradescope_take_the_courses_packages_and_gradescope_its_data(tmp_path):
    assert grader_command("init", tmp_path).returncode == grader_command("new", "lab", cwd=tmp_path).returncode == 0
    write_files(tmp_path, {"requirements.txt": "# Ours.\npandas>=2\n", "data/used.txt": "1", "data/grades.csv": ""})
    (tmp_path / "secret.txt").unlink()
    with (tmp_path / "assignments/lab/assignment.py").open("a") as file:
        file.write("\nopen(__file__.replace('assignments/lab/assignment.py', 'data/used.txt')).close()\n")
    course = Course(tmp_path)
    assert "pandas>=2" in make_kit(course, "lab")["requirements.txt"].decode().splitlines()
    archive = zipfile.ZipFile(io.BytesIO(make_autograder(course, "lab")))
    assert "pandas>=2" in archive.read("requirements.txt").decode().splitlines()
    assert [name for name in archive.namelist() if "/data/" in name] == ["course/data/used.txt"]
    assert archive.read("course/secret.txt").decode() == course.secret


def as_hdf5(number):
    with h5py.File(content := io.BytesIO(), "w") as file:
        file["number"] = number
    return content.getvalue()


DATA = "__import__('pathlib').Path(__file__).parents[2] / 'data/number'"
LIMIT_CHECK = f"""
def small(probe):
    if float(({DATA}).read_text()) > 2:
        yield "the result", "It is too large."
@lab.exercise(points=10, check=small)
def scale(draw):
    return {{"x": draw.normal(3)}}
"""


@pytest.mark.parametrize(
    ("files", "saved"),
    [
        (lab_files(SCALE, scale=f"{{'x': np.full(3, float(({DATA}).read_text()))}}"), str),
        (lab_files(SCALE, scale=f"{{'x': np.full(3, __import__('h5py').File({DATA})['number'][()])}}"), as_hdf5),
        (lab_files(SCALE, LIMIT_CHECK), str),
    ],
)
def test_the_cache_sees_data_anywhere_in_the_course(tmp_path, files, saved):
    def score_with(number):
        write_files(tmp_path, {"data/number": saved(number)})
        assert grader_command("run", "class", "--course", ".", cwd=tmp_path).returncode == 0
        return results_in(tmp_path / "reports")["ann"]["score"]

    write_files(tmp_path, files | {"class/ann.py": "def scale(x):\n    return x * x"})
    assert [score_with(2.0), score_with(3.0)] == [10, 3]


def test_the_cache_sees_through_a_linked_assignment(tmp_path):
    course = small_course(tmp_path / "course", **{"class/ann.py": SCALE})
    (course / "assignments/lab").rename(linked := tmp_path / "linked")
    (course / "assignments/lab").symlink_to(linked)
    (linked / "loop").symlink_to(linked)
    grader_command("run", "class", "--course", ".", cwd=course)
    (linked / "assignment.py").write_text((linked / "assignment.py").read_text().replace("=10", "=30"))
    grader_command("run", "class", cwd=course)
    assert results_in(course / "reports")["ann"]["score"] == 30
