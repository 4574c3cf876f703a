"""Right, in float32, in place where it can be, and with an epsilon in each logarithm."""

import numpy as np

single = np.float32


def relu(z):
    z[z < 0] = 0
    return single(z)


def relu_with_leak(z, leak=0.01):
    return np.maximum(single(z), single(leak * z))


def slope_of_sigmoid(z):
    s = 1 / (1 + np.exp(-single(z)))
    return s - s * s


def slope_of_tanh(z):
    t = np.tanh(single(z))
    return (1 - t) * (1 + t)


def slope_of_leaky_relu(z, leak=0.01):
    return single((z >= 0) + leak * (z < 0))


def loss_of_example(a, y):
    return -y * np.log(single(a) + 1e-7) - (1 - y) * np.log(1 - single(a) + 1e-7)


def graph_forward(a, b, c):
    u = single(b) * single(c)
    return u, u + a, (u + a) * 3


def graph_backward(a, b, c):
    return single(3), single(3 * c), single(3 * b)


def images_to_columns(images):
    return single(images).transpose(1, 2, 3, 0).reshape(images[0].size, -1)


def column_percentages(A):
    A /= A.sum(0)
    return single(A) * 100
