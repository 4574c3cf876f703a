"""Which assignment a submission is for."""

from collections.abc import Sequence
from functools import cached_property

from msgspec import Struct

from grader.extract.files import Files
from grader.extract.program import Program
from grader.extract.resolve import accepts
from grader.extract.script import Import
from grader.judge.rubric import Rubric


class Candidate(Struct, frozen=True, dict=True):
    rubric: Rubric
    program: Program

    @cached_property
    def defined(self) -> set[str]:
        """Exercises with a definition that could take their arguments. Two weeks may each have a `predict`."""
        definitions = {name: part.statement for name, part in self.program.definitions.items() if part}
        own = {name: statement for name, statement in definitions.items() if not isinstance(statement.node, Import)}
        return {name for name, statement in own.items() if accepts(statement, self.rubric.graded[name])}


def recognise(files: Files, rubrics: Sequence[Rubric]) -> list[Candidate]:
    """A program for each assignment that the submission answers."""
    candidates = [Candidate(rubric, Program(files, None, rubric.graded, rubric.provided)) for rubric in rubrics]
    if len(rubrics) == 1:
        return [candidate for candidate in candidates if any(candidate.program.definitions.values())]
    chosen: list[Candidate] = []
    for candidate in sorted(candidates, key=lambda candidate: -len(candidate.defined)):
        # A further assignment needs functions of its own: a week 3 notebook may well define week 2's sigmoid.
        own = {name for name in candidate.defined if not any(_accounts_for(other, candidate, name) for other in chosen)}
        if len(own) >= (min(2, len(candidate.rubric.graded)) if chosen else 1):
            chosen.append(candidate)
    return sorted(chosen, key=lambda candidate: candidate.rubric.name)


def _accounts_for(chosen: Candidate, other: Candidate, name: str) -> bool:
    mine, theirs = chosen.program.definitions.get(name), other.program.definitions[name]
    is_shared = bool(mine and theirs and mine.statement is theirs.statement)
    return is_shared or name in chosen.rubric.provided.given.bindings
