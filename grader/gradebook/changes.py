"""Which marks a run changed, and why."""

from collections.abc import Iterator, Sequence

from grader.gradebook.merge import key
from grader.model.entries import Change, Entry
from grader.model.text import points


def predecessors(earlier: Sequence[Entry], entries: Sequence[Entry]) -> list[Entry | None]:
    """For each entry, the one that it replaces. A student who was missing was listed under the roster's name."""
    by_key = {key(entry): entry for entry in earlier}
    missing = {(e.name, *e.ids, e.assignment): e for e in earlier if e.status == "missing"}
    return [
        by_key.get(key(e)) or by_key.get((e.student, None)) or missing.get((e.name, *e.ids, e.assignment))
        for e in entries
    ]


def changes(earlier: Sequence[Entry | None], entries: Sequence[Entry]) -> list[Change]:
    return [
        Change(now.student, now.assignment, before.score, now.score, "; ".join(_why(before, now)))
        for before, now in zip(earlier, entries, strict=True)
        if before and (before.score, before.status) != (now.score, now.status)
    ]


def _why(before: Entry, now: Entry) -> Iterator[str]:
    is_known = all(entry.digest or entry.status not in ("error", "held") for entry in (before, now))
    judged_before, judged_now = ((entry.automatic_score, (entry.judged or entry).status) for entry in (before, now))
    if before.digest != now.digest and is_known:
        yield "handed in" if before.status == "missing" else "a different submission"
    elif judged_before != judged_now:
        yield "the assignment changed" if before.course_digest != now.course_digest else "the same files, graded again"
    if before.status != now.status and before.status != "missing":
        yield f"was {before.status}, is {now.status}"
    scores = {e.name: "held" if e.status == "held" else points(e.score) for e in before.exercises}
    for exercise in now.exercises if scores else ():
        score = "held" if exercise.status == "held" else points(exercise.score)
        if scores.get(exercise.name) != score:
            yield f"{exercise.name} {scores.get(exercise.name, 'new')} to {score}"
    was, penalty = (entry.lateness.penalty if entry.lateness else 0 for entry in (before, now))
    if was != penalty:
        yield f"late penalty {points(was)} to {points(penalty)}"
    if now.accepted and not before.accepted:
        yield "automatic mark accepted"
    if now.override and now.override != before.override:
        yield f"override: {now.override.reason}"
    elif now.override and before.max_score != now.max_score:
        yield "override scaled to the new points"
    elif before.override and not now.override:
        yield "override removed"
