"""The API that an instructor uses in `assignments/NAME/assignment.py`."""

import ast
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from msgspec import Struct

from grader.course.any_sign import AnySign, declared_groups
from grader.course.draw import Draw
from grader.course.forbidden import checked_names
from grader.judge.kinds.function.exercise import Drawing, Layout, PropertyCheck
from grader.judge.kinds.function.signs import SignGroup
from grader.judge.rubric import FullRun
from grader.model.conventions import Conventions
from grader.model.limits import Limits
from grader.values.frames.frame import TableRules

Arguments = Callable[[Draw], dict[str, Any]]
Declared = TypeVar("Declared")


class DeclaredMistake(Struct, frozen=True):
    name: str
    hint: str
    old: str
    new: str
    line: int  # Of the assignment file.


class DeclaredExercise(Struct, frozen=True):
    arguments: Arguments
    points: float
    cost: Callable[..., Any] | None
    check: PropertyCheck | None
    picture: Drawing | None
    vectorised: bool
    public: int
    hidden: int
    ungraded: tuple[str, ...]
    layouts: tuple[Layout, ...]
    forbid: tuple[str, ...] = ()
    gradients: tuple[str, ...] = ()
    exact: tuple[str, ...] = ()
    any_sign: tuple[SignGroup, ...] = ()
    mistakes: list[DeclaredMistake] = []
    tables: TableRules = TableRules()

    def mistake(self, name: str, *, hint: str, replace: str, by: str | list[str]) -> None:
        """Declare a known mistake as an edit to the reference function. `by` may list several forms of it."""
        line = sys._getframe(1).f_lineno
        forms = [by] if isinstance(by, str) else by
        self.mistakes.extend(DeclaredMistake(name, hint, replace, new, line) for new in forms)


class DeclaredScenario(Struct, frozen=True):
    function: Callable[[Any, Draw], Iterable[Any]]
    points: float
    public: int
    hidden: int
    forbid: tuple[str, ...] = ()
    tables: TableRules = TableRules()
    any_sign: tuple[SignGroup, ...] = ()


class DeclaredVariable(Struct, frozen=True):
    points: float
    line: int  # Of the assignment file.
    tables: TableRules = TableRules()


class DeclaredWritten(Struct, frozen=True):
    points: float
    stub: str


@dataclass
class Assignment:
    """`given` holds import lines that apply to every submission, even if the student's own are lost.

    `full_run(student, reference)` trains on the whole data set for `--full`, and yields pictures and tables.
    """

    title: str
    given: str = ""
    full_run: FullRun | None = None
    limits: Limits = field(default_factory=Limits)
    conventions: Conventions = field(default_factory=Conventions)
    exercises: dict[str, Any] = field(default_factory=dict, init=False)
    oracles: dict[str, Callable[..., Any]] = field(default_factory=dict, init=False)

    def __post_init__(self) -> None:
        if not all(isinstance(line, ast.Import | ast.ImportFrom) for line in ast.parse(self.given).body):
            raise ValueError("given may hold only import lines")
        if not isinstance(self.limits, Limits):
            raise TypeError("limits must be a Limits, such as Limits(cpu_seconds=10)")

    def exercise(
        self,
        *,
        points: float,
        cost: Callable[..., Any] | None = None,
        check: PropertyCheck | None = None,
        picture: Drawing | None = None,
        vectorised: bool = False,
        public: int = 3,
        hidden: int = 3,
        ungraded: Sequence[str] = (),
        layouts: Sequence[Layout] = (),
        forbid: Sequence[str] = (),
        gradients: Sequence[str] = (),
        exact: Sequence[str] = (),
        any_sign: AnySign = (),
        row_order: bool | str | Sequence[str] = True,
        column_order: bool = False,
        index: bool | None = None,
    ) -> Callable[[Arguments], DeclaredExercise]:
        """Decorate a function that is named after a reference function, and draws one case's arguments.

        `cost(functions, **arguments)` adds a gradient check: a result called `dw` must be its gradient in `w`.
        `check(probe)` replaces the value check, and yields the name of each wrong result with a message.
        `picture(student, reference)` draws something for the page of a student whose values are wrong.
        `vectorised` makes a loop over the examples cost points. `public` and `hidden` are the numbers of cases.
        `ungraded` names parts of the result, such as a cache, that may hold anything.
        Each `layout(result, arguments)` in `layouts` turns the reference's result into another form that is right.
        `forbid` names the functions, methods, classes and modules that the student's code may not call.
        `gradients` names the results that the cost is to check, if not all those that start with `d`.
        `exact` names arguments whose exact values matter, such as a singular matrix.
        `any_sign` says which results are right with either sign, as in `{"Q": "columns", "R": "rows"}`.

        The rest are for tables. `row_order` is True, False, or the columns that the rows are sorted by, with ties in
        any order. `index=True` compares even row numbers, and with `index=False` a label may be in a column instead.
        """
        _check_numbers(points, public, hidden)
        if not all(function is None or callable(function) for function in (cost, check, picture)):
            raise TypeError("cost, check and picture must be functions")
        if not isinstance(ungraded, list | tuple) or not all(isinstance(name, str) for name in ungraded):
            raise TypeError('ungraded must be a list of names, such as ["cache"]')
        if not isinstance(exact, list | tuple) or not all(isinstance(name, str) for name in exact):
            raise TypeError('exact must be a list of names, such as ["A"]')
        if not isinstance(gradients, list | tuple) or (gradients and not cost):
            raise TypeError('gradients must be a list of names, such as ["dW", "db"], and needs a cost')
        if not isinstance(layouts, list | tuple) or not all(map(callable, layouts)):
            raise TypeError("layouts must be a list of functions")
        if cost and check:
            raise ValueError("a check replaces the gradient check, so an exercise cannot have a cost too")
        names, signs = checked_names(forbid), declared_groups(any_sign)
        tables = TableRules.of(row_order, column_order, index)

        def declare(arguments: Arguments) -> DeclaredExercise:
            exercise = DeclaredExercise(
                arguments,
                points,
                cost,
                check,
                picture,
                vectorised,
                public,
                hidden,
                tuple(ungraded),
                tuple(layouts),
                forbid=names,
                gradients=tuple(gradients),
                exact=tuple(exact),
                any_sign=signs,
                tables=tables,
            )
            return self._add(arguments.__name__, exercise)

        return declare

    def scenario(
        self,
        *,
        points: float,
        public: int = 3,
        hidden: int = 3,
        row_order: bool | str | Sequence[str] = True,
        column_order: bool = False,
        index: bool | None = None,
        forbid: Sequence[str] = (),
        any_sign: AnySign = (),
    ) -> Callable[[Any], DeclaredScenario]:
        """Decorate a function of `code` and `draw` that uses the student's classes, and yields named results.

        It runs once with the reference as `code` and once with the student's, and the results are compared.
        """
        _check_numbers(points, public, hidden)
        names, signs = checked_names(forbid), declared_groups(any_sign)
        tables = TableRules.of(row_order, column_order, index)
        return lambda function: self._add(
            function.__name__, DeclaredScenario(function, points, public, hidden, names, tables, signs)
        )

    def variable(
        self,
        name: str,
        *,
        points: float,
        row_order: bool | str | Sequence[str] = True,
        column_order: bool = False,
        index: bool | None = None,
    ) -> None:
        """Grade the value that this variable has once the whole notebook has run, against the reference's."""
        _check_numbers(points)
        if not (isinstance(name, str) and name.isidentifier()):
            raise ValueError(f"{name!r} is not the name of a variable")
        tables = TableRules.of(row_order, column_order, index)
        self._add(name, DeclaredVariable(points, sys._getframe(1).f_lineno, tables))

    def written(self, name: str, *, points: float, stub: str = "") -> None:
        """Keep the cells tagged `answer:NAME` for a person to mark. `stub` is what the handout has in that cell."""
        _check_numbers(points)
        if not (isinstance(name, str) and name.replace("-", "_").isidentifier() and isinstance(stub, str)):
            raise ValueError("a written answer needs a name of letters, digits, - and _, and its stub must be text")
        self._add(name, DeclaredWritten(points, stub))

    def oracle(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """Decorate a function that a check needs and that would give an answer away.

        Checks call it as `probe.reference.NAME(...)`. Its own first argument is the reference.
        """
        self.oracles[function.__name__] = function
        return function

    def of_kind(self, kind: type[Declared]) -> dict[str, Declared]:
        return {name: declared for name, declared in self.exercises.items() if isinstance(declared, kind)}

    def _add(self, name: str, declared: Declared) -> Declared:
        if name in self.exercises:
            raise ValueError(f"the exercise {name} is declared twice")
        self.exercises[name] = declared
        return declared


def _check_numbers(points: float, public: int = 1, hidden: int = 0) -> None:
    if not isinstance(points, int | float) or points <= 0 or public < 1 or hidden < 0:
        raise ValueError("an exercise needs a number of points above 0, and at least one public case")
