"""From one run's automatic marks to the whole of results.json."""

from collections.abc import Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from grader.gradebook.adjust import adjust
from grader.gradebook.merge import changes, is_misfiled, merge, predecessors, with_roster
from grader.gradebook.policy import Policy
from grader.gradebook.roster import Roster
from grader.report.text import some
from grader.results import FORMAT, Result, Results


class Edition(Struct, frozen=True):
    """An assignment as it is now."""

    digest: str
    max_score: float


def settle(
    fresh: Sequence[Result], earlier: Results, roster: Roster | None, policy: Policy, editions: Mapping[str, Edition]
) -> Results:
    """Without a roster, the one that an earlier run was given still holds."""
    times = roster.moodle_times() if roster else {}
    people = list(roster.people.values()) if roster else earlier.roster
    stamped = []
    for result in fresh:
        if result.lms == "moodle" and result.lms_id in times:
            result = replace(result, submitted=times[result.lms_id][0], marked_late=times[result.lms_id][1])
        edition = editions.get(result.assignment or "")
        stamped.append(replace(result, course_digest=edition.digest if edition else ""))
    results, strangers = with_roster(merge(earlier.submissions, stamped), people)
    results = [replace(result, warnings=_warnings(result, editions)) for result in results]
    max_scores = {r.assignment: r.max_score for r in results if r.assignment and r.max_score}
    max_scores |= {name: edition.max_score for name, edition in editions.items()}
    results.sort(key=lambda result: (result.assignment is None, result.assignment, result.student))
    before = predecessors(earlier.submissions, results)
    results, notes = adjust(results, policy, before, max_scores)
    if strangers:
        notes.append(f"Not on the roster, or not clearly one person on it: {some(strangers)}.")
    return Results(FORMAT, results, people, changes(before, results), notes)


def _warnings(result: Result, editions: Mapping[str, Edition]) -> list[str]:
    warnings = []
    edition = editions.get(result.assignment or "")
    if edition and result.status == "graded" and result.course_digest != edition.digest:
        warnings.append("Graded before the assignment last changed. Grade this submission again.")
    if is_misfiled(result):
        warnings.append(
            f"Handed in for {result.handed_in_for}, and answers {result.assignment}. Only an override exports it."
        )
    return warnings
