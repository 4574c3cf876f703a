"""Recognises what Canvas and Moodle give for "download all submissions", zipped or unpacked, by its file names."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from grader.errors import Refusal
from grader.intake.contents import ZIP_ERRORS, open_download, path_in_zip
from grader.intake.records import Submission, Upload
from grader.sandbox.wire import printable

_CANVAS_FILE = r"_(?:(?P<attachment>[1-9]\d{,18})_(?P<file>(?s:.+))|(?:text|link)\.html)"
_PATTERNS = [
    ("moodle", re.compile(r"(?P<name>[^_]*)_(?P<id>\d+)_assignsubmission_[a-z]+_?(?P<file>(?s:.*))")),
    ("canvas", re.compile(r"(?P<late>LATE_)?(?P<name>anon)_(?P<id>[A-Za-z0-9]{5})" + _CANVAS_FILE)),
    ("canvas", re.compile(r"(?P<name>[^A-Z\s.]*?)_(?P<late>LATE_)?(?P<id>[1-9]\d*)" + _CANVAS_FILE)),
]
# Canvas adds a number, or in the end a UUID, to a name that the student has uploaded before.
_UPLOADED_AGAIN = re.compile(r"-(\d+|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12})(?=\.\w+$)")


class Entry(Struct, frozen=True):
    """A file or folder of a download."""

    parts: tuple[str, ...]  # Its path in the download.
    source: str
    path: Path
    member: int | None = None


class _Label(Struct, frozen=True):
    """What an entry's name says."""

    entry: Entry
    lms: str
    name: str
    lms_id: str
    file: str
    attachment: int = 0
    late: bool = False


def in_zip(path: Path) -> list[Submission]:
    """Empty unless the zip is a download. Only its list of names is read."""
    try:
        members = open_download(path).infolist()
    except ZIP_ERRORS:
        return []
    names = [(number, parts) for number, member in enumerate(members) if (parts := path_in_zip(member))]
    # A download that was unpacked and zipped again has gained a folder around it.
    is_wrapped = len({parts[0] for _, parts in names}) == 1 and all(parts[1:] for _, parts in names)
    start = int(is_wrapped and "_assignsubmission_" not in names[0][1][0])
    entries = [Entry(parts[start:], printable("/".join([path.name, *parts])), path, n) for n, parts in names]
    submissions, strays = recognise(entries, path)
    if submissions and strays:
        raise Refusal(
            f"{strays[0].source!r} is not named like the rest of the download. Unpack it and grade the folder."
        )
    return submissions


def recognise(entries: Sequence[Entry], download: Path) -> tuple[list[Submission], list[Entry]]:
    """The students of a download, and the entries that belong to none of them."""
    labels = [label for entry in entries if (label := _label(entry))]
    if 2 * len(labels) < len(entries) or _is_chance([label for label in labels if label.attachment]):
        return [], list(entries)
    by_student = defaultdict(list)
    for label in labels:
        by_student[label.name, label.lms_id].append(label)
    labelled = {label.entry for label in labels}
    return [_submission(own, download) for own in by_student.values()], [e for e in entries if e not in labelled]


def _is_chance(canvas: list[_Label]) -> bool:
    """A class named like cs_229_2027_a.py or hw_2_1001_a.py fits Canvas's pattern, and is not one student."""
    attachments, files = {label.attachment for label in canvas}, {(label.attachment, label.file) for label in canvas}
    is_one_crowd = len(canvas) > 3 and len({label.lms_id for label in canvas}) == 1 and canvas[0].entry.member is None
    return len(attachments) < len(files) or is_one_crowd


def _label(entry: Entry) -> _Label | None:
    for lms, pattern in _PATTERNS:
        if match := pattern.fullmatch(printable(entry.parts[0])):
            found = match.groupdict("")
            file = "/".join(filter(None, [found["file"], *entry.parts[1:]]))
            attachment = int(found.get("attachment") or 0)
            return _Label(entry, lms, found["name"], found["id"], file, attachment, bool(found.get("late")))
    return None


def _submission(labels: list[_Label], download: Path) -> Submission:
    labels.sort(key=lambda label: (label.attachment, label.entry.source))
    last = labels[-1]
    student = f"{last.name}_{last.lms_id}"
    files = _latest_attempt(labels) if last.attachment else [(label.file, label) for label in labels]
    uploads = tuple(
        Upload(label.entry.source, f"{student}/{file}".rstrip("/"), label.entry.path, label.entry.member)
        for file, label in files
    )
    return Submission(
        student, last.entry.source, download, batch=str(download), uploads=uploads,
        name=last.name, lms=last.lms, lms_id=last.lms_id, attempt=last.attachment or None, marked_late=last.late,
    )  # fmt: skip


def _latest_attempt(labels: list[_Label]) -> list[tuple[str, _Label]]:
    """Canvas downloads that were unpacked into one folder hold several attempts. Attachments are numbered in order."""
    names = {label.file for label in labels}
    namesakes = Counter(_UPLOADED_AGAIN.sub("", name) for name in names)
    files: dict[str, _Label] = {}
    for label in labels:
        if label.attachment and label.late == labels[-1].late:
            first_name = _UPLOADED_AGAIN.sub("", label.file)
            # Side by side, week-2.py and week-3.py are two files. On its own, helpers-1.py was helpers.py.
            is_renamed = first_name in names or (namesakes[first_name] == 1 and first_name.endswith(".py"))
            files[first_name if is_renamed else label.file] = label
    return list(files.items())
