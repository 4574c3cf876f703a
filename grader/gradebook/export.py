"""Fills one column of the instructor's own Canvas gradebook or Moodle grading worksheet."""

import re
from collections import defaultdict
from collections.abc import Sequence

from msgspec import Struct

from grader.errors import Refusal
from grader.gradebook.directory import Directory
from grader.gradebook.roster import Roster, points_row
from grader.gradebook.sheet import Sheet, squashed, words
from grader.results import Result

_POINTS = re.compile(r"'?(\d{1,3}(?:[ ,.']\d{3})+(?=[.,])|\d+)(?:([.,])(\d{1,2}|\d{4,}|\d+E\+\d\d))?")
_DOWNLOADS = {
    "canvas": "a Canvas gradebook: it needs the column ID and the row Points Possible",
    "moodle": 'a Moodle grading worksheet: its rows should start like "Participant 501"',
}


class Filled(Struct, frozen=True):
    content: bytes
    heading: str
    count: int
    left: dict[str, list[str]]  # Who got no grade, by the reason.


def fill(lms: str, book: Roster, results: Sequence[Result], assignment: str, heading: str | None) -> Filled:
    """A cell for which there is no mark stays as it was, which is blank unless someone has graded it by hand."""
    sheet = book.sheet
    if book.lms != lms or (lms == "canvas" and points_row(sheet) is None):
        raise Refusal(f"{sheet.path} is not {_DOWNLOADS[lms]}.")
    title = next((result.title for result in results if result.title), "")
    column = _column(sheet, [heading] if heading else ["Grade"] if lms == "moodle" else [assignment, title])
    directory, by_row, left = Directory(book.people), defaultdict(list), defaultdict(list)
    for result in results:
        if (row := directory.author_of(result, same_assignment=result.status != "missing")) is not None:
            by_row[row].append(result)
        elif result.assignment:
            left["Not in the gradebook, or not clearly one person in it"].append(result.student)
    cells = {}
    for row, person in book.people.items():
        marked = [result for result in by_row[row] if result.score is not None]
        if reason := _obstacle(sheet, row, column, by_row[row], len(marked)):
            left[reason].append(person.name or person.lms_id)
        else:
            cells[row] = _scaled(marked[0], sheet, *_points_cell(sheet, lms, row, column))
    if not any(by_row.values()):
        raise Refusal(
            f"Nobody in {sheet.path} matches a submission for {assignment}. Is it this assignment's download?"
        )
    return Filled(sheet.with_cells(column, cells), sheet.headings[column], len(cells), left)


def _obstacle(sheet: Sheet, row: int, column: int, results: list[Result], marked: int) -> str:
    if sheet.cell(row, column).upper() == "EX":
        return "Excused"
    if any(squashed(sheet.cell(row, locked)) == "no" for locked in sheet.columns(["gradecanbechanged"])):
        return "Locked in Moodle"
    if marked > 1:
        return "More than one marked submission"
    return "" if marked else f"No mark ({results[0].status if results else 'missing'})"


def _column(sheet: Sheet, names: list[str]) -> int:
    """The heading that is one of `names`, with or without Canvas's number, or else the only one that holds one."""
    points = points_row(sheet)
    columns = {
        column: heading
        for column, heading in enumerate(sheet.headings)
        if points is None or squashed(sheet.cell(points, column)) != "readonly"  # As totals are.
    }
    for name in filter(squashed, names):
        loosely = re.compile(rf"\b{' ?'.join(map(re.escape, squashed(name)))}\b")
        titles = {column: re.sub(r"\(\d+\)$", "", heading) for column, heading in columns.items()}
        exact = [
            column for column in columns if squashed(name) in (squashed(columns[column]), squashed(titles[column]))
        ]
        near = [column for column in columns if points is not None and loosely.search(" ".join(words(titles[column])))]
        if len(found := exact or near) == 1:
            return found[0]
        if found:
            raise Refusal(f"{name!r} could be {' or '.join(repr(columns[c]) for c in found)}. Name one with --column.")
    listed = ", ".join(repr(heading) for heading in columns.values() if heading)
    raise Refusal(f"{sheet.path} has no column for {names[0]!r}. Name one with --column: {listed}.")


def _points_cell(sheet: Sheet, lms: str, row: int, column: int) -> tuple[int, int]:
    if lms == "moodle":
        return row, next(iter(sheet.columns(["maximumgrade"])), column + 1)
    return points_row(sheet) or 0, column


def _scaled(result: Result, sheet: Sheet, row: int, column: int) -> str:
    """With the decimal mark that the file uses. 1,000 and 1.000 are refused: either could be one or a thousand."""
    cell = sheet.cell(row, column)
    number = _POINTS.fullmatch(cell)
    out_of = float(re.sub(r"\D", "", number[1]) + "." + (number[3] or "0")) if number else 0
    if not (number and out_of):
        raise sheet.refusal(row, f"column {column + 1} should hold the points, like 100 or 12.5, and holds {cell!r}.")
    mark = number[2] or ("," if sheet.separator == ";" else ".")
    return f"{(result.score or 0) * out_of / (result.max_score or 1):.2f}".replace(".", mark)
