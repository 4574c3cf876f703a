"""Reads each submission's time, lateness and extension from Moodle's grading worksheet, if it is in English."""

import re
from contextlib import suppress
from datetime import datetime

from msgspec.structs import replace

from grader.gradebook.sheet import Sheet
from grader.model.entries import Entry, LmsStatus

_DAYS = ["%A %d %B %Y", "%A %B %d %Y", "%d %B %Y", "%B %d %Y", "%Y-%m-%d"]
_TIMES = [f"{day} {clock}" for day in _DAYS for clock in ("%I:%M %p", "%H:%M", "%H:%M:%S")]
_MINUTES = {"year": 365 * 24 * 60, "day": 24 * 60, "hour": 60, "min": 1, "sec": 0}
_AMOUNT = re.compile(rf"(\d+) ({'|'.join(_MINUTES)})")
_LATE = re.compile(r"([^-]*)\blate\b")
_EXTENSION = re.compile(r"extension granted until: (.+?)(?: -|$)")
_SHOWS_A_DUE_DATE = re.compile(r"\b(late|early|overdue|extension)\b")
_UNSUBMITTED = ("draft", "reopened")


class Worksheet:
    def __init__(self, sheet: Sheet) -> None:
        self.sheet = sheet
        self.time_column = sheet.column(["lastmodifiedsubmission"])
        self.status_column = sheet.column(["status"]) if sheet.columns(["identifier"]) else None
        self.has_due_date = any(_SHOWS_A_DUE_DATE.search(self._status(row)) for row in sheet.body)

    def is_draft(self, row: int) -> bool:
        return self._status(row).startswith(_UNSUBMITTED)

    def with_status(self, entry: Entry, row: int) -> Entry:
        entry = replace(entry, submitted=_time(self.sheet.cell(row, self.time_column)))
        status = self._status(row)
        if not status or status.startswith("no submission"):  # The worksheet is older than the files.
            return entry
        late, extension = _LATE.search(status), _EXTENSION.search(status)
        amounts = [int(count) * _MINUTES[unit] for count, unit in _AMOUNT.findall(late[1] if late else "")]
        minutes_late, extended_to = sum(amounts) if amounts else None, _time(extension[1]) if extension else None
        said = LmsStatus(minutes_late, extended_to, self.has_due_date, self.is_draft(row))
        return replace(entry, marked_late=bool(late), lms_status=said)

    def _status(self, row: int) -> str:
        return self.sheet.cell(row, self.status_column).lower()


def _time(text: str) -> datetime | None:
    for layout in _TIMES:
        with suppress(ValueError):
            return datetime.strptime(text.replace(",", "").strip(), layout)
    return None
