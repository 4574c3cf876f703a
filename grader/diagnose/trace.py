"""Traces the student's function and the reference on one case, and says which of the student's values look wrong."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property, lru_cache
from typing import Any, Literal

import numpy as np
from msgspec import Struct

from grader.diagnose.inquiry import Inquiry
from grader.diagnose.taps import Site, Tapped
from grader.judge.lender import ReferenceLender
from grader.judge.rubric import Case, Exercise
from grader.sandbox.messages import Call, Outcome, Run
from grader.sandbox.session import Stopped
from grader.sandbox.watching import MAX_TRACED
from grader.values import wire
from grader.values.compare import close, is_real
from grader.values.paths import leaves_of

State = Literal[
    "right",  # The reference has this value under this name.
    "known",  # The reference has it too, as a step on the way.
    "scaled",  # It is off by a sign or by m, as it may be in a right solution that is arranged differently.
    "blank",  # Zeros, or an empty list, that later lines fill in. Planting the answer there would prove nothing.
    "wrong",
]


class Series(Struct, frozen=True, eq=False, dict=True):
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
    series: Series
    time: int  # When it was first reached,
    until: int  # and when last.
    state: State  # Of its first value.
    namesakes: list[Series]
    strays: bool  # It starts right, and then goes wrong or runs too few or too many times.

    @property
    def is_doubtful(self) -> bool:
        """Whether a value that was computed from this one may be wrong through no fault of its own."""
        return self.strays or self.state == "wrong"


class Trace:
    def __init__(self, inquiry: Inquiry) -> None:
        case, lender = inquiry.trial.case, inquiry.bench.lender
        reference = lender if isinstance(lender, ReferenceLender) else None
        self.reference = _reference_series(reference, inquiry.verdict.exercise, case)
        self.scales = [-1.0, *([1 / case.examples, -1 / case.examples] if case.examples else [])]
        if reference is None:  # Any step on the way looks wrong in a kit, so only a result's namesake is a fair plant.
            self.scales = []
        self.tapped = Tapped(inquiry.bench.program, inquiry.parts)
        (outcome,) = inquiry.run([inquiry.call()], patches=self.tapped.patches, trace=True)
        self.overflowed = len(outcome.trace) >= MAX_TRACED
        self.arguments = case.arguments
        self.cut_short = outcome.raised is not None and not self.overflowed
        self.observed = [
            self._observe(site, series, times) for site, series, times in _series(outcome, self.tapped.sites)
        ]

    def sources(self, observed: Observed) -> list[Observed]:
        return self.upstream(observed.site.reads, observed.site.part, observed.time)

    def upstream(self, reads: frozenset[str], part: object, before: float) -> list[Observed]:
        """What was computed before a given time, and went into the names in `reads`."""
        wanted, found = {(part, name) for name in reads}, []
        for other in reversed(self.observed):
            site = other.site
            returned = site.part.statement.names[0]
            called = returned in site.writes and any(name == returned for _, name in wanted)
            if other.time < before and (called or any((site.part, name) in wanted for name in site.writes)):
                found.append(other)
                wanted |= {(site.part, name) for name in site.reads}
        return found

    def _observe(self, site: Site, series: Series, times: list[int]) -> Observed:
        namesakes = [other for other in self.reference if site.name and other.name == site.name]
        alike = [other for other in self.reference if other.size == series.size]
        own = [other for other in namesakes if close(series.first, other.first)]
        matches = own or [other for other in alike if close(series.first, other.first)]
        state: State
        if own:
            state = "right"
        elif self._is_blank(site, series, namesakes):
            state, matches = "blank", []
        elif matches and not (namesakes and any(match.name for match in matches)):
            state = "known"
        elif not matches and self._is_multiple(series, namesakes or alike):
            state = "scaled"
        else:
            state, matches = "wrong", []
        whole = (match for match in matches if len(match.encoded) in (1, len(series.encoded)))
        strays = bool(matches) and not (self.cut_short or any(close(series.last, match.last) for match in whole))
        return Observed(site, series, times[0], times[-1], state, namesakes, strays)

    def _is_multiple(self, series: Series, others: list[Series]) -> bool:
        factors = [*self.scales, *(1 / scale for scale in self.scales[1:])]
        return any(close(series.first, other.first * factor) for other in others if other.size for factor in factors)

    def _is_blank(self, site: Site, series: Series, namesakes: list[Series]) -> bool:
        if isinstance(series.first, list | dict):
            return not series.first
        if series.size is None or np.any(series.first) or site.name in self.arguments or site.name not in site.writes:
            return False
        is_filled = any(s.part is site.part and s.writes & site.writes for s in self.tapped.sites[site.number + 1 :])
        return is_filled and all(np.shape(series.first) == np.shape(other.first) for other in namesakes)


def trace_of(inquiry: Inquiry) -> Trace | None:
    """None where the student's code is too slow to trace."""
    with suppress(Stopped):
        return Trace(inquiry)
    return None


def _series(outcome: Outcome, sites: list[Site]) -> Iterator[tuple[Site, Series, list[int]]]:
    values, times = defaultdict(list), defaultdict(list)
    for time, (number, value) in enumerate(outcome.trace):
        if 0 <= number < len(sites):
            values[number].append(value)
            times[number].append(time)
    for number, encoded in values.items():
        yield sites[number], Series(sites[number].name, tuple(encoded)), times[number]


@lru_cache(maxsize=256)
def _reference_series(lender: ReferenceLender | None, exercise: Exercise, case: Case) -> list[Series]:
    """The reference's arguments, its results and, except in a kit, the values on the way."""
    found = _intermediates(lender, exercise, case) if lender else []
    found += [Series(name, (value,)) for name, value in case.encoded.items()]
    inputs = leaves_of(case.arguments, ["arguments"])
    found += [Series(leaf.name, (wire.encode(leaf.value),)) for leaf in [*case.leaves, *inputs]]
    found.append(Series("", (wire.encode(case.expected),)))
    return list({(series.name, series.encoded): series for series in found}.values())


def _intermediates(lender: ReferenceLender, exercise: Exercise, case: Case) -> list[Series]:
    """The reference's code never enters the student's sandbox."""
    program = lender.rubric.reference_program
    tapped = Tapped(program, program.own_parts(exercise.name), every_operation=True)
    run = Run(lender.steps[exercise.name], exercise.signature, [Call(case.encoded)], patches=tapped.patches, trace=True)
    (outcome,) = lender.session.run(run).outcomes
    return [series for _, series, _ in _series(outcome, tapped.sites)]
