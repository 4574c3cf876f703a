"""Basics: activations, slopes and broadcasting

The lesson is in basics.html. Write your code between the marks, then run: python selfcheck.py basics.py
"""

import numpy as np


def relu(z):
    """Return an array like z that keeps its positive entries and has 0 for the rest."""
    # YOUR CODE STARTS HERE
    a = None
    # YOUR CODE ENDS HERE
    return a


def relu_with_leak(z, leak=0.01):
    """Return an array like z that keeps its positive entries and multiplies the rest by leak, which is below 1."""
    # YOUR CODE STARTS HERE
    a = None
    # YOUR CODE ENDS HERE
    return a


def slope_of_sigmoid(z):
    """Return the derivative of the sigmoid at each entry of z."""
    # YOUR CODE STARTS HERE
    dz = None
    # YOUR CODE ENDS HERE
    return dz


def slope_of_tanh(z):
    """Return the derivative of tanh at each entry of z."""
    # YOUR CODE STARTS HERE
    dz = None
    # YOUR CODE ENDS HERE
    return dz


def slope_of_leaky_relu(z, leak=0.01):
    """Return the derivative of relu_with_leak at each entry of z. At exactly 0, either side's will do."""
    # YOUR CODE STARTS HERE
    dz = None
    # YOUR CODE ENDS HERE
    return dz


def loss_of_example(a, y):
    """Return the cross-entropy of one predicted probability a against its label y, which is 0 or 1."""
    # YOUR CODE STARTS HERE
    loss = None
    # YOUR CODE ENDS HERE
    return loss


def graph_forward(a, b, c):
    """Return the nodes of J = 3(a + bc), from left to right: the product u, the sum v, and J."""
    # YOUR CODE STARTS HERE
    u = None
    v = None
    J = None
    # YOUR CODE ENDS HERE
    return u, v, J


def graph_backward(a, b, c):
    """Return the derivatives of J = 3(a + bc) in a, in b and in c."""
    # YOUR CODE STARTS HERE
    da = None
    db = None
    dc = None
    # YOUR CODE ENDS HERE
    return da, db, dc


def images_to_columns(images):
    """Turn (m, height, width, 3) images into (height * width * 3, m): a column an image, its numbers in order."""
    # YOUR CODE STARTS HERE
    X = None
    # YOUR CODE ENDS HERE
    return X


def column_percentages(A):
    """Return each entry of the matrix A as a percentage of its column's total."""
    # YOUR CODE STARTS HERE
    percentages = None
    # YOUR CODE ENDS HERE
    return percentages
