"""Matches results with the roster and with teams, and adds one for each person who handed in nothing."""

from collections import defaultdict
from collections.abc import Sequence

from msgspec.structs import replace

from grader.gradebook.merge import assignments_in, key
from grader.gradebook.names import share_a_word
from grader.gradebook.person_index import PersonIndex, name_as_handed_in
from grader.gradebook.policy import MARKS_FILE, Policy
from grader.gradebook.tables import find_tables
from grader.model.errors import UserError
from grader.model.results import Person, Result, Team
from grader.model.text import some

LIST_MEMBERS = f'To say whose it is, put members = ["ID", ...] in its table in {MARKS_FILE}.'


def with_listed_teams(results: Sequence[Result], roster: Sequence[Person], policy: Policy) -> list[Result]:
    """The teams whose `members` are listed in marks.toml."""
    listed = [replace(r, team=None) if r.team and r.team.source == "marks" else r for r in results]
    index = PersonIndex(dict(enumerate(roster)))
    for number, (place, own) in find_tables(listed, policy, lambda own: bool(own.members))[0].items():
        members = [_member(str(member), index, place) for member in own.members]
        listed[number] = as_team(listed[number], Team(members, "marks"))
    return listed


def as_team(result: Result, team: Team) -> Result:
    return replace(result, team=team, name=name_as_handed_in(result) if result.lms else "", ids=[])


def with_roster(results: Sequence[Result], roster: Sequence[Person]) -> tuple[list[Result], list[str]]:
    """The results with names, and one for each person who handed in nothing of their own. Also, notes."""
    if not roster:
        return list(results), []
    index = PersonIndex(dict(enumerate(roster)))
    listed = {(person.name, *person.ids) for person in roster}
    named, strangers = [], []
    work: dict[tuple[int, str | None], list[Result]] = defaultdict(list)
    for result in results:
        if not result.lms_id and (result.name, *result.ids) in listed:
            result = replace(result, name="", ids=[])  # An earlier match is no evidence for itself.
        if not result.team and (members := index.team_of(result)):
            result = as_team(result, Team([roster[number] for number in members], "roster"))
        if not result.team and (number := index.author_of(result, same_assignment=False)) is not None:
            result = replace(result, name=roster[number].name or result.name, ids=roster[number].ids)
            work[number, result.assignment].append(result)
        elif not result.team:
            strangers.append(result.student)
        named.append(result)
    taken = {key(result) for result in results}
    for assignment in assignments_in(results):
        for number, person in enumerate(roster):
            if (number, assignment) not in work and (number, None) not in work:
                absent = stand_in(person, assignment)
                if key(absent) in taken:
                    absent = replace(absent, student=f"{absent.student} ({number + 1})")
                taken.add(key(absent))
                named.append(absent)
    return named, _notes(strangers, list(work.values()))


def stand_in(person: Person, assignment: str | None) -> Result:
    """The result of someone who handed in nothing."""
    return Result(
        student=person.lms_id or next(iter(person.ids), person.name),
        assignment=assignment, status="missing", message="Nothing was handed in.",
        name=person.name, ids=person.ids, lms=person.lms, lms_id=person.lms_id,
    )  # fmt: skip


def is_unlisted_group(result: Result, uploader: str) -> bool:
    """Canvas gives a group's files the group's name and one member's id."""
    return result.lms == "canvas" and not result.team and not share_a_word(name_as_handed_in(result), uploader)


def _member(name: str, index: PersonIndex, place: str) -> Person:
    if not index.people:
        return Person(name)  # The export looks for it in the gradebook.
    if len(found := index.called(name)) != 1:
        raise UserError(f"{place}: the member {name!r} fits {len(found)} people on the roster. Write their id.")
    return index.people[min(found)]


def _notes(strangers: list[str], work: list[list[Result]]) -> list[str]:
    notes = []
    if strangers:
        notes.append(f"Not on the roster, or not clearly one person on it: {some(strangers)}. {LIST_MEMBERS}")
    if groups := [r.student for results in work for r in results if is_unlisted_group(r, r.name)]:
        notes.append(f"Named like a group, and only one member has its mark: {some(groups)}. {LIST_MEMBERS}")
    for results in work:
        if len(results) > 1:
            both = " and ".join(repr(result.student) for result in results)
            notes.append(f"{results[0].who} has several submissions: {both}. Remove all but one with --drop.")
    return notes
