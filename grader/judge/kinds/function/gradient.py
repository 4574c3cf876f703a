"""Gradients by central differences."""

from collections.abc import Callable
from typing import Any

import numpy as np

from grader.values.paths import Leaf, replaced

STEP = 1e-5


def slope_along(cost: Callable[..., Any], arguments: dict[str, Any], parameter: Leaf, direction: Any) -> float:
    """If `cost` returns an array, this is the slope of its sum, which suits an elementwise function."""
    above, below = (
        np.sum(cost(**replaced(arguments, parameter.path, parameter.value + sign * STEP * direction)))
        for sign in (1, -1)
    )
    return float(above - below) / (2 * STEP)


def numerical_gradient(cost: Callable[..., Any], arguments: dict[str, Any], parameter: Leaf, steps: float = 1) -> Any:
    """Near a kink, the answer depends on how many `steps` away the cost is sampled."""
    gradient = np.zeros(np.shape(parameter.value))
    for index in np.ndindex(gradient.shape):
        direction = np.zeros_like(gradient)
        direction[index] = steps
        gradient[index] = slope_along(cost, arguments, parameter, direction) / steps
    return gradient[()]
