"""Week 3: a network with one hidden layer, tanh and then sigmoid, trained by backpropagation.

Examples are columns: X is (n_x, m) and Y is (1, m).
"""

from typing import Any

import numpy as np

Arrays = dict[str, np.ndarray]


def sigmoid(z: Any) -> Any:
    """Last week's function. Students are given it."""
    return 1 / (1 + np.exp(-z))


def layer_sizes(X: np.ndarray, Y: np.ndarray) -> tuple[int, int, int]:
    """Return the sizes of the input, the hidden layer (always 4) and the output.

    X is (n_x, m) and Y is (n_y, m).
    """
    ### BEGIN SOLUTION
    n_x = X.shape[0]
    n_h = 4
    n_y = Y.shape[0]
    ### END SOLUTION
    return n_x, n_h, n_y


def initialize_parameters(n_x: int, n_h: int, n_y: int) -> Arrays:
    """Return small random weights, W1 (n_h, n_x) and W2 (n_y, n_h), and zero columns b1 and b2."""
    ### BEGIN SOLUTION
    W1 = np.random.randn(n_h, n_x) * 0.01
    b1 = np.zeros((n_h, 1))
    W2 = np.random.randn(n_y, n_h) * 0.01
    b2 = np.zeros((n_y, 1))
    ### END SOLUTION
    parameters = {"W1": W1, "b1": b1, "W2": W2, "b2": b2}
    return parameters


def forward_propagation(X: np.ndarray, parameters: Arrays) -> tuple[np.ndarray, Arrays]:
    """Return the (1, m) probabilities A2, and the values that the backward pass will need.

    X is (n_x, m), and parameters is a dictionary like the one from initialize_parameters.
    """
    W1, b1, W2, b2 = parameters["W1"], parameters["b1"], parameters["W2"], parameters["b2"]
    ### BEGIN SOLUTION
    Z1 = W1 @ X + b1
    A1 = np.tanh(Z1)
    Z2 = W2 @ A1 + b2
    A2 = sigmoid(Z2)
    ### END SOLUTION
    cache = {"Z1": Z1, "A1": A1, "Z2": Z2, "A2": A2}
    return A2, cache


def compute_cost(A2: np.ndarray, Y: np.ndarray) -> float:
    """Return the mean cross-entropy of the probabilities A2 against the labels Y.

    Both are (1, m). The cost is one number.
    """
    m = Y.shape[1]
    ### BEGIN SOLUTION
    logprobs = Y * np.log(A2) + (1 - Y) * np.log(1 - A2)
    cost: float = -np.sum(logprobs) / m
    ### END SOLUTION
    return cost


def backward_propagation(parameters: Arrays, cache: Arrays, X: np.ndarray, Y: np.ndarray) -> Arrays:
    """Return the cost's gradient in each parameter, shaped like that parameter.

    cache is what the forward pass kept for this X. X is (n_x, m) and Y is (1, m).
    """
    m = X.shape[1]
    W2, A1, A2 = parameters["W2"], cache["A1"], cache["A2"]
    ### BEGIN SOLUTION
    dZ2 = A2 - Y
    dW2 = dZ2 @ A1.T / m
    db2 = np.sum(dZ2, axis=1, keepdims=True) / m

    dZ1 = (W2.T @ dZ2) * (1 - A1**2)
    dW1 = dZ1 @ X.T / m
    db1 = np.sum(dZ1, axis=1, keepdims=True) / m
    ### END SOLUTION
    grads = {"dW1": dW1, "db1": db1, "dW2": dW2, "db2": db2}
    return grads


def update_parameters(parameters: Arrays, grads: Arrays, learning_rate: float = 1.2) -> Arrays:
    """Return the parameters after one step of gradient descent.

    grads has the keys "dW1", "db1", "dW2" and "db2".
    """
    ### BEGIN SOLUTION
    W1 = parameters["W1"] - learning_rate * grads["dW1"]
    b1 = parameters["b1"] - learning_rate * grads["db1"]
    W2 = parameters["W2"] - learning_rate * grads["dW2"]
    b2 = parameters["b2"] - learning_rate * grads["db2"]
    ### END SOLUTION
    parameters = {"W1": W1, "b1": b1, "W2": W2, "b2": b2}
    return parameters


def nn_model(X: np.ndarray, Y: np.ndarray, n_h: int, num_iterations: int = 10000, print_cost: bool = False) -> Arrays:
    """Return the parameters of a network with n_h hidden units, after num_iterations steps."""
    ### BEGIN SOLUTION
    n_x, _, n_y = layer_sizes(X, Y)
    parameters = initialize_parameters(n_x, n_h, n_y)
    ### END SOLUTION
    for i in range(num_iterations):
        ### BEGIN SOLUTION
        A2, cache = forward_propagation(X, parameters)
        cost = compute_cost(A2, Y)
        grads = backward_propagation(parameters, cache, X, Y)
        parameters = update_parameters(parameters, grads)
        ### END SOLUTION
        if print_cost and i % 1000 == 0:
            print(f"Cost before step {i}: {cost:.6f}")
    return parameters


def predict(parameters: Arrays, X: np.ndarray) -> np.ndarray:
    """Return a (1, m) row: 1 where the probability is above 0.5, and 0 elsewhere."""
    ### BEGIN SOLUTION
    A2, _ = forward_propagation(X, parameters)
    predictions = np.where(A2 > 0.5, 1.0, 0.0)
    ### END SOLUTION
    return predictions
