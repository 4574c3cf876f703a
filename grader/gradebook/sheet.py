"""A CSV file however a spreadsheet saved it, as rows under a header."""

import csv
import io
from collections.abc import Collection, Sequence
from functools import cached_property
from pathlib import Path

from msgspec import Struct

from grader.gradebook.names import squashed
from grader.model.errors import UserError

_SEPARATORS = ",;\t|"
_MAX_TITLE_ROWS = 30


class Sheet(Struct, frozen=True, dict=True):
    path: Path
    rows: list[list[str]]  # All of them, as they were.
    header: int
    separator: str
    encoding: str

    @cached_property
    def headings(self) -> list[str]:
        return [cell.strip() for cell in self.rows[self.header]]

    @cached_property
    def body(self) -> list[int]:
        """The rows below the header, without empty ones and repeats of the header."""
        below = enumerate(self.rows[self.header + 1 :], self.header + 1)
        return [number for number, row in below if "".join(row).strip() and row != self.rows[self.header]]

    @cached_property
    def _squashed_headings(self) -> list[str]:
        return [squashed(heading) for heading in self.headings]

    def columns(self, wanted: Collection[str]) -> list[int]:
        return [column for column, heading in enumerate(self._squashed_headings) if heading in wanted]

    def column(self, wanted: Sequence[str]) -> int | None:
        """The column of the first of these headings that the sheet has."""
        return next((column for heading in wanted for column in self.columns([heading])), None)

    def cell(self, row: int, column: int | None) -> str:
        cells = self.rows[row]
        return "" if column is None or column >= len(cells) else " ".join(cells[column].split())

    def error_at(self, row: int, message: str) -> UserError:
        return UserError(f"{self.path}, row {row + 1}: {message}")


def read_sheet(path: Path, known: Collection[str]) -> Sheet:
    """The separator and the header are those that give a row with most `known` headings, and then most cells."""
    text, encoding = read_text(path)

    def merit(sheet: Sheet) -> tuple[int, int]:
        return len(sheet.columns(known)), sum(map(bool, sheet.headings))

    try:
        tables = {mark: list(csv.reader(io.StringIO(text, newline=""), delimiter=mark)) for mark in _SEPARATORS}
    except csv.Error as error:
        raise UserError(f"{path} cannot be read as CSV: {error}.") from None
    readings = [
        Sheet(path, rows, header, separator, encoding)
        for separator, rows in tables.items()
        for header in range(min(len(rows), _MAX_TITLE_ROWS))
    ]
    if not text.strip():
        raise UserError(f"{path} is empty.")
    sheet = max(readings, key=merit)
    for row in sheet.body:
        if "".join(sheet.rows[row][len(sheet.headings) :]).strip():
            advice = f"Put quotes around a cell with {sheet.separator!r} in it."
            raise sheet.error_at(row, f"it has more cells than the header. {advice}")
    return sheet


def read_text(path: Path) -> tuple[str, str]:
    """The text, and its encoding."""
    from charset_normalizer import from_bytes

    content = path.read_bytes()
    if content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise UserError(f"{path} is a workbook. Save it as CSV.")
    # Allowed any encoding, the library mistakes a short list of Western names for Baltic or Central European.
    found = from_bytes(content, cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
    if found is None:
        raise UserError(f"{path} is not text in a known encoding. Save it as UTF-8.")
    return str(found), found.encoding
