"""Reads the file names of a Moodle download: `NAME_ID_assignsubmission_file/FILE`."""

import re
from collections.abc import Sequence

from grader.intake.filenames import as_name, file_below
from grader.intake.records import DownloadItem, Label

# The default group has no id.
_NAME = re.compile(r"(?P<name>.*?)(?:_(?P<id>\d*))?_assignsubmission_[a-z]+_?(?P<file>(?s:.*))")


def labels(entries: Sequence[DownloadItem]) -> list[Label]:
    return [
        Label(entry, "moodle", as_name(match["name"]), match["id"] or "", file_below(match["file"], entry.parts))
        for entry in entries
        if (match := _NAME.fullmatch(entry.parts[0]))
    ]
