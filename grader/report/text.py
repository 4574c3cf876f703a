"""Wording and cleaning that every kind of report shares."""

import re

from grader.model.results import ExerciseResult, Finding, Result
from grader.model.text import points

# Control characters move a terminal's cursor, and the bidirectional ones reorder the text around them.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
SETTLING = (
    "A held mark is not exported. Remove its cause and run again or, in the student's table in marks.toml, "
    "write `accept = true` to take the automatic mark, or give a `score` and a `reason`."
)


def visible(text: str) -> str:
    return _UNSAFE.sub("\ufffd", text)


def one_line(text: str) -> str:
    """GitHub's runner takes "##[" for a command wherever in a line it stands."""
    return " ".join(visible(text).split()).replace("##[", "## [")


def status_words(status: str) -> str:
    return "raised an error" if status == "raised" else status.replace("_", " ")


def summary(result: Result) -> str:
    """Where the points went."""
    reasons = [exercise.name for exercise in result.exercises if exercise.status not in ("passed", "held")]
    reasons += [f"{exercise.name} (not marked)" for exercise in result.exercises if exercise.status == "held"]
    if result.status != "graded":
        reasons.append(result.status)
    if result.lateness and result.lateness.days != 0:
        reasons.append(f"late (-{points(result.lateness.penalty)})" if result.lateness.penalty else "late")
    if result.override:
        reasons.append(f"overridden (automatic: {points(result.automatic_score) or 'none'})")
    return ", ".join(reasons)


def lent_note(exercise: ExerciseResult) -> str:
    if not exercise.lent:
        return ""
    names = " and ".join(f"`{name}`" for name in exercise.lent)
    return f"Graded with a right {names} in place of yours, so that one mistake costs points only once."


def next_to_fix(result: Result) -> tuple[ExerciseResult, Finding] | None:
    """Exercises are listed in the order of the lesson, so the first that fails is where to start."""
    failed = (exercise for exercise in result.exercises if exercise.status not in ("passed", "held"))
    return next(((exercise, finding) for exercise in failed for finding in exercise.findings), None)
