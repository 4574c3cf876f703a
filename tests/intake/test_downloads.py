"""What each LMS's download says of who handed in what, and when."""

from datetime import datetime

import pytest

from grader.model.errors import UserError
from tests.intake.test_submissions import download, files_of, found  # noqa: F401
from tests.support.downloads import BLACKBOARD, BRIGHTSPACE, RIGHT, WRONG, finalised, handed_in, rows_of, run_in, zipped
from tests.support.making import write_files

DUE = 'timezone = "America/Toronto"\n{}\n[week2]\ndue = 2027-01-15 23:59:00\nlate_penalty_per_day = 10\n'
ATTEMPT = "Week_2_{}_attempt_2027-01-{}-20-01-02"
RECEIPT = "Name: {}\nAssignment: Week_2\nDate Submitted: Friday, January 15, 2027 8:01:02 PM EST\n"
FROM_BLACKBOARD = {
    ATTEMPT.format("sa", 15) + ".txt": RECEIPT.format("Student A (sa)"),
    ATTEMPT.format("sa", 15) + "_first.py": "old",
    ATTEMPT.format("sa", 16) + ".txt": RECEIPT.format("Student A (sa)"),
    ATTEMPT.format("sa", 16) + "_work.py": WRONG,
    ATTEMPT.format("s_b", 15) + "_w_sa_attempt_2027-01-20-20-01-02_w.py": RIGHT,
}
FROM_BRIGHTSPACE = {
    "11-80 - Student A - Jan 15, 2027 111 PM/first.py": "old",
    "11-80 - Student A - Jan 16, 2027 801 PM/work.py": WRONG,
    "12-80 - B, Stüdent (20002) - Jan 15, 2027 111 PM - week 2 - final.py": RIGHT,
    "index.html": "<html>",
}


def test_blackboard(download):  # noqa: F811
    students = found(download(FROM_BLACKBOARD))
    assert {name: (s.name, s.submitted, s.submitted_zone) for name, s in students.items()} == {
        "sa": ("Student A", datetime(2027, 1, 16, 20, 1, 2), "EST"),
        "s_b": ("", datetime(2027, 1, 15, 20, 1, 2), ""),
    }
    assert files_of(students["sa"]) == {"sa/work.py": WRONG}


def test_brightspace(download):  # noqa: F811
    students = found(download(FROM_BRIGHTSPACE))
    assert {name: (s.ids, s.submitted, files_of(s)) for name, s in students.items()} == {
        "Student A_11": ((), datetime(2027, 1, 16, 20, 1), {"Student A_11/work.py": WRONG}),
        "B, Stüdent_12": (("20002",), datetime(2027, 1, 15, 13, 11), {"B, Stüdent_12/week 2 - final.py": RIGHT}),
    }


def test_attempts_whose_order_cannot_be_read_are_refused(download):  # noqa: F811
    with pytest.raises(UserError, match="latest"):
        found(download({f"11-80 - A - {day} janv. 2027 2001/w.py": "" for day in (9, 10)}))


@pytest.mark.parametrize(
    ("lms", "files", "book"),
    [("blackboard", FROM_BLACKBOARD, BLACKBOARD), ("brightspace", FROM_BRIGHTSPACE, BRIGHTSPACE)],
    ids=["blackboard", "brightspace"],
)
def test_from_download_to_upload(tmp_path, lms, files, book):
    run_in(tmp_path, "init", ".")
    write_files(tmp_path, {"all.zip": zipped(files), "book.csv": book, "marks.toml": DUE.format("")})
    assert "1 missing" in run_in(tmp_path, "run", "all.zip", "--roster", "book.csv")
    assert "changes 0 cells" in run_in(tmp_path, "export", lms, "reports", "--gradebook", "book.csv", "--out", "up.csv")
    grades = [row[1 if lms == "blackboard" else 2] for row in rows_of((tmp_path / "up.csv").read_text())[1:]]
    assert grades == ["15.60", "20.00"]


@pytest.mark.parametrize(
    ("names", "ids"),
    [
        (["team_1_101_9001_w.py", "team_2_102_9002_w.py"], {"team_1": "101", "team_2": "102"}),
        (["team_2_LATE_102_9002_w.py", "team_3_103_text.html"], {"team_2": "102", "team_3": "103"}),
        (["lab_2027_102_9002_w.py", "lee_101_9001_w.py"], {"lab_2027": "102", "lee": "101"}),
        (["lee_101_9001_20067930_w.py", "ray_102_9002_20067931_w.py"], {"lee": "101", "ray": "102"}),
        (["lee_11_9001_2027_w.py", "ray_12_9002_w.py"], {"lee": "11", "ray": "12"}),
    ],
)
def test_a_number_in_a_canvas_groups_name_or_in_a_files(download, names, ids):  # noqa: F811
    assert {s.name: s.lms_id for s in found(download(dict.fromkeys(names, ""))).values()} == ids


def test_moodles_default_group(download):  # noqa: F811
    files = {"Team A_11_assignsubmission_file/w.py": "", "Default group_assignsubmission_file/w.py": ""}
    assert {name: s.lms_id for name, s in found(download(files)).items()} == {"Team A_11": "11", "Default group": ""}


def test_a_zip_that_does_not_say_its_names_are_utf8(tmp_path):
    content = zipped({"Jos##_504_assignsubmission_file/w.py": ""}).replace(b"Jos##", "José".encode())
    assert list(found(write_files(tmp_path, {"all.zip": content}) / "all.zip")) == ["José_504"]


EXTENDED = "Extension granted until: Wednesday, 20 January 2027, 11:59 PM"
ZONE = 'lms_timezone = "America/Toronto"'


@pytest.mark.parametrize(
    ("status", "time", "top", "own", "score"),
    [
        ("", "15 January 2027, 11:59 PM", "", "", 100),
        ("1 day 1 hour late", "17 January 2027, 1:00 AM", "", "", 80),
        ("1 day late", "16 January 2027, 11:59 PM", "", "", 90),
        ("1 day late", "17 January 2027, 12:20 AM", "", "", 80),
        ("30 secs late", "15 January 2027, 11:59 PM", "", "", 100),
        # Downloaded in another zone.
        ("", "16 January 2027, 5:00 AM", "", "", 100),
        ("2 hours 5 mins late", "15 January 2027, 11:04 PM", "", "", 90),
        ("22 hours late", "17 January 2027, 3:59 AM", "", "", 90),
        ("", "16 January 2027, 5:00 AM", ZONE, "", 90),
        # More time, given in Moodle or here.
        (EXTENDED, "18 January 2027, 9:00 AM", "", "", 100),
        (EXTENDED, "18 January 2027, 9:00 AM", ZONE, "", 100),
        (f"9 hours 1 min late - {EXTENDED}", "21 January 2027, 9:00 AM", "", "", 90),
        (f"9 hours 1 min late - {EXTENDED}", "21 January 2027, 9:00 AM", "", "due = 2027-01-21", 100),
        ("2 days 9 hours late", "18 January 2027, 9:00 AM", "", "due = 2027-01-17", 90),
        ("2 days 9 hours late", "18 January 2027, 9:00 AM", "", "due = 2027-01-18", 100),
        ("2 hours early", "18 January 2027, 9:00 AM", "", "", 100),
        # Moodle may have no due date at all.
        ("", "18 January 2027, 9:00 AM", "", "", None),
        ("", "18 January 2027, 9:00 AM", "", "accept = true", None),
        ("", "18 January 2027, 9:00 AM", "", "submitted = 2027-01-18 09:00:00", 70),
        ("", "18 January 2027, 9:00 AM", ZONE, "", 70),
    ],
)
def test_moodles_status_decides_lateness(tmp_path, status, time, top, own, score):
    roster = "Identifier,Full name,Status,Grade,Last modified (submission)\n"
    roster += f'Participant 5,Ann,"Submitted for grading - {status} -  - ",,"{time}"\n'
    marks, work = f"{DUE.format(top)}[week2.students.5]\n{own}", handed_in("moodle", "Ann", "5", 100)
    first = finalised(tmp_path, work, marks=marks, roster=roster)
    assert (first.submissions[0].score, first.submissions[0].status) == (score, "graded" if score else "held")
    assert finalised(tmp_path, work, marks=marks, earlier=first).submissions == first.submissions


@pytest.mark.parametrize(
    ("zone", "top", "score"),
    [("EST", "", 90), ("UTC", "", 100), ("CET", "", None), ("CET", 'lms_timezone = "Europe/Paris"', 100)],
)
def test_a_blackboard_receipt_in_another_zone(tmp_path, zone, top, score):
    work = handed_in("blackboard", "Ann", "a", 100, submitted=datetime(2027, 1, 16, 3, 0), submitted_zone=zone)
    assert finalised(tmp_path, work, marks=DUE.format(top)).submissions[0].score == score


@pytest.mark.parametrize(("choice", "score"), [("true", 100), ("false", 90)])
def test_only_one_late_policy_applies_in_canvas(tmp_path, choice, score):
    work = handed_in("canvas", "a", "1", 100, marked_late=True)
    assert finalised(tmp_path, work, marks=DUE.format(f"canvas_late_policy = {choice}")).submissions[0].score == score


def test_one_blackboard_file_with_no_receipt_is_not_taken_for_another_username(tmp_path):
    name = ATTEMPT.format("b_ray", 15) + "_w.py"
    assert [s.lms_id for s in found(write_files(tmp_path, {name: ""}) / name).values()] == [""]
