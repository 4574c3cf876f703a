"""Right, though hardly a line looks like the lecture's."""

from numpy import *

EPS = 1e-9
sigmoid = lambda z: 0.5 * (1 + tanh(z / 2))


def initialize_with_zeros(n):
    return [zeros((n, 1), dtype=float32), 0]


def cross_entropy(p, y):
    return -mean(where(y == 1, log(p + EPS), log(1 - p + EPS)))


def propagate(weights, bias, data, labels):
    p = sigmoid(einsum("ij,ik->jk", weights, data) + bias)
    error = (p - labels) / labels.size
    return dict(dw=data @ error.T, db=error.sum(keepdims=True), p=p), cross_entropy(p, labels)


def optimize(w, b, X, Y, steps, rate, print_cost=False):
    history = []
    while len(history) < steps:
        grads, cost = propagate(w, b, X, Y)
        history.append(cost)
        w -= rate * grads["dw"]
        b -= rate * grads["db"].item()
    return {"w": w, "b": b}, grads, history[::100]


def predict(w, b, X):
    return w.T @ X + b >= 0


def model(X_train, Y_train, X_test, Y_test, num_iterations=2000, learning_rate=0.5, print_cost=False):
    d, _, costs = optimize(*initialize_with_zeros(len(X_train)), X_train, Y_train, num_iterations, learning_rate)
    predictions = {f"Y_prediction_{part}": predict(**d, X=X) for part, X in [("train", X_train), ("test", X_test)]}
    return d | predictions | dict(costs=costs, learning_rate=learning_rate, num_iterations=num_iterations)
