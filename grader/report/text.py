"""Wording and cleaning that every kind of report shares."""

import re

from grader.model.entries import Entry
from grader.model.marks import ExerciseResult, Finding
from grader.model.text import points

# Control characters move a terminal's cursor, and the bidirectional ones reorder the text around them.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
HELD_ADVICE = (
    "A held mark is not exported. Remove its cause and run again or, in the student's table in marks.toml, "
    "write `accept = true` to take the automatic mark, give `exercises.NAME.score` for the exercise, "
    "or give a `score` and a `reason` for the whole."
)


def visible(text: str) -> str:
    return _UNSAFE.sub("\ufffd", text)


def one_line(text: str) -> str:
    """GitHub's runner takes "##[" for a command wherever in a line it stands."""
    return " ".join(visible(text).split()).replace("##[", "## [")


def status_words(status: str) -> str:
    return "raised an error" if status == "raised" else status.replace("_", " ")


def summary(entry: Entry) -> str:
    """Where the points went."""
    reasons = [exercise.name for exercise in entry.exercises if exercise.status not in ("passed", "held")]
    reasons += [f"{exercise.name} (not marked)" for exercise in entry.exercises if exercise.status == "held"]
    if entry.status != "graded":
        reasons.append(entry.status)
    if entry.lateness and entry.lateness.days != 0:
        reasons.append(f"late (-{points(entry.lateness.penalty)})" if entry.lateness.penalty else "late")
    if entry.override:
        reasons.append(f"overridden (automatic: {points(entry.automatic_score) or 'none'})")
    return ", ".join(reasons)


def finding_lead(finding: Finding) -> str:
    """The words that come before a finding's message, in every kind of report."""
    return "Advice, at no cost in points. " * finding.advice + (f"{finding.place}: " if finding.place else "")


def finding_lines(finding: Finding) -> list[str]:
    """As plain text: its sentence, and then the line that it blames."""
    code = [f"  | {one_line(finding.code)}"] if finding.code else []
    return [finding_lead(finding) + one_line(finding.message), *code]


def lent_note(exercise: ExerciseResult) -> str:
    if not exercise.lent:
        return ""
    names = " and ".join(f"`{name}`" for name in exercise.lent)
    return f"Graded with a right {names} in place of yours, so that one mistake costs points only once."


def shown_findings(exercise: ExerciseResult) -> list[Finding]:
    """The cause of a hold no longer applies once a person has given the mark."""
    was_held = exercise.by_hand is not None and exercise.by_hand.automatic_status == "held"
    return [] if was_held and exercise.is_marked_by_hand else exercise.findings


def next_to_fix(entry: Entry) -> tuple[ExerciseResult, Finding] | None:
    """Exercises are listed in the order of the lesson, so the first that fails is where to start."""
    failed = (e for e in entry.exercises if e.status not in ("passed", "held") and not e.is_marked_by_hand)
    return next(((exercise, finding) for exercise in failed for finding in exercise.findings), None)
