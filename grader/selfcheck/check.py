"""Grades a student's work on a kit's public cases. It gives no verdict that would need the reference."""

from collections.abc import Collection

from msgspec import Struct
from msgspec.structs import replace

from grader.extract.files import Contents
from grader.grading.grader import Grader
from grader.judge.rubric import Rubric
from grader.model.feedback import Feedback
from grader.model.marks import FindingKind, Marks
from grader.sandbox.backends.launch import Sandbox

BY_A_PERSON = "will be marked by a person"


class SelfCheck(Struct, frozen=True):
    marks: Marks  # With only the exercises that have a verdict.
    feedback: Feedback
    held_back: dict[str, str]  # Why each of the others has none: "waiting on `sigmoid`".

    @property
    def found_no_fault(self) -> bool:
        return self.marks.status == "graded" and all(e.status == "passed" for e in self.marks.exercises)


def self_check(rubric: Rubric, contents: Contents, sandbox: Sandbox, only: Collection[str] = ()) -> SelfCheck:
    """With `only`, just those exercises are shown, and only they and their helpers are run."""
    shown = only or rubric.exercises
    needed = {*shown, *(helper for name in only for helper in rubric.helpers_of(rubric.exercises[name]))}
    rubric = replace(rubric, exercises={name: e for name, e in rubric.exercises.items() if name in needed})
    with Grader({rubric.name: rubric}, sandbox) as grader:
        ((marks, feedback),) = grader.grade(contents)
    if not marks.exercises:
        return SelfCheck(marks, feedback, {})
    exercises = [exercise for exercise in marks.exercises if exercise.name in shown]
    reasons = (FindingKind.WAITING, FindingKind.UNDECIDED)
    held_back = {e.name: finding.message for e in exercises for finding in e.findings if finding.kind in reasons}
    held_back |= {exercise.name: BY_A_PERSON for exercise in exercises if exercise.awaits_a_person}
    decided = [exercise for exercise in exercises if exercise.name not in held_back]
    score, points = round(sum(e.score for e in decided), 2), round(sum(e.max_score for e in exercises), 2)
    # Any other hold has its cause on the student's own machine, and its finding says so.
    marks = replace(marks, status="graded", message=None, exercises=decided, score=score, max_score=points)
    return SelfCheck(replace(marks, other_files=[]), feedback, held_back)
