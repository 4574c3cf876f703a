"""Applies `marks.toml` to automatic marks. It always starts from those, so applying it again changes nothing."""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from grader.gradebook.lateness import Timing, timing
from grader.gradebook.policy import MARKS_FILE, DuePolicy, Policy, StudentAdjustments
from grader.gradebook.tables import find_tables
from grader.model.errors import UserError
from grader.model.results import JudgedStatus, Lateness, Override, Result, Status
from grader.model.text import some

_DRAFT = "Moodle's worksheet has it as a draft. Accept it or, if it has since been submitted, give a newer --roster."


def adjust(
    results: Sequence[Result], policy: Policy, earlier: Sequence[Result | None], max_scores: Mapping[str, float]
) -> tuple[list[Result], list[str]]:
    """The results with the marks that count, and notes on what could not be applied."""
    tables, notes = find_tables(results, policy)
    members = {(p.name, *p.ids, r.assignment) for r in results if r.team for p in r.team.members}
    adjusted, untimed = [], []
    for number, result in enumerate(results):
        terms, before = policy.terms.get(result.assignment or "", DuePolicy()), earlier[number]
        place, own = tables.get(number, ("", StudentAdjustments()))
        late = timing(result, terms, own, policy)
        result = replace(result, comment=own.comment, override=None)
        result = _with_lateness(result, late, terms, policy)
        result = _with_holds(result, late.doubt if terms.has_penalty else "", own, before)
        if own.score is not None:
            result = _with_override(result, own, place, before, max_scores.get(result.assignment or ""))
        elif result.status not in ("graded", "held"):
            result = replace(result, max_score=None)
        if (
            result.status == "missing"
            and (result.name, *result.ids, result.assignment) in members
            and not result.override
        ):
            # A team's members are not missing. Only one with a mark of their own has an entry.
            notes += [f"{place} has no effect without a `score`. Put it in the table of their team."] if place else []
            continue
        adjusted.append(result)
        # Only Canvas numbers attempts, and there a name without LATE is on time.
        is_timed = own.submitted or result.submitted or result.marked_late or result.attempt
        is_timed = is_timed or (result.lms_status and result.lms_status.has_due_date)
        if (own.due or terms.due) and result.status == "graded" and not is_timed:
            untimed.append(result.who)
    if untimed:
        notes.append(
            f"No time of handing in is known for {some(untimed)}, so they count as on time. Times come from "
            f"the download, from Moodle's worksheet (in English) as --roster, or from `submitted` in {MARKS_FILE}."
        )
    return adjusted, notes


def as_judged(result: Result) -> Result:
    """With the status that grading gave it, before any hold was added or settled."""
    judged = result.judged
    return replace(result, status=judged.status, message=judged.message, judged=None) if judged else result


def _with_status(result: Result, status: Status, message: str | None) -> Result:
    judged = result.judged or JudgedStatus(result.status, result.message)
    return replace(
        result, status=status, message=message, judged=judged, score=None if status == "held" else result.score
    )


def _with_lateness(result: Result, late: Timing, terms: DuePolicy, policy: Policy) -> Result:
    automatic = result.automatic_score
    percent = (
        min(terms.late_penalty + late.days * terms.late_penalty_per_day, terms.max_late_penalty) if late.days else 0
    )
    if policy.canvas_late_policy and result.lms == "canvas" and late.message:
        percent, late = 0, replace(late, message=f"{late.message} Canvas applies any late penalty.", warning="")
    penalty = round(min(percent * (result.max_score or 0) / 100, automatic or 0), 2)
    return replace(
        result,
        score=round(automatic - penalty, 2) if automatic is not None and penalty else automatic,
        lateness=Lateness(late.days if late.is_exact else None, penalty, late.message) if late.message else None,
        warnings=result.warnings + ([late.warning] if late.warning else []),
    )


def _with_holds(result: Result, doubt: str, own: StudentAdjustments, before: Result | None) -> Result:
    """`accept` takes the automatic mark of the submission that it was written for. It cannot say how late that is."""
    accepted = None
    if own.accept:
        accepted = own.digest or ((before.accepted or before.digest) if before else "") or result.digest
    result = replace(result, accepted=accepted)
    if result.status not in ("graded", "held"):
        return result
    causes = [result.message or ""] if result.status == "held" else []
    causes += [_DRAFT] if result.lms_status and result.lms_status.is_draft else []
    if causes and own.accept:
        if result.automatic_score is None:
            causes.append("There is no automatic mark to accept.")
        elif not is_accepted(result):
            causes.append(f'`accept` was for other files. To accept these, add digest = "{result.digest[:12]}".')
        else:
            causes = []
    causes += [doubt] if doubt else []
    if causes:
        return _with_status(result, "held", " ".join(causes))
    return _with_status(result, "graded", None) if result.status == "held" else result


def is_accepted(result: Result) -> bool:
    return result.accepted is not None and result.digest.startswith(result.accepted)


def _with_override(
    result: Result, own: StudentAdjustments, place: str, before: Result | None, points: float | None
) -> Result:
    assert own.score is not None
    most = (result.max_score if result.exercises else None) or points or result.max_score
    if not most:
        unknown = "The override waits until the assignment loads, and its points are known."
        return replace(result, warnings=[*result.warnings, unknown])
    out_of = own.out_of or _written_out_of(own.score, place, before, points or most)
    if own.score > out_of:
        raise UserError(f"{place}: the score {own.score:g} is more than the {out_of:g} there are.")
    # A new override was written with the last reports in view, so it is about the submission that they show.
    digest = (before or result).digest
    if before and before.override and (before.override.score, before.override.reason) == (own.score, own.reason):
        digest = before.override.digest
    digest, warnings = own.digest or digest, list(result.warnings)
    if not (result.digest.startswith(digest) if digest else not result.digest):
        keep = f', or add digest = "{result.digest[:12]}" to keep it' if result.digest else ""
        warnings.append(f"Stale override: the submission has changed since it was written. Edit it{keep}.")
    if out_of != most and not own.out_of:
        warnings.append(
            f"The override was out of {out_of:g}, and is scaled to {most:g}. Add out_of = {out_of:g} to it."
        )
    result = _with_status(result, "graded", None) if result.status == "held" else result
    score = own.score if out_of == most else round(own.score * most / out_of, 2)
    override = Override(own.score, own.reason, digest, out_of)
    return replace(result, score=score, max_score=most, override=override, warnings=warnings)


def _written_out_of(score: float, place: str, before: Result | None, points: float) -> float:
    """The points that its author had in mind. The reports folder remembers them."""
    if before and before.override and before.override.score == score:
        return before.override.out_of or before.max_score or points
    shown = (before.max_score if before else None) or points
    if shown != points and score <= shown:
        raise UserError(
            f"{place}: the points have changed from {shown:g} to {points:g}. "
            "Add `out_of` to say which of them this score is out of."
        )
    return points
