"""Finds the result that each student's table in `marks.toml` is for."""

from collections.abc import Callable, Sequence

from grader.gradebook.person_index import PersonIndex
from grader.gradebook.policy import Policy, StudentAdjustments
from grader.model.errors import UserError
from grader.model.results import Person, Result

Tables = dict[
    int, tuple[str, StudentAdjustments]
]  # Each table with its place in the file, by the position of its result.


def find_tables(
    results: Sequence[Result], policy: Policy, wanted: Callable[[StudentAdjustments], bool] = lambda _: True
) -> tuple[Tables, list[str]]:
    """Also, notes on the tables that match nobody."""
    found: Tables = {}
    notes = []
    for name, terms in policy.terms.items():
        tables = {key: own for key, own in terms.students.items() if wanted(own)}
        entries = {n: result for n, result in enumerate(results) if result.assignment == name and tables}
        index = PersonIndex({n: Person(r.name, [r.student, *r.ids], r.lms, r.lms_id) for n, r in entries.items()})
        for key, own in tables.items() if entries else ():
            place = policy.place(name, key)
            numbers = [n for n in sorted(index.called(key)) if not (own.members and results[n].status == "missing")]
            numbers = [number for number in numbers if results[number].student == key] or numbers
            if len(numbers) > 1:
                raise UserError(
                    f"{place}: this could be {' or '.join(repr(results[n].student) for n in numbers)}. Use one."
                )
            if numbers and found.setdefault(numbers[0], (place, own))[1] is not own:
                raise UserError(f"{place}: this student has a table under another name too. Join the two.")
            if not numbers and (near := sorted(index.with_name_in_any_order(key))):
                raise UserError(
                    f'{place}: names are read with the given name first, or as "Surname, Given", and nobody has '
                    f"this one. If you mean {results[near[0]].who!r}, write {results[near[0]].student!r}."
                )
            if not numbers:
                notes.append(f"{place} matches nobody in these reports, so it has no effect.")
    return found, notes
