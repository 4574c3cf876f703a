"""Draws an exercise's cases from fixed seeds, and runs the reference on them."""

import difflib
import hashlib
import inspect
import numbers
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from itertools import product
from types import SimpleNamespace
from typing import Any

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from grader.course.assignment import DeclaredExercise
from grader.course.draw import LARGER_BY, Draw, Redraw, drawn_again
from grader.course.expected import (
    allowing_rounded_zeros,
    check_is_value,
    expecting,
    in_layout,
    on_their_own_scale,
    paths_named,
)
from grader.course.gradients import with_gradients
from grader.judge.kinds.function.exercise import Case, Cases
from grader.judge.reference import call_seeded
from grader.model.code import Signature
from grader.model.text import listed
from grader.sandbox.messages import StudentArgument
from grader.sandbox.seeds import advance_generators
from grader.values import wire
from grader.values.compare import close
from grader.values.handles import with_handles
from grader.values.native import as_plain
from grader.values.paths import at, walk
from grader.values.tensors import in_double_precision

MAX_DRAWS = 2000


class CaseGenerator(Struct, frozen=True):
    """Generates the cases of one exercise."""

    declared: DeclaredExercise
    signature: Signature
    result_names: tuple[str, ...]
    functions: Mapping[str, Callable[..., Any]]
    graded: Mapping[str, Signature]
    assignment: str
    secret: str

    def generate(self) -> Cases:
        count, key = self.declared.public, f"{self.assignment}/{self.signature.name}"
        with np.errstate(all="ignore"):
            drawn = drawn_cases(key, self.secret, count, self.declared.hidden, self._case)
            first = drawn[0]
            larger_input = (
                drawn_again(self.declared.arguments, first.drawn, self.functions, LARGER_BY) if first.examples else None
            )
        if self.declared.vectorised and larger_input is None:
            raise ValueError("a vectorised exercise must take its number of examples from draw.examples()")
        cases = on_their_own_scale(drawn)
        if all(case.expected is None for case in cases):
            raise TypeError(f"the reference's {self.signature.name} returns nothing")
        return Cases(cases[:count], cases[count:], larger_input, self._is_random(first))

    def result(self, function: Callable[..., Any], arguments: dict[str, Any]) -> Any:
        return wire.copied(self._called(function, arguments))

    def _called(self, function: Callable[..., Any], arguments: dict[str, Any]) -> Any:
        taken = {name: value for name, value in arguments.items() if name in self.signature.parameters}
        return call_seeded(function, **taken)

    def _case(self, drawn: tuple[int, int]) -> Case:
        draw = Draw(*drawn, self.functions)
        arguments = with_handles(self.declared.arguments(draw))
        self._check_arguments(arguments)
        function = self.functions[self.signature.name]
        result = self._called(function, arguments)
        exact = {name: arguments[name] for name in self.declared.exact}
        try:
            keys = [key for path, _ in walk(result) for key in path[-1:] if isinstance(key, float)]
            moved = self._called(function, _rounded(as_plain(arguments), keys) | exact)
        except Exception:  # The reference insists on exact arguments, such as probabilities that add up to 1.
            moved = result
        declared = self.declared
        case = expecting(
            arguments, result, moved, self.result_names, declared.ungraded, declared.tables, declared.any_sign
        )
        if missing := [
            name for name in self.declared.ungraded if not paths_named(case.expected, self.result_names, [name])
        ]:
            raise ValueError(f"{missing[0]!r} is to be ungraded, but no part of the result has that name")
        case = replace(
            case, student_arguments=dict(self._student_arguments(draw, arguments)), examples=draw.m, drawn=drawn
        )
        case = self._with_gradients(case) if self.declared.cost else case
        others = enumerate(self.declared.layouts, 1)
        layouts = [
            in_layout(case, number, layout, result, moved, declared.ungraded, declared.tables)
            for number, layout in others
        ]
        forms = [allowing_rounded_zeros(form) if exact else form for form in (case, *layouts)]
        if declared.check:  # It gets the student's result with the student's own signs.
            forms = [replace(form, any_sign=()) for form in forms]
        return replace(forms[0], other_layouts=tuple(forms[1:]))

    def _check_arguments(self, arguments: object) -> None:
        """An argument that the reference does not take is an extra one, unless it looks like one that is missing."""
        name, parameters = self.signature.name, self.signature.parameters
        if not isinstance(arguments, dict):
            raise TypeError(f"{name} must return a dictionary of arguments")
        extras = [str(key) for key in arguments if key not in parameters]
        for missing in (parameter for parameter in parameters if parameter not in arguments):
            if missing not in self.signature.defaults or difflib.get_close_matches(missing, extras, cutoff=0.8):
                drawn = listed([repr(key) for key in arguments]) or "nothing"
                raise TypeError(f"the reference's {name} takes {missing!r}, but this case gives it {drawn}")
        if unknown := [key for key in self.declared.exact if key not in arguments]:
            raise ValueError(f"{unknown[0]!r} is to be exact, but the case has no such argument")
        check_is_value("an argument", arguments)

    def _with_gradients(self, case: Case) -> Case:
        assert self.declared.cost
        cost = in_double_precision(partial(self.declared.cost, SimpleNamespace(**self.functions)))
        if not isinstance(cost(**case.arguments), numbers.Real | np.ndarray):
            raise TypeError("a cost must return a number, or an array of numbers to add up")
        case = with_gradients(case, cost, self.declared.gradients)
        if not case.gradients:
            raise ValueError(f"{self.signature.name} has a cost, but no result named d<argument> to check against it")
        return case

    def _student_arguments(self, draw: Draw, arguments: dict[str, Any]) -> Iterator[tuple[str, StudentArgument]]:
        """The arguments that are another exercise's result, or a part of it, unless the case has changed them since."""
        for name, args, kwargs, result in (call for call in draw.reference.calls if call[0] in self.graded):
            parts = result.items() if isinstance(result, dict) else enumerate(result) if type(result) is tuple else ()
            places = [([], result), *(([key], part) for key, part in parts if isinstance(key, int | str))]
            for (path, part), (argument, value) in product(places, arguments.items()):
                if value is part and not isinstance(part, int | str | None):
                    again = at(call_seeded(self.functions[name], *args, **kwargs), tuple(path))
                    if wire.encode(again) == wire.encode(value):
                        bound = inspect.signature(self.functions[name]).bind(*args, **kwargs).arguments
                        yield argument, StudentArgument(self.graded[name], wire.encode_each(bound), path)

    def _is_random(self, case: Case) -> bool:
        def after_other_draws(**arguments: Any) -> Any:
            advance_generators()
            return self.functions[self.signature.name](**arguments)

        return not close(self.result(after_other_draws, case.arguments), case.expected)


def drawn_cases(key: str, secret: str, public: int, hidden: int, draw: Callable[[tuple[int, int]], Case]) -> list[Case]:
    """`draw` makes a case from a seed and the case's number. Only the seeds of hidden cases depend on the secret."""
    return [
        _fair_case(f"{secret if number >= public else ''}/{key}", number, draw) for number in range(public + hidden)
    ]


def _fair_case(key: str, number: int, draw: Callable[[tuple[int, int]], Case]) -> Case:
    for attempt in range(MAX_DRAWS):
        seed = int.from_bytes(hashlib.sha256(f"{key}/{number}/{attempt}".encode()).digest())
        try:
            return draw((seed, number))
        except Redraw as redraw:
            last = redraw
    message = f"no fair case of {key.rpartition('/')[2]} in {MAX_DRAWS} draws. In the last, {last}"
    raise ValueError(message).with_traceback(last.__traceback__)  # Which leads to the requirement's line.


def _rounded(value: Any, keys: list[float]) -> Any:
    """`value` with an error of about one part in a million in each float, as a coarse rounding would give it.

    Equal floats stay equal. Whole numbers stay exact, and so do the `keys` of the result.
    """
    if isinstance(value, dict):
        return {key: _rounded(part, keys) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(_rounded(part, keys) for part in value)
    if np.asarray(value).dtype.kind not in "fc" or not np.any(np.real(value) % 1):
        return value
    mantissa, _ = np.frexp(np.abs(value))
    factor = 1 + 1.5e-6 * np.sin(1e9 * mantissa)
    factor = np.where(np.isin(value, keys), 1.0, factor) if keys else factor
    return value * (factor if factor.ndim else float(factor))
