"""Applies the marks and comments that `marks.toml` gives for single exercises."""

from collections.abc import Mapping

from msgspec.structs import replace

from grader.gradebook.policy import ExerciseAdjustments
from grader.model.entries import Entry
from grader.model.errors import UserError
from grader.model.marks import ExerciseResult, HandMark


def with_hand_marks(
    entry: Entry, tables: Mapping[str, ExerciseAdjustments], place: str, before: Entry | None
) -> tuple[Entry, str]:
    """Also gives the reason to hold the submission, if a mark was given for other files. That mark is not applied."""
    if not tables:
        return entry, ""
    if not entry.exercises:
        return replace(entry, warnings=[*entry.warnings, "Its exercises were not graded, so they take no marks."]), ""
    names = [exercise.name for exercise in entry.exercises]
    if unknown := [name for name in tables if name not in names]:
        raise UserError(f"{place}: there is no exercise {unknown[0]!r}. There are: {', '.join(names)}.")
    exercises = [
        _marked(exercise, tables[exercise.name], place, entry, before) if exercise.name in tables else exercise
        for exercise in entry.exercises
    ]
    stale = [
        f'The mark for `{exercise.name}` was for other files. Change it, or add digest = "{entry.digest[:12]}" to it.'
        for exercise in exercises
        if exercise.by_hand and exercise.by_hand.is_stale
    ]
    return replace(entry, exercises=exercises), " ".join(stale)


def without_hand_marks(entry: Entry) -> Entry:
    if not any(exercise.by_hand or exercise.comment for exercise in entry.exercises):
        return entry
    return replace(entry, exercises=[*map(_automatic, entry.exercises)])


def total(entry: Entry) -> float | None:
    """The sum of the exercises, with the marks that were given by hand."""
    if any(exercise.by_hand for exercise in entry.exercises):
        return round(sum(exercise.score for exercise in entry.exercises), 2)
    return entry.automatic_score


def _automatic(exercise: ExerciseResult) -> ExerciseResult:
    if mark := exercise.by_hand:
        exercise = replace(exercise, status=mark.automatic_status, score=mark.automatic_score)
    return replace(exercise, by_hand=None, comment="")


def _marked(
    exercise: ExerciseResult, own: ExerciseAdjustments, place: str, entry: Entry, before: Entry | None
) -> ExerciseResult:
    if own.score is None:
        return replace(exercise, comment=own.comment)
    if own.score > exercise.max_score:
        most = f"{exercise.max_score:g}"
        raise UserError(f"{place}: the score {own.score:g} of {exercise.name} is more than the {most} there are.")
    digest = own.digest or _written_for(exercise.name, own.score, before) or entry.digest
    mark = HandMark(own.score, digest, exercise.status, exercise.score, not entry.digest.startswith(digest))
    if mark.is_stale:
        return replace(exercise, by_hand=mark)
    status = "passed" if own.score == exercise.max_score else "failed"
    return replace(exercise, status=status, score=own.score, by_hand=mark, comment=own.comment)


def _written_for(name: str, score: float, before: Entry | None) -> str:
    """A new mark was written with the last reports in view, so it is about the submission that they show."""
    if before is None:
        return ""
    marks = (exercise.by_hand for exercise in before.exercises if exercise.name == name)
    return next((mark.digest for mark in marks if mark and mark.score == score), before.digest)
