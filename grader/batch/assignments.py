"""Loads each of a course's assignments by itself, so that a broken draft stops only its own submissions."""

import re
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path

from msgspec import Struct

from grader.course.load import ASSIGNMENT_FILE, Course
from grader.judge.rubric import Rubric
from grader.model.errors import UserError
from grader.model.feedback import Graded
from grader.model.marks import Marks


class Broken(Struct, frozen=True):
    cause: str
    functions: frozenset[str]  # Those that its files define, read without running them.
    answers: frozenset[str] = frozenset()  # Its variables and written answers, likewise.


class Assignments(Struct, frozen=True):
    rubrics: dict[str, Rubric]
    broken: dict[str, Broken]

    def notes(self) -> list[str]:
        return [f"{name} does not load, so any work for it is held. {own.cause}" for name, own in self.broken.items()]

    def held(self, name: str) -> Graded:
        cause = f"It seems to be for {name}, which does not load. {self.broken[name].cause}"
        message = f"{cause} Fix that, or name another with --assignment."
        return Graded(Marks(assignment=name, status="held", message=message))

    def with_holds(self, graded: list[Graded], contents: Mapping[str, bytes]) -> list[Graded]:
        """Work for a broken assignment may share a function with another, and must not be marked as that one."""
        defined = _functions(contents.values()) if self.broken else frozenset()
        for name, broken in self.broken.items():
            theirs = defined & broken.functions
            answered = [defined & self._exercises(marks) for marks, _ in graded]
            own = theirs.difference(*answered)
            if own and (len(own) > 1 or len(theirs) >= max(map(len, answered), default=0)):
                others = [one for one, names in zip(graded, answered, strict=True) if len(names - theirs) > 1]
                graded = [*others, self.held(name)]
            elif not any(marks.exercises for marks, _ in graded) and _mentions(contents, broken.answers):
                graded = [self.held(name)]
        return graded

    def _exercises(self, marks: Marks) -> frozenset[str]:
        rubric = self.rubrics.get(marks.assignment or "")
        return frozenset(rubric.graded if rubric and marks.status in ("graded", "held") else ())


def load_assignments(root: Path, only: str | None, *, draw_cases: bool = False) -> Assignments:
    """Raises `UserError` if none of them loads."""
    course, loaded = Course(root), Assignments({}, {})
    for name in [only] if only else course.names:
        try:
            rubric = course.rubric(name)
            if draw_cases:
                rubric.prepare()
            loaded.rubrics[name] = rubric
        except UserError as error:
            files = [course.reference_file(name), root / "assignments" / name / ASSIGNMENT_FILE]
            sources = [file.read_bytes() for file in files if file.is_file()]
            loaded.broken[name] = Broken(str(error), _functions(sources), _answers(sources))
    if not loaded.rubrics:
        raise UserError(next((broken.cause for broken in loaded.broken.values()), f"{root} has no assignments."))
    return loaded


@cache
def batch_assignments(root: Path, only: str | None) -> Assignments:
    """Draws all cases now, so that the reference runs once for a batch and a fault in the course shows at once."""
    return load_assignments(root, only, draw_cases=True)


def _answers(sources: Iterable[bytes]) -> frozenset[str]:
    declared = re.compile(rb"\.(?:variable|written)\(\s*[\"']([\w-]+)")
    return frozenset(name.decode() for source in sources for name in declared.findall(source))


def _mentions(contents: Mapping[str, bytes], names: Iterable[str]) -> bool:
    return any(name.encode() in content for name in names for content in contents.values())


def _functions(sources: Iterable[bytes]) -> frozenset[str]:
    return frozenset(name.decode() for source in sources for name in re.findall(rb"def +(\w+) *\(", source))
