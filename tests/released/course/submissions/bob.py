
from typing import Any

import numpy as np


def squared_error(A: np.ndarray, Y: np.ndarray) -> Any:
    error = np.sum((A - Y) ** 2)
    return error


def squared_error_gradient(A: np.ndarray, Y: np.ndarray) -> Any:
    m = A.shape[1]
    dA = 2 * (A - Y) / m
    return dA
