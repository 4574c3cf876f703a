"""Week 3's data, last week's sigmoid, and a picture of what a model has learnt."""

from collections.abc import Callable
from typing import Any

import numpy as np


def sigmoid(x: Any) -> Any:
    return 1 / (1 + np.exp(-x))


def load_planar_dataset() -> tuple[np.ndarray, np.ndarray]:
    """A flower of 400 points, X (2, 400), whose petals are of two classes, Y (1, 400)."""
    noise = np.random.RandomState(1)
    halves = []
    for label in (0, 1):
        angle = np.linspace(3.12 * label, 3.12 * (label + 1), 200) + 0.2 * noise.randn(200)
        radius = 4 * np.sin(4 * angle) + 0.2 * noise.randn(200)
        halves.append([radius * np.sin(angle), radius * np.cos(angle)])
    return np.hstack(halves), np.repeat([[0, 1]], 200, axis=1)


def plot_decision_boundary(model: Callable[[np.ndarray], Any], X: np.ndarray, y: np.ndarray) -> None:
    """Colour the plane by what `model` predicts, under the data. `model` is given one point a row."""
    import matplotlib.pyplot as plt

    across, up = np.meshgrid(*(np.linspace(row.min() - 1, row.max() + 1, 300) for row in X))
    predicted = np.reshape(model(np.column_stack([across.ravel(), up.ravel()])), across.shape)
    plt.contourf(across, up, predicted, levels=[-0.5, 0.5, 1.5], colors=["#f6d5b8", "#c5dcf0"])
    for label, colour, marker in [(0, "#b8500f", "o"), (1, "#1f5fa0", "^")]:
        points = X[:, np.ravel(y) == label]
        plt.scatter(points[0], points[1], s=14, color=colour, marker=marker, label=f"y = {label}")
    plt.xlabel("x1")
    plt.ylabel("x2")
    plt.legend()
