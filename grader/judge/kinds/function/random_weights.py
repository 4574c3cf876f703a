"""A ready property check for a function that draws random weights."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from grader.judge.kinds.function.probe import Probe
from grader.model.text import quoted
from grader.values.compare import ENOUGH_FOR_STATISTICS, as_floats, close, is_real
from grader.values.native import as_plain
from grader.values.paths import at

STANDARD_ERRORS = 6
MEAN_MARGIN, SPREAD_MARGIN = 0.2, 0.12  # As parts of the spread. They are allowed however large the array is.
MIN_MEASURED = 100  # A smaller array's mean and spread say too little.
MIN_REPEATS = 5  # Fewer random numbers may be nearly equal by chance.


def random_weights(probe: Probe, spread: float | None = None) -> Iterator[tuple[str, str]]:
    """Each random array must have the mean and the spread of the reference's. Any other part must equal it.

    `spread` is the standard deviation of every random array. Without it, the reference's own arrays are measured.
    """
    sizes = [np.size(leaf.value) for leaf in probe.leaves if _is_random(leaf.value)]
    if max(sizes, default=0) < ENOUGH_FOR_STATISTICS:
        raise ValueError(f"random_weights needs a random array of {ENOUGH_FOR_STATISTICS} entries. Draw larger sizes")
    result = as_plain(probe.result)
    for leaf in probe.leaves:
        actual = at(result, leaf.path)
        if _is_random(leaf.value):
            fault = _fault_of_weights(as_floats(actual, leaf.value), np.asarray(leaf.value), spread)
        else:
            fault = _fault_of_constant(actual, leaf.value)
        if fault:
            subject = quoted(leaf.name)
            yield leaf.name, f"{subject[0].upper()}{subject[1:]} {fault}"


def _is_random(value: Any) -> bool:
    """Round numbers were not drawn at random, and nor was an array of one repeated number."""
    if not is_real(value) or (array := np.asarray(value)).dtype.kind != "f":
        return False
    is_round = np.array_equal(array, array.round(4))
    return not is_round and (array.size == 1 or bool(np.ptp(array) > 0))


def _fault_of_constant(actual: Any, expected: Any) -> str:
    if is_real(expected) and not np.any(expected):
        return "should be all zeros." if np.any(actual) else ""
    return "" if close(actual, expected) else "does not have the right value. It should not be random."


def _fault_of_weights(actual: np.ndarray | None, expected: np.ndarray, spread: float | None) -> str:
    if actual is None or not np.all(np.isfinite(actual)):
        return "should hold only finite real numbers."
    if not (np.ptp(actual) > 0 if actual.size > 1 else np.any(actual)):
        return "is not random. If all units start alike, they learn alike and never differ."
    if actual.size >= MIN_MEASURED and (fault := _fault_of_statistics(actual, expected, spread)):
        return fault
    tiny = 1e-4 * (spread or np.std(expected))
    spreads = (np.std(actual, axis) for axis, length in enumerate(actual.shape) if length >= MIN_REPEATS)
    is_repeated = any(np.min(along) < tiny for along in spreads)
    return "repeats one row or column. Each entry needs a random draw of its own." if is_repeated else ""


def _fault_of_statistics(actual: np.ndarray, expected: np.ndarray, spread: float | None) -> str:
    """A value that is measured on the reference has an error too, which widens the margin."""
    error, mean, own_spread = STANDARD_ERRORS / np.sqrt(actual.size), np.mean(actual), np.std(actual)
    is_centred = abs(np.mean(expected)) < error * np.std(expected)
    centre, mean_error = (0.0, error) if is_centred else (np.mean(expected), error * np.sqrt(2))
    if abs(mean - centre) > max(MEAN_MARGIN, mean_error) * own_spread:
        return f"has mean {mean:.2g}, but should be centred on {centre:.2g}." + " Is it a normal draw?" * int(
            is_centred
        )
    wanted, spread_error = (spread, error / np.sqrt(2)) if spread else (np.std(expected), error)
    if abs(own_spread / wanted - 1) >= max(SPREAD_MARGIN, spread_error):
        return f"has a spread of {own_spread:.2g}, but it should be {'' if spread else 'about '}{wanted:.2g}."
    return ""
