"""Reads the people in a roster, which may be an LMS's gradebook or a plain list."""

import re
from collections import Counter
from pathlib import Path

from msgspec import Struct

from grader.gradebook.names import squashed
from grader.gradebook.sheet import Sheet, read_sheet
from grader.model.entries import Person
from grader.model.errors import UserError
from grader.model.text import some

_NAME = ["fullname", "name", "studentname", "student"]
_FIRST = ["firstname", "givenname", "forename", "first"]
_LAST = ["lastname", "surname", "familyname", "last"]
_IDS = """
    id studentid userid canvasid idnumber studentnumber sisuserid sisloginid login loginid username netid
    email emailaddress orgdefinedid canvasuserid
""".split()  # noqa: SIM905
_PARTICIPANT = re.compile(r"(\D{3,}?) ?(\d+)")
_TEAM = ["team", "teamname", "groupname", "group"]
_ROW_IDS = {"canvas": ["id"], "blackboard": ["username"], "brightspace": ["orgdefinedid", "username"]}
CANVAS_STUDENT_COLUMNS = ["Student", "LastName", "FirstName", "ID"]
CANVAS_STUDENT_COLUMNS += ["SIS User ID", "SIS Login ID", "Integration ID", "Root Account", "Section"]


class Roster(Struct, frozen=True):
    sheet: Sheet
    lms: str
    people: dict[int, Person]  # By row.

    def doubt(self) -> str:
        """A warning about anything that may have been misread, or an empty string."""
        sheet, warnings = self.sheet, []
        if self.lms == "moodle" and not sheet.columns(["identifier"]):
            effect = "its drafts, times, extensions and teams are not recognised"
            warnings.append(f"{sheet.path} is not in English, so {effect}.")
        # The same bytes spell other letters in Central Europe, and only a person can tell which are meant.
        accented = [person.name for person in self.people.values() if not person.name.isascii()]
        if accented and sheet.encoding == "cp1252":
            advice = f"If these names look wrong, save it as UTF-8: {some(accented)}."
            warnings.append(f"{sheet.path} was read as Windows-1252. {advice}")
        return " ".join(warnings)


def read_roster(path: Path) -> Roster:
    sheet = read_sheet(path, {*_NAME, *_FIRST, *_LAST, *_IDS, "identifier", "section"})
    lms = _system_of(sheet)
    names = _name_columns(sheet) or ([1] if lms == "moodle" and not sheet.columns(["identifier"]) else [])
    id_columns = [column for title in [*_IDS, "student"] for column in sheet.columns([title]) if column not in names]
    if not (names or id_columns or lms):
        raise UserError(f"{path} has no column called Name, Student, ID, Login or Email. Add a header row with one.")
    people: dict[int, Person] = {}
    seen: dict[str, int] = {}
    for row in sheet.body:
        name = " ".join(filter(None, (sheet.cell(row, column) for column in names)))
        ids = [plain_id(cell) for column in id_columns if (cell := sheet.cell(row, column).removeprefix("#"))]
        row_id = _row_id(sheet, row, lms)
        is_test_student = name in ("Student, Test", "Test Student") and lms == "canvas"  # For its student view.
        if is_test_student or not (row_id if lms else squashed("".join([name, *ids]))):
            continue
        if row_id and seen.setdefault(row_id, row) != row:
            raise sheet.error_at(row, f"the id {row_id} is in row {seen[row_id] + 1} too. Remove one of them.")
        lms_id = "" if lms == "brightspace" else row_id  # Its downloads have other ids than its gradebook.
        people[row] = Person(name, ids, lms, lms_id, sheet.cell(row, sheet.column(_TEAM)))
    if not people:
        raise UserError(f"{path} lists no students.")
    return Roster(sheet, lms, people)


def plain_id(cell: str) -> str:
    """A spreadsheet may write 1001 as 1001.0 or 1,001."""
    whole = re.fullmatch(r"'?(\d{1,3}(?:[ ,.']\d{3})+|\d+)(?:[.,]00?)?", cell)
    return re.sub(r"\D", "", whole[1]) if whole else cell


def points_row(sheet: Sheet) -> int | None:
    """The row of a Canvas gradebook that says what each assignment is out of."""
    return next((row for row in sheet.body if "pointspossible" in map(squashed, sheet.rows[row])), None)


def _system_of(sheet: Sheet) -> str:
    def has_heading(pattern: str) -> bool:
        return any(re.search(pattern, heading, re.IGNORECASE) for heading in sheet.headings)

    if sheet.columns(_ROW_IDS["brightspace"]) and has_heading(r"Points\sGrade|End-of-Line"):
        return "brightspace"
    if sheet.columns(_ROW_IDS["blackboard"]) and has_heading(r"\|\s*\d+$|\[Total Pts"):
        return "blackboard"
    if _is_worksheet(sheet):
        return "moodle"
    is_canvas = sheet.columns(_ROW_IDS["canvas"]) and (has_heading(r"\(\d+\)$") or points_row(sheet) is not None)
    return "canvas" if is_canvas else ""


def _is_worksheet(sheet: Sheet) -> bool:
    """In any language, its rows start with one word and a number: "Participant 501"."""
    if sheet.columns(["identifier"]):
        return bool(sheet.columns(["grade", "maximumgrade", "gradecanbechanged"]))
    starts = Counter(found[1] for row in sheet.body if (found := _PARTICIPANT.fullmatch(sheet.cell(row, 0))))
    most_rows_fit = 2 * max(starts.values(), default=0) > len(sheet.body)
    return len(sheet.headings) > 5 and not _name_columns(sheet) and most_rows_fit


def _name_columns(sheet: Sheet) -> list[int]:
    first, last, whole = (sheet.column(headings) for headings in (_FIRST, _LAST, _NAME))
    if first is not None and (second := whole if last is None else last) is not None:
        return [first, second]
    return [column for column in (whole, last) if column is not None]


def _row_id(sheet: Sheet, row: int, lms: str) -> str:
    """The id by which the LMS identifies the row."""
    if lms == "moodle":
        found = _PARTICIPANT.fullmatch(sheet.cell(row, sheet.column(["identifier"]) or 0))
        return found[2] if found else ""
    cells = [plain_id(sheet.cell(row, column).removeprefix("#")) for column in sheet.columns(_ROW_IDS.get(lms, []))]
    for cell in cells:
        if re.fullmatch(r"\d[.,]\d+E\+?\d+|\dE\+\d+", cell, re.IGNORECASE):
            raise sheet.error_at(row, f"a spreadsheet has rounded the id to {cell}. Use the file as it was downloaded.")
    cell = next(filter(None, cells), "")
    if lms == "canvas":
        return cell.lstrip("0") if cell.isdecimal() else ""
    return cell
