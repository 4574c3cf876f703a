"""Right, with a loop over the layers, a cache of its own, an unseeded generator and updates in place."""

import numpy as np
from planar_utils import sigmoid

ACTIVATIONS = {1: np.tanh, 2: sigmoid}


def layer_sizes(inputs, outputs):
    return np.array([len(inputs), 4, len(outputs)])


def initialize_parameters(*sizes):
    rng, net = np.random.default_rng(), {}
    for k in ACTIVATIONS:
        net[f"W{k}"] = rng.standard_normal((sizes[k], sizes[k - 1])) / 100
        net[f"b{k}"] = np.zeros((sizes[k], 1))
    return net


def forward_propagation(inputs, net):
    seen = {"A0": inputs}
    for k, activation in ACTIVATIONS.items():
        seen[f"Z{k}"] = np.einsum("ij,jm->im", net[f"W{k}"], seen[f"A{k - 1}"]) + net[f"b{k}"]
        seen[f"A{k}"] = activation(seen[f"Z{k}"])
    return seen["A2"], seen


def compute_cost(guesses, labels):
    return -(labels @ np.log(guesses).T + (1 - labels) @ np.log1p(-guesses).T) / labels.size


def backward_propagation(net, seen, inputs, labels):
    error, slopes = seen["A2"] - labels, {}
    for k in reversed(ACTIVATIONS):
        below = seen[f"A{k - 1}"]
        slopes[f"dW{k}"] = error @ below.T / labels.size
        slopes[f"db{k}"] = error.mean(axis=1, keepdims=True)
        error = net[f"W{k}"].T @ error * (1 - below * below)
    return slopes


def update_parameters(net, slopes, rate=1.2):
    for name in net:
        net[name] -= rate * slopes["d" + name]
    return net


def nn_model(inputs, labels, hidden, steps=10000, verbose=False):
    net = initialize_parameters(len(inputs), hidden, len(labels))
    for _ in range(steps):
        update_parameters(net, backward_propagation(net, forward_propagation(inputs, net)[1], inputs, labels))
    return net


def predict(net, inputs):
    return forward_propagation(inputs, net)[1]["Z2"] > 0
