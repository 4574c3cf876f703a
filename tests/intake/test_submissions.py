import stat
import zipfile
from datetime import UTC, datetime

import pytest

from grader.intake import contents
from grader.intake.contents import read_submission, source_of
from grader.intake.submissions import find_submissions, one_submission
from grader.model.errors import Unreadable, UserError
from tests.support.downloads import RIGHT, zipped
from tests.support.making import graded_by, lost, solution, write_files

WEEKS = ["week2", "week3"]
CANVAS = {
    "astudent_101_9001_work.ipynb": "a",
    "astudent_101_9002_helpers-1.py": "h",
    "bstüdent_LATE_102_9003_my_12_34_work.zip": zipped({"deep/work.py": "b"}),
    "छात्र_103_text.html": "<html>",
    "LATE_anon_aB3dE_9004_work.py": "d",
}
MOODLE = {
    "Student A_501_assignsubmission_file/work.ipynb": "a",
    "Student A_501_assignsubmission_file/lib/helpers.py": "h",
    "Student A_501_assignsubmission_onlinetext/onlinetext.html": "<html>",
    "Student A_502_assignsubmission_file_/work.py": "b",
    "Stüdent C_503_assignsubmission_file_my_work.py": "c",
}


def found(*paths, **options):
    return {submission.student: submission for submission in find_submissions(paths, WEEKS, **options)}


def files_of(submission):
    return {name: content.decode() for name, content in read_submission(submission).items()}


@pytest.fixture(params=["zip", "unpacked", "zipped again"])
def download(request, tmp_path):
    def download(files):
        if request.param == "unpacked":
            return write_files(tmp_path / "submissions", files)
        if request.param == "zipped again":
            files = {f"submissions/{name}": data for name, data in files.items()} | {"__MACOSX/._x": ""}
        return write_files(tmp_path, {"submissions.zip": zipped(files)}) / "submissions.zip"

    return download


def test_canvas(download):
    students = found(download(CANVAS))
    assert {(s.student, s.lms_id, s.marked_late) for s in students.values()} == {
        ("astudent_101", "101", False),
        ("bstüdent_102", "102", True),
        ("छात्र_103", "103", False),
        ("anon_aB3dE", "aB3dE", True),
    }
    assert files_of(students["astudent_101"]) == {"astudent_101/work.ipynb": "a", "astudent_101/helpers.py": "h"}
    (name,) = files_of(students["bstüdent_102"])
    assert source_of(name, students["bstüdent_102"]).endswith("bstüdent_LATE_102_9003_my_12_34_work.zip/deep/work.py")


def test_moodle(download):
    assert {name: files_of(submission) for name, submission in found(download(MOODLE)).items()} == {
        "Student A_501": {"Student A_501/work.ipynb": "a", "Student A_501/lib/helpers.py": "h"},
        "Student A_502": {"Student A_502/work.py": "b"},
        "Stüdent C_503": {"Stüdent C_503/my_work.py": "c"},
    }


@pytest.mark.parametrize(
    ("names", "counting"),
    [
        (["a_11_5_work.py", "a_11_10_work.py"], ["a_11_10_work.py"]),
        (["a_11_5_work.ipynb", "a_11_10_work-1.ipynb"], ["a_11_10_work-1.ipynb"]),
        (["a_11_5_first.py", "a_LATE_11_10_second.py"], ["a_LATE_11_10_second.py"]),
        (["a_11_5_week-2.py", "a_11_6_week-3.py"], ["a_11_5_week-2.py", "a_11_6_week-3.py"]),
    ],
)
def test_the_latest_canvas_attempt_counts(tmp_path, names, counting):
    (submission,) = found(write_files(tmp_path, {name: name for name in names})).values()
    assert sorted(files_of(submission).values()) == counting


@pytest.mark.parametrize("pattern", ["cs_229_2027_s{}.py", "hw_2_100{}_work.py", "s{}_2027_01_15.py"])
def test_a_class_that_only_looks_like_canvas(tmp_path, pattern):
    names = [pattern.format(number) for number in range(5)]
    assert list(found(write_files(tmp_path, dict.fromkeys(names, "")))) == [name[:-3] for name in names]


def test_a_students_zip_or_timestamp_does_not_change_how_the_class_is_read(tmp_path):
    files = {"a.zip": zipped(CANVAS), "b/week2/timestamp.txt": "2020-01-01", "b/work.py": "", "c/work.py": ""}
    assert {(s.student, s.lms) for s in found(write_files(tmp_path, files)).values()} == {(n, "") for n in "abc"}


def test_nbgrader(tmp_path):
    files = {"a/week2/timestamp.txt": "2027-01-02 06:00:57.340971 UTC", "b/ps1/timestamp.txt": "2027-01-02 06:00 CST"}
    root = write_files(tmp_path / "submitted", files | {"a/week2/w.py": "", "b/ps1/w.py": "", "c/week3/w.py": ""})
    time = datetime(2027, 1, 2, 6, 0, 57, 340971, UTC)
    assert [(s.student, s.group, s.submitted) for s in found(root).values()] == [
        ("a", "week2", time),
        ("b", "", None),
        ("c", "week3", None),
    ]
    assert list(found(root, only="week2")) == ["a"]
    for part in ("a", "a/week2", "a/week2/w.py"):
        assert [(s.student, s.submitted) for s in found(root / part).values()] == [("a", time)]
    write_files(root, {"b/ps2/w.py": ""})
    with pytest.raises(UserError, match="several assignments"):
        found(root / "b", only="week2")


def test_limits_are_for_each_student_and_a_download_is_opened_once(tmp_path, monkeypatch):
    monkeypatch.setattr(contents, "MAX_UNPACKED", 100)
    monkeypatch.setattr(contents, "MAX_MEMBERS", 5)
    files = {f"s_{n}_{n}_work.py": "x" * (101 if n == 7 else 100) for n in range(1, 300)}
    path = write_files(tmp_path, {"all.zip": zipped(files)}) / "all.zip"
    opened, real = [], zipfile.ZipFile
    monkeypatch.setattr(zipfile, "ZipFile", lambda file: opened.append(file) or real(file))
    students = found(path)
    with pytest.raises(Unreadable, match="limit"):
        files_of(students.pop("s_7"))
    assert sum(len(files_of(submission)) for submission in students.values()) == 298
    assert len(opened) == 1


def test_a_stray_file_in_a_download_is_not_dropped(tmp_path):
    files = CANVAS | {"emailed.py": "e"}
    assert "emailed" in found(write_files(tmp_path / "unpacked", files))
    with pytest.raises(UserError, match=r"emailed\.py"):
        found(write_files(tmp_path, {"all.zip": zipped(files)}) / "all.zip")


def test_folders_zips_and_clutter(tmp_path):
    clutter = {".ipynb_checkpoints/w-checkpoint.ipynb": "old", "__MACOSX/._w.py": "", "data.h5": ""}
    nested = zipped(clutter | {"inner.zip": zipped({"dir\\w.py": "b", "../../up.py": "u"})})
    write_files(tmp_path / "a", clutter | {"src/w.py": "a"})
    students = found(write_files(tmp_path, {"b.zip": nested, ".DS_Store": "", "week3/c.py": "c"}))
    assert {name: files_of(submission) for name, submission in students.items()} == {
        "a": {"a/src/w.py": "a"},
        "b": {"b.zip/inner.zip/dir/w.py": "b", "b.zip/inner.zip/up.py": "u"},
        "c": {"week3/c.py": "c"},
    }


def test_links_lead_nowhere(tmp_path):
    root = write_files(tmp_path / "class", {"a/w.py": "a", "b/own.py": "b"})
    (root / "b" / "copy.py").symlink_to(root / "a" / "w.py")
    (root / "b" / "folder").symlink_to(root / "a")
    (root / "c").symlink_to(root / "a")
    with zipfile.ZipFile(root / "d.zip", "w") as archive:
        link = zipfile.ZipInfo("w.py")
        link.external_attr = (stat.S_IFLNK | 0o777) << 16
        archive.writestr(link, "../a/w.py")
    students = found(root)
    assert files_of(students["b"]) == {"b/own.py": "b"}
    assert files_of(students["d"]) == {}
    with pytest.raises(Unreadable, match="link"):
        files_of(students["c"])


def nested(depth):
    return zipped({"in.zip": nested(depth - 1)} if depth > 1 else {"w.py": ""})


@pytest.mark.parametrize(
    ("limit", "content", "cause"),
    [
        ({"MAX_FILE": 1000}, zipped({"w.py": " " * 1001}), "limit for one file"),
        ({"MAX_UNPACKED": 1000}, zipped({"a.py": " " * 600, "b.py": " " * 600}), "come to more"),
        ({"MAX_MEMBERS": 3}, zipped(dict.fromkeys("abcd", "")), "more than 3 files"),
        ({}, nested(5), "zips inside zips"),
        ({}, zipped({"w.py": RIGHT})[:-30], "damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_past_a_limit(tmp_path, monkeypatch, limit, content, cause):
    for name, value in limit.items():
        monkeypatch.setattr(contents, name, value)
    with pytest.raises(Unreadable, match=cause):
        files_of(one_submission(write_files(tmp_path, {"a.zip": content}) / "a.zip"))


def test_colliding_names_stay_apart(tmp_path):
    write_files(tmp_path, dict.fromkeys(["one/a.py", "one/a.ipynb", "one/b.py", "two/b.py"], ""))
    assert len(found(tmp_path / "one", tmp_path / "two", tmp_path / "one" / "a.py")) == 4


def test_a_module_that_canvas_renamed_still_imports(tmp_path, grader):
    work = solution(2, "s = 1.0 / (1.0 + np.exp(-z))", "s = squash(z)", before="from helpers import squash")
    helpers = "import numpy as np\ndef squash(z):\n    return 1 / (1 + np.exp(-z))\n"
    (submission,) = found(write_files(tmp_path, {"a_11_5_work-2.py": work, "a_11_6_helpers-2.py": helpers})).values()
    (result,) = graded_by(grader, read_submission(submission))
    assert lost(result) == set()
    assert source_of(result.source, submission) == "a_11_5_work-2.py"
