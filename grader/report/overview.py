"""What the instructor's page says about a class: scores, pass rates, shared mistakes and who needs a look."""

import statistics
from collections import defaultdict
from collections.abc import Sequence

from msgspec import Struct

from grader.model.results import Change, Finding, Result, Results
from grader.report.text import status_words

BINS = 10


class Group(Struct, frozen=True):
    """Students who made the same mistake."""

    exercise: str
    title: str
    example: Finding
    students: list[Result]


class Overview(Struct, frozen=True):
    assignment: str
    title: str
    count: int
    mean: float
    median: float
    max_score: float
    histogram: list[tuple[str, int]]
    passed: dict[str, int]
    groups: list[Group]


def overviews(results: Sequence[Result]) -> list[Overview]:
    by_assignment = defaultdict(list)
    for result in results:
        if result.status == "graded":
            by_assignment[result.assignment or ""].append(result)
    return [_overview(name, graded) for name, graded in sorted(by_assignment.items())]


def attention(result: Result) -> str:
    """Why a person should look at this submission, or nothing. The causes of holds are listed by themselves."""
    if result.status != "graded":
        return " ".join(
            result.warnings if result.override or result.status == "held" else [result.message or "", *result.warnings]
        )
    reasons = result.warnings + [
        f"`{exercise.name}`: {status_words(exercise.status)}."
        for exercise in result.exercises
        if exercise.status in ("out_of_time", "out_of_memory", "crashed")
    ]
    findings = ((exercise, finding) for exercise in result.exercises for finding in exercise.findings)
    telling = ("fails only on hidden cases", "reaches outside", "an import fails", "the function's name is misspelt")
    reasons += [f"`{exercise.name}`: {finding.kind}." for exercise, finding in findings if finding.kind in telling]
    if result.other_files and any(exercise.status != "passed" for exercise in result.exercises):
        reasons.append(f"Other files were handed in too: {', '.join(result.other_files[:3])}.")
    return " ".join(reasons)


def held_by_cause(results: Sequence[Result]) -> dict[str, list[Result]]:
    """One step often settles several."""
    causes = defaultdict(list)
    for result in results:
        if result.status == "held":
            causes[result.message or ""].append(result)
    return causes


def changed(stored: Results) -> list[tuple[Result, Change]]:
    results = {(result.student, result.assignment): result for result in stored.submissions}
    return [(results[change.student, change.assignment], change) for change in stored.changes]


def _overview(name: str, graded: list[Result]) -> Overview:
    # A kept result may be out of the points that the assignment had before.
    most = graded[-1].max_score or 1.0
    scores = [(r.score or 0.0) * (most / (r.max_score or most)) for r in graded]
    counts = [0] * (BINS + 1)
    passed: dict[str, int] = defaultdict(int)
    for result, score in zip(graded, scores, strict=True):
        counts[min(int(BINS * score / most + 1e-9), BINS)] += 1
        for exercise in result.exercises:
            passed[exercise.name] += exercise.status == "passed"
    histogram = [(f"{most * number / BINS:g}", count) for number, count in enumerate(counts)]
    mean, median = statistics.fmean(scores), statistics.median(scores)
    return Overview(name, graded[-1].title, len(graded), mean, median, most, histogram, passed, _groups(graded))


def _groups(graded: list[Result]) -> list[Group]:
    """A mistake with no name is told by its output."""
    groups: dict[tuple[str, str], Group] = {}
    for result in graded:
        for exercise in (exercise for exercise in result.exercises if exercise.status != "held"):
            kinds = {f.kind or exercise.fingerprint: f for f in reversed(exercise.findings) if not f.advice}
            for kind, finding in kinds.items():
                group = Group(exercise.name, finding.kind or "a wrong output with no name", finding, [])
                groups.setdefault((exercise.name, kind), group).students.append(result)
    return sorted(groups.values(), key=lambda group: -len(group.students))
