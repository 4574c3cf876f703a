"""An assignment in the form that the judge needs, whether it came from a course or from a kit."""

from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

from msgspec import Struct

from grader.extract.files import Files
from grader.extract.program import Program, Provided
from grader.judge.compare import Leaf, leaves_of
from grader.judge.reference import Reference
from grader.memo import Memo
from grader.results import Picture, Table
from grader.sandbox import wire
from grader.sandbox.messages import Feed, Limits, Signature

if TYPE_CHECKING:
    from grader.judge.bench import Probe, Trial

# Yields the name of each result that is wrong, with a sentence for the student.
PropertyCheck = Callable[["Probe"], Iterable[tuple[str, str]]]
# Both are given the student's functions, then the reference's.
Drawing = Callable[[Any, Any], Picture]
FullRun = Callable[[Any, Any], Iterable[Picture | Table]]


class Case(Struct, frozen=True, eq=False, dict=True):
    arguments: dict[str, Any]
    expected: Any
    result_names: tuple[str, ...]
    gradients: dict[str, Any] = {}  # By result name: differences of the reference cost.
    feeds: dict[str, Feed] = {}
    examples: int | None = None  # m, where the case has one.

    @cached_property
    def encoded(self) -> dict[str, bytes]:
        return wire.encode_each(self.arguments)

    @cached_property
    def leaves(self) -> list[Leaf]:
        return leaves_of(self.expected, self.result_names)


class Cases(Struct, frozen=True):
    public: list[Case]
    hidden: list[Case]
    stretched: dict[str, Any] | None  # The first case's arguments, with more examples.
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
    def right_answers(self) -> "Memo[Trial]":
        """By case and result. Right code gives one of a few results, bit for bit, so each is compared only once."""
        return Memo(2**21)

    def helpers_of(self, exercise: Exercise) -> tuple[str, ...]:
        """With the exercises whose results it is fed, since a student may call those instead."""
        feeding = [feed.signature.name for feed in exercise.cases.public[0].feeds.values()]
        indirect = [helper for name in feeding for helper in self.exercises[name].helpers]
        return tuple(dict.fromkeys([*exercise.helpers, *feeding, *indirect]))

    @cached_property
    def helpers_first(self) -> list[Exercise]:
        return sorted(self.exercises.values(), key=lambda exercise: len(self.helpers_of(exercise)))
