"""Reads the file names of a Moodle download: `NAME_ID_assignsubmission_file/FILE`."""

import re
from collections.abc import Sequence

from grader.intake.filenames import as_name, file_below
from grader.intake.records import DownloadItem, Label

# The default group has no id.
_NAME = re.compile(r"(?P<name>.*?)(?:_(?P<id>\d*))?_assignsubmission_[a-z]+_?(?P<file>(?s:.*))")


def labels(items: Sequence[DownloadItem]) -> list[Label]:
    return [
        Label(item, "moodle", as_name(match["name"]), match["id"] or "", file_below(match["file"], item.parts))
        for item in items
        if (match := _NAME.fullmatch(item.parts[0]))
    ]
