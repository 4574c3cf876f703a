"""Which course is in use, and what one broken part of it costs."""

import os

import pytest

from tests.support.downloads import RIGHT, WRONG, entries, own_course, run_in
from tests.support.making import grader_command, results_in, solution, write_files


def test_the_course_is_found_from_a_subfolder_and_named(tmp_path):
    course = write_files(own_course(tmp_path / "course"), {"class/deep/a.py": RIGHT})
    assignment = course / "assignments/week2/assignment.py"
    assignment.write_text(assignment.read_text().replace("points=25", "points=50"))
    assert "--course ../.." in run_in(course / "class/deep", "check", "a.py", status=1)
    run_in(course, "check", "class/deep/a.py", "--course", ".")
    said = run_in(course / "class/deep", "check", "a.py")
    assert (f"Course: {course} " in said, "125 of 125" in said) == (True, True)
    assert "Course: the starter course" in run_in(tmp_path, "check", "course/class/deep/a.py")


@pytest.mark.parametrize("folder", ["work", "work/deeper", "course/work"])
def test_a_marks_file_that_is_not_the_courses_is_refused(tmp_path, folder):
    course = own_course(tmp_path / "course")
    write_files(tmp_path, {f"{folder}/a.py": RIGHT, "work/marks.toml": "", "course/work/marks.toml": ""})
    assert "marks.toml" in run_in(tmp_path / folder, "run", "a.py", "--course", course, status=1)


def test_a_home_that_cannot_be_written_to_stops_nothing(tmp_path):
    write_files(tmp_path, {"a.py": RIGHT, "file": ""})
    homeless = os.environ | dict.fromkeys(["HOME", "XDG_CONFIG_HOME", "XDG_CACHE_HOME"], str(tmp_path / "file/home"))
    for call in (["init", "course"], ["run", "a.py", "--course", "course"]):
        assert grader_command(*call, cwd=tmp_path, env=homeless).returncode == 0
    assert results_in(tmp_path / "reports")["a"]["score"] == 100


@pytest.mark.parametrize("file", ["assignments/week3/assignment.py", "reference/week3.py"])
def test_a_broken_assignment_holds_its_own_work_and_no_other(tmp_path, file):
    sigmoid = "def sigmoid(z):\n    return 1 / (1 + np.exp(-z))"
    files = {"a.py": RIGHT, "b.py": solution(3, after=sigmoid), "c.py": RIGHT + solution(3), "week3/d.py": RIGHT}
    write_files(own_course(tmp_path) / "class", files)
    with (tmp_path / file).open("a") as broken:
        broken.write("unfinished(\n")
    assert "SyntaxError" in run_in(tmp_path, "run", "class", "--course", ".")
    assert {key: entry["status"] for key, entry in entries(tmp_path).items()} == {
        ("a", "week2"): "graded",
        ("c", "week2"): "graded",
        **{(student, "week3"): "held" for student in "bcd"},
    }
    assert "Held" in run_in(tmp_path, "check", "class/b.py")
    assert "SyntaxError" in run_in(tmp_path, "run", "class", "--assignment", "week3", "--out", "none", status=1)
    assert not (tmp_path / "none").exists()


def test_views_outlast_a_run_without_the_option_and_follow_their_files(tmp_path):
    run_in(write_files(tmp_path, {"class/a.py": RIGHT, "class/b.py": RIGHT}), "run", "class", "--with-notebook")
    run_in(write_files(tmp_path, {"class/b.py": f"{WRONG}# Rewritten"}), "run", "class")
    views = [(tmp_path / "reports" / entry["notebook_page"]).read_text() for entry in entries(tmp_path).values()]
    assert [("propagate" in view, "Rewritten" in view) for view in views] == [(True, False), (True, True)]


def test_two_sections_and_a_renamed_file(tmp_path):
    write_files(tmp_path, {"monday/smith.py": RIGHT, "friday/smith.py": WRONG})
    run_in(tmp_path, "run", "monday")
    assert "--replace" in run_in(tmp_path, "run", "friday", status=1)
    run_in(tmp_path, "run", "monday", "friday")
    (tmp_path / "friday/smith.py").rename(tmp_path / "friday/jsmith.py")
    run_in(tmp_path, "run", "friday", "--drop", "friday/smith.py")
    assert {key[0]: entry["score"] for key, entry in entries(tmp_path).items()} == {
        "monday/smith.py": 100,
        "jsmith": 88,
    }
    assert len(list((tmp_path / "reports/students").iterdir())) == 2
