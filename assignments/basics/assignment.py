"""Basics: what each exercise is worth, how its cases are drawn, and the mistakes that learners often make."""

from typing import Any

import numpy as np

from grader import Assignment, Conventions, Draw

NOTATION = Conventions(examples="m", axes="Examples are columns.")
basics = Assignment("Basics: activations, slopes and broadcasting", conventions=NOTATION)


def logits(draw: Draw) -> Any:
    """A matrix or a vector, with small and large entries on both sides of 0."""
    n, m = draw.size(), draw.examples()
    z = draw.normal(*draw.in_turn((n, m), (3 * m,), (m, n)), scale=2)
    draw.require([np.any((z > low) & (z < high)) for low, high in [(-9, -1), (-0.5, 0), (0, 0.5), (2, 9)]])
    return z


def leak(draw: Draw) -> float:
    """Never the default, so that a leak written into the code is caught."""
    return float(round(draw.uniform(low=0.05, high=0.3), 2))


@basics.exercise(points=10, vectorised=True)
def relu(draw: Draw) -> dict[str, Any]:
    return {"z": logits(draw) * draw.in_turn(1, 1, 0.01, 100)}


@basics.exercise(points=10, vectorised=True)
def relu_with_leak(draw: Draw) -> dict[str, Any]:
    return {"z": logits(draw) * draw.in_turn(1, 1, 0.01, 100), "leak": leak(draw)}


@basics.exercise(points=10, vectorised=True, cost=lambda f, z: 1 / (1 + np.exp(-z)))
def slope_of_sigmoid(draw: Draw) -> dict[str, Any]:
    return {"z": logits(draw)}


@basics.exercise(points=10, vectorised=True, cost=lambda f, z: np.tanh(z))
def slope_of_tanh(draw: Draw) -> dict[str, Any]:
    return {"z": logits(draw)}


@basics.exercise(points=10, vectorised=True, cost=lambda f, z, leak: f.relu_with_leak(z, leak))
def slope_of_leaky_relu(draw: Draw) -> dict[str, Any]:
    z = logits(draw) * draw.in_turn(1, 1, 0.01, 100)
    draw.require(abs(z) > 1e-4)  # The kink at 0 has no slope to check.
    return {"z": z, "leak": leak(draw)}


@basics.exercise(points=10, public=4, hidden=4)
def loss_of_example(draw: Draw) -> dict[str, Any]:
    a = draw.uniform(low=0.05, high=0.45)  # At 0.5 both labels have the same loss.
    return {"a": draw.in_turn(a, a, 1 - a, 1 - a), "y": draw.in_turn(1, 0)}


def three_numbers(draw: Draw) -> dict[str, Any]:
    a, b, c = (draw.size() * draw.uniform(low=0.9, high=1.1) for _ in range(3))
    draw.require(abs(a - b * c) > 1)
    return {"a": a * draw.in_turn(1, -1, 1), "b": b * draw.in_turn(1, 1, -1), "c": c * draw.in_turn(1, -1, 1)}


@basics.exercise(points=5)
def graph_forward(draw: Draw) -> dict[str, Any]:
    return three_numbers(draw)


@basics.exercise(points=10, cost=lambda f, a, b, c: f.graph_forward(a, b, c)[2])
def graph_backward(draw: Draw) -> dict[str, Any]:
    return three_numbers(draw)


@basics.exercise(points=10, vectorised=True, public=2, hidden=2)
def images_to_columns(draw: Draw) -> dict[str, Any]:
    m, height, width = draw.examples(), draw.size(), draw.size()
    draw.require(3 not in (m, height, width))
    return {"images": draw.rng.integers(0, 256, (m, height, width, 3), np.uint8)}


@basics.exercise(points=15, vectorised=True)
def column_percentages(draw: Draw) -> dict[str, Any]:
    return {"A": draw.uniform(draw.size(), draw.examples(), high=draw.in_turn(120, 1, 30))}


relu.mistake(
    "the negative entries are kept",
    hint="You keep the negative entries and lose the positive ones. ReLU does the opposite.",
    replace="maximum",
    by="minimum",
)
relu_with_leak.mistake(
    "the leak is fixed",
    hint="Your leak is always 0.01. That is only the default: use the argument `leak`.",
    replace="leak * z",
    by="0.01 * z",
)
slope_of_sigmoid.mistake(
    "the slope is taken at the wrong value",
    hint="The formula for the slope is in terms of the sigmoid's output, and `z` is its input.",
    replace="s * (1 - s)",
    by="z * (1 - z)",
)
slope_of_tanh.mistake(
    "the slope is taken at the wrong value",
    hint="The formula for the slope is in terms of tanh's output, and `z` is its input.",
    replace="np.tanh(z)",
    by="z",
)
slope_of_leaky_relu.mistake(
    "the function is returned, not its slope",
    hint="These are the function's values. On each side of 0 it is a straight line: how steep is each?",
    replace="1.0, leak)",
    by="z, leak * z)",
)
loss_of_example.mistake(
    "the loss has only one of its two terms",
    hint="Your loss is 0 whenever the label is 0. That label has a term of its own.",
    replace=" + (1 - y) * np.log(1 - a)",
    by="",
)
graph_backward.mistake(
    "a product's derivatives are swapped",
    hint="Nudge `b`, and the product `b * c` moves by the nudge times the other factor.",
    replace="du * c\n    dc = du * b",
    by="du * b\n    dc = du * c",
)
images_to_columns.mistake(
    "the images are mixed together",
    hint="The shape is right, but each column mixes several images. `reshape` fills rows first, so make rows first.",
    replace="reshape(m, -1).T",
    by="reshape(-1, m)",
)
column_percentages.mistake(
    "the rows are summed",
    hint="Your rows add up to 100, but it is the columns that should. Which axis runs down a column?",
    replace="axis=0",
    by="axis=1",
)
