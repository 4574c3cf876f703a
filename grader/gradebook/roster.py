"""Reads the people in a roster, which may be a Canvas gradebook, a Moodle grading worksheet or a plain list."""

import re
from collections import Counter
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from msgspec import Struct

from grader.errors import Refusal
from grader.gradebook.sheet import Sheet, read_sheet, squashed
from grader.report.text import some
from grader.results import Person

_NAME = ["fullname", "name", "studentname", "student"]
_FIRST = ["firstname", "givenname", "forename", "first"]
_LAST = ["lastname", "surname", "familyname", "last"]
_IDS = """
    id studentid userid canvasid idnumber studentnumber sisuserid sisloginid login loginid username netid
    email emailaddress
""".split()  # noqa: SIM905
_PARTICIPANT = re.compile(r"(\D{3,}?) ?(\d+)")
_MOODLE_TIMES = [f"%A, {day}, {clock}" for day in ("%d %B %Y", "%B %d, %Y") for clock in ("%I:%M %p", "%H:%M")]


class Roster(Struct, frozen=True):
    sheet: Sheet
    lms: str
    people: dict[int, Person]  # By row.

    def doubt(self) -> str:
        """The same bytes spell other letters in Central Europe, and only a person can tell which are meant."""
        accented = [person.name for person in self.people.values() if not person.name.isascii()]
        if not accented or self.sheet.encoding != "cp1252":
            return ""
        advice = f"If these names look wrong, save it as UTF-8: {some(accented)}."
        return f"{self.sheet.path} was read as Windows-1252. {advice}"

    def moodle_times(self) -> dict[str, tuple[datetime | None, bool]]:
        """For each participant, the time of handing in and whether Moodle calls it late. In English only."""
        time, status = (_first(self.sheet, [heading]) for heading in ("lastmodifiedsubmission", "status"))
        return {
            person.lms_id: (_time(self.sheet.cell(row, time)), "late" in self.sheet.cell(row, status).lower().split())
            for row, person in self.people.items()
            if self.lms == "moodle"
        }


def read_roster(path: Path) -> Roster:
    sheet = read_sheet(path, {*_NAME, *_FIRST, *_LAST, *_IDS, "identifier", "section"})
    lms = "moodle" if _is_worksheet(sheet) else "canvas" if _is_gradebook(sheet) else ""
    names = _name_columns(sheet) or ([1] if lms == "moodle" and not sheet.columns(["identifier"]) else [])
    ids = [column for heading in [*_IDS, "student"] for column in sheet.columns([heading]) if column not in names]
    if not (names or ids or lms):
        raise Refusal(f"{path} has no column called Name, Student, ID, Login or Email. Add a header row with one.")
    people: dict[int, Person] = {}
    seen: dict[str, int] = {}
    for row in sheet.body:
        name = " ".join(filter(None, (sheet.cell(row, column) for column in names)))
        lms_id = _lms_id(sheet, row, lms)
        own = [plain_id(cell) for column in ids if (cell := sheet.cell(row, column))]
        if (
            lms_id if lms else squashed("".join([name, *own]))
        ) and name != "Student, Test":  # Canvas's stand-in for its student view.
            if lms_id and seen.setdefault(lms_id, row) != row:
                raise sheet.refusal(row, f"the id {lms_id} is in row {seen[lms_id] + 1} too. Remove one of them.")
            people[row] = Person(name, own, lms, lms_id)
    if not people:
        raise Refusal(f"{path} lists no students.")
    return Roster(sheet, lms, people)


def plain_id(cell: str) -> str:
    """A spreadsheet may write 1001 as 1001.0 or 1,001."""
    whole = re.fullmatch(r"'?(\d{1,3}(?:[ ,.']\d{3})+|\d+)(?:[.,]00?)?", cell)
    return re.sub(r"\D", "", whole[1]) if whole else cell


def points_row(sheet: Sheet) -> int | None:
    """The row of a Canvas gradebook that says what each assignment is out of."""
    return next((row for row in sheet.body if "pointspossible" in map(squashed, sheet.rows[row])), None)


def _is_gradebook(sheet: Sheet) -> bool:
    has_assignment = any(re.search(r"\(\d+\)$", heading) for heading in sheet.headings)
    return bool(sheet.columns(["id"])) and (has_assignment or points_row(sheet) is not None)


def _is_worksheet(sheet: Sheet) -> bool:
    """In any language, its rows start with one word and a number: "Participant 501"."""
    if sheet.columns(["identifier"]):
        return bool(sheet.columns(["grade", "maximumgrade", "gradecanbechanged"]))
    starts = Counter(found[1] for row in sheet.body if (found := _PARTICIPANT.fullmatch(sheet.cell(row, 0))))
    return (
        len(sheet.headings) > 5 and not _name_columns(sheet) and 2 * max(starts.values(), default=0) > len(sheet.body)
    )


def _name_columns(sheet: Sheet) -> list[int]:
    first, last, whole = (_first(sheet, headings) for headings in (_FIRST, _LAST, _NAME))
    if first is not None and (second := whole if last is None else last) is not None:
        return [first, second]
    return [column for column in (whole, last) if column is not None]


def _lms_id(sheet: Sheet, row: int, lms: str) -> str:
    if lms == "moodle":
        found = _PARTICIPANT.fullmatch(sheet.cell(row, _first(sheet, ["identifier"]) or 0))
        return found[2] if found else ""
    cell = plain_id(sheet.cell(row, _first(sheet, ["id"]))) if lms else ""
    if re.fullmatch(r"[\d.,]+E\+?\d+", cell, re.IGNORECASE):
        raise sheet.refusal(row, f"a spreadsheet has rounded the id to {cell}. Use the file as it was downloaded.")
    return cell.lstrip("0") if cell.isdecimal() else ""


def _first(sheet: Sheet, headings: list[str]) -> int | None:
    return next((column for heading in headings for column in sheet.columns([heading])), None)


def _time(cell: str) -> datetime | None:
    for layout in [*_MOODLE_TIMES, "%Y-%m-%d %H:%M", "%Y-%m-%d %H:%M:%S"]:
        with suppress(ValueError):
            return datetime.strptime(cell, layout)
    return None
