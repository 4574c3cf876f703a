"""Holds a written answer for a person. One that is absent or untouched gets 0."""

from collections.abc import Mapping, Sequence

from grader.judge.exercise import Hold, Verdict
from grader.judge.kinds.written.exercise import WrittenExercise
from grader.judge.work import Work
from grader.model.feedback import AnswerPart
from grader.model.marks import FindingKind


class WrittenVerdict(Verdict, frozen=True):
    answer: Sequence[AnswerPart] = ()


def mark_public(work: Work, exercise: WrittenExercise, verdicts: Mapping[str, Verdict]) -> dict[str, Verdict]:
    from grader.extract.written import written_answer

    name = exercise.name
    if not (found := written_answer(work.program.files, name, exercise.stub)):
        return {name: WrittenVerdict(exercise, "missing")}
    file, answer = found
    if not answer:
        return {name: WrittenVerdict(exercise, "not_attempted", file=file)}
    remedy = f"read it on the student's page, and give `exercises.{name}.score` in the student's table in marks.toml"
    hold = Hold(FindingKind.WRITTEN, f"`{name}` is marked by a person.", remedy)
    return {name: WrittenVerdict(exercise, "held", hold=hold, file=file, answer=answer)}


def mark_hidden(work: Work, exercise: WrittenExercise, verdicts: Mapping[str, Verdict]) -> dict[str, Verdict]:
    return {}
