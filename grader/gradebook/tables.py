"""Finds the entry that each student's table in `marks.toml` is for."""

from collections.abc import Callable, Sequence

from grader.gradebook.person_index import PersonIndex
from grader.gradebook.policy import Policy, StudentAdjustments
from grader.model.entries import Entry, Person
from grader.model.errors import UserError

Tables = dict[int, tuple[str, StudentAdjustments]]  # By entry number: a table's place in the file, and the table.


def find_tables(
    entries: Sequence[Entry], policy: Policy, wanted: Callable[[StudentAdjustments], bool] = lambda _: True
) -> tuple[Tables, list[str]]:
    """Also returns notes on the tables that match nobody."""
    found: Tables = {}
    notes = []
    for name, rules in policy.assignments.items():
        tables = {key: own for key, own in rules.students.items() if wanted(own)}
        listed = {n: entry for n, entry in enumerate(entries) if entry.assignment == name and tables}
        index = PersonIndex({n: Person(e.name, [e.student, *e.ids], e.lms, e.lms_id) for n, e in listed.items()})
        for key, own in tables.items() if listed else ():
            place = policy.place(name, key)
            numbers = [n for n in sorted(index.called(key)) if not (own.members and entries[n].status == "missing")]
            numbers = [number for number in numbers if entries[number].student == key] or numbers
            if len(numbers) > 1:
                students = " or ".join(repr(entries[number].student) for number in numbers)
                raise UserError(f"{place}: this could be {students}. Use one.")
            if numbers and found.setdefault(numbers[0], (place, own))[1] is not own:
                raise UserError(f"{place}: this student has a table under another name too. Join the two.")
            if not numbers and (near := sorted(index.with_name_in_any_order(key))):
                raise UserError(
                    f'{place}: names are read with the given name first, or as "Surname, Given", and nobody has '
                    f"this one. If you mean {entries[near[0]].who!r}, write {entries[near[0]].student!r}."
                )
            if not numbers:
                notes.append(f"{place} matches nobody in these reports, so it has no effect.")
    return found, notes
