"""Joins a run's entries to those already in the reports folder: one for each student and assignment."""

import posixpath
from collections import defaultdict
from collections.abc import Callable, Sequence

from msgspec.structs import replace

from grader.model.entries import Entry
from grader.model.errors import UserError
from grader.model.text import some

Key = tuple[str, str | None]
_LASTING_IDS = ("canvas", "blackboard", "brightspace")  # The id stays when a student's name changes.


def key(entry: Entry) -> Key:
    return entry.student, entry.assignment


def is_misfiled(entry: Entry) -> bool:
    return entry.handed_in_for not in ("", entry.assignment)


def assignments_in(entries: Sequence[Entry]) -> list[str]:
    """The assignments that were collected. One student's upload of the wrong week does not add an assignment."""
    return sorted({entry.assignment for entry in entries if entry.assignment and not is_misfiled(entry)})


def of_this_run(entries: Sequence[Entry], fresh: Sequence[Entry]) -> list[Entry]:
    """A submission that could not be run has no assignment, and may have kept an earlier mark of its files."""
    keys, files = set(map(key, fresh)), {(e.student, e.digest) for e in fresh if e.assignment is None}
    return [entry for entry in entries if key(entry) in keys or (entry.student, entry.digest) in files]


def renamed(earlier: Sequence[Entry], fresh: Sequence[Entry]) -> list[Entry]:
    """Renames earlier entries whose work now has another name, because of a clash of names or a change in the LMS."""
    names = {identity: entry.student for entry in fresh for identity in _identities(entry)}
    students = {entry.student for entry in fresh if entry.lms_id}
    names |= {("file", entry.source, entry.digest): entry.student for entry in fresh}
    taken = {key(entry): entry for entry in earlier}
    found = []
    for entry in earlier:
        identities = _identities(entry) or [("file", entry.source, entry.digest)]
        name = next((names[identity] for identity in identities if identity in names), entry.student)
        is_free = (name, entry.assignment) not in taken and entry.student not in students
        found.append(replace(entry, student=name) if is_free and entry.status != "missing" else entry)
    return found


def _identities(entry: Entry) -> list[tuple[str, ...]]:
    if entry.lms in _LASTING_IDS and entry.lms_id:
        return [(entry.lms, entry.lms_id)]
    if entry.lms:
        return [(entry.lms, entry.student)]
    return [("path", entry.origin)] if entry.origin else []


def with_earlier_names(earlier: Sequence[Entry], fresh: Sequence[Entry]) -> list[Entry]:
    """A file that was given a longer name because of a clash keeps that name, even when it is graded alone."""
    names = {entry.origin: entry.student for entry in earlier if entry.origin and not entry.lms}
    others = defaultdict(set)
    for origin in names:
        others[posixpath.splitext(posixpath.basename(origin))[0]].add(posixpath.dirname(origin))
    return [
        replace(e, student=names[e.origin]) if not e.lms and e.origin in names and len(others[e.student]) > 1 else e
        for e in fresh
    ]


def merge(earlier: Sequence[Entry], fresh: Sequence[Entry], is_one_person: Callable[[str], bool]) -> list[Entry]:
    """`is_one_person` says whether a name is known to mean the same student wherever their file is."""
    merged: dict[Key, Entry] = {}
    assignments: dict[str, list[str | None]] = defaultdict(list)
    for entry in earlier:
        if entry.status != "missing":
            merged[key(entry)] = _one_that_counts(merged[key(entry)], entry) if key(entry) in merged else entry
            assignments[entry.student].append(entry.assignment)
    unsure = []
    for new in fresh:
        own = [merged[new.student, name] for name in assignments[new.student] if (new.student, name) in merged]
        if new.assignment is None and (kept := [old for old in own if _keeps_mark(old, new)]):
            merged |= {key(old): _one_that_counts(old, new) for old in kept}
            continue
        replaced = [old for old in own if old.assignment in (new.assignment, None)]
        replaced += [merged[key(new)]] if key(new) in merged and not replaced else []
        unsure += [(old, new) for old in replaced if not (_is_same_author(old, new) or is_one_person(new.student))]
        if None in assignments[new.student]:
            assignments[new.student].remove(None)
            merged.pop((new.student, None), None)
        merged[key(new)] = _one_that_counts(merged[key(new)], new) if key(new) in merged else new
    if unsure:
        old, new = unsure[0]
        raise UserError(
            f"These reports already have other work under the name of {some([repr(e.student) for _, e in unsure])}: "
            f"{new.origin!r} would replace {old.origin or old.source!r}. If it is the same student's, add --replace. "
            "If not, grade both folders in one command, or use another --out."
        )
    return list(merged.values())


def _is_same_author(old: Entry, new: Entry) -> bool:
    """A name that an LMS gave is an id. Any other means one person only within one folder."""
    if any(entry.lms_id or entry.lms == "nbgrader" for entry in (old, new)) or old.digest == new.digest != "":
        return True
    if not old.origin:
        return posixpath.basename(old.source) == posixpath.basename(new.source)
    if old.lms:
        return old.origin == new.origin
    return posixpath.dirname(old.origin) == posixpath.dirname(new.origin)


def _keeps_mark(old: Entry, new: Entry) -> bool:
    """Whether to keep the earlier mark of the same files. One from another grader or assignment may be wrong."""
    if new.status not in ("held", "error") or old.automatic_score is None or old.digest != new.digest:
        return False
    is_same_marking = (old.course_digest, old.grader_digest) == (new.course_digest, new.grader_digest)
    if new.automatic_score is None:
        return True
    is_better = old.status == "graded" or (old.accepted is not None and old.automatic_score > new.automatic_score)
    return is_same_marking and is_better


def _one_that_counts(old: Entry, new: Entry) -> Entry:
    """The later attempt counts, unless it was handed in for another assignment."""
    is_same_files = old.digest == new.digest
    if is_misfiled(old) != is_misfiled(new) and new.assignment:
        return new if is_misfiled(old) else old
    if old.lms == new.lms and old.attempt and new.attempt and old.attempt > new.attempt:
        return old
    is_older = old.lms == new.lms and old.submitted and new.submitted and old.submitted > new.submitted
    if is_older and not (is_same_files and new.lms == "moodle"):  # Its worksheet may be in another time zone.
        return old
    if is_same_files and new.lms != "canvas" and not (new.submitted or new.lms_status):  # Without the worksheet.
        new = _with_times_of(old, new)
    if _keeps_mark(old, new):
        incident = f"It could not be graded again, so its earlier mark stands. {new.message}"
        return replace(_with_times_of(new, old), incidents=[incident])
    notebook_page = new.notebook_page or (old.notebook_page if is_same_files else "")
    new = replace(new, notebook_page=notebook_page, team=new.team or old.team)
    return new if new.lms_id else replace(new, lms_id=old.lms_id, lms=new.lms or old.lms, name=old.name)


def _with_times_of(source: Entry, entry: Entry) -> Entry:
    return replace(
        entry, submitted=source.submitted, submitted_zone=source.submitted_zone,
        marked_late=source.marked_late, lms_status=source.lms_status,
    )  # fmt: skip
