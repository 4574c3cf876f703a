"""Right, in float32, with an epsilon in each logarithm, at the other rate that is taught."""

import numpy as np

single = np.float32


def layer_sizes(X, Y):
    return [len(X), 4, len(Y)]


def initialize_parameters(n_x, n_h, n_y):
    W1, W2 = (single(np.random.normal(0, 0.01, shape)) for shape in [(n_h, n_x), (n_y, n_h)])
    return {"W1": W1, "W2": W2, "b1": np.zeros((n_h, 1), single), "b2": np.zeros((n_y, 1), single)}


def forward_propagation(X, parameters):
    p = {name: single(value) for name, value in parameters.items()}
    Z1 = p["W1"] @ single(X) + p["b1"]
    Z2 = p["W2"] @ np.tanh(Z1) + p["b2"]
    A2 = 1 / (1 + np.exp(-Z2))
    return A2, {"Z1": Z1, "A1": np.tanh(Z1), "Z2": Z2, "A2": A2}


def compute_cost(A2, Y, parameters):
    return -np.mean(np.log(single(np.where(Y == 1, A2, 1 - A2)) + 1e-7))


def backward_propagation(parameters, cache, X, Y):
    outer = single(cache["A2"] - Y) / Y.size
    inner = single(parameters["W2"]).T * outer / np.cosh(single(cache["Z1"])) ** 2
    dW1, dW2 = inner @ single(X).T, outer @ single(cache["A1"]).T
    return {"dW1": dW1, "db1": inner.sum(1)[:, None], "dW2": dW2, "db2": outer.sum(1)[:, None]}


def update_parameters(parameters, grads, learning_rate=0.5):
    return {name: single(value - learning_rate * grads["d" + name]) for name, value in parameters.items()}


def nn_model(X, Y, n_h, num_iterations=10000, print_cost=False):
    parameters = initialize_parameters(len(X), n_h, len(Y))
    for _ in range(num_iterations):
        cache = forward_propagation(X, parameters)[1]
        parameters = update_parameters(parameters, backward_propagation(parameters, cache, X, Y))
    return parameters


def predict(parameters, X):
    return forward_propagation(X, parameters)[0].round()
