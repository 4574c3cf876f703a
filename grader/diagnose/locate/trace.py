"""Traces the student's function and the reference on one case, and says which of the student's values look wrong."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any, Literal

import numpy as np
from msgspec import Struct

from grader.diagnose.diagnosis import Diagnosis
from grader.diagnose.locate.instrument import Instrumented, Site
from grader.judge.kinds.function.exercise import Case, FunctionExercise
from grader.judge.reference_runner import ReferenceRunner
from grader.sandbox.child.capture import MAX_TRACED
from grader.sandbox.messages import Outcome
from grader.sandbox.session import Stopped
from grader.values import wire
from grader.values.compare import close, is_real

State = Literal[
    "right",  # The reference has this value under this name.
    "known",  # The reference has it too, as a step on the way.
    "scaled",  # It is off by a sign or by m, as it may be in a right solution that is arranged differently.
    "blank",  # Zeros, or an empty list, that later lines fill in. Substituting the answer would prove nothing.
    "wrong",
]


class TracedValues(Struct, frozen=True, eq=False, dict=True):
    """The values that one site took, in order. It has one, unless it is in a loop."""

    name: str
    encoded: tuple[bytes, ...]

    def at(self, index: int) -> Any:
        try:
            return wire.decode(self.encoded[min(index, len(self.encoded) - 1)])
        except wire.WireError:
            return None

    @cached_property
    def first(self) -> Any:
        return self.at(0)

    @cached_property
    def last(self) -> Any:
        return self.first if len(self.encoded) == 1 else self.at(len(self.encoded))

    @cached_property
    def size(self) -> int | None:
        """None for anything but a number or an array."""
        return np.size(self.first) if is_real(self.first) and not isinstance(self.first, list) else None


class Observed(Struct, frozen=True, eq=False):
    site: Site
    values: TracedValues
    time: int  # When it was first reached,
    until: int  # and when last.
    state: State  # Of its first value.
    same_name: list[TracedValues]
    diverges_later: bool  # It starts right, and then goes wrong or runs too few or too many times.

    @property
    def is_doubtful(self) -> bool:
        """Whether a value that was computed from this one may be wrong through no fault of its own."""
        return self.diverges_later or self.state == "wrong"


class Trace:
    def __init__(self, diagnosis: Diagnosis) -> None:
        case, reference = diagnosis.case, diagnosis.runner.work.reference
        if case not in reference.traces:
            reference.traces[case] = _reference_values(reference, diagnosis.exercise, case)
        self.reference: list[TracedValues] = reference.traces[case]
        self.scales = [-1.0, *([1 / case.examples, -1 / case.examples] if case.examples else [])]
        # With no trace of the reference, every step looks wrong. Then only a value of the same name is substituted.
        if not reference.rubric.answers.is_live:
            self.scales = []
        self.instrumented = Instrumented(diagnosis.runner.program, diagnosis.parts)
        (outcome,) = diagnosis.run([diagnosis.call()], patches=self.instrumented.patches, trace=True)
        self.overflowed = len(outcome.trace) >= MAX_TRACED
        self.arguments = case.arguments
        self.cut_short = outcome.raised is not None and not self.overflowed
        self.observed = [self._observe(*traced) for traced in _traced_values(outcome, self.instrumented.sites)]

    def sources(self, observed: Observed) -> list[Observed]:
        return self.upstream(observed.site.reads, observed.site.part, observed.time)

    def upstream(self, reads: frozenset[str], part: object, before: float) -> list[Observed]:
        """The values that were computed before a given time, and that the names in `reads` depend on."""
        wanted, found = {(part, name) for name in reads}, []
        for other in reversed(self.observed):
            site = other.site
            returned = site.part.statement.names[0]
            called = returned in site.writes and any(name == returned for _, name in wanted)
            if other.time < before and (called or any((site.part, name) in wanted for name in site.writes)):
                found.append(other)
                wanted |= {(site.part, name) for name in site.reads}
        return found

    def _observe(self, site: Site, values: TracedValues, times: list[int]) -> Observed:
        same_name = [other for other in self.reference if site.name and other.name == site.name]
        alike = [other for other in self.reference if other.size == values.size]
        own = [other for other in same_name if close(values.first, other.first)]
        matches = own or [other for other in alike if close(values.first, other.first)]
        state: State
        if own:
            state = "right"
        elif self._is_blank(site, values, same_name):
            state, matches = "blank", []
        elif matches and not (same_name and any(match.name for match in matches)):
            state = "known"
        elif not matches and self._is_multiple(values, same_name or alike):
            state = "scaled"
        else:
            state, matches = "wrong", []
        whole = (match for match in matches if len(match.encoded) in (1, len(values.encoded)))
        ends_right = self.cut_short or any(close(values.last, match.last) for match in whole)
        diverges_later = bool(matches) and not ends_right
        return Observed(site, values, times[0], times[-1], state, same_name, diverges_later)

    def _is_multiple(self, values: TracedValues, others: list[TracedValues]) -> bool:
        factors = [*self.scales, *(1 / scale for scale in self.scales[1:])]
        return any(close(values.first, other.first * factor) for other in others if other.size for factor in factors)

    def _is_blank(self, site: Site, values: TracedValues, same_name: list[TracedValues]) -> bool:
        if isinstance(values.first, list | dict):
            return not values.first
        if values.size is None or np.any(values.first) or site.name in self.arguments or site.name not in site.writes:
            return False
        later_sites = self.instrumented.sites[site.number + 1 :]
        is_filled = any(later.part is site.part and later.writes & site.writes for later in later_sites)
        return is_filled and all(np.shape(values.first) == np.shape(other.first) for other in same_name)


def trace_of(diagnosis: Diagnosis) -> Trace | None:
    """None where the student's code is too slow to trace."""
    with suppress(Stopped):
        return Trace(diagnosis)
    return None


def _traced_values(outcome: Outcome, sites: list[Site]) -> Iterator[tuple[Site, TracedValues, list[int]]]:
    values, times = defaultdict(list), defaultdict(list)
    for time, (number, value) in enumerate(outcome.trace):
        if 0 <= number < len(sites):
            values[number].append(value)
            times[number].append(time)
    for number, encoded in values.items():
        yield sites[number], TracedValues(sites[number].name, tuple(encoded)), times[number]


def _reference_values(reference: ReferenceRunner, exercise: FunctionExercise, case: Case) -> list[TracedValues]:
    """The reference's arguments, its results and, except in a kit, the values on the way."""
    found = _intermediates(reference, exercise, case) if reference.rubric.answers.is_live else []
    found += [TracedValues(name, (value,)) for name, value in case.encoded.items()]
    found += [TracedValues(leaf.name, (wire.encode(leaf.value),)) for leaf in [*case.leaves, *case.inputs]]
    found.append(TracedValues("", (wire.encode(case.expected),)))
    return list({(values.name, values.encoded): values for values in found}.values())


def _intermediates(reference: ReferenceRunner, exercise: FunctionExercise, case: Case) -> list[TracedValues]:
    """The reference's code never enters the student's sandbox."""
    program = reference.rubric.reference_program
    instrumented = Instrumented(program, program.own_parts(exercise.name), every_operation=True)
    (outcome,) = reference.run(exercise.name, case.encoded, patches=instrumented.patches, trace=True).outcomes
    return [values for _, values, _ in _traced_values(outcome, instrumented.sites)]
