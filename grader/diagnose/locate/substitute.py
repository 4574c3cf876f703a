"""Confirms a suspect value by putting one of the reference's in its place."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np

from grader.diagnose.diagnosis import Blame, Diagnosis
from grader.diagnose.locate.trace import Observed, Trace, TracedValues
from grader.values import wire
from grader.values.compare import close

MAX_OVERRIDES = 60
BATCH = 12


def blame_by_substitution(
    diagnosis: Diagnosis, trace: Trace, wanted: frozenset[str], is_last_try: bool
) -> Blame | None:
    """Suspects are tried from the most likely on. A later one wins only by explaining more."""
    best: Blame | None = None
    for suspect, scales in _suspects(diagnosis, trace, is_last_try):
        site, in_loop = suspect.site, len(suspect.values.encoded) > 1
        overrides = islice(_overrides(suspect, trace, scales), MAX_OVERRIDES)
        size = 1  # The first candidate is by far the likeliest.
        while batch := list(islice(overrides, size)):
            size, calls = BATCH, [diagnosis.call(overrides={site.number: [*override.encoded]}) for override in batch]
            for override, outcome in zip(batch, diagnosis.run(calls, patches=trace.instrumented.patches), strict=True):
                left = diagnosis.wrong_after(outcome)
                # A line that reads a result which is still wrong was only passing that on.
                is_cause = left <= diagnosis.wrong and (in_loop or not site.reads & left)
                if is_cause and len(wanted - left) > len(best.explains if best else ()):
                    found = _first_difference(site.name, site.unpacked, suspect.values.first, override.first)
                    best = Blame(site.part, site.line, wanted - left, "", *found)
                    if best.explains == wanted:
                        return best
    return best


def _suspects(diagnosis: Diagnosis, trace: Trace, is_last_try: bool) -> Iterator[tuple[Observed, list[float]]]:
    """Values that are not right and whose inputs are, each with the factors to try on a substituted value.

    A factor lets a reference value fit a solution that divides by m early. But it would also let a right line make
    up for a wrong one, so a value that is itself a multiple of the reference's gets factors only on the last try.
    """
    right = {leaf.name for leaf in diagnosis.case.leaves} - diagnosis.wrong
    results = {observed.site.name: observed for observed in trace.observed if observed.site.name in right}.values()
    cleared = {source for result in results for source in [result, *trace.sources(result)]}

    def has_right_inputs(suspect: Observed) -> bool:
        return not any(
            source.is_doubtful
            and source not in cleared
            and not (source.diverges_later and source.until > suspect.time)  # In a loop, it was still right then.
            and (source.site.part, source.site.statement_line) != (suspect.site.part, suspect.site.statement_line)
            for source in trace.sources(suspect)
        )

    wrong = (o for o in trace.observed if o.state not in ("right", "blank") and not o.diverges_later)
    suspects = list(filter(has_right_inputs, wrong))
    if is_last_try:
        return ((o, trace.scales) for o in reversed(suspects) if not o.is_doubtful)
    return ((o, trace.scales if o.is_doubtful else []) for o in suspects if o.is_doubtful or o.same_name)


def _overrides(suspect: Observed, trace: Trace, scales: list[float]) -> Iterator[TracedValues]:
    own = suspect.values
    if own.size is None:
        others = [values for values in trace.reference if own.first is None or type(values.first) is type(own.first)]
    else:
        numeric = (values for values in trace.reference if values.size and (values.name or values.size == own.size))
        others = sorted(numeric, key=lambda values: np.shape(values.first) != np.shape(own.first))
    for pool in (suspect.same_name, others if scales else []):
        distinct = {values.encoded: values for values in pool if values.encoded != own.encoded}.values()
        yield from distinct
        for values in (values for values in distinct if values.size and values.size == own.size):
            for scale in scales:
                yield TracedValues("", tuple(wire.encode(values.at(i) * scale) for i in range(len(values.encoded))))


def _first_difference(name: str, unpacked: tuple[str, ...], actual: Any, expected: Any) -> tuple[str, Any, Any]:
    """Inside a tuple or a dictionary, the first part that differs, under its own name."""
    parts = []
    if isinstance(actual, tuple) and isinstance(expected, tuple) and len(actual) == len(expected) == len(unpacked):
        parts = list(zip(unpacked, actual, expected, strict=True))
    elif isinstance(actual, dict) and isinstance(expected, dict):
        parts = [(key, actual[key], value) for key, value in expected.items() if key in actual and isinstance(key, str)]
    for key, own, right in parts:
        if not close(own, right):
            return _first_difference(key, (), own, right)
    return name, actual, expected
