"""The solution to errors. Students get these functions with the marked lines cut out."""

from typing import Any

import numpy as np


def squared_error(A: np.ndarray, Y: np.ndarray) -> Any:
    """Return the mean, over the m examples, of the squared distance between the (1, m) rows A and Y."""
    ### BEGIN SOLUTION
    error = np.mean((A - Y) ** 2)
    ### END SOLUTION
    return error


def squared_error_gradient(A: np.ndarray, Y: np.ndarray) -> Any:
    """Return the gradient of squared_error in A."""
    m = A.shape[1]
    ### BEGIN SOLUTION
    dA = 2 * (A - Y) / m
    ### END SOLUTION
    return dA
