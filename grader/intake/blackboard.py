"""Reads a Blackboard download: `TITLE_USERNAME_attempt_TIME_FILE`, and a receipt for each attempt."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime

from msgspec import Struct
from msgspec.structs import replace

from grader.intake.contents import ZIP_ERRORS, open_download
from grader.intake.filenames import as_name, file_below
from grader.intake.records import DownloadItem, Label

_NAME = re.compile(r"(?P<head>.+?_.+?)_attempt_(?P<time>\d{4}(?:-\d\d){5})(?:\.txt|_(?P<file>(?s:.+)))")
# The receipt's headings are translated, so its lines are recognised by their position.
_STUDENT_LINE = re.compile(r"[^:]*:\s*(?P<name>.*?)(?:\s*\((?P<username>[^()]+)\))?")
_ZONE = re.compile(r"\d:\d\d.* (?![AP]M$)([A-Z]{3,5})$")


class _Receipt(Struct, frozen=True):
    name: str = ""
    username: str = ""
    zone: str = ""


def labels(items: Sequence[DownloadItem]) -> list[Label]:
    named = [(item, match) for item in items if (match := _NAME.fullmatch(item.parts[0]))]
    receipts = {(match["head"], match["time"]): _receipt(item) for item, match in named if not match["file"]}
    usernames = _usernames({as_name(match["head"]) for _, match in named}, receipts)
    found = []
    for item, match in named:
        if as_name(match["head"]) not in usernames:
            continue
        receipt = receipts.get((match["head"], match["time"]), _Receipt())
        with suppress(ValueError):
            time = datetime.strptime(match["time"], "%Y-%m-%d-%H-%M-%S")
            username, file = usernames[as_name(match["head"])], file_below(match["file"] or "", item.parts)
            label = Label(item, "blackboard", receipt.name, username, file)
            found.append(replace(label, stamp=match["time"], time=time, zone=receipt.zone))
    return found


def _usernames(heads: set[str], receipts: dict[tuple[str, str], _Receipt]) -> dict[str, str]:
    """A title and a username may both hold `_`. The title ends where a receipt says, or else where names differ."""
    stated = {
        as_name(head): receipt.username
        for (head, _), receipt in receipts.items()
        if receipt.username and as_name(head).endswith(f"_{receipt.username}")
    }
    if not stated and len(heads) == 1 and min(heads).count("_") > 1:
        return {}
    titles = sorted({head.removesuffix(username) for head, username in stated.items()}, key=len, reverse=True)
    titles.append("".join(os.path.commonprefix(list(heads)).rpartition("_")[:2]))  # noqa: RUF071  # They are not paths.
    return {head: head.removeprefix(next(filter(head.startswith, titles))) for head in heads} | stated


def _receipt(item: DownloadItem) -> _Receipt:
    """Only its first three lines are Blackboard's own. A student's comments follow."""
    try:
        student, _, date = [*_start_of(item).decode("utf-8-sig", errors="replace").splitlines(), "", "", ""][:3]
    except ZIP_ERRORS:
        return _Receipt()
    who, zone = _STUDENT_LINE.fullmatch(student.strip()), _ZONE.search(date.strip())
    if not who:
        return _Receipt()
    return _Receipt(as_name(who["name"]), as_name(who["username"] or ""), zone[1] if zone else "")


def _start_of(item: DownloadItem) -> bytes:
    if item.member is not None:
        archive = open_download(item.path)
        with archive.open(archive.infolist()[item.member]) as member:
            return member.read(1000)
    if item.path.is_symlink() or not item.path.is_file():
        return b""
    with item.path.open("rb") as file:
        return file.read(1000)
