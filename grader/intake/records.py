"""What one student handed in, before any of it is read."""

from datetime import datetime
from pathlib import Path

from msgspec import Struct


class Upload(Struct, frozen=True):
    """One of a student's files or folders in an LMS download."""

    source: str  # Its path as reports give it.
    name: str  # The same without the LMS's renaming, so that the student's modules import.
    path: Path
    member: int | None = None  # Its position in the zip at `path`.


class Submission(Struct, frozen=True):
    student: str
    source: str  # Its path as reports give it: relative to the class's folder.
    path: Path  # A file, a folder or a zip. With `uploads`, the whole download.
    group: str = ""  # The assignment that its enclosing folder is named after, if any.
    batch: str = ""  # Equal for submissions that were collected together.
    uploads: tuple[Upload, ...] = ()
    name: str = ""
    lms: str = ""
    lms_id: str = ""
    attempt: int | None = None
    submitted: datetime | None = None
    marked_late: bool = False
