"""Finds what each of the reference's gradients is taken by, and tests it against the slope of the cost."""

from collections.abc import Callable, Collection
from typing import Any

import numpy as np
from msgspec.structs import replace

from grader.course.draw import Redraw
from grader.judge.kinds.function.exercise import Case
from grader.judge.kinds.function.gradient import numerical_gradient, slope_along
from grader.values.compare import close, is_real
from grader.values.kind import TOLERANCE
from grader.values.paths import Leaf

MAX_ENTRIES = 100  # A larger array is measured along random directions, and not entry by entry.
DIRECTIONS = 12
PAIRING_DIRECTIONS = 3
PAIRING_TOLERANCE = 0.05
LEAST_SLOPE = 1e-3
Cost = Callable[..., Any]


def with_gradients(case: Case, cost: Cost, only: Collection[str] = ()) -> Case:
    """A result called `d<name>` is paired with the argument, or the entry of one, called `<name>`.

    `only` names the results to check, if the instructor has listed them.
    """
    inputs = {leaf.name: leaf for leaf in case.inputs}
    results = [leaf for leaf in case.leaves if (leaf.name in only if only else leaf.name.startswith("d"))]
    pairs = {leaf.name: inputs[leaf.name[1:]] for leaf in results if leaf.name[0] == "d" and leaf.name[1:] in inputs}
    taken = {leaf.path for leaf in pairs.values()}
    others = [leaf for leaf in case.inputs if leaf.path not in taken and (only or len(leaf.path) > 1)]
    pairs |= _pairs_by_slope(case, cost, [leaf for leaf in results if leaf.name not in pairs], others)
    if unknown := [name for name in only if all(leaf.name != name for leaf in results)]:
        raise ValueError(f"gradients lists {unknown[0]!r}, but no part of the result has that name")
    if unpaired := [name for name in only if name not in pairs]:
        raise Redraw(f"the cost has no slope in anything that {unpaired[0]} could be the gradient in")
    gradients = {leaf.name: _checked(case, cost, leaf, pairs[leaf.name]) for leaf in results if leaf.name in pairs}
    return replace(case, gradients=gradients, differentiated=pairs)


def _pairs_by_slope(case: Case, cost: Cost, results: list[Leaf], inputs: list[Leaf]) -> dict[str, Leaf]:
    """The parts of a cache have no names, so a result is paired with the part whose slopes it gives.

    A result that fits none is paired with any free part of its shape that the cost uses, where its check then fails.
    """
    results = [leaf for leaf in results if is_real(leaf.value)]
    shapes = {np.shape(leaf.value) for leaf in results}
    parts = {leaf.path: leaf for leaf in inputs if _is_floats(leaf.value) and np.shape(leaf.value) in shapes}
    directions = {shape: _directions(shape, PAIRING_DIRECTIONS) for shape in shapes}
    slopes = {path: _slopes(case, cost, part, directions[np.shape(part.value)]) for path, part in parts.items()}
    free = [part for path, part in parts.items() if np.any(slopes[path])]
    pairs: dict[str, Leaf] = {}
    for must_fit in (True, False):
        for result in (leaf for leaf in results if leaf.name not in pairs):
            shape = np.shape(result.value)
            claimed = _projected(result.value, directions[shape])
            for index, part in enumerate(free):
                fits = close(claimed, slopes[part.path], PAIRING_TOLERANCE)
                if np.shape(part.value) == shape and (fits if must_fit else bool(shape)):
                    pairs[result.name] = free.pop(index)
                    break
    return pairs


def _checked(case: Case, cost: Cost, result: Leaf, parameter: Leaf) -> Any:
    """What students' results are compared with. For a large array that is the reference's, once it has passed."""
    size, shape = np.size(parameter.value), np.shape(parameter.value)
    directions = _directions(shape, DIRECTIONS) if size > MAX_ENTRIES else []
    message = f"the reference's {result.name} is not the gradient of the cost in {_named(parameter)}"
    wrong = ValueError(f"{message}. If it is not meant to be, list the results that are in gradients=")
    if directions and np.shape(result.value) != shape:
        raise wrong

    def measure(steps: float) -> Any:
        if directions:
            return _slopes(case, cost, parameter, directions, steps)
        return numerical_gradient(cost, case.arguments, parameter, steps)

    measured = measure(1)
    if not np.linalg.norm(measured) * np.sqrt(size / DIRECTIONS if directions else 1) > LEAST_SLOPE:
        raise Redraw(f"the cost has no slope in {_named(parameter)}")
    if close(_projected(result.value, directions) if directions else result.value, measured, TOLERANCE / 4):
        return np.asarray(result.value, float) if directions else measured
    if not close(measure(3), measured, TOLERANCE / 100):
        raise Redraw(f"the cost has a kink in {_named(parameter)}")
    raise wrong


def _directions(shape: tuple[int, ...], count: int) -> list[np.ndarray]:
    """Each has length 1, and moves every entry."""
    drawn = np.random.default_rng(0).normal(size=(count, *shape))
    return [direction / np.linalg.norm(direction) for direction in drawn]


def _slopes(case: Case, cost: Cost, parameter: Leaf, directions: list[np.ndarray], steps: float = 1) -> np.ndarray:
    return np.array([slope_along(cost, case.arguments, parameter, steps * way) / steps for way in directions])


def _projected(gradient: Any, directions: list[np.ndarray]) -> np.ndarray:
    return np.array([np.sum(np.asarray(gradient) * direction) for direction in directions])


def _is_floats(value: Any) -> bool:
    return is_real(value) and np.asarray(value).dtype.kind == "f"


def _named(parameter: Leaf) -> str:
    """A part with no name of its own is written as `cache[1]`."""
    argument, *keys = parameter.path
    return parameter.name if parameter.name.isidentifier() else f"{argument}{''.join(f'[{key!r}]' for key in keys)}"
