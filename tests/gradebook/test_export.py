"""Reading each LMS's gradebook, and writing the file that it imports."""

import csv
import io
import re
from datetime import UTC, datetime

import pytest

from grader.gradebook.export import fill
from grader.model.entries import Lateness, Person
from grader.model.errors import UserError
from tests.support.downloads import (
    BLACKBOARD,
    BRIGHTSPACE,
    GRADEBOOK,
    WORKSHEET,
    exported,
    handed_in,
    marked,
    rows_of,
    saved,
)

ROSTER = 'Name,ID,Email\n"A, Student",101,sa@example.org\nStüdent B,102,sb@example.org\n'
ANN = handed_in("canvas", "astudent", "101", title="Cats or not")


def separated(text, separator):
    out = io.StringIO()
    rows = [[re.sub(r"^(\d+)\.(\d+)$", r"\1,\2", cell) for cell in row] for row in rows_of(text)]
    csv.writer(out, delimiter=separator).writerows(rows)
    return out.getvalue()


# How a file is saved: a change to its text, and its encoding.
SAVED = {
    "clean": (str, "utf-8"),
    "BOM": (str, "utf-8-sig"),
    "Windows": (lambda text: text.replace("\n", "\r\n"), "cp1252"),
    "semicolons and decimal commas": (lambda text: separated(text, ";"), "utf-8"),
    "Unicode text": (lambda text: separated(text, "\t"), "utf-16"),
    "capital headings": (lambda text: re.sub(".*", lambda line: line[0].upper(), text, count=1), "utf-8"),
    "empty rows": (lambda text: "\n" + text.replace("\n", "\n,,\n\n"), "utf-8"),
    "title": (lambda text: "Marks; spring, 2027\n\n" + text, "utf-8"),
}
UPLOADS = {
    "canvas": (
        GRADEBOOK,
        handed_in("canvas", "bstüdent", "102"),
        'Student,ID,SIS Login ID,Section,Week 2 (881)\n    Points Possible,,,,20.00\n"B, Stüdent",102,sb,One,17.50\n',
    ),
    "moodle": (
        WORKSHEET,
        handed_in("moodle", "Stüdent B", "502"),
        "Identifier,Full name,Grade,Last modified (grade)\nParticipant 502,Stüdent B,43.75,NOW\n",
    ),
    "blackboard": (
        BLACKBOARD,
        marked("s_b", lms="blackboard", lms_id="s_b"),
        '"Username","Week 2 [Total Pts: 20 Score] |409"\n"s_b","17.50"\n',
    ),
    "brightspace": (
        BRIGHTSPACE,
        handed_in("brightspace", "Stüdent B", "20001"),  # This id is not the gradebook's 20001.
        "OrgDefinedId,Username,Week 2 Points Grade <Numeric MaxPoints:20 Weight:5>,End-of-Line Indicator\n"
        "#20002,#sb,17.50,#\n",
    ),
}


@pytest.mark.parametrize("way", SAVED)
def test_a_roster_however_it_was_saved(tmp_path, way):
    change, encoding = SAVED[way]
    assert list(saved(tmp_path, change(ROSTER), encoding).people.values()) == [
        Person("A, Student", ["101", "sa@example.org"]),
        Person("Stüdent B", ["102", "sb@example.org"]),
    ]


@pytest.mark.parametrize("way", SAVED)
@pytest.mark.parametrize("lms", UPLOADS)
def test_an_upload_has_one_column_and_the_marked_rows_however_the_gradebook_was_saved(tmp_path, way, lms):
    (change, encoding), (text, entry, expected) = SAVED[way], UPLOADS[lms]
    filled = fill(lms, saved(tmp_path, change(text), encoding), [entry, marked("sc", None), marked("x")], "week2")
    upload = re.sub(r"\d{4}-\S+", "NOW", filled.content.decode()).replace('"20,00"', "20.00")
    assert upload.lower().splitlines() == expected.lower().splitlines()
    assert next(iter(filled.skipped.values())) == ["x"]
    assert (len(filled.skipped["No mark (error)"]), filled.changed) == (1, [])


@pytest.mark.parametrize(
    ("headings", "column", "chosen"),
    [
        (["Week 2 Quiz (1)", "Cats or not (2)"], None, "Cats or not (2)"),
        (["WEEK 2 (1)", "Week 2.1 (2)"], None, "WEEK 2 (1)"),
        (["Week 2 Quiz (1)", "Lab (2)"], "lab", "Lab (2)"),
        (["Lab (1)", "Lab (2)"], "Lab (2)", "Lab (2)"),
        (["Week 2 Attendance (1)", "Cats or not: quiz (2)"], None, None),
        (["Week 2 (1)", "Cats or not (2)"], None, None),
        (["Lab (1)", "Lab (2)"], "Lab", None),
        (["Lab one (1)", "Quiz (2)"], "Lab", None),
        (["Lab (1)", "Quiz (2)"], "ID", None),
    ],
)
def test_only_an_exact_name_or_title_chooses_the_column(tmp_path, headings, column, chosen):
    book = saved(tmp_path, f"Student,ID,Section,{','.join(headings)}\nPoints Possible,,,10,10\nA,101,S,,\n")
    if chosen:
        assert fill("canvas", book, [ANN], "week2", column).heading == chosen
    else:
        with pytest.raises(UserError, match="--column") as error:
            fill("canvas", book, [ANN], "week2", column)
        assert all(heading in str(error.value) for heading in headings)


@pytest.mark.parametrize(
    ("lms", "old", "new", "cause"),
    [
        ("canvas", "20.00", '"1,000"', "row 2.*'1,000'"),
        ("canvas", "20.00", "0.00", "row 2"),
        ("canvas", "    Points Possible,,,,20.00,10.00,(read only)\n", "", "Points Possible"),
        ("canvas", ",103,", ",102,", "row 5.*row 4"),
        ("canvas", ",103,", ",1.03E+12,", "row 5.*rounded"),
        ("canvas", '"C, Student",103,sc,Two,,,', "C, Student,103,sc,Two,,,5", "row 5.*more cells"),
        ("canvas", ",102,", ",902,", "Nobody"),
        ("canvas", "sb,One,,", "sb,One,EX,", "no mark to export.*Excused"),
        ("canvas", GRADEBOOK, WORKSHEET, "not a Canvas gradebook"),
        ("canvas", GRADEBOOK, "", "empty"),
        ("canvas", GRADEBOOK, "PK\x03\x04", "workbook"),
        ("canvas", GRADEBOOK, "a,b\n1,2\n", "no column called"),
        ("moodle", "Maximum Grade", "Scale", "scale"),
        ("moodle", "late,,50.00,Yes", "late,,50.00,No", "Locked"),
        ("moodle", "Submitted for grading - 1 day 1 hour late", "Draft (not submitted)", "Not submitted"),
        ("moodle", "Stüdent B", "Stüdent Z", "Nobody"),
        ("blackboard", " |409", "", "no column for"),
        ("blackboard", "20 Score", "20 Percentage", "--out-of"),
        ("blackboard", '"sc"', '"s_b"', "row 4.*row 3"),
        ("brightspace", " <Numeric MaxPoints:20 Weight:5>", "", "--out-of"),
        ("brightspace", "Last Name,First Name", "Campus,Year", "first and last names"),
        ("brightspace", "C,Student", "B,Stüdent", "Nobody"),
        ("brightspace", "#20003", "2.0003E+12", "rounded"),
    ],
    ids=lambda value: value[:20],
)
def test_a_doubtful_gradebook_is_refused(tmp_path, lms, old, new, cause):
    text, entry, _ = UPLOADS[lms]
    assert old in text
    with pytest.raises(UserError, match=cause):
        fill(lms, saved(tmp_path, text.replace(old, new)), [entry], "week2")


def test_the_points_can_be_given_and_a_grade_never_passes_them(tmp_path):
    text = BRIGHTSPACE.replace(" <Numeric MaxPoints:20 Weight:5>", "")
    assert exported(tmp_path, "brightspace", text, [marked("sa", 100)], out_of=3.338) == {"#sa": 3.33}


def test_excused_doubled_and_hand_graded_cells_are_not_sent_and_changed_ones_are_counted(tmp_path):
    text = GRADEBOOK.replace("sa,One,,", "sa,One,17.5,").replace("sc,Two,,", "sc,Two,12,")
    text = text.replace("sd,Two,,", "sd,Two,3,").replace("se,Two,,", "se,Two,EX,")
    entries = [marked("sa"), marked("sb"), marked("102", 50), marked("sc", None), marked("sd"), marked("se")]
    assert exported(tmp_path, "canvas", text, entries) == {"101": 17.5, "104": 17.5}
    assert fill("canvas", saved(tmp_path, text), entries, "week2").changed == ["D, Student"]


def test_canvas_gets_its_student_columns_in_its_own_order(tmp_path):
    text = "ID,LastName,FirstName,Notes,Week 2 (1)\n,,,,Manual Posting\n,Points Possible,,,10\n101.0,A,Student,x,\n"
    assert rows_of(fill("canvas", saved(tmp_path, text), [ANN], "week2").content.decode())[::2] == [
        ["LastName", "FirstName", "ID", "Section", "Week 2 (1)"],
        ["A", "Student", "101", "", "8.75"],
    ]


def test_a_late_penalty_goes_to_canvas_only_once_its_own_policy_is_ruled_out(tmp_path):
    late = [marked("sa", 50, lateness=Lateness(1, 10, "Late"))]
    with pytest.raises(UserError, match="canvas_late_policy"):
        exported(tmp_path, "canvas", GRADEBOOK, late)
    assert exported(tmp_path, "canvas", GRADEBOOK, late, canvas_late_policy=False) == {"101": 10}


def test_a_regrade_is_newer_than_moodles_record(tmp_path):
    text = WORKSHEET.replace('AM",-,"Good', 'AM","Monday, 2 March 2020, 9:00 AM","Good')
    before = datetime.now(UTC).replace(microsecond=0)
    _, row = rows_of(fill("moodle", saved(tmp_path, text), [UPLOADS["moodle"][1]], "week2").content.decode())
    assert before <= datetime.fromisoformat(row[-1]) <= datetime.now(UTC)


def test_a_worksheet_in_another_language(tmp_path):
    text = "ID,Vollständiger Name,Status,Bewertung,Bestwertung,Zuletzt geändert (Abgabe),Zuletzt geändert (Bewertung)\n"
    book = saved(tmp_path, text + 'Teilnehmer/in501,Student A,,,"10,00",-,-\n')
    entries = [handed_in("moodle", "Student A", "501")]
    with pytest.raises(UserError, match="--column"):
        fill("moodle", book, entries, "week2")
    heading, row = rows_of(fill("moodle", book, entries, "week2", "bewertung").content.decode())
    assert (heading, row[:2]) == (["ID", "Bewertung", "Zuletzt geändert (Bewertung)"], ["Teilnehmer/in501", "8,75"])
