"""Joins a run's results to those already in the reports folder: one for each student and assignment."""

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
    """Those that were collected: one student's upload of the wrong week does not make another."""
    return sorted({entry.assignment for entry in entries if entry.assignment and not is_misfiled(entry)})


def of_this_run(entries: Sequence[Entry], fresh: Sequence[Entry]) -> list[Entry]:
    """A submission that could not be run has no assignment, and an earlier mark of its files may stand for it."""
    keys, files = set(map(key, fresh)), {(r.student, r.digest) for r in fresh if r.assignment is None}
    return [entry for entry in entries if key(entry) in keys or (entry.student, entry.digest) in files]


def renamed(earlier: Sequence[Entry], fresh: Sequence[Entry]) -> list[Entry]:
    """The earlier results under their new names, where a clash of names or the LMS has given the same work another."""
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
    """A file that was told apart from another of its name keeps its longer name, also when it is graded alone."""
    names = {entry.origin: entry.student for entry in earlier if entry.origin and not entry.lms}
    others = defaultdict(set)
    for origin in names:
        others[posixpath.splitext(posixpath.basename(origin))[0]].add(posixpath.dirname(origin))
    return [
        replace(r, student=names[r.origin]) if not r.lms and r.origin in names and len(others[r.student]) > 1 else r
        for r in fresh
    ]


def merge(earlier: Sequence[Entry], fresh: Sequence[Entry], is_one_person: Callable[[str], bool]) -> list[Entry]:
    """`is_one_person` says whether a name is known to mean the same student wherever their file is."""
    merged: dict[Key, Entry] = {}
    assignments: dict[str, list[str | None]] = defaultdict(list)
    for entry in earlier:
        if entry.status != "missing":
            merged[key(entry)] = _counting(merged[key(entry)], entry) if key(entry) in merged else entry
            assignments[entry.student].append(entry.assignment)
    unsure = []
    for new in fresh:
        own = [merged[new.student, name] for name in assignments[new.student] if (new.student, name) in merged]
        if new.assignment is None and (standing := [old for old in own if _mark_stands(old, new)]):
            merged |= {key(old): _counting(old, new) for old in standing}
            continue
        replaced = [old for old in own if old.assignment in (new.assignment, None)]
        replaced += [merged[key(new)]] if key(new) in merged and not replaced else []
        unsure += [(old, new) for old in replaced if not (_is_same_author(old, new) or is_one_person(new.student))]
        if None in assignments[new.student]:
            assignments[new.student].remove(None)
            merged.pop((new.student, None), None)
        merged[key(new)] = _counting(merged[key(new)], new) if key(new) in merged else new
    if unsure:
        old, new = unsure[0]
        raise UserError(
            f"These reports already have other work under the name of {some([repr(r.student) for _, r in unsure])}: "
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


def _mark_stands(old: Entry, new: Entry) -> bool:
    """The very same files were marked before. Another grader's mark, or another assignment's, may have been wrong."""
    if new.status not in ("held", "error") or old.automatic_score is None or old.digest != new.digest:
        return False
    is_same_marking = (old.course_digest, old.grader_digest) == (new.course_digest, new.grader_digest)
    if new.automatic_score is None:
        return True
    is_better = old.status == "graded" or (old.accepted is not None and old.automatic_score > new.automatic_score)
    return is_same_marking and is_better


def _counting(old: Entry, new: Entry) -> Entry:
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
    if _mark_stands(old, new):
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
