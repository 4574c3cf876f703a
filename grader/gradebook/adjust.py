"""Applies `marks.toml` to automatic marks. It always starts from those, so applying it again changes nothing."""

import math
from collections.abc import Mapping, Sequence
from datetime import datetime, tzinfo

from msgspec.structs import replace

from grader.errors import Refusal
from grader.gradebook.directory import Directory
from grader.gradebook.policy import MARKS_FILE, Exceptions, Policy, Terms
from grader.report.text import some
from grader.results import Lateness, Override, Person, Result


def adjust(
    results: Sequence[Result], policy: Policy, earlier: Sequence[Result | None], max_scores: Mapping[str, float]
) -> tuple[list[Result], list[str]]:
    """The results with the marks that count, and notes on what could not be applied."""
    exceptions, notes = _exceptions(results, policy, max_scores)
    adjusted, untimed = [], []
    for number, result in enumerate(results):
        terms, own = policy.terms.get(result.assignment or "", Terms()), exceptions.get(number, Exceptions())
        result = _with_lateness(replace(result, comment=own.comment), terms, own, policy.zone)
        most = result.max_score if result.status == "graded" else max_scores.get(result.assignment or "")
        adjusted.append(_with_override(result, own, earlier[number], most))
        # Only Canvas numbers attempts, and there a name without LATE is on time.
        is_timed = own.submitted or result.submitted or result.marked_late or result.attempt
        if (own.due or terms.due) and result.status == "graded" and not is_timed:
            untimed.append(result.who)
    if untimed:
        notes.append(
            f"No time of handing in is known for {some(untimed)}, so they count as on time. Times come from "
            f"timestamp.txt, from Moodle's worksheet (in English) as --roster, or from `submitted` in {MARKS_FILE}."
        )
    return adjusted, notes


def _exceptions(
    results: Sequence[Result], policy: Policy, max_scores: Mapping[str, float]
) -> tuple[dict[int, Exceptions], list[str]]:
    """Each student's table, by the position of their result."""
    found: dict[int, Exceptions] = {}
    notes = []
    for name, terms in policy.terms.items():
        entries = {n: result for n, result in enumerate(results) if result.assignment == name and terms.students}
        directory = Directory({n: Person(r.name, [r.student, r.lms_id, *r.ids]) for n, r in entries.items()})
        for key, own in terms.students.items() if entries else ():
            place, numbers = policy.place(name, key), sorted(directory.called(key))
            numbers = [number for number in numbers if results[number].student == key] or numbers
            if len(numbers) > 1:
                raise Refusal(
                    f"{place}: this could be {' or '.join(repr(results[n].student) for n in numbers)}. Use one."
                )
            if (own.score or 0) > max_scores.get(name, math.inf):
                raise Refusal(f"{place}: the score {own.score:g} is more than the {max_scores[name]:g} there are.")
            if not numbers:
                notes.append(f"{place} matches nobody in these reports, so it has no effect.")
            elif found.setdefault(numbers[0], own) is not own:
                raise Refusal(f"{place}: this student has a table under another name too. Join the two.")
    return found, notes


def _with_lateness(result: Result, terms: Terms, own: Exceptions, zone: tzinfo | None) -> Result:
    due, submitted, automatic = own.due or terms.due, own.submitted or result.submitted, result.automatic_score
    if due and submitted:
        days, message = _days_late(submitted.replace(tzinfo=submitted.tzinfo or zone or due.tzinfo), due, own)
        warnings: list[str] = []
    else:
        days, message, warnings = _only_marked_late(result, terms, own)
    if not message:
        return replace(result, score=automatic, lateness=None)
    percent = min(terms.late_penalty + days * terms.late_penalty_per_day, terms.max_late_penalty) if days else 0
    penalty = round(min(percent * (result.max_score or 0) / 100, automatic or 0), 2)
    return replace(
        result,
        score=None if automatic is None else round(automatic - penalty, 2),
        lateness=Lateness(days if due and submitted else None, penalty, message),
        warnings=result.warnings + warnings,
    )


def _days_late(submitted: datetime, due: datetime, own: Exceptions) -> tuple[int, str]:
    """23:59:40 is on time for 23:59. Subtracting the times themselves would ignore a change of the clocks."""
    days = math.ceil((submitted.timestamp() // 60 - due.timestamp() // 60) / (24 * 60))
    times = f"Handed in {_clock(submitted, due)}; due {_clock(due, due)}{', by extension' if own.due else ''}."
    if days > 0:
        return days, f"{days} day{'s' * (days > 1)} late. {times}"
    return 0, times if own.due else ""


def _only_marked_late(result: Result, terms: Terms, own: Exceptions) -> tuple[int, str, list[str]]:
    """The days to charge are the fewest that it could be. Also, words for the student and for the instructor."""
    if not result.marked_late:
        return 0, "", []
    said = f"{result.lms.capitalize()} marks this late, but how late is not known."
    if own.due:
        return 0, f"{said} It has an extension.", ["Late, with an extension. Set `submitted` if it missed that too."]
    warning = "Late by an unknown time, so one day is charged. Set `due` and `submitted` to charge more."
    return 1, said, [warning] if terms.late_penalty_per_day else []


def _with_override(result: Result, own: Exceptions, before: Result | None, most: float | None) -> Result:
    if own.score is None:
        return replace(result, override=None, max_score=most if result.status == "graded" else None)
    # A new override was written with the last reports in view, so it is about the submission that they show.
    digest = (before or result).digest
    if before and before.override and (before.override.score, before.override.reason) == (own.score, own.reason):
        digest = before.override.digest
    digest, warnings = own.digest or digest, list(result.warnings)
    if not (result.digest.startswith(digest) if digest else not result.digest):
        keep = f', or add digest = "{result.digest[:12]}" to keep it' if result.digest else ""
        warnings.append(f"Stale override: the submission has changed since it was written. Edit it{keep}.")
    return replace(
        result, score=own.score, max_score=most, override=Override(own.score, own.reason, digest), warnings=warnings
    )


def _clock(moment: datetime, due: datetime) -> str:
    return moment.astimezone(due.tzinfo).strftime("%Y-%m-%d %H:%M %Z")
