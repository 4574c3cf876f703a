"""Reads the file names of a Canvas download: `NAME[_LATE]_USER_ATTACHMENT_FILE`."""

import re
from collections import Counter
from collections.abc import Sequence
from statistics import median

from grader.intake.filenames import as_name, file_below
from grader.intake.records import DownloadItem, Label

_FILE = r"_(?:(?P<attachment>[1-9]\d{,18})_(?P<file>(?s:.+))|(?:text|link)\.html)"
_USER = r"_(?P<late>LATE_)?(?P<id>[1-9]\d*)"
_ANONYMOUS = re.compile(r"(?P<late>LATE_)?(?P<name>anon)_(?P<id>[A-Za-z0-9]{5})" + _FILE)
_NAMED = re.compile(r"(?P<name>[^A-Z\s.]*?)" + _USER + _FILE)
_NUMBERED_GROUP = re.compile(r"(?P<name>[^A-Z\s.]*?_\d+)" + _USER + _FILE)
# Canvas adds a number, or in the end a UUID, to a name that the student has uploaded before.
_UPLOADED_AGAIN = re.compile(r"-(\d+|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12})(?=\.\w+$)")


def labels(items: Sequence[DownloadItem]) -> list[Label]:
    found = [label for item in items if (label := _read(_ANONYMOUS, item) or _read(_NAMED, item))]
    readings = [(label, _as_numbered_group(label)) for label in found]
    attachments = [label.attachment for label, other in readings if label.attachment and not other]
    usual = median(attachments) if attachments else 0
    chosen = [other if other and _is_group(label, other, usual) else label for label, other in readings]
    return [] if _fits_by_chance([label for label in chosen if label.attachment]) else chosen


def latest_attempt(labels: list[Label]) -> list[tuple[str, Label]]:
    """Downloads that were unpacked into one folder hold several attempts. `labels` are in order of attachment."""
    names = {label.file for label in labels}
    versions = Counter(_UPLOADED_AGAIN.sub("", name) for name in names)
    files: dict[str, Label] = {}
    for label in labels:
        if label.attachment and label.late == labels[-1].late:
            first_name = _UPLOADED_AGAIN.sub("", label.file)
            # Side by side, week-2.py and week-3.py are two files. On its own, helpers-1.py was helpers.py.
            is_renamed = first_name in names or (versions[first_name] == 1 and first_name.endswith(".py"))
            files[first_name if is_renamed else label.file] = label
    return list(files.items())


def _read(pattern: re.Pattern[str], item: DownloadItem) -> Label | None:
    if not (match := pattern.fullmatch(item.parts[0])):
        return None
    return Label(
        item, "canvas", as_name(match["name"]), match["id"], file_below(match["file"] or "", item.parts),
        attachment=int(match["attachment"] or 0), late=bool(match["late"]),
    )  # fmt: skip


def _as_numbered_group(label: Label) -> Label | None:
    """team_2_102_9002_w.py is the group Team_2's w.py, or else the file 9002_w.py of user 2."""
    other = _read(_NUMBERED_GROUP, label.item)
    return other if other and other.name == f"{label.name}_{label.lms_id}" else None


def _is_group(as_user: Label, as_group: Label, usual_attachment: float) -> bool:
    """The attachments of one assignment have similar ids. Failing that, a group's number is shorter than any id."""
    low, high = usual_attachment / 4, usual_attachment * 4
    fits_user, fits_group = low < as_user.attachment < high, low < as_group.attachment < high
    if fits_user != fits_group:
        return fits_group
    return len(as_user.lms_id) <= 2 < len(as_group.lms_id) and not 0 < as_group.attachment < 100


def _fits_by_chance(labels: list[Label]) -> bool:
    """A class named like cs_229_2027_a.py or hw_2_1001_a.py fits Canvas's pattern, and is not one student."""
    attachments, files = {label.attachment for label in labels}, {(label.attachment, label.file) for label in labels}
    is_all_one_user = len(labels) > 3 and len({label.lms_id for label in labels}) == 1 and labels[0].item.member is None
    return len(attachments) < len(files) or is_all_one_user
