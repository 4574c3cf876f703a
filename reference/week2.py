"""Week 2: logistic regression, trained by gradient descent.

Examples are columns: X is (n, m) and Y is (1, m).
"""

from typing import Any

import numpy as np


def sigmoid(z: Any) -> Any:
    """Squash a number, or each entry of an array, into the interval (0, 1)."""
    ### BEGIN SOLUTION
    s = 1 / (1 + np.exp(-z))
    ### END SOLUTION
    return s


def initialize_with_zeros(dim: int) -> tuple[np.ndarray, float]:
    """Return w, a (dim, 1) column of zeros, and b, the number zero."""
    ### BEGIN SOLUTION
    w = np.zeros((dim, 1))
    b = 0.0
    ### END SOLUTION
    return w, b


def propagate(w: np.ndarray, b: float, X: np.ndarray, Y: np.ndarray) -> tuple[dict[str, Any], float]:
    """Return the gradients, dw shaped like w and db a number, and the cost: the mean cross-entropy.

    w is (n, 1), b is a number, X is (n, m) and Y is (1, m).
    """
    m = X.shape[1]
    ### BEGIN SOLUTION
    Z = w.T @ X + b
    A = sigmoid(Z)
    logprobs = Y * np.log(A) + (1 - Y) * np.log(1 - A)
    cost = -np.sum(logprobs) / m

    dZ = A - Y
    dw = X @ dZ.T / m
    db = np.sum(dZ) / m
    ### END SOLUTION
    grads = {"dw": dw, "db": db}
    return grads, cost


def optimize(
    w: np.ndarray,
    b: float,
    X: np.ndarray,
    Y: np.ndarray,
    num_iterations: int,
    learning_rate: float,
    print_cost: bool = False,
) -> tuple[dict[str, Any], dict[str, Any], list[float]]:
    """Descend. Return the parameters, the last step's gradients, and the costs before steps 0, 100, 200...

    w, b, X and Y are as for propagate. Each of the num_iterations steps uses all m examples.
    """
    costs = []
    for i in range(num_iterations):
        ### BEGIN SOLUTION
        grads, cost = propagate(w, b, X, Y)
        w = w - learning_rate * grads["dw"]
        b = b - learning_rate * grads["db"]
        ### END SOLUTION
        if i % 100 == 0:
            costs.append(cost)
            if print_cost:
                print(f"Cost before step {i}: {cost:.6f}")
    params = {"w": w, "b": b}
    return params, grads, costs


def predict(w: np.ndarray, b: float, X: np.ndarray) -> np.ndarray:
    """Return a (1, m) row: 1 where the probability is above 0.5, and 0 elsewhere.

    w is (n, 1), b is a number and X is (n, m).
    """
    ### BEGIN SOLUTION
    A = sigmoid(w.T @ X + b)
    Y_prediction = np.where(A > 0.5, 1.0, 0.0)
    ### END SOLUTION
    return Y_prediction


def model(
    X_train: np.ndarray,
    Y_train: np.ndarray,
    X_test: np.ndarray,
    Y_test: np.ndarray,
    num_iterations: int = 2000,
    learning_rate: float = 0.5,
    print_cost: bool = False,
) -> dict[str, Any]:
    """Train from zeros on the training set, then predict both sets.

    X_train is (n, m_train) and X_test is (n, m_test). Each Y, and each prediction, is a row to match.
    """
    ### BEGIN SOLUTION
    w, b = initialize_with_zeros(X_train.shape[0])
    params, _, costs = optimize(w, b, X_train, Y_train, num_iterations, learning_rate, print_cost)
    w = params["w"]
    b = params["b"]
    Y_prediction_train = predict(w, b, X_train)
    Y_prediction_test = predict(w, b, X_test)
    ### END SOLUTION
    return {
        "costs": costs,
        "Y_prediction_test": Y_prediction_test,
        "Y_prediction_train": Y_prediction_train,
        "w": w,
        "b": b,
        "learning_rate": learning_rate,
        "num_iterations": num_iterations,
    }
