"""Right, with a loop over the examples, updates in place, and a loss that never takes the logarithm of 0."""

import numpy as np


def sigmoid(t):
    return (1 + np.tanh(t / 2)) / 2


def initialize_with_zeros(n):
    return [np.array([[0.0]] * n), np.zeros(1)]


def propagate(weights, bias, data, labels):
    total, dw, db, m = 0, np.zeros_like(weights), 0, labels.size
    for x, y in zip(data.T, labels[0], strict=True):
        z = x @ weights + bias
        total += np.logaddexp(0, z) - y * z
        dw[:, 0] += x * (sigmoid(z) - y)
        db += sigmoid(z) - y
    return {"db": db / m, "dw": dw / m, "examples": m}, total / m


def optimize(weights, bias, data, labels, steps, rate, verbose=False):
    costs, step = [], 0
    while step < steps:
        grads, cost = propagate(weights, bias, data, labels)
        weights -= rate * grads["dw"]
        bias -= rate * grads["db"]
        costs += [] if step % 100 else [cost]
        step += 1
    return {"w": weights, "b": bias}, grads, costs


def predict(weights, bias, data):
    return weights.T @ data >= -bias


def model(train, train_labels, test, test_labels, steps=2000, rate=0.5, verbose=False):
    weights, bias = initialize_with_zeros(len(train))
    trained, _, costs = optimize(weights, bias, train, train_labels, steps, rate)
    return {
        **trained,
        "costs": costs,
        "Y_prediction_train": predict(weights, trained["b"], train),
        "Y_prediction_test": predict(weights, trained["b"], test),
        "learning_rate": rate,
        "num_iterations": steps,
    }
