"""A function exercise: its signature, its cases, and what its checks are worth."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np
from msgspec import Struct

from grader.judge.exercise import Exercise
from grader.judge.kinds.function.probe import Probe
from grader.judge.kinds.function.signs import SignGroup
from grader.judge.reference import Reference
from grader.model.code import Signature
from grader.model.errors import UserError
from grader.model.figures import Picture
from grader.model.sized_cache import SizedCache
from grader.sandbox.messages import StudentArgument
from grader.values import wire
from grader.values.handles import Handle, without_handles
from grader.values.kind import Preview
from grader.values.paths import Leaf, Path, leaves_of
from grader.values.table import preview

# Yields the name of each result that is wrong, with a sentence for the student.
PropertyCheck = Callable[[Probe], Iterable[tuple[str, str]]]
# Given the reference's result and the arguments, gives the same result in another accepted form.
Layout = Callable[[Any, dict[str, Any]], Any]
# Given the student's functions, then the reference's.
Drawing = Callable[[Any, Any], Picture]


class Case(Struct, frozen=True, eq=False, dict=True):
    arguments: dict[str, Any]
    expected: Any
    result_names: tuple[str, ...]
    gradients: dict[str, Any] = {}  # By result name: differences of the reference cost.
    student_arguments: dict[str, StudentArgument] = {}
    examples: int | None = None  # m, where the case has one.
    ungraded: tuple[Path, ...] = ()
    margins: dict[str, Any] = {}  # By leaf name: the error that is allowed whatever the tolerance.
    shared: list[list[Path]] | None = None  # The parts of the result that share memory, where that is known.
    layout: int = 0  # The reference's own, or the number of another.
    other_layouts: tuple["Case", ...] = ()
    drawn: tuple[int, int] = (0, 0)  # The seed and the number that it was drawn with.
    methods: tuple[str, ...] = ()  # For a scenario: the methods and functions that it tests.
    differentiated: dict[str, Leaf] = {}  # By result name: the input that it is the gradient in. A kit has none.
    any_sign: tuple[SignGroup, ...] = ()

    @cached_property
    def encoded(self) -> dict[str, bytes]:
        return wire.encode_each(self.arguments)

    @cached_property
    def leaves(self) -> list[Leaf]:
        return leaves_of(self.expected, self.result_names, self.ungraded)

    @cached_property
    def inputs(self) -> list[Leaf]:
        return leaves_of(self.arguments, ["arguments"])

    @cached_property
    def previews(self) -> dict[str, Preview]:
        """Of the expected leaves, which every student's page shows."""
        return {leaf.name: preview(leaf.value) for leaf in self.leaves}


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


class FunctionExercise(Exercise, frozen=True, eq=False, dict=True, kw_only=True):
    signature: Signature
    loops: int  # How many the reference has.
    draw_cases: Callable[[], Cases]
    cost: Callable[..., Any] | None = None  # What the results are gradients of. A kit has none.
    check: PropertyCheck | None = None
    vectorised: bool = False
    mistakes: tuple[Mistake, ...] = ()
    picture: Drawing | None = None
    layouts: tuple[Layout, ...] = ()  # A kit has none, only the cases that they gave.

    @cached_property
    def cases(self) -> Cases:
        return self.draw_cases()

    @cached_property
    def weights(self) -> dict[str, float]:
        return weights_of(bool(self.cases.public[0].gradients), self.vectorised)

    @property
    def definitions(self) -> dict[str, Signature]:
        return {self.name: self.signature}

    @property
    def takes_functions(self) -> bool:
        return any(isinstance(leaf.value, Handle) for case in self.cases.public for leaf in case.inputs)

    @cached_property
    def suppliers(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(own.signature.name for own in self.cases.public[0].student_arguments.values()))

    @cached_property
    def right_answers(self) -> SizedCache[Any]:
        """By case and result. Right code gives one of a few results, bit for bit, so each is compared only once."""
        return SizedCache(2**21)

    def prepare(self, reference: Reference) -> object:
        """The property check is tried once too, so that any data that it reads is noted."""
        first = self.cases.public[0]
        with suppress(UserError), np.errstate(all="ignore"):  # A fault in a check is reported where it counts.
            probe = Probe.of(first, first.expected, reference)
            list(self.check(probe) if self.check else ())
        return without_handles([(case.arguments, case.expected) for case in (*self.cases.public, *self.cases.hidden)])


def weights_of(has_gradients: bool, vectorised: bool = False) -> dict[str, float]:
    gradient = {"values": 3, "gradient": 4} if has_gradients else {}
    parts = {"structure": 1, "shape": 2, "values": 7} | gradient | ({"vectorised": 4} if vectorised else {})
    return {name: part / sum(parts.values()) for name, part in parts.items()}
