"""One hidden layer: planar data

The lesson is in week3.html. Write your code between the marks, then run: python selfcheck.py week3.py
"""

import numpy as np
from planar_utils import sigmoid


def layer_sizes(X, Y):
    """Return the sizes of the input, the hidden layer (always 4) and the output.

    X is (n_x, m) and Y is (n_y, m).
    """
    # YOUR CODE STARTS HERE
    n_x = None
    n_h = None
    n_y = None
    # YOUR CODE ENDS HERE
    return n_x, n_h, n_y


def initialize_parameters(n_x, n_h, n_y):
    """Return small random weights, W1 (n_h, n_x) and W2 (n_y, n_h), and zero columns b1 and b2."""
    # YOUR CODE STARTS HERE
    W1 = None
    b1 = None
    W2 = None
    b2 = None
    # YOUR CODE ENDS HERE
    parameters = {"W1": W1, "b1": b1, "W2": W2, "b2": b2}
    return parameters


def forward_propagation(X, parameters):
    """Return the (1, m) probabilities A2, and the values that the backward pass will need.

    X is (n_x, m), and parameters is a dictionary like the one from initialize_parameters.
    """
    W1, b1, W2, b2 = parameters["W1"], parameters["b1"], parameters["W2"], parameters["b2"]
    # YOUR CODE STARTS HERE
    Z1 = None
    A1 = None
    Z2 = None
    A2 = None
    # YOUR CODE ENDS HERE
    cache = {"Z1": Z1, "A1": A1, "Z2": Z2, "A2": A2}
    return A2, cache


def compute_cost(A2, Y):
    """Return the mean cross-entropy of the probabilities A2 against the labels Y.

    Both are (1, m). The cost is one number.
    """
    m = Y.shape[1]
    # YOUR CODE STARTS HERE
    cost = None
    # YOUR CODE ENDS HERE
    return cost


def backward_propagation(parameters, cache, X, Y):
    """Return the cost's gradient in each parameter, shaped like that parameter.

    cache is what the forward pass kept for this X. X is (n_x, m) and Y is (1, m).
    """
    m = X.shape[1]
    W2, A1, A2 = parameters["W2"], cache["A1"], cache["A2"]
    # YOUR CODE STARTS HERE
    dW2 = None
    db2 = None
    dW1 = None
    db1 = None
    # YOUR CODE ENDS HERE
    grads = {"dW1": dW1, "db1": db1, "dW2": dW2, "db2": db2}
    return grads


def update_parameters(parameters, grads, learning_rate=1.2):
    """Return the parameters after one step of gradient descent.

    grads has the keys "dW1", "db1", "dW2" and "db2".
    """
    # YOUR CODE STARTS HERE
    W1 = None
    b1 = None
    W2 = None
    b2 = None
    # YOUR CODE ENDS HERE
    parameters = {"W1": W1, "b1": b1, "W2": W2, "b2": b2}
    return parameters


def nn_model(X, Y, n_h, num_iterations=10000, print_cost=False):
    """Return the parameters of a network with n_h hidden units, after num_iterations steps."""
    # YOUR CODE STARTS HERE
    parameters = None
    # YOUR CODE ENDS HERE
    for i in range(num_iterations):
        # YOUR CODE STARTS HERE
        cost = None
        parameters = None
        # YOUR CODE ENDS HERE
        if print_cost and i % 1000 == 0:
            print(f"Cost before step {i}: {cost:.6f}")
    return parameters


def predict(parameters, X):
    """Return a (1, m) row: 1 where the probability is above 0.5, and 0 elsewhere."""
    # YOUR CODE STARTS HERE
    predictions = None
    # YOUR CODE ENDS HERE
    return predictions
