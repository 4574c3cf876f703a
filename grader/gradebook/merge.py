"""Joins a run's results to those already in the reports folder: one for each student and assignment."""

import posixpath
from collections import defaultdict
from collections.abc import Callable, Sequence

from msgspec.structs import replace

from grader.model.errors import UserError
from grader.model.results import Result
from grader.model.text import some

Key = tuple[str, str | None]
_LASTING_IDS = ("canvas", "blackboard", "brightspace")  # The id stays when a student's name changes.


def key(result: Result) -> Key:
    return result.student, result.assignment


def is_misfiled(result: Result) -> bool:
    return result.handed_in_for not in ("", result.assignment)


def assignments_in(results: Sequence[Result]) -> list[str]:
    """Those that were collected: one student's upload of the wrong week does not make another."""
    return sorted({result.assignment for result in results if result.assignment and not is_misfiled(result)})


def of_this_run(results: Sequence[Result], fresh: Sequence[Result]) -> list[Result]:
    """A submission that could not be run has no assignment, and an earlier mark of its files may stand for it."""
    keys, files = set(map(key, fresh)), {(r.student, r.digest) for r in fresh if r.assignment is None}
    return [result for result in results if key(result) in keys or (result.student, result.digest) in files]


def renamed(earlier: Sequence[Result], fresh: Sequence[Result]) -> list[Result]:
    """The earlier results under their new names, where a clash of names or the LMS has given the same work another."""
    names = {identity: result.student for result in fresh for identity in _identities(result)}
    students = {result.student for result in fresh if result.lms_id}
    names |= {("file", result.source, result.digest): result.student for result in fresh}
    taken = {key(result): result for result in earlier}
    found = []
    for result in earlier:
        identities = _identities(result) or [("file", result.source, result.digest)]
        name = next((names[identity] for identity in identities if identity in names), result.student)
        is_free = (name, result.assignment) not in taken and result.student not in students
        found.append(replace(result, student=name) if is_free and result.status != "missing" else result)
    return found


def _identities(result: Result) -> list[tuple[str, ...]]:
    if result.lms in _LASTING_IDS and result.lms_id:
        return [(result.lms, result.lms_id)]
    if result.lms:
        return [(result.lms, result.student)]
    return [("path", result.origin)] if result.origin else []


def with_earlier_names(earlier: Sequence[Result], fresh: Sequence[Result]) -> list[Result]:
    """A file that was told apart from another of its name keeps its longer name, also when it is graded alone."""
    names = {result.origin: result.student for result in earlier if result.origin and not result.lms}
    others = defaultdict(set)
    for origin in names:
        others[posixpath.splitext(posixpath.basename(origin))[0]].add(posixpath.dirname(origin))
    return [
        replace(r, student=names[r.origin]) if not r.lms and r.origin in names and len(others[r.student]) > 1 else r
        for r in fresh
    ]


def merge(earlier: Sequence[Result], fresh: Sequence[Result], is_one_person: Callable[[str], bool]) -> list[Result]:
    """`is_one_person` says whether a name is known to mean the same student wherever their file is."""
    merged: dict[Key, Result] = {}
    assignments: dict[str, list[str | None]] = defaultdict(list)
    for result in earlier:
        if result.status != "missing":
            merged[key(result)] = _counting(merged[key(result)], result) if key(result) in merged else result
            assignments[result.student].append(result.assignment)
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


def _is_same_author(old: Result, new: Result) -> bool:
    """A name that an LMS gave is an id. Any other means one person only within one folder."""
    if any(result.lms_id or result.lms == "nbgrader" for result in (old, new)) or old.digest == new.digest != "":
        return True
    if not old.origin:
        return posixpath.basename(old.source) == posixpath.basename(new.source)
    if old.lms:
        return old.origin == new.origin
    return posixpath.dirname(old.origin) == posixpath.dirname(new.origin)


def _mark_stands(old: Result, new: Result) -> bool:
    """The very same files were marked before. Another grader's mark, or another assignment's, may have been wrong."""
    if new.status not in ("held", "error") or old.automatic_score is None or old.digest != new.digest:
        return False
    is_same_marking = (old.course_digest, old.grader_digest) == (new.course_digest, new.grader_digest)
    if new.automatic_score is None:
        return True
    is_better = old.status == "graded" or (old.accepted is not None and old.automatic_score > new.automatic_score)
    return is_same_marking and is_better


def _counting(old: Result, new: Result) -> Result:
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


def _with_times_of(source: Result, result: Result) -> Result:
    return replace(
        result, submitted=source.submitted, submitted_zone=source.submitted_zone,
        marked_late=source.marked_late, lms_status=source.lms_status,
    )  # fmt: skip
