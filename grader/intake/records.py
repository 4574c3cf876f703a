"""Records that say where each student's files are, before any of them is read."""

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
    ids: tuple[str, ...] = ()
    attempt: int | None = None
    submitted: datetime | None = None
    submitted_zone: str = ""
    marked_late: bool = False


class DownloadItem(Struct, frozen=True):
    """A file or folder of a download."""

    parts: tuple[str, ...]  # Its path in the download.
    source: str
    path: Path
    member: int | None = None


class Label(Struct, frozen=True):
    """The facts that an LMS writes into the name of a downloaded file."""

    item: DownloadItem
    lms: str
    name: str
    lms_id: str
    file: str
    ids: tuple[str, ...] = ()
    attachment: int = 0
    late: bool = False
    stamp: str = ""  # The time as it is written.
    time: datetime | None = None
    zone: str = ""

    @property
    def student(self) -> str:
        """Blackboard's id is a username, which is a name already."""
        if self.lms == "blackboard":
            return self.lms_id
        return f"{self.name}_{self.lms_id}" if self.lms_id else self.name
