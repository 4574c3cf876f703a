"""Joins a run's results to those already in the reports folder: one for each student and assignment."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from grader.gradebook.directory import Directory
from grader.report.text import points
from grader.results import Change, Person, Result


def key(result: Result) -> tuple[str, str | None]:
    return result.student, result.assignment


def merge(earlier: Sequence[Result], fresh: Sequence[Result]) -> list[Result]:
    students, files = {r.student for r in fresh}, {(r.source, r.digest, r.assignment) for r in fresh}

    def is_replaced(result: Result) -> bool:
        """It had no assignment before, or a clash of names has since given its file another name."""
        if result.student in students:
            return result.assignment is None
        return (result.source, result.digest, result.assignment) in files

    merged = {key(result): result for result in earlier if result.status != "missing" and not is_replaced(result)}
    for result in fresh:
        merged[key(result)] = _counting(merged[key(result)], result) if key(result) in merged else result
    return list(merged.values())


def _counting(old: Result, new: Result) -> Result:
    """The later attempt counts, unless it was handed in for another assignment."""
    if is_misfiled(old) != is_misfiled(new):
        return new if is_misfiled(old) else old
    if old.lms == new.lms and old.attempt and new.attempt and old.attempt > new.attempt:
        return old
    if old.lms == new.lms and old.submitted and new.submitted and old.submitted > new.submitted:
        return old
    if old.digest == new.digest and new.lms != "canvas" and not new.submitted:  # Run again, without the worksheet.
        new = replace(new, submitted=old.submitted, marked_late=old.marked_late)
    return new if new.lms_id else replace(new, lms_id=old.lms_id, lms=new.lms or old.lms, name=old.name)


def is_misfiled(result: Result) -> bool:
    return result.handed_in_for not in ("", result.assignment)


def assignments_in(results: Sequence[Result]) -> list[str]:
    """Those that were collected: one student's upload of the wrong week does not make another."""
    return sorted({result.assignment for result in results if result.assignment and not is_misfiled(result)})


def with_roster(results: Sequence[Result], roster: Sequence[Person]) -> tuple[list[Result], list[str]]:
    """The results with names, and one for each person who handed in nothing. Also, who is not on the roster."""
    if not roster:
        return list(results), []
    directory, named, strangers = Directory(dict(enumerate(roster))), [], []
    present: set[tuple[int | None, str | None]] = set()
    for result in results:
        number = directory.author_of(result, same_assignment=False)
        present.add((number, result.assignment))
        if number is None:
            strangers.append(result.student)
        else:
            result = replace(result, name=roster[number].name or result.name, ids=roster[number].ids)
        named.append(result)
    taken = {key(result) for result in results}
    for assignment in assignments_in(results):
        for number, person in enumerate(roster):
            if not present & {(number, assignment), (number, None)}:
                student = person.lms_id or next(iter(person.ids), person.name)
                student = f"{student} ({number + 1})" if (student, assignment) in taken else student
                taken.add((student, assignment))
                named.append(_missing(student, person, assignment))
    return named, strangers


def _missing(student: str, person: Person, assignment: str) -> Result:
    return Result(
        student=student, assignment=assignment, status="missing", message="Nothing was handed in.",
        name=person.name, ids=person.ids, lms=person.lms, lms_id=person.lms_id,
    )  # fmt: skip


def predecessors(earlier: Sequence[Result], results: Sequence[Result]) -> list[Result | None]:
    """What stood in each result's place before this run. A student who was missing went by the roster's name."""
    by_key = {key(result): result for result in earlier}
    missing = {(r.name, *r.ids, r.assignment): r for r in earlier if r.status == "missing"}
    return [
        by_key.get(key(r)) or by_key.get((r.student, None)) or missing.get((r.name, *r.ids, r.assignment))
        for r in results
    ]


def changes(earlier: Sequence[Result | None], results: Sequence[Result]) -> list[Change]:
    return [
        Change(now.student, now.assignment, before.score, now.score, "; ".join(_why(before, now)))
        for before, now in zip(earlier, results, strict=True)
        if before and (before.score, before.status) != (now.score, now.status)
    ]


def _why(before: Result, now: Result) -> Iterator[str]:
    if before.digest != now.digest and "error" not in (before.status, now.status):
        yield "handed in" if before.status == "missing" else "a different submission"
    elif (before.automatic_score, before.status) != (now.automatic_score, now.status):
        yield "the assignment changed" if before.course_digest != now.course_digest else "the same files, graded again"
    if before.status != now.status and before.status != "missing":
        yield f"was {before.status}, is {now.status}"
    scores = {exercise.name: exercise.score for exercise in before.exercises}
    for exercise in now.exercises if scores else ():
        if scores.get(exercise.name) != exercise.score:
            yield f"{exercise.name} {points(scores.get(exercise.name)) or 'new'} to {points(exercise.score)}"
    was, penalty = (result.lateness.penalty if result.lateness else 0 for result in (before, now))
    if was != penalty:
        yield f"late penalty {points(was)} to {points(penalty)}"
    if before.override != now.override:
        yield f"override: {now.override.reason}" if now.override else "override removed"
