"""Basics: activations and their slopes, a loss, a computation graph, and arrays without loops.

Examples are columns.
"""

from typing import Any

import numpy as np


def relu(z: np.ndarray) -> Any:
    """Return an array like z that keeps its positive entries and has 0 for the rest."""
    ### BEGIN SOLUTION
    a = np.maximum(0, z)
    ### END SOLUTION
    return a


def relu_with_leak(z: np.ndarray, leak: float = 0.01) -> np.ndarray:
    """Return an array like z that keeps its positive entries and multiplies the rest by leak, which is below 1."""
    ### BEGIN SOLUTION
    a = np.where(z > 0, z, leak * z)
    ### END SOLUTION
    return a


def slope_of_sigmoid(z: np.ndarray) -> Any:
    """Return the derivative of the sigmoid at each entry of z."""
    ### BEGIN SOLUTION
    s = 1 / (1 + np.exp(-z))
    dz = s * (1 - s)
    ### END SOLUTION
    return dz


def slope_of_tanh(z: np.ndarray) -> Any:
    """Return the derivative of tanh at each entry of z."""
    ### BEGIN SOLUTION
    dz = 1 - np.tanh(z) ** 2
    ### END SOLUTION
    return dz


def slope_of_leaky_relu(z: np.ndarray, leak: float = 0.01) -> np.ndarray:
    """Return the derivative of relu_with_leak at each entry of z. At exactly 0, either side's will do."""
    ### BEGIN SOLUTION
    dz = np.where(z > 0, 1.0, leak)
    ### END SOLUTION
    return dz


def loss_of_example(a: float, y: int) -> Any:
    """Return the cross-entropy of one predicted probability a against its label y, which is 0 or 1."""
    ### BEGIN SOLUTION
    loss = -(y * np.log(a) + (1 - y) * np.log(1 - a))
    ### END SOLUTION
    return loss


def graph_forward(a: float, b: float, c: float) -> tuple[float, float, float]:
    """Return the nodes of J = 3(a + bc), from left to right: the product u, the sum v, and J."""
    ### BEGIN SOLUTION
    u = b * c
    v = a + u
    J = 3 * v
    ### END SOLUTION
    return u, v, J


def graph_backward(a: float, b: float, c: float) -> tuple[float, float, float]:
    """Return the derivatives of J = 3(a + bc) in a, in b and in c."""
    ### BEGIN SOLUTION
    dv = 3.0
    da = dv
    du = dv
    db = du * c
    dc = du * b
    ### END SOLUTION
    return da, db, dc


def images_to_columns(images: np.ndarray) -> np.ndarray:
    """Turn (m, height, width, 3) images into (height * width * 3, m): a column an image, its numbers in order."""
    ### BEGIN SOLUTION
    m = images.shape[0]
    X = images.reshape(m, -1).T
    ### END SOLUTION
    return X


def column_percentages(A: np.ndarray) -> Any:
    """Return each entry of the matrix A as a percentage of its column's total."""
    ### BEGIN SOLUTION
    totals = np.sum(A, axis=0, keepdims=True)
    percentages = 100 * A / totals
    ### END SOLUTION
    return percentages
