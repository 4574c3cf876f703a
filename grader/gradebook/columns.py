"""Finds an assignment's column in a gradebook, and the points that the column is out of."""

import re

from grader.gradebook.names import squashed, words
from grader.gradebook.roster import CANVAS_STUDENT_COLUMNS, Roster, points_row
from grader.model.errors import UserError

_POINTS = re.compile(r"'?(\d{1,3}(?:[ ,.']\d{3})+(?=[.,])|\d+)(?:([.,])(\d{1,2}|\d{4,}|\d+E\+\d\d))?")
# Each LMS's heading for an assignment. Blackboard makes a new column for a heading with no id.
_HEADINGS = {
    "canvas": re.compile(r"(?P<title>.+?)\s*(\(\d+\))?"),
    "moodle": re.compile(r"(?P<title>.+)"),
    "blackboard": re.compile(r"(?P<title>.+?)\s*(\[[^\[\]:]*: *(?P<points>[^\[\]]*)\])?\s*\|\s*\d+"),
    "brightspace": re.compile(r"(?i)(?P<title>.+?) Points Grade\s*(<.*?MaxPoints: *(?P<points>[^\s>]*).*|<.*)?"),
}
_GIVE_POINTS = "If it takes points, give their number with --out-of."


def find_column(book: Roster, names: list[str], chosen: str | None) -> int:
    """The only column whose title is one of `names`, or else the one that the instructor has `chosen`."""
    headings, titles = book.sheet.headings, _titles(book)
    wanted = [_tokens(name) for name in ([chosen] if chosen else ["Grade"] if book.lms == "moodle" else names) if name]
    found = [column for column in titles if headings[column] == chosen]
    found = found or [column for column in titles if chosen and _tokens(headings[column]) in wanted]
    found = found or [column for column, title in titles.items() if _tokens(title) in wanted and _tokens(title)]
    if len(found) == 1:
        return found[0]
    name = chosen or names[0]
    if found:
        raise UserError(f"{name!r} could be {' or '.join(repr(headings[c]) for c in found)}. Name one with --column.")
    if not titles:
        raise UserError(f"{book.sheet.path} has no column that takes grades. Download it again with the assignment's.")
    listed = ", ".join(repr(headings[column]) for column in titles)
    raise UserError(f"{book.sheet.path} has no column for {name!r}. Name one with --column: {listed}.")


def points_of(book: Roster, row: int, column: int) -> float:
    """1,000 and 1.000 are refused: either could be one or a thousand."""
    sheet = book.sheet
    if book.lms == "moodle" and sheet.columns(["scale"]):
        raise UserError(f"{sheet.path} is graded on a scale, where Moodle skips numbers. Set the assignment to points.")
    row, text = points_text(book, row, column)
    number = _POINTS.fullmatch(text)
    if number and (points := float(re.sub(r"\D", "", number[1]) + "." + (number[3] or "0"))):
        return points
    said = f"the points of {sheet.headings[column]!r} should be a number like 100 or 12.5, and are {text!r}."
    raise sheet.error_at(row, f"{said} {_GIVE_POINTS}")


def points_text(book: Roster, row: int, column: int) -> tuple[int, str]:
    """The points that a student's cell is out of, as written, with the row that they are written in."""
    sheet = book.sheet
    if book.lms == "moodle":
        return row, sheet.cell(row, sheet.column(["maximumgrade"]) or column + 1)
    if book.lms == "canvas":
        row = points_row(sheet) or sheet.header
        return row, sheet.cell(row, column)
    heading = _HEADINGS[book.lms].fullmatch(sheet.cell(sheet.header, column))
    # Blackboard adds how the column is entered. With any word but Score, a number may not mean points.
    return sheet.header, re.sub(r"(?i) *score$", "", heading["points"] or "") if heading else ""


def _titles(book: Roster) -> dict[int, str]:
    """The title of each column that takes grades."""
    sheet, titles = book.sheet, {}
    points = points_row(sheet) if book.lms == "canvas" else None
    about_students = sheet.columns([*map(squashed, CANVAS_STUDENT_COLUMNS), "identifier", "fullname", "notes"])
    for column in range(len(sheet.headings)):
        heading = _HEADINGS[book.lms].fullmatch(sheet.cell(sheet.header, column))
        is_total = points is not None and squashed(sheet.cell(points, column)) == "readonly"
        if heading and column not in about_students and not is_total:
            titles[column] = heading["title"]
    return titles


def _tokens(title: str) -> list[str]:
    """week2 is Week 2, and week21 is not Week 2.1."""
    return [token for word in words(title) for token in re.findall(r"\d+|\D+", word)]
