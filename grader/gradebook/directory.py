"""Finds the person that a name or an id means. Where it could mean two people, it means neither."""

from collections import defaultdict
from collections.abc import Mapping

from grader.gradebook.sheet import squashed, words
from grader.results import Person, Result


class Directory:
    def __init__(self, people: Mapping[int, Person]) -> None:
        self.people = people
        self.systems = {person.lms for person in people.values()}
        self.by_lms_id = {(person.lms, person.lms_id): number for number, person in people.items()}
        # An id is surer than the start of an address, which is surer than a name, which may be back to front.
        self.keys: dict[tuple[str, str], set[int]] = defaultdict(set)
        for number, person in people.items():
            parts = words(person.name)
            for own in filter(None, [*person.ids, person.lms_id]):
                self.keys["id", _id(own)].add(number)
                self.keys["address", _id(own.partition("@")[0])].add(number)
            for turn in range(len(parts)):
                self.keys["turned" if turn else "name", "".join(parts[turn:] + parts[:turn])].add(number)

    def called(self, key: str) -> set[int]:
        lookups = [("id", _id(key)), ("address", _id(key)), ("name", squashed(key)), ("turned", squashed(key))]
        return next((self.keys[lookup] for lookup in lookups if lookup in self.keys), set())

    def author_of(self, result: Result, *, same_assignment: bool) -> int | None:
        """Moodle gives a student another id in each assignment, so only then may a name overrule a missing id."""
        if result.lms_id and result.lms in self.systems:
            number = self.by_lms_id.get((result.lms, result.lms_id))
            if number is not None and (result.lms == "canvas" or _share_a_word(result.name, self.people[number].name)):
                return number
            if result.lms == "canvas" or same_assignment:
                return None
        canvas_id = result.lms_id if result.lms == "canvas" else ""
        found = (self.called(key) for key in (result.student, *result.ids, result.name, canvas_id) if key)
        return next((min(numbers) for numbers in found if len(numbers) == 1), None)


def _id(text: str) -> str:
    """Spreadsheets drop leading zeros."""
    return text.lstrip("0") if text.isdecimal() else text.casefold()


def _share_a_word(handed_in: str, listed: str) -> bool:
    """Moodle names a team's folder with the team's id, which may equal some other participant's."""
    parts = [word for word in words(listed) if word[1:] or not word.isascii()]
    return not parts or handed_in == "Participant" or any(word in squashed(handed_in) for word in parts)
