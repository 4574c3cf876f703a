"""Logistic regression: cat or not

The lesson is in week2.html. Write your code between the marks, then run: python selfcheck.py week2.py
"""

import numpy as np


def sigmoid(z):
    """Squash a number, or each entry of an array, into the interval (0, 1)."""
    # YOUR CODE STARTS HERE
    s = None
    # YOUR CODE ENDS HERE
    return s


def initialize_with_zeros(dim):
    """Return w, a (dim, 1) column of zeros, and b, the number zero."""
    # YOUR CODE STARTS HERE
    w = None
    b = None
    # YOUR CODE ENDS HERE
    return w, b


def propagate(w, b, X, Y):
    """Return the gradients, dw shaped like w and db a number, and the cost: the mean cross-entropy.

    w is (n, 1), b is a number, X is (n, m) and Y is (1, m).
    """
    m = X.shape[1]
    # YOUR CODE STARTS HERE
    cost = None
    dw = None
    db = None
    # YOUR CODE ENDS HERE
    grads = {"dw": dw, "db": db}
    return grads, cost


def optimize(w, b, X, Y, num_iterations, learning_rate, print_cost=False):
    """Descend. Return the parameters, the last step's gradients, and the costs before steps 0, 100, 200...

    w, b, X and Y are as for propagate. Each of the num_iterations steps uses all m examples.
    """
    costs = []
    for i in range(num_iterations):
        # YOUR CODE STARTS HERE
        grads = None
        cost = None
        w = None
        b = None
        # YOUR CODE ENDS HERE
        if i % 100 == 0:
            costs.append(cost)
            if print_cost:
                print(f"Cost before step {i}: {cost:.6f}")
    params = {"w": w, "b": b}
    return params, grads, costs


def predict(w, b, X):
    """Return a (1, m) row: 1 where the probability is above 0.5, and 0 elsewhere.

    w is (n, 1), b is a number and X is (n, m).
    """
    # YOUR CODE STARTS HERE
    Y_prediction = None
    # YOUR CODE ENDS HERE
    return Y_prediction


def model(X_train, Y_train, X_test, Y_test, num_iterations=2000, learning_rate=0.5, print_cost=False):
    """Train from zeros on the training set, then predict both sets.

    X_train is (n, m_train) and X_test is (n, m_test). Each Y, and each prediction, is a row to match.
    """
    # YOUR CODE STARTS HERE
    w = None
    b = None
    costs = None
    Y_prediction_train = None
    Y_prediction_test = None
    # YOUR CODE ENDS HERE
    return {
        "costs": costs,
        "Y_prediction_test": Y_prediction_test,
        "Y_prediction_train": Y_prediction_train,
        "w": w,
        "b": b,
        "learning_rate": learning_rate,
        "num_iterations": num_iterations,
    }
