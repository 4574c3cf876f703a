"""Right, and by another route at every step."""

import math

import numpy as np


def relu(x):
    return (x + abs(x)) / 2


def relu_with_leak(x, slope=0.01):
    return relu(x) - slope * relu(-x)


def slope_of_sigmoid(x):
    return 0.25 / np.cosh(x / 2) ** 2


def slope_of_tanh(x):
    return 4 * slope_of_sigmoid(2 * x)


def slope_of_leaky_relu(x, slope=0.01):
    slopes = np.ones_like(x)
    slopes[x <= 0] = slope
    return slopes


def loss_of_example(p, label):
    return -math.log(p if label else 1 - p)


def graph_forward(a, b, c):
    return np.array([b * c, a + b * c, 3 * a + 3 * b * c])


def graph_backward(a, b, c):
    return [3, 3 * c, 3 * b]


def images_to_columns(images):
    return np.moveaxis(images, 0, -1).reshape(-1, len(images))


def column_percentages(A):
    return A @ np.diag(100 / (np.ones(len(A)) @ A))
