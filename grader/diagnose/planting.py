"""Confirms a suspect value by putting one of the reference's in its place."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np

from grader.diagnose.inquiry import Blame, Inquiry
from grader.diagnose.trace import Observed, Series, Trace
from grader.values import wire
from grader.values.compare import close

MAX_PLANTS = 60
BATCH = 12


def blame_by_planting(inquiry: Inquiry, trace: Trace, wanted: frozenset[str], long_shots: bool) -> Blame | None:
    """Suspects are tried from the most likely on. A later one wins only by explaining more."""
    best: Blame | None = None
    for suspect, scales in _suspects(inquiry, trace, long_shots):
        site, in_loop = suspect.site, len(suspect.series.encoded) > 1
        plants = islice(_plants(suspect, trace, scales), MAX_PLANTS)
        size = 1  # The first candidate is by far the likeliest.
        while batch := list(islice(plants, size)):
            size, calls = BATCH, [inquiry.call(plants={site.number: [*plant.encoded]}) for plant in batch]
            for plant, outcome in zip(batch, inquiry.run(calls, patches=trace.tapped.patches), strict=True):
                left = inquiry.wrong_after(outcome)
                # A line that reads a result which is still wrong was only passing that on.
                is_cause = left <= inquiry.wrong and (in_loop or not site.reads & left)
                if is_cause and len(wanted - left) > len(best.explains if best else ()):
                    found = _first_difference(site.name, site.unpacked, suspect.series.first, plant.first)
                    best = Blame(site.part, site.line, wanted - left, "", *found)
                    if best.explains == wanted:
                        return best
    return best


def _suspects(inquiry: Inquiry, trace: Trace, long_shots: bool) -> Iterator[tuple[Observed, list[float]]]:
    """Values that are not right and whose inputs are, each with the factors to try on what is planted there.

    A factor lets a plant fit a solution that divides by m early. But it would also let a right line make up for a
    wrong one, so a value that is itself a multiple of the reference's gets factors only as a long shot.
    """
    right = {leaf.name for leaf in inquiry.trial.case.leaves} - inquiry.wrong
    results = {observed.site.name: observed for observed in trace.observed if observed.site.name in right}.values()
    innocent = {source for result in results for source in [result, *trace.sources(result)]}

    def has_right_inputs(suspect: Observed) -> bool:
        return not any(
            source.is_doubtful
            and source not in innocent
            and not (source.strays and source.until > suspect.time)  # In a loop, it was still right at the time.
            and (source.site.part, source.site.statement_line) != (suspect.site.part, suspect.site.statement_line)
            for source in trace.sources(suspect)
        )

    wrong = (o for o in trace.observed if o.state not in ("right", "blank") and not o.strays)
    suspects = list(filter(has_right_inputs, wrong))
    if long_shots:
        return ((o, trace.scales) for o in reversed(suspects) if not o.is_doubtful)
    return ((o, trace.scales if o.is_doubtful else []) for o in suspects if o.is_doubtful or o.namesakes)


def _plants(suspect: Observed, trace: Trace, scales: list[float]) -> Iterator[Series]:
    own = suspect.series
    if own.size is None:
        others = [series for series in trace.reference if own.first is None or type(series.first) is type(own.first)]
    else:
        numeric = (series for series in trace.reference if series.size and (series.name or series.size == own.size))
        others = sorted(numeric, key=lambda series: np.shape(series.first) != np.shape(own.first))
    for pool in (suspect.namesakes, others if scales else []):
        distinct = {series.encoded: series for series in pool if series.encoded != own.encoded}.values()
        yield from distinct
        for series in (series for series in distinct if series.size and series.size == own.size):
            for scale in scales:
                yield Series("", tuple(wire.encode(series.at(i) * scale) for i in range(len(series.encoded))))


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
