"""An assignment in the form that the judge needs, whether it came from a course or from a kit."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path as FilePath
from typing import TYPE_CHECKING, Any

import numpy as np
from msgspec import Struct

from grader.extract.files import Files
from grader.extract.program import Program, Provided
from grader.judge.kinds.function.probe import Probe
from grader.judge.reference import Reference
from grader.model.code import Signature
from grader.model.errors import UserError
from grader.model.figures import Picture, Table
from grader.model.limits import Limits
from grader.model.sized_cache import SizedCache
from grader.sandbox.messages import StudentArgument
from grader.values import wire
from grader.values.paths import Leaf, Path, leaves_of

if TYPE_CHECKING:
    pass

if TYPE_CHECKING:
    from grader.judge.kinds.function.runner import CaseResult

# Yields the name of each result that is wrong, with a sentence for the student.
PropertyCheck = Callable[[Probe], Iterable[tuple[str, str]]]
# Given the reference's result and the arguments, gives the same result in another accepted form.
Layout = Callable[[Any, dict[str, Any]], Any]
# Both are given the student's functions, then the reference's.
Drawing = Callable[[Any, Any], Picture]
FullRun = Callable[[Any, Any], Iterable[Picture | Table]]


class Case(Struct, frozen=True, eq=False, dict=True):
    arguments: dict[str, Any]
    expected: Any
    result_names: tuple[str, ...]
    gradients: dict[str, Any] = {}  # By result name: differences of the reference cost.
    student_arguments: dict[str, StudentArgument] = {}
    examples: int | None = None  # m, where the case has one.
    ungraded: tuple[Path, ...] = ()
    margins: dict[str, Any] = {}  # For each list of numbers: how far rounding may move each entry.
    shared: list[list[Path]] | None = None  # The parts of the result that share memory, where that is known.
    layout: int = 0  # The reference's own, or the number of another.
    other_layouts: tuple["Case", ...] = ()

    @cached_property
    def encoded(self) -> dict[str, bytes]:
        return wire.encode_each(self.arguments)

    @cached_property
    def leaves(self) -> list[Leaf]:
        return leaves_of(self.expected, self.result_names, self.ungraded)


class Cases(Struct, frozen=True):
    public: list[Case]
    hidden: list[Case]
    larger_input: dict[str, Any] | None  # The first case's arguments, with more examples.
    is_random: bool  # The result depends on the random generator.


class Mistake(Struct, frozen=True, eq=False):
    """A known wrong answer. `result` gives what it returns on the public case of that number."""

    name: str
    hint: str
    result: Callable[[int], Any]
    source: str = ""  # The whole reference file, with this mistake made. A kit has none.


class Exercise(Struct, frozen=True, eq=False, dict=True):
    signature: Signature
    points: float
    helpers: tuple[str, ...]  # The exercises that the reference calls, directly or not.
    loops: int  # How many the reference has.
    draw_cases: Callable[[], Cases]
    cost: Callable[..., Any] | None = None  # What the results are gradients of. A kit has none.
    check: PropertyCheck | None = None
    vectorised: bool = False
    mistakes: tuple[Mistake, ...] = ()
    picture: Drawing | None = None
    layouts: tuple[Layout, ...] = ()  # A kit has none, only the cases that they gave.

    @property
    def name(self) -> str:
        return self.signature.name

    @cached_property
    def cases(self) -> Cases:
        return self.draw_cases()

    @cached_property
    def weights(self) -> dict[str, float]:
        """Each check's share of the points, in the order in which they are made."""
        gradient = {"values": 3, "gradient": 4} if self.cases.public[0].gradients else {}
        parts = {"structure": 1, "shape": 2, "values": 7} | gradient | ({"vectorised": 4} if self.vectorised else {})
        return {name: part / sum(parts.values()) for name, part in parts.items()}


class Rubric(Struct, frozen=True, eq=False, dict=True):
    name: str
    title: str
    exercises: Mapping[str, Exercise]
    provided: Provided
    limits: Limits
    reference: Reference
    reference_source: bytes | None  # A kit has none, so it cannot lend helpers or trace the reference.
    full_run: FullRun | None = None
    files_read: set[FilePath] = set()  # By the course's own code, so far.

    @cached_property
    def graded(self) -> dict[str, Signature]:
        return {name: exercise.signature for name, exercise in self.exercises.items()}

    @cached_property
    def reference_program(self) -> Program:
        assert self.reference_source is not None
        program = Program(Files({"reference.py": self.reference_source}), "reference.py", self.graded, self.provided)
        program.link()
        return program

    @cached_property
    def right_answers(self) -> "SizedCache[CaseResult]":
        """By case and result. Right code gives one of a few results, bit for bit, so each is compared only once."""
        return SizedCache(2**21)

    def warm_up(self) -> None:
        """Draw every case, and try each property check on the reference's own result, as marking will."""
        for exercise in self.helpers_first:
            case = exercise.cases.public[0]
            with suppress(UserError), np.errstate(all="ignore"):  # A fault in a check is reported where it counts.
                probe = Probe(case.arguments, case.expected, case.expected, self.reference, lambda _: None)
                list(exercise.check(probe) if exercise.check else ())

    def helpers_of(self, exercise: Exercise) -> tuple[str, ...]:
        """With the exercises whose results it is fed, since a student may call those instead."""
        suppliers = [feed.signature.name for feed in exercise.cases.public[0].student_arguments.values()]
        indirect = [helper for name in suppliers for helper in self.exercises[name].helpers]
        return tuple(dict.fromkeys([*exercise.helpers, *suppliers, *indirect]))

    @cached_property
    def helpers_first(self) -> list[Exercise]:
        return sorted(self.exercises.values(), key=lambda exercise: len(self.helpers_of(exercise)))
