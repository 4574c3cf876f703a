
from typing import Any

import numpy as np


def squared_error(A: np.ndarray, Y: np.ndarray) -> Any:
    error = np.mean((A - Y) ** 2)
    return error


def squared_error_gradient(A: np.ndarray, Y: np.ndarray) -> Any:
    m = A.shape[1]
    dA = (A - Y) / m
    return dA
