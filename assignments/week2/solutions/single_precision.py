"""Right, in float32, with an epsilon in each logarithm."""

import numpy as np

single = np.float32


def sigmoid(z):
    return 1 / (1 + np.exp(-single(z)))


def initialize_with_zeros(dim):
    return np.zeros((dim, 1), single), 0


def propagate(w, b, X, Y):
    w, X, Y = single(w), single(X), single(Y)
    A = sigmoid(w.T.dot(X) + single(b))
    cost = -np.mean(Y * np.log(A + 1e-7) + (1 - Y) * np.log(1 - A + 1e-7))
    return {"dw": np.mean(X * (A - Y), axis=1, keepdims=True), "db": np.mean(A - Y)}, cost


def optimize(w, b, X, Y, num_iterations, learning_rate, print_cost=False):
    params, history = {"w": single(w), "b": single(b)}, []
    for _ in range(num_iterations):
        grads, cost = propagate(params["w"], params["b"], X, Y)
        params = {name: value - learning_rate * grads["d" + name] for name, value in params.items()}
        history.append(cost)
    return params, grads, history[::100]


def predict(w, b, X):
    return np.rint(sigmoid(single(w).T.dot(single(X)) + b))


def model(X_train, Y_train, X_test, Y_test, num_iterations=2000, learning_rate=0.5, print_cost=False):
    start = initialize_with_zeros(len(X_train))
    d, _, costs = optimize(*start, X_train, Y_train, num_iterations, learning_rate)
    d["Y_prediction_train"], d["Y_prediction_test"] = (predict(d["w"], d["b"], X) for X in (X_train, X_test))
    return dict(d, costs=costs, learning_rate=learning_rate, num_iterations=num_iterations)
