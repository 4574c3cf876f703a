import csv
import io
import re

import pytest

from grader.errors import Refusal
from grader.gradebook.export import fill
from grader.gradebook.merge import with_roster
from grader.gradebook.roster import read_roster
from grader.results import Person, Result
from tests.downloads import GRADEBOOK, WORKSHEET

ROSTER = 'Name,ID,Email\n"A, Student",101,sa@example.org\nStüdent B,102,sb@example.org\n'


def rows_of(text, separator=","):
    return list(csv.reader(io.StringIO(text, newline=""), delimiter=separator))


def separated(text, separator):
    out = io.StringIO()
    rows = [[re.sub(r"^(\d+)\.(\d+)$", r"\1,\2", cell) for cell in row] for row in rows_of(text)]
    csv.writer(out, delimiter=separator).writerows(rows)
    return out.getvalue()


# How a file is saved: a change to its text, its encoding and its separator.
SAVED = {
    "clean": (str, "utf-8", ","),
    "BOM": (str, "utf-8-sig", ","),
    "Windows": (lambda text: text.replace("\n", "\r\n"), "cp1252", ","),
    "semicolons and decimal commas": (lambda text: separated(text, ";"), "utf-8", ";"),
    "Unicode text": (lambda text: separated(text, "\t"), "utf-16", "\t"),
    "capital headings": (lambda text: re.sub(".*", lambda line: line[0].upper(), text, count=1), "utf-8", ","),
    "empty rows": (lambda text: "\n" + text.replace("\n", "\n,,\n\n"), "utf-8", ","),
    "title": (lambda text: "Marks; spring, 2027\n\n" + text, "utf-8", ","),
}


def saved(tmp_path, text, encoding="utf-8"):
    (tmp_path / "sheet.csv").write_bytes(text.encode(encoding))
    return read_roster(tmp_path / "sheet.csv")


def marked(student, score=87.5, **fields):
    status = "error" if score is None else "graded"
    return Result(student=student, assignment="week2", status=status, score=score, max_score=100, **fields)


@pytest.mark.parametrize("way", SAVED)
def test_a_roster_however_it_was_saved(tmp_path, way):
    change, encoding, _ = SAVED[way]
    assert list(saved(tmp_path, change(ROSTER), encoding).people.values()) == [
        Person("A, Student", ["101", "sa@example.org"]),
        Person("Stüdent B", ["102", "sb@example.org"]),
    ]


@pytest.mark.parametrize("way", SAVED)
@pytest.mark.parametrize(
    ("lms", "text", "lms_id", "grade"),
    [("canvas", GRADEBOOK, "102", "17.50"), ("moodle", WORKSHEET, "502", "43.75")],
    ids=["canvas", "moodle"],
)
def test_one_cell_of_a_gradebook_changes_however_it_was_saved(tmp_path, way, lms, text, lms_id, grade):
    change, encoding, separator = SAVED[way]
    results = [marked("b", name="Student B", lms=lms, lms_id=lms_id), marked("sc", None), marked("stranger")]
    filled = fill(lms, saved(tmp_path, change(text), encoding), results, "week2", None)
    expected = rows_of(change(text), separator)
    next(row for row in expected if lms_id in "".join(row[:2]))[4] = grade.replace(
        ".", "." if separator == "," else ","
    )
    assert rows_of(filled.content.decode(encoding), separator) == expected
    assert [len(names) for names in filled.left.values()] == [1, 3, 1]
    assert list(filled.left)[1:] == ["No mark (missing)", "No mark (error)"]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("20.00", '"1,000"', "row 2.*'1,000'"),
        ("20.00", "0.00", "row 2"),
        ("    Points Possible,,,,20.00,10.00,(read only)\n", "", "Points Possible"),
        ("Week 21", "Week 2 quiz", "could be .* --column"),
        ("Week 2:", "Cats:", "no column for 'week2'.*Cats"),
        (",103,", ",102,", "row 5.*row 4"),
        (",103,", ",1.03E+12,", "row 5.*rounded"),
        ('"C, Student",103,sc,Two,,,', "C, Student,103,sc,Two,,,5", "row 5.*more cells"),
        (",101,", ",901,", "Nobody"),
        (GRADEBOOK, WORKSHEET, "not a Canvas gradebook"),
        (GRADEBOOK, "", "empty"),
        (GRADEBOOK, "PK\x03\x04", "workbook"),
        (GRADEBOOK, "a,b\n1,2\n", "no column called"),
    ],
    ids=lambda value: value[:20],
)
def test_a_doubtful_gradebook_is_refused(tmp_path, old, new, cause):
    results = [marked("a", name="astudent", lms="canvas", lms_id="101")]
    with pytest.raises(Refusal, match=cause):
        fill("canvas", saved(tmp_path, GRADEBOOK.replace(old, new)), results, "week2", None)


def test_excused_doubled_and_hand_graded_cells_stay(tmp_path):
    text = GRADEBOOK.replace("sa,One,,", "sa,One,EX,").replace("sc,Two,,", "sc,Two,12,")
    results = [marked("sa"), marked("sb"), marked("102", 50), marked("sc", None)]
    assert fill("canvas", saved(tmp_path, text), results, "week2", None).content.decode() == text


def test_a_worksheet_in_another_language(tmp_path):
    text = 'ID,Vollständiger Name,E-Mail-Adresse,Status,Bewertung,Bestwertung\nTeilnehmer/in501,Student A,,,,"10,00"\n'
    results = [marked("a", name="Student A", lms="moodle", lms_id="501")]
    with pytest.raises(Refusal, match="--column"):
        fill("moodle", saved(tmp_path, text), results, "week2", None)
    assert '"8,75","10,00"' in fill("moodle", saved(tmp_path, text), results, "week2", "bewertung").content.decode()


def test_a_moodle_team_is_not_the_participant_with_its_number(tmp_path):
    with pytest.raises(Refusal, match="Nobody"):
        fill("moodle", saved(tmp_path, WORKSHEET), [marked("t", name="Team 1", lms="moodle", lms_id="501")], "w", None)


@pytest.mark.parametrize(
    ("student", "name"),
    [("7", "Ana Bé"), ("AB", "Ana Bé"), ("be_ana", "Ana Bé"), ("di-li", "Di Li"), ("li-di", "Li Di"), ("same", "")],
)
def test_who_a_file_belongs_to(student, name):
    roster = [Person("Ana Bé", ["007", "ab@example.org"]), *map(Person, ["Di Li", "Li Di", "Same", "Same"])]
    (result, *missing), strangers = with_roster([marked(student)], roster)
    assert (result.name, strangers) == (name, [] if name else [student])
    assert len({entry.student for entry in missing}) == 5 - bool(name)
